#include "pipeline/output/denoised_tiff.h"

#include "io/feed/layout.h"
#include "io/write/checksum.h"
#include "io/write/tiff_writer.h"
#include "kernels/exact.h"
#include "platform/memory.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    Buffer samples;
    Checksum checksum;
    uint64_t clipped;
} Converted;

struct DenoisedStack {
    const Options *options;
    const Feed *feed;
    Description input;
    TiffWriterOptions type;
    TiffWriter *writer;
    WorkDone done;
    int slot_count;
    Converted slots[];
};

// Describes the first file with frames.
static Description describe_first(const Options *options, const Feed *feed) {
    Description input = {0};
    for (size_t source = 0; source < feed_source_count(feed) && input.stored_bits == 0; source++)
        input = feed_describe(feed, source);
    if (options->selection.channel.kind == CHANNEL_INDEX && input.channels > 1) {
        input.slice_step /= input.slice_step > input.channel_step ? input.channels : 1;
        input.time_step /= input.time_step > input.channel_step ? input.channels : 1;
        input.channels = 1;
    }
    return input;
}

static TiffWriterOptions choose_type(const Options *options, const Description *input) {
    const int bits = input->stored_bits;
    const bool is_float = options->dtype == DTYPE_FLOAT32 || input->stored_float || bits > 32;
    return (TiffWriterOptions){.bits = is_float || bits > 16 ? 32
                                       : bits > 8            ? 16
                                                             : 8,
                               .is_signed = !is_float && input->stored_signed,
                               .is_float = is_float,
                               .deflate = options->deflate,
                               .layout = input};
}

bool denoised_open(const Options *options, const Feed *feed, int slots, DenoisedStack **stack, Error *error) {
    const char *path = options->paths.results;
    if (!path)
        return FAIL(error, FAULT_USAGE, "denoising a file needs the option `output`");
    if (!outputs_check_tiff_run(options, feed, error))
        return false;
    DenoisedStack *made = calloc(1, sizeof *made + (size_t)slots * sizeof(Converted));
    if (!made)
        return FAIL_NO_MEMORY(error);
    made->options = options;
    made->feed = feed;
    made->slot_count = slots;
    made->input = describe_first(options, feed);
    made->type = choose_type(options, &made->input);
    if (!tiff_writer_open(path, &made->type, &made->writer, error)) {
        free(made);
        return false;
    }
    *stack = made;
    return true;
}

// This is ROUNDING_SHIFT for doubles. The whole number's two's complement then stands in the low bits.
#define DOUBLE_ROUNDING_SHIFT 0x1.8p52

// Floats hold integers of up to 16 bits exactly, and twice as many fit in a vector as doubles.
INLINE uint32_t round_to_narrow(const float *from, size_t count, int bits, bool is_signed, void *to) {
    const float span = (float)(1 << bits), least = is_signed ? -span / 2 : 0, most = least + span - 1;
    uint32_t clipped = 0;
    for (size_t i = 0; i < count; i++) {
        const float value = from[i], raised = value > least ? value : least;
        const uint32_t whole = float_bits((raised < most ? raised : most) + ROUNDING_SHIFT);
        clipped += (value < least - 0.5F) | (value > most + 0.5F);
        if (bits == 8)
            ((uint8_t *)to)[i] = (uint8_t)whole;
        else
            ((uint16_t *)to)[i] = (uint16_t)whole;
    }
    return clipped;
}

static uint32_t round_to_32_bits(const float *from, size_t count, bool is_signed, uint32_t *to) {
    const double least = is_signed ? INT32_MIN : 0, most = least + UINT32_MAX;
    uint32_t clipped = 0;
    for (size_t i = 0; i < count; i++) {
        const double value = from[i], raised = value > least ? value : least;
        const double shifted = (raised < most ? raised : most) + DOUBLE_ROUNDING_SHIFT;
        clipped += (value < least - 0.5) | (value > most + 0.5);
        uint64_t whole;
        memcpy(&whole, &shifted, sizeof whole);
        to[i] = (uint32_t)whole;
    }
    return clipped;
}

// Returns how many samples lay outside an integer type. NaN becomes that type's least value.
static uint32_t convert(const float *from, size_t count, const TiffWriterOptions *type, void *to) {
    if (type->is_float) {
        for (size_t i = 0; i < count; i++)
            ((float *)to)[i] = is_number(from[i]) ? from[i] : canonical_nan();
        return 0;
    }
    return type->bits == 8    ? round_to_narrow(from, count, 8, type->is_signed, to)
           : type->bits == 16 ? round_to_narrow(from, count, 16, type->is_signed, to)
                              : round_to_32_bits(from, count, type->is_signed, to);
}

