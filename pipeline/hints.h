// Which option would help, from a glimpse of the first frame and the counts of the statuses.
#pragma once

#include "pipeline/outputs.h"

typedef struct {
    bool runs_other_way; // than --axis says
    bool is_dark_line;
    bool is_mixed_colour; // red, green and blue were mixed to gray
} Glimpse;

// Reads a few dozen rows and columns.
Glimpse glimpse_frame(const Options *options, const FrameFormat *format, const void *pixels);
void hints_give(const Options *options, const Glimpse *glimpse, const OutputTotals *totals,
                void (*give)(void *context, const char *hint), void *context);
// What --filter nlm took the noise to be, if it estimated it.
void hints_give_noise(const NoiseFound *noise, void (*give)(void *context, const char *hint), void *context);
