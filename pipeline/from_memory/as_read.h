// --invert and --channel are the readers' work, so frames in memory get them in a copy.
#pragma once

#include "pipeline/plan/batch.h"

// Names the option for which these frames need such a copy, or gives NULL.
const char *as_read_option(const Selection *selection, const FrameFormat *format);
FrameFormat as_read_format(const Selection *selection, const FrameFormat *format);
// Describes the copy of host frames at `to`, which has no gaps.
Frames as_read_frames(const Selection *selection, const Frames *frames, const void *to);
void as_read_copy(const Selection *selection, const Frames *frames, void *to);
