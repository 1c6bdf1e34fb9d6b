#include "io/formats/video/stream.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    VideoStream *stream;
    bool is_at_libavformat;
    int64_t major;
    char complaint[LINE_BYTES];
} Probe;

static double fraction_in(const char *text, bool is_rate) {
    int64_t above = 0, below = 0;
    if (!take_whole(&text, 1, INT32_MAX, &above) || !take_text(&text, "/") ||
        !take_whole(&text, 1, INT32_MAX, &below))
        return 0;
    return is_rate ? (double)below / (double)above : (double)above / (double)below;
}

static void take_matrix_row(const char *text, int64_t row[2]) {
    for (int i = 0; i < 2; i++) {
        text += strspn(text, " ");
        (void)take_whole(&text, INT32_MIN, INT32_MAX, &row[i]);
    }
}

static void note_fact(void *context, const char *line) {
    Probe *probe = context;
    VideoStream *stream = probe->stream;
    if (complaint_in(line) && !probe->complaint[0])
        (void)snprintf(probe->complaint, sizeof probe->complaint, "%s", complaint_in(line));
    else if (take_text(&line, "width="))
        (void)take_whole(&line, 0, INT32_MAX, &stream->width);
    else if (take_text(&line, "height="))
        (void)take_whole(&line, 0, INT32_MAX, &stream->height);
    else if (take_text(&line, "nb_frames="))
        (void)take_whole(&line, 0, UINT32_MAX, &stream->frames);
    else if (take_text(&line, "codec_name="))
        set_name(stream->codec, line);
    else if (take_text(&line, "pix_fmt=") && strcmp(line, "unknown") != 0)
        set_name(stream->pixel_format, line);
    else if (take_text(&line, "r_frame_rate="))
        stream->period = fraction_in(line, true);
    else if (take_text(&line, "avg_frame_rate="))
        stream->mean_period = fraction_in(line, true);
    else if (take_text(&line, "time_base="))
        stream->tick = fraction_in(line, false);
    else if (take_text(&line, "00000000:"))
        take_matrix_row(line, stream->turn[0]);
    else if (take_text(&line, "00000001:"))
        take_matrix_row(line, stream->turn[1]);
    else if (take_text(&line, "name="))
        probe->is_at_libavformat = strcmp(line, "libavformat") == 0;
    else if (take_text(&line, "major=") && probe->is_at_libavformat)
        (void)take_whole(&line, 0, INT32_MAX, &probe->major);
    else if (take_text(&line, "minor=") && probe->is_at_libavformat &&
             take_whole(&line, 0, 999, &stream->ffmpeg_version))
        stream->ffmpeg_version += 1000 * probe->major;
}

bool video_stream_probe(VideoFile file, VideoStream *stream, Error *error) {
    // FFmpeg 4.4 has a name only for the whole list of side data, which holds the display matrix.
    static const char entries[] =
        "stream=width,height,nb_frames,codec_name,pix_fmt,r_frame_rate,avg_frame_rate,time_base:"
        "stream_side_data_list:library_version=name,major,minor";
    static const char *const options[] = {"-select_streams", "V:0", "-show_entries", entries, NULL};
    Process *process = NULL;
    Probe probe = {.stream = stream};
    LineReader lines = {0};
    bool is_read = ffmpeg_start("ffprobe", file, options, (const char *[]){NULL}, true, &process, error);
    while (is_read && !lines.has_ended)
        is_read = read_lines(&lines, process, PROCESS_OUTPUT, note_fact, &probe, error);
    process_free(process);
    if (!is_read || stream->pixel_format[0])
        return is_read;
    if (probe.complaint[0])
        return FAIL(error, FAULT_INPUT, "the video is cut short or damaged: %s", probe.complaint);
    return FAIL(error, FAULT_INPUT, "the file has no video that this FFmpeg can decode");
}

static bool starts_with_any(const char *name, const char *const *prefixes) {
    for (; *prefixes; prefixes++)
        if (take_text(&name, *prefixes))
            return true;
    return false;
}

