// The inside of the CPU back end: a batch is cut into bands of lines, which threads take in any order.
#pragma once

#include "kernels/cpu/kernels.h"
#include "pipeline/plan/fft_tables.h"
#include "platform/pool.h"

// Memory that is kept from batch to batch, and handed out in pieces.
typedef struct {
    char *data;
    size_t size;
} Arena;

typedef struct {
    FftBlurArgs shape;
    float *data;
} CpuFftTables;

typedef struct {
    Arena rows;                       // for a band
    Arena batch;                      // for the batches that this worker submits
    CpuFftTables fft[FFT_PASS_COUNT]; // likewise
} CpuWorkspace;

typedef struct {
    CpuKernels vector, scalar;
    Mutex tops; // guards the greatest samples of frames that threads share
    int threads;
    CpuWorkspace *workspaces; // one for each thread
} CpuBackend;

bool arena_reserve(Arena *arena, size_t bytes, Error *error);

typedef struct CpuJob CpuJob;

// Some lines of one frame, for one thread.
typedef struct {
    size_t frame;
    Range lines;
    int thread;
    char *memory; // CpuJob.band_bytes of it
} Band;

struct CpuJob {
    CpuBackend *backend;
    const CpuKernels *kernels;
    const Batch *batch;
    int band_lines;
    size_t band_bytes;
    void (*task)(const CpuJob *job, const Band *band);
    void *state; // the task's own
    const struct CpuStage *stage;
};

typedef struct CpuStage {
    Stage name;
    void (*task)(const CpuJob *job, const Band *band);
    bool takes_frames; // a band is a whole frame
    bool counts;       // it adds to the stage's frames and bytes, and not only to its time
} CpuStage;

// Runs the stage's task on every band of the batch, and times it. Frames are cut only for threads to share
// them.
bool cpu_run_stage(CpuJob job, CpuStage stage, Error *error);
// Runs job->task on bands that are cut another way, and are each worth waking a thread for. The task should
// return early once the job is stopped, and this then fails.
bool cpu_run_heavy_bands(const CpuJob *job, size_t frames, int lines, Error *error);
bool cpu_job_is_stopped(const CpuJob *job);

// Gives the frames as they were submitted.
Image cpu_input_image(const Batch *batch);