// Each piece is summed while it is still in the cache.
static void convert_and_sum(const float *from, size_t count, const TiffWriterOptions *type, Converted *slot) {
    enum { PIECE_SAMPLES = 16 << 10 };
    const size_t sample_size = (size_t)type->bits / 8;
    for (size_t first = 0; first < count; first += PIECE_SAMPLES) {
        const size_t taken = count - first < PIECE_SAMPLES ? count - first : PIECE_SAMPLES;
        char *to = slot->samples.data + first * sample_size;
        slot->clipped += convert(from + first, taken, type, to);
        checksum_add(&slot->checksum, to, taken * sample_size);
    }
}

static unsigned images_wanted(void *context, bool is_first) {
    (void)context;
    (void)is_first;
    return 1U << IMAGE_DENOISED | ONLY_IMAGES;
}

// Signed and wide integers all arrive as floats, and only their full scale tells them apart.
static bool has_first_type(const DenoisedStack *stack, const FrameFormat *format) {
    const FrameFormat *first = &stack->input.format;
    return format->type == first->type &&
           (format->type != SAMPLE_F32 || stack->type.is_float || format->full_scale == first->full_scale);
}

static bool format_batch(void *context, const Measured *batch, Error *error) {
    DenoisedStack *stack = context;
    Converted *slot = &stack->slots[batch->slot];
    if (stack->options->dtype == DTYPE_SAME && !has_first_type(stack, &batch->format))
        return FAIL(error, FAULT_INPUT,
                    "%s: the frames differ in their sample type; --dtype float32 takes them all",
                    feed_source_path(stack->feed, 0));
    const size_t count = batch->frames * frame_pixels(&batch->format),
                 bytes = count * (size_t)stack->type.bits / 8;
    *slot = (Converted){.samples = slot->samples};
    if (!buffer_reserve(&slot->samples, bytes, error))
        return false;
    const uint64_t mode = cpu_enter_ieee_mode();
    convert_and_sum(batch->images[IMAGE_DENOISED], count, &stack->type, slot);
    cpu_leave_ieee_mode(mode);
    return true;
}

static bool write_batch(void *context, const Measured *batch, uint64_t *bytes, Error *error) {
    DenoisedStack *stack = context;
    const Converted *slot = &stack->slots[batch->slot];
    const size_t frame_size = (size_t)slot->checksum.bytes / batch->frames;
    for (size_t i = 0; i < batch->frames; i++)
        if (!tiff_writer_add(stack->writer, slot->samples.data + i * frame_size, batch->format.width,
                             batch->format.height, error))
            return false;
    WorkDone *done = &stack->done;
    done->frames += batch->frames;
    checksum_join(&done->checksum, slot->checksum);
    done->clipped += slot->clipped;
    done->last_source = batch->last_source;
    done->last_frame = batch->last_frame;
    *bytes = slot->checksum.bytes;
    return true;
}

Sink denoised_sink(DenoisedStack *stack) {
    return (Sink){
        .context = stack, .images_wanted = images_wanted, .format = format_batch, .write = write_batch};
}

OutputState denoised_state(DenoisedStack *stack) {
    return (OutputState){&stack->done, {tiff_writer_body(stack->writer)}, 1};
}

void denoised_give_hints(const DenoisedStack *stack, void (*give)(void *context, const char *hint),
                         void *context) {
    char text[160];
    if (stack->done.clipped) {
        (void)snprintf(text, sizeof text,
                       "%" PRIu64
                       " values lay outside the input's type and were clipped; --dtype float32 keeps them",
                       stack->done.clipped);
        give(context, text);
    }
    if (stack->input.format.channels > 1 && stack->options->selection.channel.kind == CHANNEL_DEFAULT)
        give(context, "the colours were mixed to gray; --channel red, green or blue filters one of them");
    if (feed_source_count(stack->feed) > 1 && stack->options->measuring.filter == FILTER_NLM &&
        stack->options->measuring.search[2] > 1)
        give(context, "each file was filtered by itself; to filter across them, first join them with "
                      "`denoise --blur 0`");
}

bool denoised_close(DenoisedStack *stack, bool complete, OutputTotals *totals, Error *error) {
    *totals = output_totals_of(&stack->done);
    bool ok = true;
    if (tiff_writer_body(stack->writer)->sum.bytes == 0) {
        tiff_writer_discard(stack->writer);
    } else {
        KeptStack kept;
        ok = tiff_writer_finish(stack->writer, complete ? FINISH_REPLACE : FINISH_PARTIAL, &kept, error);
        memcpy(complete && ok ? totals->earlier_path : totals->partial_path, kept.path, sizeof kept.path);
        totals->frames = kept.frames;
    }
    for (int slot = 0; slot < stack->slot_count; slot++)
        buffer_free(&stack->slots[slot].samples);
    free(stack);
    return ok;
}