// A name such as yuv420p10le or rgb48be ends in the bits of a sample or of a pixel, and then the byte order.
static int bits_of(const char *name, bool is_packed_colour) {
    const char *end = name + strlen(name), *digits = end - least_of(strlen(name), 2);
    if (strcmp(digits, "le") != 0 && strcmp(digits, "be") != 0)
        return 8;
    while (digits > name && is_digit(digits[-1]))
        digits--;
    int64_t bits = 0;
    (void)take_whole(&digits, 0, INT32_MAX, &bits);
    if (is_packed_colour && bits != 10)
        return bits == 48 || bits == 64 ? 16 : bits > 64 ? 8 : 0; // rgb565 has 8 bits or fewer
    return (int)(bits % 100);                                     // y210 has 10
}

static Mosaic mosaic_of(const char *name) {
    static const char *const names[] = {"bayer_rggb", "bayer_bggr", "bayer_grbg", "bayer_gbrg"};
    for (int i = 0; i < 4; i++)
        if (take_text(&name, names[i]))
            return (Mosaic)(MOSAIC_RGGB + i);
    return MOSAIC_NONE;
}

// FFmpeg would turn the frames itself, but what it makes of a mirrored matrix depends on its version.
static bool choose_turning(const VideoStream *stream, bool is_as_stored, VideoOutput *output, Error *error) {
    enum { RIGHT_ANGLE_RATIO = 100 };
    const int64_t(*turn)[2] = stream->turn;
    const int64_t straight = llabs(turn[0][0]) + llabs(turn[1][1]),
                  crossed = llabs(turn[0][1]) + llabs(turn[1][0]);
    const bool transposes = crossed > straight;
    (void)snprintf(output->turning, sizeof output->turning, "%s%s%s",
                   transposes ? ",transpose=cclock_flip" : "", turn[transposes][0] < 0 ? ",hflip" : "",
                   turn[!transposes][1] < 0 ? ",vflip" : "");
    if (transposes) {
        output->plane.width = (int)stream->height;
        output->plane.height = (int)stream->width;
    }
    if (RIGHT_ANGLE_RATIO * (transposes ? straight : crossed) > straight + crossed)
        return FAIL(error, FAULT_INPUT,
                    "the video is to be turned by other than a right angle, which is not supported");
    return !is_as_stored || !output->turning[0] ||
           FAIL(error, FAULT_INPUT, "a video with a palette or a mosaic cannot be turned as this one asks");
}

bool video_output_choose(const VideoStream *stream, bool wants_colour, VideoOutput *output, Error *error) {
    enum { PALETTE_BYTES = 1024 };
    const char *name = stream->pixel_format;
    const Mosaic mosaic = mosaic_of(name);
    const bool is_as_stored = mosaic != MOSAIC_NONE || strcmp(name, "pal8") == 0;
    const bool is_gray = is_as_stored || starts_with_any(name, (const char *[]){"gray", "ya", "mono", NULL});
    const bool is_packed_colour = !is_gray && (strstr(name, "rgb") || strstr(name, "bgr"));
    const bool has_rgb = is_packed_colour || strstr(name, "gbr");
    const bool is_colour = !is_gray && (wants_colour || has_rgb);
    const int bits = bits_of(name, is_packed_colour), word = bits > 8 ? 16 : 8;
    if (bits < 8 || bits > 16 || strstr(name, "f16") || strstr(name, "xyz"))
        return FAIL(
            error, FAULT_INPUT,
            "video with pixels of the kind %s is not supported; save it with integers of 8 to 16 bits", name);
    if (!check_frame_size((uint64_t)stream->width, (uint64_t)stream->height, error))
        return false;
    *output = (VideoOutput){
        {STORAGE_MEMORY, (int)stream->width, (int)stream->height,
         encoding_of(word, NUMBER_UNSIGNED, is_as_stored && strstr(name, "16be")),
         .samples = is_colour ? 3 : 1, .is_colour = is_colour, .mosaic = mosaic},
        .is_luma = !is_gray && !is_colour,
        .is_made_rgb = is_colour && !has_rgb && bits == 8,
        .surplus_bits = is_colour ? word - bits : 0,
        .palette_bytes = is_as_stored && mosaic == MOSAIC_NONE ? PALETTE_BYTES : 0,
    };
    if (bits < word)
        output->plane.encoding.maximum = (1 << bits) - 1;
    set_name(output->pixel_format, is_as_stored ? name
                                   : !is_colour ? "gray"
                                   : bits > 8   ? "rgb48le"
                                                : "rgb24");
    if (!is_as_stored && !is_colour && bits > 8)
        (void)snprintf(output->pixel_format, sizeof output->pixel_format, "gray%dle", bits);
    return choose_turning(stream, is_as_stored, output, error);
}

