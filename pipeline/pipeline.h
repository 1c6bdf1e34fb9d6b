// pipeline: the sub-pixel centre, width and height of a bright line in each row of camera frames.
//
// A function that can fail returns false and fills `error`, which may be NULL. Text is UTF-8. The library
// never prints or exits. One thread at a time may use a Pipeline; results and buffers may be released from
// any.
//
// Structures only ever grow at the end. Those that you fill start with their size and are zero otherwise:
//     PipelineFrames frames = {.size = sizeof frames, ...};
// PipelineError, PipelineOption and PipelineColumn never grow. A later library may give error codes, statuses
// and stages that are new.
#ifndef PIPELINE_H
#define PIPELINE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#if defined(_WIN32) && defined(PIPELINE_EXPORTS)
#define PIPELINE_API __declspec(dllexport)
#elif defined(__GNUC__) && !defined(_WIN32)
#define PIPELINE_API __attribute__((visibility("default")))
#else
#define PIPELINE_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

PIPELINE_API const char *pipeline_version(void);

enum {
    PIPELINE_ERROR_USAGE = 1,
    PIPELINE_ERROR_INPUT,
    PIPELINE_ERROR_OUTPUT,
    PIPELINE_ERROR_MEMORY,
    PIPELINE_ERROR_DEVICE,
    PIPELINE_ERROR_INTERRUPTED,
};

typedef struct {
    int code;           // a PIPELINE_ERROR_
    char message[1024]; // the file or option, then the cause
} PipelineError;

// Options ---------------------------------------------------------------------------------------------------

typedef struct PipelineOptions PipelineOptions;

// The defaults, or NULL without memory.
PIPELINE_API PipelineOptions *pipeline_options_create(void);
// As on the command line, without the dashes: ("blur", "1.5"), ("staged", "true"). The value is copied.
PIPELINE_API bool pipeline_options_set(PipelineOptions *options, const char *name, const char *value,
                                       PipelineError *error);
PIPELINE_API void pipeline_options_destroy(PipelineOptions *options);

typedef struct {
    const char *name;   // without the dashes
    const char *syntax; // of its value; NULL for a switch
    const char *preset; // its default, or NULL
    const char *help;
    const char *topic; // its heading in the help
    bool for_measuring, for_denoising;
} PipelineOption;

// Describes the options one by one, for bindings to other languages. False past the last.
PIPELINE_API bool pipeline_option(size_t index, PipelineOption *option);

// Pipelines -------------------------------------------------------------------------------------------------

typedef struct Pipeline Pipeline;

typedef struct {
    const char *backend; // "cuda" or "cpu"
    const char *device;  // "NVIDIA H100 80GB HBM3", "avx2, 8 threads"
    const char *why_cpu; // why the back end `auto` did not take CUDA, or NULL
    const char *warning; // why its timings would mislead, such as a debug build, or NULL
    int gpu;             // the GPU's number, or -1
} PipelineInfo;

// Copies `options`; NULL gives the defaults. Unless the option `device` names a GPU, it works in the calling
// thread's current CUDA context, which must outlive it. It has its own streams and leaves that context
// current.
PIPELINE_API bool pipeline_create(const PipelineOptions *options, Pipeline **pipeline, PipelineError *error);
// Waits for what was pushed, and for a start of CUDA that is under way. Results and buffers stay valid, and
// the last one's release frees the rest.
PIPELINE_API void pipeline_destroy(Pipeline *pipeline);
// The back end `auto` starts on the CPU, and starts CUDA only when there is work enough for it. This call,
// pipeline_buffer_acquire and frames in GPU memory start it at once and wait for it. Of several back ends,
// this describes the first GPU.
PIPELINE_API const PipelineInfo *pipeline_info(Pipeline *pipeline);

typedef struct {
    const char *backend, *device; // as in PipelineInfo
    int gpu;
    uint64_t frames;     // since the last run over files began, or else since the pipeline was made
    const char *failure; // why this GPU dropped out and left its frames to the CPU, or NULL
} PipelineShare;

