#include "tests/stand_in/system.h"

#include "tests/stand_in/driver.h"

#include <windows.h>

static void *handler;

char *pages_reserve(size_t bytes) {
    return VirtualAlloc(NULL, bytes, MEM_RESERVE, PAGE_NOACCESS);
}

bool pages_open(char *start, size_t bytes) {
    return VirtualAlloc(start, bytes, MEM_COMMIT, PAGE_READWRITE) != NULL;
}

void pages_release(char *start, size_t bytes) {
    (void)bytes;
    VirtualFree(start, 0, MEM_RELEASE);
}

static LONG WINAPI on_trap(EXCEPTION_POINTERS *pointers) {
    const EXCEPTION_RECORD *record = pointers->ExceptionRecord;
    if (record->ExceptionCode == EXCEPTION_ACCESS_VIOLATION)
        grid_report_access(
            (const void *)record->ExceptionInformation[1]); // NOLINT(performance-no-int-to-ptr)
    if (record->ExceptionCode == EXCEPTION_ILLEGAL_INSTRUCTION)
        grid_report_trap();
    return EXCEPTION_CONTINUE_SEARCH;
}

void traps_catch(void) {
    handler = AddVectoredExceptionHandler(1, on_trap);
}

void traps_restore(void) {
    RemoveVectoredExceptionHandler(handler);
}
