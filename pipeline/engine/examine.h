// Measures frames once more for hints and timings, on the caller's thread and while no others are in flight.
#pragma once

#include "pipeline/engine/engine.h"

// Measures frame `index` once more, untimed, and waits. `batch` then has its records, its extras, its
// candidates and the images whose bits are set in `images`, all in one block: call memory_release on its
// records.
bool engine_examine(Engine *engine, const Frames *frames, size_t index, unsigned images, Batch *batch,
                    Error *error);

// Runs `frames` through each stage's own kernel, one stage at a time, and times them into `timeline`.
bool engine_replay_staged(Engine *engine, const Frames *frames, Timeline *timeline, Error *error);
