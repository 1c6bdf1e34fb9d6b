#include "tests/stand_in/system.h"

#include "tests/stand_in/driver.h"

#include <signal.h>
#include <sys/mman.h>

static const int TRAPS[] = {SIGSEGV, SIGBUS, SIGILL, SIGTRAP};
enum { TRAP_COUNT = sizeof TRAPS / sizeof *TRAPS };
static struct sigaction earlier[TRAP_COUNT];

char *pages_reserve(size_t bytes) {
    void *start = mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return start == MAP_FAILED ? NULL : start;
}

bool pages_open(char *start, size_t bytes) {
    return mprotect(start, bytes, PROT_READ | PROT_WRITE) == 0;
}

void pages_release(char *start, size_t bytes) {
    munmap(start, bytes);
}

static void on_trap(int number, siginfo_t *info, void *context) {
    (void)context;
    if (number == SIGSEGV || number == SIGBUS)
        grid_report_access(info->si_addr);
    grid_report_trap();
}

void traps_catch(void) {
    const struct sigaction action = {.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO};
    for (int i = 0; i < TRAP_COUNT; i++)
        sigaction(TRAPS[i], &action, &earlier[i]);
}

void traps_restore(void) {
    for (int i = 0; i < TRAP_COUNT; i++)
        sigaction(TRAPS[i], &earlier[i], NULL);
}
