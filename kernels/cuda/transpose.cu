// Turns columns into rows for --axis columns. A block takes a square tile, counted along x, y and frames.
#include "kernels/cuda/arguments.h"
#include "kernels/cuda/device.cuh"

constexpr int TILE = TRANSPOSE_TILE;

struct Tile {
    const char *from;
    char *to;
    int width, height; // of `from`
};

INLINE Tile block_tile(const TransposeArguments &args, int pixel_bytes) {
    const Image &from = args.from;
    const int across = (from.width + TILE - 1) / TILE, down = (from.height + TILE - 1) / TILE;
    const int index = (int)blockIdx.x, frame = index / across / down;
    const int x = index % across * TILE, y = index / across % down * TILE;
    return {(const char *)image_row(&from, frame, y) + (size_t)x * pixel_bytes,
            (char *)args.to + ((size_t)frame * from.width + x) * args.to_pitch + (size_t)y * pixel_bytes,
            lesser_int(TILE, from.width - x), lesser_int(TILE, from.height - y)};
}

template <typename Sample>
INLINE void transpose_samples(const TransposeArguments &args, uint32_t (*shared)[TILE + 1]) {
    const int channels = args.from.channels, along = (int)(threadIdx.x % TILE);
    const Tile tile = block_tile(args, channels * (int)sizeof(Sample));
    for (int channel = 0; channel < channels; channel++) {
        UNROLL
        for (int step = 0; step < TILE; step += PIXEL_THREADS / TILE) {
            const int y = step + (int)(threadIdx.x / TILE);
            if (y < tile.height && along < tile.width)
                shared[y][along] =
                    ((const Sample *)(tile.from + y * args.from.row_pitch))[along * channels + channel];
        }
        __syncthreads();
        for (int x = (int)(threadIdx.x / TILE); x < tile.width && along < tile.height;
             x += PIXEL_THREADS / TILE)
            ((Sample *)(tile.to + x * args.to_pitch))[along * channels + channel] = (Sample)shared[along][x];
        __syncthreads();
    }
}

KERNEL(transpose, TransposeArguments, PIXEL_THREADS, 4) {
    __shared__ uint32_t shared[TILE][TILE + 1];
    if (args.from.type == SAMPLE_U8)
        transpose_samples<uint8_t>(args, shared);
    else if (args.from.type == SAMPLE_U16)
        transpose_samples<uint16_t>(args, shared);
    else
        transpose_samples<uint32_t>(args, shared);
}

// Swaps the rows and columns of 2 x 2 halves, or of 4 x 4 bytes, in the words that lie `pitch` apart.
template <int BYTES> INLINE void transpose_words(const uint32_t *from, uint32_t *to, int pitch) {
    UNROLL
    for (int half = 0; half < 2 / BYTES; half++) {
        const auto pairs = [&](int row) {
            return BYTES == 2 ? from[row * pitch]
                              : permute_bytes(from[2 * row * pitch], from[(2 * row + 1) * pitch],
                                              half ? 0x7362 : 0x5140);
        };
        const uint32_t upper = pairs(0), lower = pairs(1);
        to[2 * half * pitch] = permute_bytes(upper, lower, 0x5410);
        to[(2 * half + 1) * pitch] = permute_bytes(upper, lower, 0x7632);
    }
}

// Each thread transposes a square in its registers. Below the frame it repeats the last row.
template <typename Vector> INLINE void transpose_square(const TransposeArguments &args) {
    constexpr int SIDE = TRANSPOSE_SQUARE, BYTES = sizeof(Vector) / SIDE, WORDS = sizeof(Vector) / 4,
                  IN_WORD = 4 / BYTES;
    const Tile tile = block_tile(args, BYTES);
    const int x = (int)(threadIdx.x % 4 + threadIdx.x / WARP_SIZE * 4) * SIDE,
              y = (int)(threadIdx.x % WARP_SIZE / 4) * SIDE;
    if (x >= tile.width || y >= tile.height)
        return;
    uint32_t rows[SIDE * WORDS], columns[SIDE * WORDS];
    UNROLL
    for (int i = 0; i < SIDE; i++) {
        const char *row = tile.from + lesser_int(y + i, tile.height - 1) * args.from.row_pitch;
        const Vector loaded = load_constant((const Vector *)row + x / SIDE);
        memcpy(rows + i * WORDS, &loaded, sizeof loaded);
    }
    UNROLL
    for (int i = 0; i < WORDS * WORDS; i++)
        transpose_words<BYTES>(rows + i / WORDS * IN_WORD * WORDS + i % WORDS,
                               columns + i % WORDS * IN_WORD * WORDS + i / WORDS, WORDS);
    UNROLL
    for (int i = 0; i < SIDE; i++) {
        Vector column;
        memcpy(&column, columns + i * WORDS, sizeof column);
        ((Vector *)(tile.to + (x + i) * args.to_pitch))[y / SIDE] = column;
    }
}

// This kernel takes gray whole numbers in aligned rows of whole squares. A block has TILE threads.
KERNEL(transpose_aligned, TransposeArguments, TILE, 16) {
    if (args.from.type == SAMPLE_U8)
        transpose_square<uint2>(args);
    else
        transpose_square<uint4>(args);
}
