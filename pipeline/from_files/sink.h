// Where a run delivers its results.
#pragma once

#include "io/feed/frame_ref.h"
#include "kernels/work.h"
#include "pipeline/options/options.h"

// One measured batch. It is valid during the sink's calls only.
typedef struct {
    uint64_t index;   // from 0, in input order
    int slot;         // of the ring; no two batches in flight share one
    bool is_examined; // its first frame stands for the run in the hints: the run's first, or a stack's middle
                      // slice
    FrameFormat format;
    size_t frames;
    uint32_t last_source, last_frame;
    const FrameRef *refs;    // one for each frame; their pixels are gone
    const Record *records;   // frame by frame, with `source` and `frame` set
    const FitExtras *extras; // one for each record
    size_t records_per_frame;
    const float
        *images[IMAGE_COUNT];    // those that were wanted, frame by frame, the way round that the input is
    const Candidate *candidates; // band by band, of the first frame, if they were wanted
    int candidates_per_band, band_lines;
    double progress; // feed_progress after this batch
} Measured;

// With this bit among the images wanted, the batch ends with them, and has no records.
enum { ONLY_IMAGES = 1 << IMAGE_COUNT };
// With this one, the first frame's candidates come back too.
enum { WITH_CANDIDATES = ONLY_IMAGES << 1 };

typedef struct {
    void *context;
    // Bits 1 << StageImage: the images to bring back for a batch. `is_first` asks about the one with the
    // run's first frame that can be read, or with a stack's middle slice. May be NULL.
    unsigned (*images_wanted)(void *context, bool is_first);
    // On any thread, for several batches at once. May be NULL.
    bool (*format)(void *context, const Measured *batch, Error *error);
    // One batch at a time, in input order. It says how many bytes it wrote.
    bool (*write)(void *context, const Measured *batch, uint64_t *bytes, Error *error);
    // A frame could not be read and has no records. Called as `write` is, but possibly during a feed_take.
    void (*on_problem)(void *context, const Error *problem);
    // Rows of the examined frame as they are read: from any thread, some more than once. May be NULL.
    void (*on_first_rows)(void *context, const FrameFormat *format, int first, int count, const void *pixels);
} Sink;

typedef struct {
    uint64_t count;
    double least, greatest;
} FoundRange;

// The noise estimates of --filter nlm, which makes one for each file or channel.
typedef struct {
    FoundRange deviation;
    FoundRange gain; // only with --noise photon
} NoiseFound;

typedef struct {
    uint64_t frames, bytes; // that reached the sink
    double seconds;         // without the replay
    int batch_frames;       // the largest batch
    FrameFormat format;     // of the last frame
    NoiseFound noise;
} RunTotals;
