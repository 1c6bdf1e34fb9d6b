// A batch: some frames with their plan and the places for their results, as a back end takes them.
#pragma once

#include "instrumentation/record/timeline.h"
#include "kernels/record.h"
#include "pipeline/plan/noise_law.h"
#include "pipeline/plan/plan.h"
#include "pipeline/plan/scratch_layout.h"
#include "platform/pool.h"
#include "platform/thread.h"

// Where frames stand in their stack, for --filter nlm. Zeroed, they are one whole stack.
typedef struct {
    int before, after;     // frames on both sides of them in memory, which serve only as neighbours
    int period;            // this many stacks take turns, frame by frame
    int phase;             // the one of them that the first frame or neighbour is of
    const NoiseLaw *noise; // of each of them
} Neighbourhood;

// Frames in memory. They are taken as they are: of the selection only the channel mix applies, and the
// region's corner, which is added to positions.
typedef struct {
    FrameFormat format;
    const void *pixels;
    size_t row_pitch, frame_pitch; // in bytes
    size_t count;
    ptrdiff_t to_unlit;   // with --pairs, the bytes from each frame to its unlit one; else 0
    uint32_t first_frame; // the number in the first frame's records
    bool on_gpu;          // only for the CUDA back end
    CuEvent ready;        // if not NULL, they are read only after it
    Neighbourhood neighbours;
} Frames;

// Frames that are still in their files. The CPU's fused path reads a few rows at a time, into its cache.
typedef struct {
    void *context;
    // From any of the back end's threads. After a failure the batch's records are worthless.
    bool (*read)(void *context, size_t frame, Range rows, void *to, int thread);
} RowReader;

typedef struct {
    Plan plan;
    Frames frames;
    const RowReader *row_reader; // if not NULL, in place of the frames' pixels
    Record *records;
    FitExtras *extras;          // if not NULL, it gets one for each record
    Candidate *candidates;      // if not NULL, it gets those of the first frame's bands, in host memory
    float *images[IMAGE_COUNT]; // in host memory; NULL for those that are not wanted
    bool only_images;           // it ends after the filter, and has no records
    bool images_on_gpu;         // instead of in host memory
    bool staged;                // each stage by its own kernel
    int thread;                 // the submitting worker, below the number of threads
    Pool *helpers;              // if not NULL, `thread` is a worker of this pool, whose idle ones may help
    bool is_pushed;             // its frames are the caller's, and not a run's
    bool is_urgent;             // it is all that is in flight, so its latency counts and not the throughput
    Timeline *timeline;
    const Flag *stop; // once it is set, a long filter fails with FAULT_INTERRUPTED; may be NULL
} Batch;

// Gives the frames from `first` on, at most `count`, with their records and images.
Batch batch_part(const Batch *batch, size_t first, size_t count);

// Gives the batch with its neighbours as frames, for the stages before the filter.
Batch batch_with_neighbours(const Batch *batch);

// Gives the batch with the unlit frames of its pairs as frames.
Batch batch_of_unlit(const Batch *batch);

// A batch's images, with lines as rows. The neighbours lie around `gray` and `stabilised`.
typedef struct {
    const float *gray;
    float *blurred_along, *denoised;
    float *stabilised; // only with --noise photon
} FilterImages;

static inline size_t batch_lines(const Batch *batch) {
    return batch->frames.count * (size_t)batch->plan.fit.lines;
}

static inline size_t batch_pixels(const Batch *batch) {
    return batch->frames.count * frame_pixels(&batch->frames.format);
}

static inline size_t batch_bytes(const Batch *batch) {
    return batch->frames.count * frame_bytes(&batch->frames.format);
}

// Describes floats for the batch's frames, with lines as rows and without gaps.
static inline Image batch_float_image(const Batch *batch, const float *data) {
    const FitSettings *fit = &batch->plan.fit;
    const size_t row = (size_t)fit->length * sizeof(float);
    return (Image){data, row, row * (size_t)fit->lines, fit->length, fit->lines, SAMPLE_F32, 1};
}

static inline size_t batch_records(const Batch *batch) {
    return batch_lines(batch) * (size_t)batch->plan.fit.peaks;
}

static inline size_t batch_record_bytes(const Batch *batch) {
    return batch_records(batch) * sizeof(Record);
}

// Gives the bytes that a stage reads and writes for this batch, for the profile.
uint64_t batch_traffic(const Batch *batch, Stage stage);
