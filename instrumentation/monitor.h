// Watches the machine while work runs: clocks, throttling, the link, and who else uses the GPU and the cores.
#pragma once

#include "platform/gpu.h"

typedef struct Monitor Monitor;

// `gpu` may be NULL.
bool monitor_start(Gpu *gpu, Monitor **monitor, Error *error);
void monitor_destroy(Monitor *monitor);
