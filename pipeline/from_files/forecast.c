#include "pipeline/from_files/forecast.h"

#include <math.h>

#define STRETCH_S 0.005
// A shorter stretch may have been disturbed, so the one before it must agree.
#define SURE_STRETCH_S 0.1

Forecast forecast_begin(double now) {
    return (Forecast){.began_at = now, .whole_bytes = NAN};
}

void forecast_add(Forecast *forecast, double progress, double bytes, double cpu_s, double now) {
    forecast->cpu_s += cpu_s;
    forecast->bytes += bytes;
    const double seconds = now - forecast->began_at;
    if (seconds < STRETCH_S)
        return;
    const double step = progress > forecast->progress ? progress - forecast->progress : NAN;
    const double whole_cpu_s = forecast->cpu_s / step;
    const bool is_lower = seconds < SURE_STRETCH_S && forecast->whole_cpu_s < whole_cpu_s;
    *forecast = (Forecast){.began_at = now,
                           .progress = fmax(progress, 0),
                           .whole_cpu_s = whole_cpu_s,
                           .whole_bytes = forecast->bytes / step,
                           .cpu_left_s = (is_lower ? forecast->whole_cpu_s : whole_cpu_s) * (1 - progress)};
}

double forecast_bytes_left(const Forecast *forecast, double progress) {
    return isnan(forecast->whole_bytes) ? INFINITY : forecast->whole_bytes * (1 - progress);
}
