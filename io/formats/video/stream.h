// What a file's first video stream holds, and how to ask ffmpeg for its samples as they are stored.
#pragma once

#include "io/formats/video/ffmpeg.h"

enum { NAME_BYTES = 32 };

typedef struct {
    int64_t width, height;
    int64_t frames; // as the container claims, or 0
    char codec[NAME_BYTES], pixel_format[NAME_BYTES];
    int64_t ffmpeg_version; // 1000 times the major version of its libavformat, and the minor
    // These are in seconds, or 0: from frame to frame as the file states it and on average, and its clock's
    // tick.
    double period, mean_period, tick;
    int64_t turn[2][2]; // its display matrix, which takes a stored (x, y) to (x, y) times the matrix
} VideoStream;

bool video_stream_probe(VideoFile file, VideoStream *stream, Error *error);

typedef struct {
    Plane plane;
    char pixel_format[NAME_BYTES];
    bool is_luma;      // the first plane of a YUV video
    bool is_made_rgb;  // from 8-bit YUV
    int surplus_bits;  // ffmpeg stretches deep colour to 16 bits
    int palette_bytes; // these follow each frame
    char turning[40];  // filters, each after a comma
} VideoOutput;

bool video_output_choose(const VideoStream *stream, bool wants_colour, VideoOutput *output, Error *error);
// The decoder gives each frame's time among its messages, before the frame.
bool video_decoder_start(VideoFile file, const VideoStream *stream, const VideoOutput *output,
                         Process **process, Error *error);
// Returns whether a line of the decoder's is such a time, which is NaN for a frame that has none.
bool video_time_in(const char *line, double *seconds);
// Returns whether each frame is decoded without the others.
bool video_frames_stand_alone(const VideoStream *stream);
