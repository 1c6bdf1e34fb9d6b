// The back ends and their scheduler, ready to measure with one set of options.
#pragma once

#include "pipeline/engine/scheduler.h"

typedef struct Engine Engine;

typedef struct {
    Simd simd;   // the one in use
    int threads; // likewise
} EngineFacts;

// Reads --dark and --flat. `options` and `timeline`, which may be NULL, must outlive the engine.
bool engine_create(const Options *options, Timeline *timeline, Engine **engine, Error *error);
void engine_destroy(Engine *engine);
const EngineFacts *engine_facts(const Engine *engine);
const Options *engine_options(const Engine *engine);
BackendSet *engine_backends(const Engine *engine);
Scheduler *engine_scheduler(const Engine *engine);
// Gives the back end that decides the size of batches and the kind of their memory: a GPU, once one has
// joined.
const Backend *engine_backend(const Engine *engine);
// Gives the back end for frames in GPU memory, or the CPU if no GPU has joined.
const Backend *engine_home_gpu(const Engine *engine);
// Gives the handle of that back end's GPU, or NULL.
Gpu *engine_gpu(const Engine *engine);
// With --backend auto, this starts CUDA if it has not been tried, and waits for it.
void engine_await_gpus(Engine *engine);
// Says whether the CPU would take so long over its first batch of these frames that CUDA had better start
// first.
bool engine_needs_gpus_first(const Engine *engine, const FrameFormat *format, size_t frames);
// The caller checks this size before it cuts the region out of frames.
const RequiredSize *engine_required_size(const Engine *engine);
Timeline *engine_timeline(const Engine *engine);
// Call it between runs only. Without a timeline no GPU events are recorded.
void engine_set_timeline(Engine *engine, Timeline *timeline);

size_t engine_records_per_frame(const Engine *engine, const FrameFormat *format);
// Says whether the results' columns take anything from FitExtras.
bool engine_needs_extras(const Engine *engine);
// Gives the most frames and bytes in a batch.
void engine_batch_limits(const Engine *engine, bool on_gpu, size_t *frames, size_t *bytes);
// Gives how many frames of one format that comes to.
size_t engine_batch_frames(const Engine *engine, const FrameFormat *format, bool on_gpu);
size_t engine_batch_frames_on(const Engine *engine, const Backend *backend, const FrameFormat *format,
                              bool on_gpu);
// Makes a batch of `frames`. The caller must still set its records, images and thread.
Batch engine_prepare_batch(const Engine *engine, const Frames *frames);
