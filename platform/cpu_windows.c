#include "platform/cpu.h"

#include "platform/system_windows.h"

int cpu_usable_cores(void) {
    DWORD_PTR ours = 0, all = 0;
    if (windows_spans_processor_groups() || !GetProcessAffinityMask(GetCurrentProcess(), &ours, &all) ||
        !ours)
        return (int)GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
    int cores = 0;
    for (; ours; ours &= ours - 1)
        cores++;
    return cores;
}
