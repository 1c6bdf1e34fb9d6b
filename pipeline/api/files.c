// pipeline.h: files.
#include "io/feed/slicer.h"
#include "pipeline/api/handle.h"
#include "pipeline/options/derived.h"
#include "pipeline/options/selection_types.h"
#include "pipeline/output/denoised_tiff.h"
#include "pipeline/output/hints.h"
#include "pipeline/plan/dark_flat.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

// One call of pipeline_measure_files or pipeline_denoise_file. It stands between the run and the outputs.
typedef struct {
    Pipeline *pipeline;
    PipelineListener listener;
    Options options; // as the outputs see them
    bool only_filters;
    Feed *feed;
    Sink outputs;
    const Outputs *measured; // what is behind that sink, unless the job only filters
    Journal *journal;
    bool outputs_differ; // a write failed, so some may hold a batch that others lack
    Mutex listening;
    SampledLines sampled; // guarded by `listening`
    FirstFrameFindings findings;
    Error first_problem, last_problem;
} Job;

static void on_problem(void *context, const Error *problem) {
    Job *job = context;
    mutex_lock(&job->listening);
    if (job->pipeline->summary.problems++ == 0)
        job->first_problem = *problem;
    // The feed and its readers may both find that a file has changed.
    if (job->listener.on_problem && strcmp(problem->message, job->last_problem.message) != 0)
        job->listener.on_problem(job->listener.context, problem->message);
    job->last_problem = *problem;
    mutex_unlock(&job->listening);
}

static void on_hint(void *context, const char *hint) {
    Job *job = context;
    mutex_lock(&job->listening);
    if (job->listener.on_hint)
        job->listener.on_hint(job->listener.context, hint);
    mutex_unlock(&job->listening);
}

static unsigned images_wanted(void *context, bool is_first) {
    const Sink *outputs = &((Job *)context)->outputs;
    return outputs->images_wanted ? outputs->images_wanted(outputs->context, is_first) : 0;
}

static void on_first_rows(void *context, const FrameFormat *format, int first, int count,
                          const void *pixels) {
    Job *job = context;
    mutex_lock(&job->listening);
    sampled_lines_add_rows(&job->sampled, &job->options, format, (Range){first, first + count}, pixels);
    mutex_unlock(&job->listening);
}

static bool format_batch(void *context, const Measured *batch, Error *error) {
    Job *job = context;
    if (batch->is_examined && batch->frames > 0)
        job->findings = check_first_frame(&job->options, &job->sampled, batch);
    return !job->outputs.format || job->outputs.format(job->outputs.context, batch, error);
}

static bool write_batch(void *context, const Measured *batch, uint64_t *bytes, Error *error) {
    Job *job = context;
    const PipelineListener *listener = &job->listener;
    job->outputs_differ = !job->outputs.write(job->outputs.context, batch, bytes, error);
    if (job->outputs_differ)
        return false;
    job->pipeline->summary.frames += batch->frames;
    mutex_lock(&job->listening);
    if (listener->on_results)
        listener->on_results(listener->context,
                             &(PipelineResults){outputs_rows(job->measured, batch),
                                                job->pipeline->rows.layout.row_bytes,
                                                batch->frames * batch->records_per_frame, batch->frames});
    if (listener->on_progress)
        listener->on_progress(listener->context, job->pipeline->summary.frames, batch->progress);
    const bool has_problems = job->pipeline->summary.problems > 0;
    mutex_unlock(&job->listening);
    // No checkpoint follows a problem, so that a resumed run tries that input again, and names it again.
    if (!has_problems && (batch->index > 0 || batch->progress < 1))
        journal_note(job->journal);
    return true;
}

static const Flag *stop_flag(const PipelineListener *listener) {
    _Static_assert(sizeof(Flag) == sizeof *listener->stop, "a Flag is a long");
    return (const Flag *)listener->stop;
}