bool video_decoder_start(VideoFile file, const VideoStream *stream, const VideoOutput *output,
                         Process **process, Error *error) {
    enum { FIRST_WITH_FPS_MODE = 60000, FIRST_THAT_CROPS = 61007, WARNING_LEVEL = 24 };
    // The crop changes nothing, but fails on a frame of another size, which ffmpeg would scale in silence.
    // Even time stamps leave it no reason to drop or repeat a frame.
    char filters[384], samples[96] = "";
    if (output->is_luma && strncmp(stream->pixel_format, "yuv", 3) == 0)
        set_name(samples, ",extractplanes=y");
    else if (output->is_luma) // packed samples, as in yuyv422, must first be sorted into planes, in the same
                              // range
        (void)snprintf(samples, sizeof samples,
                       ",scale=in_range=tv:out_range=tv,format=yuv422p%s,extractplanes=y",
                       output->pixel_format + strlen("gray"));
    else if (output->is_made_rgb) // FFmpeg has vector code for exact RGB only if that comes out in planes
        set_name(samples, ",format=gbrp,format=rgb24");
    else if (output->turning[0])
        (void)snprintf(samples, sizeof samples, ",format=%s", output->pixel_format);
    (void)snprintf(
        filters, sizeof filters,
        "crop=w=iw:h='if(eq(iw,%d)*eq(ih,%d),ih,0)':exact=1,setpts='print(T,%d);N',settb=1,setpts=N%s%s",
        (int)stream->width, (int)stream->height, WARNING_LEVEL, samples, output->turning);
    // clang-format off
    const char *const after[] = {
        "-map", "0:V:0", "-vf", filters,
        stream->ffmpeg_version >= FIRST_WITH_FPS_MODE ? "-fps_mode" : "-vsync", "passthrough", "-enc_time_base", "1",
        "-sws_flags", "bicubic+accurate_rnd+full_chroma_int+bitexact", // the same colours on every processor
        "-pix_fmt", output->pixel_format, "-threads", "1", "-avioflags", "direct", "-f", "rawvideo", "pipe:1", NULL};
    // The output's single thread would otherwise hold for the filters too, which convert the colours.
    // A container may ask for a crop, which older versions pass over.
    const char *const before[] = {
        "-nostdin", "-noautorotate", "-copyts", "-filter_threads", "0",
        stream->ffmpeg_version >= FIRST_THAT_CROPS ? "-apply_cropping" : NULL, "codec", NULL};
    // clang-format on
    return ffmpeg_start("ffmpeg", file, before, after, false, process, error);
}

bool video_time_in(const char *line, double *seconds) {
    const char *text = strstr(line, "[warning] ");
    if (!text || !take_text(&text, "[warning] "))
        return false;
    *seconds = NAN;
    return strcmp(text + (*text == '-'), "nan") == 0 || (take_real(&text, -1e18, 1e18, seconds) && !*text);
}

bool video_frames_stand_alone(const VideoStream *stream) {
    return starts_with_any(stream->codec,
                           (const char *[]){"mjpeg", "jpeg", "png", "tiff", "rawvideo", "prores", "dnxhd",
                                            "huffyuv", "ffvhuff", "utvideo", "magicyuv", "v210", NULL});
}
