// The noise of a stack that lies in memory, which non-local means needs before it can filter.
#pragma once

#include "pipeline/engine/engine.h"

// For --filter nlm, this gives frames without a Neighbourhood that of one whole stack. It refers to `noise`.
bool take_as_stack(Engine *engine, Batch *whole, NoiseLaw *noise, Error *error);
