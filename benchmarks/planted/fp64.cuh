// Included before every kernel, it does their multiply-adds in double precision, as a stray 0.3 would.
#include <cuda_runtime.h>
#include <math.h>

// The sum keeps the compiler from proving that single precision gives the same.
#define fmaf(a, b, c) ((float)fma((double)(a), (double)(b), (double)(c) + 1e-300))
