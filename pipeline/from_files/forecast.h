// How much of a run is left, by how its latest batches moved the feed's progress.
#pragma once

#include <stdbool.h>

// Start with forecast_begin.
typedef struct {
    double began_at, progress; // of the stretch that is being watched
    double cpu_s, bytes;       // in it so far
    // For all of the progress from 0 to 1, as the last stretch had it; NaN if that is unknown.
    double whole_cpu_s, whole_bytes;
    double cpu_left_s; // NaN if it is unknown
} Forecast;

Forecast forecast_begin(double now);
// Takes the batches in their order. `cpu_s` is in seconds of all threads.
void forecast_add(Forecast *forecast, double progress, double bytes, double cpu_s, double now);
// Infinite if it is unknown.
double forecast_bytes_left(const Forecast *forecast, double progress);
