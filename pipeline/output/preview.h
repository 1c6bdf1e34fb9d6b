// --preview: a frame with its centres coloured by status, and one of its lines under the fitted curve.
#pragma once

#include "io/files/atomic_file.h"
#include "pipeline/from_files/sink.h"

// Gives the bits that a sink must return from `images_wanted` for the preview.
unsigned preview_images(void);

// Draws the first frame of a batch that has those images, and writes it as PNG.
bool preview_write(const Options *options, const char *source, const Measured *batch, AtomicFile *file,
                   Error *error);