// Says who did how much: one back end after the other, and NULL past the last. It lasts until the next call.
PIPELINE_API const PipelineShare *pipeline_share(Pipeline *pipeline, size_t index);

// Frames in memory ------------------------------------------------------------------------------------------

enum { PIPELINE_UINT8, PIPELINE_UINT16, PIPELINE_FLOAT32 };

typedef struct {
    size_t size;
    const void *pixels;
    size_t count;                  // of frames
    size_t row_pitch, frame_pitch; // in bytes; 0 where there are no gaps
    int width, height;
    int type;             // PIPELINE_UINT8 ..., in the host's byte order
    bool is_rgb;          // three interleaved samples to a pixel
    bool on_gpu;          // `pixels` is a CUDA device pointer
    void *stream;         // a CUstream or cudaStream_t: GPU frames are read after the work that it holds now
    double full_scale;    // the level at which a sample is clipped for certain; 0 for its type's maximum
    uint64_t first_frame; // the number in the first frame's records, and its place in a scan; with the axis
                          // `frames`, the number of their first row
} PipelineFrames;

enum { PIPELINE_OK, PIPELINE_NO_PEAK, PIPELINE_SATURATED, PIPELINE_EDGE, PIPELINE_POOR_FIT };

typedef struct {
    uint32_t source, frame, line, peak;
    double center;
    float center_err, sigma, amplitude, offset, rms; // all numbers are NaN with PIPELINE_NO_PEAK
    uint32_t status;
} PipelineRecord;

// One record for each frame, line and peak, in that order. Options such as `calibration` add columns after
// each record, which `record_size` includes.
typedef struct {
    const void *records;
    size_t record_size, count;
    size_t frames;
} PipelineResults;

static inline const PipelineRecord *pipeline_record(const PipelineResults *results, size_t index) {
    return (const PipelineRecord *)(const void *)((const char *)results->records +
                                                  index * results->record_size);
}

typedef struct {
    const char *name; // as in CSV and .npy files
    const char *type; // as NumPy writes it: "<u4", "<f4" or "<f8"
    size_t offset;    // in a record
} PipelineColumn;

// Describes the records' columns one by one, for bindings to other languages. False past the last.
PIPELINE_API bool pipeline_column(size_t index, PipelineColumn *column);
// The same, followed by the columns that this pipeline's options add, such as "x", "y" and "z".
PIPELINE_API bool pipeline_result_column(const Pipeline *pipeline, size_t index, PipelineColumn *column);
// Gives the word that CSV has for a number in the column "status" or "reason". NULL past the last, and for
// other columns.
PIPELINE_API const char *pipeline_word(const char *column, uint64_t number);

// Gives the value of an added column, all of which are doubles, in the record at `index`.
static inline double pipeline_added_value(const PipelineResults *results, size_t index,
                                          const PipelineColumn *column) {
    return *(const double *)(const void *)((const char *)pipeline_record(results, index) + column->offset);
}

// Starts measuring, and returns at once. The pixels must stay as they are until their results have been
// received. With the axis `frames` they are one stack, and the results have a frame for each of its rows.
PIPELINE_API bool pipeline_push(Pipeline *pipeline, const PipelineFrames *frames, PipelineError *error);
// Waits for the results of the oldest push. That push is over even if this fails.
PIPELINE_API bool pipeline_receive(Pipeline *pipeline, PipelineResults **results, PipelineError *error);
// Gives their memory back, for later pushes.
PIPELINE_API void pipeline_results_release(PipelineResults *results);

// Filters one stack and returns when that is done. `denoised` is in GPU memory if the frames are. It takes
// `count` floats without gaps: exactly one for each pixel, of the option `roi` if that is set.
PIPELINE_API bool pipeline_denoise(Pipeline *pipeline, const PipelineFrames *frames, float *denoised,
                                   size_t count, PipelineError *error);