static bool keep_sources(Job *job, Error *error) {
    PipelineSummary *summary = &job->pipeline->summary;
    const size_t count = feed_source_count(job->feed);
    char **sources = calloc(count + 1, sizeof *sources);
    job->pipeline->store.sources = sources;
    summary->sources = (const char *const *)sources;
    for (; sources && summary->source_count < count; summary->source_count++) {
        sources[summary->source_count] = text_duplicate(feed_source_path(job->feed, summary->source_count));
        if (!sources[summary->source_count])
            return FAIL_NO_MEMORY(error);
    }
    return sources || FAIL_NO_MEMORY(error);
}

// Finds the first source of that name, or gives the number of sources.
static size_t find_source(const Feed *feed, const char *name, size_t length) {
    size_t source = 0;
    for (; source < feed_source_count(feed); source++)
        if (strncmp(feed_source_path(feed, source), name, length) == 0 &&
            !feed_source_path(feed, source)[length])
            break;
    return source;
}

static bool skip_to_start(Feed *feed, const char *start, Error *error) {
    size_t length = 0;
    uint64_t frame = 0;
    if (!start || !split_start(start, &length, &frame))
        return true;
    const size_t source = find_source(feed, start, length);
    if (source == feed_source_count(feed))
        return FAIL(error, FAULT_USAGE, "--start: %.*s is not one of the input files", (int)length, start);
    feed_start_at(feed, source, frame, 0);
    return true;
}

static bool open_feed(Job *job, const char *const *paths, size_t count, Error *error) {
    const PathList outputs = options_paths(&job->options, TEXT_OUTPUT_PATH);
    const FeedOptions options = {
        .selection = options_selection(&job->options),
        .counts_places = job->pipeline->rows.rig.moves,
        .required = api_required_size(job->pipeline),
        .margin = feed_margin(&job->options),
        .threads = engine_facts(job->pipeline->engine)->threads,
        .outputs = outputs.paths,
        .output_count = outputs.count,
        .output_shard = job->options.selection.shard,
        .stop = stop_flag(&job->listener),
        .on_problem = on_problem,
        .on_note = job->only_filters ? NULL : on_hint,
        .context = job,
    };
    return (job->options.measuring.axis == AXIS_FRAMES ? slicer_open_feed : feed_open)(&options, paths, count,
                                                                                       &job->feed, error) &&
           keep_sources(job, error) && dark_flat_check_inputs(&job->options, job->feed, error) &&
           skip_to_start(job->feed, job->options.start, error);
}

static void summarize(Pipeline *pipeline, const RunTotals *run) {
    PipelineSummary *summary = &pipeline->summary;
    const OutputTotals *totals = &pipeline->store.outputs;
    summary->checksum = totals->checksum;
    summary->frames = totals->frames;
    summary->records = totals->records;
    summary->points = totals->points;
    summary->bytes = run->bytes;
    summary->seconds = run->seconds;
    summary->partial_path = totals->partial_path[0] ? totals->partial_path : NULL;
    summary->earlier_path = totals->earlier_path[0] ? totals->earlier_path : NULL;
    for (size_t i = 0; i < totals->kept_count; i++)
        pipeline->store.kept_paths[i] = totals->kept_paths[i];
    summary->kept_paths = pipeline->store.kept_paths;
    summary->kept_count = totals->kept_count;
}

// Notes where `start` would go on. It cannot in a pipe, a shard, or the second of two inputs of one name.
static void note_rest(Job *job) {
    SummaryStore *store = &job->pipeline->store;
    const OutputTotals *done = &store->outputs;
    if (done->frames == 0 || feed_is_live(job->feed) || job->options.selection.shard.count > 0)
        return;
    const char *path = feed_source_path(job->feed, done->last_source);
    Error ignored;
    if (find_source(job->feed, path, strlen(path)) == done->last_source &&
        buffer_print(&store->rest, &ignored, "%s:%" PRIu64, path, (uint64_t)done->last_frame + 1))
        job->pipeline->summary.rest = store->rest.data;
}

