// --map: the trusted centres, or with --calibration their z, as an image of frames by lines, one for each
// peak. With a .png name it is a colour picture, and otherwise a float TIFF.
#pragma once

#include "io/feed/feed.h"
#include "io/write/columns.h"
#include "io/write/tiff_writer.h"
#include "pipeline/from_files/sink.h"

typedef struct CenterMap CenterMap;

// `options` and `layout` must outlive the map.
bool center_map_open(const Options *options, const RowLayout *layout, CenterMap **map, Error *error);
OutputBody *center_map_body(CenterMap *map);
// Each frame that the feed is missing gets a row of NaN in its place. Frames in memory have no feed.
bool center_map_add(CenterMap *map, const Measured *batch, const void *rows, Feed *feed, Error *error);
// These two need a frame at least.
bool center_map_add_last_missing(CenterMap *map, Feed *feed, Error *error);
// With `may_resume`, a partial map leaves behind what a later run needs. It frees the map, as discarding
// does.
bool center_map_finish(CenterMap *map, Finish finish, bool may_resume, KeptStack *kept, Error *error);
void center_map_discard(CenterMap *map);
