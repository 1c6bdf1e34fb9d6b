// The structures that the measuring kernels take, shared by the host's C and the kernels' C++.
#pragma once

#include "kernels/fit/follow.h"
#include "kernels/fit/frame_noise.h"
#include "kernels/fit/known_peaks.h"
#include "kernels/gs_denoise.h"
#include "kernels/record.h"

// Each warp of the scan walks down a strip. Its first and last lane only supply their neighbours' borders.
enum { SCAN_LANE_PIXELS = 8, STRIP_WIDTH = 30 * SCAN_LANE_PIXELS, SCAN_WARPS = 4 };
// The scan exists for these radii. Smaller blurs get zeros for taps, and larger ones take the staged path.
enum { SMALL_SCAN_RADIUS = 4, LARGE_SCAN_RADIUS = 8 };
// Each warp has this many rows in flight from memory.
enum { SCAN_AHEAD = 3 };
enum { FIT_THREADS = 128, SHORT_FIT_ROWS = FIT_THREADS / SHORT_ROW_THREADS };
// The kernels that have room for whole rows run this many blocks on each multiprocessor.
enum { LONG_FIT_BLOCKS = 4 };
enum { PIXEL_THREADS = 256, TRANSPOSE_TILE = 64 };

// A row's extremes within one strip, as ordered_key gives them.
typedef struct {
    int32_t low, high;
    uint32_t lanes_at_high;
    int32_t line; // brings the size to one 16-byte vector
} StripExtremes;

// The bits of a whole number, read as a float, are that number times 2^-149, which GPUs add and multiply at
// full speed. So such samples need no conversion: `along` is scaled to bring the row blurred along the line
// into the normal range, and `across` to undo the rest. Powers of two change no rounding.
#define WHOLE_ALONG_SCALE 0x1p126F
#define WHOLE_ACROSS_SCALE 0x1p23F

typedef struct {
    float along[LARGE_SCAN_RADIUS + 1], across[LARGE_SCAN_RADIUS + 1];
} ScanTaps;

typedef struct {
    Image gray;
    ScanTaps taps;
    int frames, strips, bands, band_lines;
    StripExtremes *extremes; // by frame, strip and line
    int32_t *frame_tops;     // the bits of each frame's greatest sample, zeroed beforehand
} ScanArguments;

// What every kernel that fits needs. Lines are counted through all frames.
typedef struct {
    FitSettings settings;
    Image stored, gray;
    const int32_t *frame_tops;
    int lines;
    uint32_t first_frame;
    Record *records;
    KnownPeak *known; // for each line, if several peaks are refined; else NULL
    int groups;       // how many groups of threads have room for a whole row
    float *scratch;   // `scratch_floats` for each of them
    size_t scratch_floats;
} FitCommon;

// The lines that a kernel for short rows has left, in no order.
typedef struct {
    int32_t *count; // zeroed beforehand; NULL stands for all lines
    int32_t *lines;
} LineList;

typedef struct {
    FitCommon common;
    ScanTaps taps;
    const StripExtremes *extremes;
    int strips;
    bool is_aligned; // the result of image_is_aligned
    LineList left;
    Candidate *candidates;
} FusedFitArguments;

// Gray frames whose rows are blurred where they are needed.
typedef struct {
    Image gray;
    Blur along, across;
    bool is_aligned, may_have_gaps;
} BlurSource;

enum { QUAD = 4 };

ANYWHERE int whole_quads(int count) {
    return (count + QUAD - 1) / QUAD * QUAD;
}

// Gives the floats that `count` samples blurred along the line take, with the margins for the blur across.
ANYWHERE size_t blurred_floats(Blur across, int count) {
    return (size_t)whole_quads(count) + 2 * (size_t)whole_quads(across.radius) + 3 * QUAD;
}

enum { MOST_FIND_THREADS = 256 };

typedef struct {
    SearchSettings settings;
    BlurSource source;
    const float *denoised; // if not NULL, it is searched in place of the source
    int lines;
    LineList list;
    int32_t *frame_tops; // if not NULL, the source's greatest samples go there
    Candidate *candidates;
    float *scratch; // for each block; NULL if its shared memory is enough
    size_t scratch_floats;
} FindArguments;

typedef struct {
    const Candidate *candidates;
    PathLinks *links;
    int lines; // of a frame
    float least_gain;
} FollowArguments;

typedef struct {
    FitCommon common;
    BlurSource source;
    LineList list;
    const Candidate *candidates;
    const PathLinks *links;
    int32_t *taken; // a counter for for_each_of, zeroed beforehand
} ChosenFitArguments;

typedef struct {
    FitCommon common;
    const float *normalized, *denoised, *blurred_along;
    const Extremes *extremes;
    const Candidate *candidates;
    const PathLinks *links;
    Peak *peaks;
    Range *focus; // the samples that a line's peaks were fitted in; empty for the try at its maximum
} StagedFitArguments;

// One thread for each pooled row.
enum { SETTLE_THREADS = POOLED_ROWS };

typedef struct {
    ComparedRows compared;
    PooledRows pooled;
} NoiseSamples;

typedef struct {
    FitCommon common;
    int parts;             // blocks for each frame
    NoiseSamples *samples; // for each frame
    FrameNoise *laws;      // likewise
    Record *settled;       // the common records, or the batch's own in host memory
} SettleArguments;

typedef struct {
    FitCommon common;
    BlurSource fitted; // it gives the samples, and has no blur across
    LineList left;     // by refine_plain
    const FrameNoise *laws;
    FitExtras *extras;
} RefineArguments;

// The rows of `to` have one pitch through all frames.
typedef struct {
    Image from;
    void *to;
    size_t to_pitch;
} TransposeArguments;

typedef struct {
    Image stored, unlit; // without pairs, the second has no data
    GraySettings settings;
    int lines;
    float *gray;
    int32_t *frame_tops;
} RawToGrayArguments;

// A step from one float image without gaps to another.
typedef struct {
    const float *from;
    float *to;
    int length, frame_lines, lines;
    Blur blur;
    Extremes *extremes;
} ImageArguments;

// A group that fits chosen candidates needs CHOSEN_PARTS parts of this many floats: for the samples blurred
// along the line, for the denoised ones, which are normalised in place, and for the fit's work.
enum { CHOSEN_PARTS = 3 };

ANYWHERE size_t chosen_part_floats(Blur across, int count) {
    return blurred_floats(across, count) + WORK_MARGIN;
}
