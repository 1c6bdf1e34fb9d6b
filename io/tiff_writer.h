// Writes a stack as TIFF, frame by frame. The file appears whole or not at all.
#pragma once

#include "io/description.h"

typedef struct {
    int bits; // 8, 16 or 32
    bool is_signed, is_float;
    bool deflate;
    uint64_t expected_bytes;   // of all samples, to choose between TIFF and BigTIFF; 0 if unknown
    const Description *layout; // the hyperstack and pixel size to give ImageJ; may be NULL
} TiffWriterOptions;

typedef struct TiffWriter TiffWriter;

bool tiff_writer_open(const char *path, const TiffWriterOptions *options, TiffWriter **writer, Error *error);
bool tiff_writer_add(TiffWriter *writer, const void *samples, int width, int height, Error *error);
// Both free the writer.
bool tiff_writer_commit(TiffWriter *writer, Error *error);
void tiff_writer_discard(TiffWriter *writer);
