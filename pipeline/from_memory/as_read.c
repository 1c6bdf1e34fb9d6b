#include "pipeline/from_memory/as_read.h"

#include "io/decode/samples.h"

// A mosaic stays whole, and rawToGray picks its colour.
static bool picks_channel(const Selection *selection, const FrameFormat *format) {
    return selection->channel.kind == CHANNEL_INDEX && format->channels > 1;
}

const char *as_read_option(const Selection *selection, const FrameFormat *format) {
    return selection->invert ? "--invert" : picks_channel(selection, format) ? "--channel" : NULL;
}

FrameFormat as_read_format(const Selection *selection, const FrameFormat *format) {
    FrameFormat copy = *format;
    copy.channels = picks_channel(selection, format) ? 1 : format->channels;
    return copy;
}

Frames as_read_frames(const Selection *selection, const Frames *frames, const void *to) {
    Frames copy = *frames;
    copy.format = as_read_format(selection, &frames->format);
    copy.pixels = to;
    copy.row_pitch = frame_row_bytes(&copy.format);
    copy.frame_pitch = frame_bytes(&copy.format);
    return copy;
}

static void copy_row(const FrameFormat *format, bool invert, const SampleRun *run) {
    const bool is_float = format->type == SAMPLE_F32;
    Encoding encoding =
        encoding_of(8 * (int)sample_bytes(format->type), is_float ? NUMBER_FLOAT : NUMBER_UNSIGNED, false);
    if (format->full_scale < encoding_full_scale(&encoding) && !is_float)
        encoding.maximum = (int)format->full_scale;
    samples_convert(&encoding, invert && !is_float, run);
    // Floats may stand for wider integers, which a reader turns round within their range.
    for (float *sample = run->to; invert && is_float && sample < (float *)run->to + run->count; sample++)
        *sample = level_as_read(*sample, format, true);
}

void as_read_copy(const Selection *selection, const Frames *frames, void *to) {
    const FrameFormat format = as_read_format(selection, &frames->format);
    const bool picks = picks_channel(selection, &frames->format);
    SampleRun run = {.first = picks ? (size_t)selection->channel.index : 0,
                     .from_step = picks ? (size_t)frames->format.channels : 1,
                     .to = to,
                     .to_step = 1,
                     .count = (size_t)format.width * (size_t)format.channels};
    const uint64_t mode = cpu_enter_ieee_mode();
    for (size_t frame = 0; frame < frames->count; frame++)
        for (size_t y = 0; y < (size_t)format.height; y++) {
            run.from = (const uint8_t *)frames->pixels + frame * frames->frame_pitch + y * frames->row_pitch;
            copy_row(&format, selection->invert, &run);
            run.to = (char *)run.to + frame_row_bytes(&format);
        }
    cpu_leave_ieee_mode(mode);
}
