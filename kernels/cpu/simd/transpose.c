// Turns columns into rows for --axis columns.
#include "kernels/cpu/kernels.h"
#include "kernels/cpu/prefetch.h"
#include "kernels/cpu/tile.h"
#include "kernels/wide/wide.h"

// The processor does not prefetch reads that are a whole row apart, so the code does.
enum { ROWS_AHEAD = 2 * TILE, CACHE_LINE = 64 };

INLINE void transpose_block(const char *from, size_t from_pitch, size_t width, size_t height, size_t bytes,
                            char *to, size_t to_pitch) {
#ifdef HAVE_TILES
    if (bytes <= 2 && width == TILE && height == TILE) {
        transpose_tile(from, from_pitch, bytes, to, to_pitch);
        return;
    }
#endif
    for (size_t x = 0; x < width; x++)
        for (size_t y = 0; y < height; y++)
            memcpy(to + x * to_pitch + y * bytes, from + y * from_pitch + x * bytes, bytes);
}

INLINE void transpose_pixels(const char *from, size_t from_pitch, int width, int height, size_t bytes,
                             char *to, size_t to_pitch) {
    for (int y = 0; y < height; y += TILE) {
        for (int ahead = y + ROWS_AHEAD; ahead < lesser_int(y + ROWS_AHEAD + TILE, height); ahead++)
            for (size_t byte = 0; byte < (size_t)width * bytes; byte += CACHE_LINE)
                prefetch(from + (size_t)ahead * from_pitch + byte);
        for (int x = 0; x < width; x += TILE)
            transpose_block(from + (size_t)y * from_pitch + (size_t)x * bytes, from_pitch,
                            (size_t)lesser_int(TILE, width - x), (size_t)lesser_int(TILE, height - y), bytes,
                            to + (size_t)x * to_pitch + (size_t)y * bytes, to_pitch);
    }
}

static void transpose(const void *from, size_t from_pitch, int width, int height, size_t pixel_bytes,
                      void *to, size_t to_pitch) {
    if (pixel_bytes == 1)
        transpose_pixels(from, from_pitch, width, height, 1, to, to_pitch);
    else if (pixel_bytes == 2)
        transpose_pixels(from, from_pitch, width, height, 2, to, to_pitch);
    else if (pixel_bytes == 3)
        transpose_pixels(from, from_pitch, width, height, 3, to, to_pitch);
    else if (pixel_bytes == 4)
        transpose_pixels(from, from_pitch, width, height, 4, to, to_pitch);
    else
        transpose_pixels(from, from_pitch, width, height, pixel_bytes, to, to_pitch);
}

void SIMD_NAME(add_transpose)(CpuKernels *kernels) {
    kernels->transpose = transpose;
}
