// Included before every kernel, it lets -maxrregcount take effect: launch bounds would override it.
#include <cuda_runtime.h>

#undef __launch_bounds__
#define __launch_bounds__(...)