// `journal_ns` stays 0 unless the run goes on from an earlier one.
static bool open_journal(Job *job, OutputState state, int64_t *journal_ns, Error *error) {
    int64_t found_ns = 0;
    if (!journal_create(&job->options, job->feed, state, &job->journal, error) ||
        (job->options.resume && !journal_resume(job->journal, &found_ns, error)))
        return false;
    job->pipeline->summary.frames = job->pipeline->summary.resumed_frames = state.done->frames;
    *journal_ns = state.done->frames > 0 ? found_ns : 0;
    if (found_ns && !*journal_ns)
        on_hint(job,
                "--resume started afresh: the options, the inputs or the unfinished outputs have changed");
    return true;
}

// The journal gets the last state before the outputs are closed.
static RunEnding end_run(Job *job, bool ran) {
    const bool had_problems = job->pipeline->summary.problems > 0;
    if (!had_problems && !job->outputs_differ && (!ran || journal_has_checkpoint(job->journal)))
        journal_note_now(job->journal);
    return (RunEnding){ran, had_problems, journal_has_checkpoint(job->journal)};
}

// A failure to keep the outputs is told beside what ended the run, and outweighs an interrupt.
static void add_closing_failure(Error *error, const Error *later) {
    const Error first = *error;
    if (first.fault == FAULT_INTERRUPTED ||
        strncmp(later->message, first.message, strlen(first.message)) == 0)
        *error = *later;
    else
        error_set(error, first.fault, "%s; also: %s", first.message, later->message);
}

static bool run_to_sink(Job *job, Timeline *replay, RunTotals *run, Error *error) {
    Pipeline *pipeline = job->pipeline;
    const bool gives_hints = job->listener.on_hint && !job->only_filters;
    const Sink sink = {job,         images_wanted, format_batch,
                       write_batch, on_problem,    gives_hints ? on_first_rows : NULL};
    const RunControl control = {stop_flag(&job->listener), replay};
    return run_profile_start(&pipeline->profile, pipeline->engine, job->only_filters, error) &&
           run_feed(pipeline->ring, job->feed, &sink, &control, run, error);
}

static bool conclude(Job *job, const RunTotals *run, Error *error) {
    Pipeline *pipeline = job->pipeline;
    SummaryStore *store = &pipeline->store;
    hints_give_noise(&run->noise, on_hint, job);
    const Gpu *gpu = engine_gpu(pipeline->engine);
    if (gpu && gpu_refused_pinning(gpu))
        on_hint(job, PAGEABLE_HINT);
    if (!run_profile_finish(&pipeline->profile, pipeline->engine, run, store->outputs.checksum,
                            &store->profile, error))
        return false;
    pipeline->summary.profile = store->profile.data;
    pipeline->summary.is_complete = true;
    return true;
}

static void hint_at_lost_points(Job *job, uint64_t count) {
    if (count == 0)
        return;
    Error hint;
    error_set(&hint, FAULT_NONE,
              "%s: %" PRIu64 " trusted rows have no point, since their rays miss the \"plane\" in front of "
              "the camera or lie where the \"distortion\" folds back%s",
              job->options.calibration, count,
              job->options.measuring.traces > 1 ? ", or their frames do not show every trace" : "");
    on_hint(job, hint.message);
}

static bool measure(Job *job, const char *const *paths, size_t count, Error *error) {
    Pipeline *pipeline = job->pipeline;
    SummaryStore *store = &pipeline->store;
    const char **results = &job->options.paths.results;
    const bool to_standard_output = *results && strcmp(*results, "-") == 0;
    if (to_standard_output)
        *results = NULL;
    Outputs *outputs = NULL;
    if (!options_check_for_files(&job->options, FOR_MEASURE, error) || !open_feed(job, paths, count, error) ||
        !outputs_open(&job->options, &pipeline->rows, job->feed,
                      to_standard_output ? RESULTS_AS_ASKED : RESULTS_IF_NAMED, pipeline->ring->count,
                      &outputs, error))
        return false;
    job->outputs = outputs_sink(outputs);
    job->measured = outputs;
    RunTotals run = {0};
    int64_t journal_ns = 0;
    const bool has_journal = open_journal(job, outputs_state(outputs), &journal_ns, error);
    if (journal_ns)
        outputs_take_up(outputs, journal_ns);
    const bool ran = has_journal && run_to_sink(job, pipeline->profile.replay, &run, error);
    Error later;
    const bool closed = outputs_close(outputs, end_run(job, ran), &store->outputs, ran ? error : &later);
    if (!ran && !closed)
        add_closing_failure(error, &later);
    summarize(pipeline, &run);
    if (!ran)
        note_rest(job);
    if (!ran || !closed)
        return false;
    hint_at_lost_points(job, store->outputs.pointless);
    hints_give(&job->options, &job->findings, &store->outputs, on_hint, job);
    return conclude(job, &run, error);
}

