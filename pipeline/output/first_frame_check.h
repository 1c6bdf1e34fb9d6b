// What a few dozen rows and columns of the first frame tell about its line.
#pragma once

#include "pipeline/from_files/sink.h"
#include "pipeline/output/profile_check.h"

typedef struct {
    bool runs_other_way; // than --axis says
    bool is_dark_line;
    int line_count;                         // that most rows agree on, or 0
    bool is_crowded;                        // those are only a few pixels apart
    bool is_mosaic;                         // although --bayer is not given
    Reason usual_reasons[ROW_STATUS_COUNT]; // the commonest for each status
    ProfileFindings profile;
} FirstFrameFindings;

// `batch` is the run's first. It may have no records.
FirstFrameFindings check_first_frame(const Options *options, const SampledLines *sampled,
                                     const Measured *batch);