typedef struct {
    void *data;
    size_t bytes;
} PipelineBuffer;

// Host memory for frames that the back end reads fastest: pinned, on CUDA.
PIPELINE_API bool pipeline_buffer_acquire(Pipeline *pipeline, size_t bytes, PipelineBuffer **buffer,
                                          PipelineError *error);
PIPELINE_API void pipeline_buffer_release(PipelineBuffer *buffer);

// Files -----------------------------------------------------------------------------------------------------

// Any member may be NULL. Calls may come from other threads, one at a time, with arguments that last for the
// call.
typedef struct {
    size_t size;
    void *context;
    void (*on_results)(void *context, const PipelineResults *results);    // in input order
    void (*on_progress)(void *context, uint64_t frames, double fraction); // the fraction is -1 if unknown
    void (*on_problem)(void *context, const char *message); // an input could not be read; the run goes on
    void (*on_hint)(void *context, const char *message);    // an option that might help
    const volatile long *stop; // once it is not 0, the run ends; only a long filter drops frames in flight
} PipelineListener;

typedef struct {
    bool is_complete; // the run reached the end of its inputs, and the outputs have their names
    uint32_t checksum;
    uint64_t frames, bytes, records, problems;
    double seconds;
    const uint64_t *status_counts; // by PIPELINE_OK ...
    size_t status_count;
    const char *const *sources; // the files, by PipelineRecord.source
    size_t source_count;
    const char *partial_path; // where an unfinished run's results were kept, or NULL
    const char *earlier_path; // where a run with problems put the results file that it found, or NULL
    const char *rest;         // the value for the option `start` that measures what is left, or NULL
    const char *profile;      // the table of the option `profile`, or NULL
    // The names with "partial" or "earlier" in them that stacks, maps and previews were kept under.
    const char *const *kept_paths;
    size_t kept_count;
    bool can_resume;         // the same call with the option `resume` goes on from where this one ended
    uint64_t resumed_frames; // of `frames`, those that an earlier run had done; the listener gets no results
                             // of them
    uint64_t points; // in a .ply file, which leaves out the records that are not trusted or have no point
} PipelineSummary;

// Measures files and folders, and writes the outputs that the options name; an `output` of "-" is CSV on
// standard output. If an input could not be read it measures the rest and then fails. `listener` may be NULL.
PIPELINE_API bool pipeline_measure_files(Pipeline *pipeline, const char *const *paths, size_t count,
                                         const PipelineListener *listener, PipelineError *error);
// Filters a file, or a folder's files one after the other, and writes the frames as TIFF to the option
// `output`. The summary's checksum is that of their samples. The listener gets no results.
PIPELINE_API bool pipeline_denoise_file(Pipeline *pipeline, const char *path,
                                        const PipelineListener *listener, PipelineError *error);
// Of the last of these two calls, also after a failure. It lasts until the next.
PIPELINE_API const PipelineSummary *pipeline_summary(const Pipeline *pipeline);

// Frames in memory, with hints and pictures -----------------------------------------------------------------

// Pushes and receives, and then writes the options `preview` and `map`, which a push refuses. Of the
// listener, which may be NULL, it calls only `on_hint`. For hints or a preview it measures one frame a second
// time.
PIPELINE_API bool pipeline_measure_frames(Pipeline *pipeline, const PipelineFrames *frames,
                                          const PipelineListener *listener, PipelineResults **results,
                                          PipelineError *error);

// Timings ---------------------------------------------------------------------------------------------------

typedef struct {
    const char *stage; // as in reports: "HtoD", "GsFit"
    uint64_t calls, frames, bytes;
    double host_seconds, gpu_seconds;
} PipelineTiming;

// With the option `profile`, the totals of each stage that has run; NULL past the last. It lasts until the
// next call.
PIPELINE_API const PipelineTiming *pipeline_timing(Pipeline *pipeline, size_t index);

#ifdef __cplusplus
}
#endif

#endif
