// --dark and --flat: the means of their frames, as what rawToGray subtracts and multiplies by.
#pragma once

#include "kernels/raw_to_gray.h"
#include "pipeline/options.h"

// Sets gray->dark and gray->gain, cut to the region and with lines as rows, and the size of the frames that
// they fit. Without either option it does nothing.
bool corrections_load(const Options *options, GraySettings *gray, FrameFormat *size, Error *error);
void corrections_free(GraySettings *gray);
