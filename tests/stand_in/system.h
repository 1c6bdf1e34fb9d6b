// What the stand-in driver needs of the OS beyond platform/.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// Addresses that fault until they are opened. NULL when there are none.
char *pages_reserve(size_t bytes);
bool pages_open(char *start, size_t bytes);
void pages_release(char *start, size_t bytes);

// Between these two, a bad access calls grid_report_access and a failed check calls grid_report_trap.
void traps_catch(void);
void traps_restore(void);
