// A timeline in the Trace Event format, which Perfetto and chrome://tracing open.
#pragma once

#include "instrumentation/timeline.h"

// Receives the text piece by piece.
typedef bool (*TraceWriter)(void *context, const void *bytes, size_t count, Error *error);

bool trace_write(const Timeline *timeline, TraceWriter write, void *context, Error *error);