static bool denoise(Job *job, const char *const *paths, size_t count, Error *error) {
    Pipeline *pipeline = job->pipeline;
    DenoisedStack *stack = NULL;
    job->only_filters = true;
    job->listener.on_results = NULL;
    if (!options_check_for_files(&job->options, FOR_DENOISE, error) || !open_feed(job, paths, count, error) ||
        !denoised_open(&job->options, job->feed, pipeline->ring->count, &stack, error))
        return false;
    job->outputs = denoised_sink(stack);
    RunTotals run = {0};
    int64_t journal_ns = 0;
    const bool ran =
        open_journal(job, denoised_state(stack), &journal_ns, error) && run_to_sink(job, NULL, &run, error);
    if (ran)
        denoised_give_hints(stack, on_hint, job);
    Error later;
    const RunEnding ending = end_run(job, ran);
    const bool closed =
        denoised_close(stack, ran && !ending.had_problems, &pipeline->store.outputs, ran ? error : &later);
    if (!ran && !closed)
        add_closing_failure(error, &later);
    summarize(pipeline, &run);
    return ran && closed && conclude(job, &run, error);
}

typedef bool (*FileWork)(Job *job, const char *const *paths, size_t count, Error *error);

static bool do_work(FileWork work, Job *job, const char *const *paths, size_t count, Error *error) {
    if (job->pipeline->oldest_push)
        return FAIL(error, FAULT_USAGE, "receive the results of all pushed frames before measuring files");
    if (count == 0 && options_paths(&job->options, TEXT_OUTPUT_PATH).count > 0)
        return FAIL(error, FAULT_USAGE,
                    "the list of inputs is empty, so there is nothing to write to the outputs");
    if (job->pipeline->ring)
        run_profile_restart(&job->pipeline->profile);
    else if (!ring_create(job->pipeline->engine, &job->pipeline->ring, error))
        return false;
    backend_set_clear_ledgers(engine_backends(job->pipeline->engine));
    if (!work(job, paths, count, error))
        return false;
    if (job->pipeline->summary.problems == 0)
        return true;
    *error = job->first_problem;
    return false;
}

static bool run_job(FileWork work, Pipeline *pipeline, const char *const *paths, size_t count,
                    const PipelineListener *listener, PipelineError *error) {
    Error why;
    Job job = {.pipeline = pipeline, .options = pipeline->options};
    api_clear_summary(pipeline);
    mutex_init(&job.listening);
    const bool good =
        api_take_listener(listener, &job.listener, &why) && do_work(work, &job, paths, count, &why);
    PipelineSummary *summary = &pipeline->summary;
    summary->can_resume = !summary->is_complete && journal_has_checkpoint(job.journal);
    journal_close(job.journal, summary->is_complete);
    if (job.feed)
        feed_close(job.feed);
    sampled_lines_free(&job.sampled);
    mutex_destroy(&job.listening);
    return api_finish(good, &why, error);
}

bool pipeline_measure_files(Pipeline *pipeline, const char *const *paths, size_t count,
                            const PipelineListener *listener, PipelineError *error) {
    return run_job(measure, pipeline, paths, count, listener, error);
}

bool pipeline_denoise_file(Pipeline *pipeline, const char *path, const PipelineListener *listener,
                           PipelineError *error) {
    return run_job(denoise, pipeline, &path, 1, listener, error);
}

const PipelineSummary *pipeline_summary(const Pipeline *pipeline) {
    return &pipeline->summary;
}
