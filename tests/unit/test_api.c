#include "tests/unit/api_user.h"

#include "app/bench/synthetic_scene.h"
#include "platform/clock.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static const char *const ON_CPU[] = {"backend", "cpu", NULL};

static void assert_refused(Pipeline *pipeline, const void *frames, int code, const char *word) {
    PipelineError error = {0};
    assert_false(pipeline_push(pipeline, frames, &error));
    assert_int_equal(error.code, code);
    if (!strstr(error.message, word))
        fail_msg("'%s' does not name %s", error.message, word);
}

static void results_come_in_order_and_outlive_the_pipeline(void **state) {
    (void)state;
    Pipeline *pipeline = create_with(ON_CPU);
    const PipelineFrames stack = stack_frames();
    for (size_t i = 0; i <= STACK_FRAMES; i++) {
        PipelineFrames one = stack;
        one.pixels = (const uint16_t *)stack.pixels + i % STACK_FRAMES * STACK_WIDTH * STACK_HEIGHT;
        one.count = 1;
        one.first_frame = 100 + i;
        assert_api(pipeline_push(pipeline, &one, &error));
    }
    PipelineResults *results[STACK_FRAMES];
    for (int i = 0; i < STACK_FRAMES; i++)
        assert_api(pipeline_receive(pipeline, &results[i], &error));
    pipeline_destroy(pipeline);

    const SyntheticScene scene = scene_default(STACK_WIDTH, STACK_HEIGHT);
    for (int i = 0; i < STACK_FRAMES; i++) {
        const PipelineRecord *record = pipeline_record(results[i], 3);
        assert_int_equal(results[i]->count, STACK_HEIGHT);
        assert_true(record->frame == 100U + i && record->line == 3 && record->status == PIPELINE_OK);
        assert_true(fabs(record->center - scene_center(&scene, (uint64_t)i, 3)) < 0.2);
        pipeline_results_release(results[i]);
    }
}

static void gaps_between_rows_and_frames_change_nothing(void **state) {
    (void)state;
    Pipeline *pipeline = create_with(ON_CPU);
    const PipelineFrames dense = stack_frames();
    PipelineFrames spread = dense;
    const size_t row_bytes = STACK_WIDTH * sizeof(uint16_t);
    spread.row_pitch = row_bytes + 6;
    spread.frame_pitch = STACK_HEIGHT * spread.row_pitch + 10;
    PipelineBuffer *buffer = NULL;
    assert_api(pipeline_buffer_acquire(pipeline, STACK_FRAMES * spread.frame_pitch, &buffer, &error));
    spread.pixels = memset(buffer->data, 0xFF, buffer->bytes);
    for (size_t row = 0; row < STACK_ROWS; row++)
        memcpy((char *)buffer->data + row / STACK_HEIGHT * spread.frame_pitch +
                   row % STACK_HEIGHT * spread.row_pitch,
               (const char *)dense.pixels + row * row_bytes, row_bytes);
    PipelineResults *expected = push_and_receive(pipeline, &dense);
    PipelineResults *results = push_and_receive(pipeline, &spread);
    assert_same_records(results, expected);
    pipeline_results_release(expected);
    pipeline_results_release(results);
    pipeline_buffer_release(buffer);
    pipeline_destroy(pipeline);
}

static void released_memory_is_used_again(void **state) {
    (void)state;
    Pipeline *pipeline = create_with(ON_CPU);
    const PipelineFrames frames = stack_frames();
    PipelineResults *held = push_and_receive(pipeline, &frames);
    PipelineResults *released = push_and_receive(pipeline, &frames);
    const void *memory = released->records;
    assert_ptr_not_equal(held->records, memory);
    pipeline_results_release(released);
    PipelineResults *next = push_and_receive(pipeline, &frames);
    assert_ptr_equal(next->records, memory);
    pipeline_results_release(next);
    pipeline_results_release(held);
    pipeline_destroy(pipeline);
}

static void structures_of_newer_headers_work_while_their_new_members_are_zero(void **state) {
    (void)state;
    Pipeline *pipeline = create_with(ON_CPU);
    struct {
        PipelineFrames frames;
        uint64_t added;
    } newer = {stack_frames(), 0};
    newer.frames.size = sizeof newer;
    pipeline_results_release(push_and_receive(pipeline, &newer.frames));
    newer.added = 1;
    assert_refused(pipeline, &newer, PIPELINE_ERROR_USAGE, "newer");
    newer.frames.size = 0;
    assert_refused(pipeline, &newer, PIPELINE_ERROR_USAGE, "size");
    pipeline_destroy(pipeline);
}

static void bad_frames_are_refused(void **state) {
    (void)state;
    Pipeline *pipeline = create_with(ON_CPU);
    PipelineFrames frames;
#define REFUSED(member, value, code, word)                                                                   \
    (frames = stack_frames(), frames.member = (value), assert_refused(pipeline, &frames, code, word))
    REFUSED(pixels, NULL, PIPELINE_ERROR_USAGE, "NULL");
    REFUSED(width, 0, PIPELINE_ERROR_USAGE, "0x6");
    REFUSED(type, 9, PIPELINE_ERROR_USAGE, "type");
    REFUSED(row_pitch, STACK_WIDTH, PIPELINE_ERROR_USAGE, "less than a row");
    REFUSED(row_pitch, 2 * STACK_WIDTH + 1, PIPELINE_ERROR_USAGE, "multiples");
    REFUSED(row_pitch, (size_t)-140, PIPELINE_ERROR_USAGE, "negative");
    REFUSED(first_frame, UINT32_MAX, PIPELINE_ERROR_USAGE, "numbers");
    REFUSED(full_scale, -1, PIPELINE_ERROR_USAGE, "full scale");
    REFUSED(full_scale, NAN, PIPELINE_ERROR_USAGE, "full scale");
    REFUSED(on_gpu, true, PIPELINE_ERROR_DEVICE, "CPU");
    PipelineResults *results = NULL;
    assert_false(pipeline_receive(pipeline, &results, NULL));
    pipeline_destroy(pipeline);

    frames = stack_frames();
    static const char *const unfit[][5] = {{"backend", "cpu", "roi", "60,0,11,6"},
                                           {"backend", "cpu", "preview", "preview.png"},
                                           {"backend", "cpu", "dtype", "same"},
                                           {"backend", "cpu", "deflate", "true"}};
    for (size_t i = 0; i < sizeof unfit / sizeof *unfit; i++) {
        pipeline = create_with(unfit[i]);
        assert_refused(pipeline, &frames, i ? PIPELINE_ERROR_USAGE : PIPELINE_ERROR_INPUT, unfit[i][2]);
        pipeline_destroy(pipeline);
    }
}

static void keep_hint(void *context, const char *hint) {
    (void)snprintf(context, sizeof(PipelineError), "%s", hint);
}

static void frames_in_memory_get_hints(void **state) {
    (void)state;
    Pipeline *pipeline = create_with((const char *[]){"backend", "cpu", "invert", "true", NULL});
    const PipelineFrames frames = stack_frames();
    char hint[sizeof(PipelineError)] = "";
    const PipelineListener listener = {.size = sizeof listener, .context = hint, .on_hint = keep_hint};
    PipelineResults *pushed = push_and_receive(pipeline, &frames), *results = NULL;
    assert_api(pipeline_measure_frames(pipeline, &frames, &listener, &results, &error));
    assert_same_records(results, pushed);
    assert_non_null(strstr(hint, "without --invert"));
    pipeline_results_release(pushed);
    pipeline_results_release(results);
    pipeline_destroy(pipeline);
}

static void a_push_along_the_frames_is_one_stack(void **state) {
    (void)state;
    // Each of the scene's rows becomes a pixel.
    const PipelineFrames scene = stack_frames();
    uint16_t turned[STACK_WIDTH][STACK_ROWS];
    for (size_t i = 0; i < STACK_PIXELS; i++)
        turned[i % STACK_WIDTH][i / STACK_WIDTH] = ((const uint16_t *)scene.pixels)[i];
    PipelineFrames stack = {.size = sizeof stack,
                            .pixels = turned,
                            .count = STACK_WIDTH,
                            .width = STACK_HEIGHT,
                            .height = STACK_FRAMES,
                            .type = PIPELINE_UINT16,
                            .first_frame = 10};
    Pipeline *pipeline = create_with((const char *[]){"backend", "cpu", "axis", "frames", NULL});
    PipelineResults *results = push_and_receive(pipeline, &stack);
    assert_true(results->frames == STACK_FRAMES && results->count == STACK_ROWS);
    const SyntheticScene truth = scene_default(STACK_WIDTH, STACK_HEIGHT);
    for (size_t i = 0; i < STACK_ROWS; i++) {
        const PipelineRecord *record = pipeline_record(results, i);
        assert_true(record->frame == 10 + i / STACK_HEIGHT && record->line == i % STACK_HEIGHT);
        assert_true(fabs(record->center - scene_center(&truth, i / STACK_HEIGHT, (int)record->line)) < 0.2);
    }
    pipeline_results_release(results);
    stack.count = 4;
    assert_refused(pipeline, &stack, PIPELINE_ERROR_INPUT, "at least 5 frames");
    pipeline_destroy(pipeline);
}

static void denoising_a_file_refuses_what_only_measuring_does(void **state) {
    (void)state;
    static const char *const unfit[][2] = {{"save", "gray=gray.tif"},
                                           {"preview", "preview.png"},
                                           {"map", "map.tif"},
                                           {"shard", "0/2"},
                                           {"start", "none.tif:1"}};
    for (size_t i = 0; i < sizeof unfit / sizeof *unfit; i++) {
        Pipeline *pipeline = create_with(
            (const char *[]){"backend", "cpu", "output", "out.tif", unfit[i][0], unfit[i][1], NULL});
        PipelineError error = {0};
        assert_false(pipeline_denoise_file(pipeline, "none.tif", NULL, &error));
        assert_int_equal(error.code, PIPELINE_ERROR_USAGE);
        assert_non_null(strstr(error.message, unfit[i][0]));
        pipeline_destroy(pipeline);
    }
}

// Programs are compiled with these. A member may be added after the last, but to PipelineError none.
static void the_structures_keep_their_layout(void **state) {
    (void)state;
    assert_int_equal(sizeof(PipelineError), 1028);
    assert_int_equal(offsetof(PipelineInfo, gpu), 32);
    assert_int_equal(offsetof(PipelineFrames, first_frame), 72);
    assert_int_equal(offsetof(PipelineRecord, status), 44);
    assert_int_equal(offsetof(PipelineResults, frames), 24);
    assert_int_equal(offsetof(PipelineBuffer, bytes), 8);
    assert_int_equal(offsetof(PipelineListener, stop), 48);
    assert_int_equal(offsetof(PipelineSummary, profile), 104);
    assert_int_equal(offsetof(PipelineTiming, gpu_seconds), 40);
}

static void timings_count_the_pushed_frames(void **state) {
    (void)state;
    Pipeline *pipeline =
        create_with((const char *[]){"backend", "cpu", "profile", "true", "staged", "true", NULL});
    const PipelineFrames frames = stack_frames();
    pipeline_results_release(push_and_receive(pipeline, &frames));
    uint64_t calls = 0;
    const PipelineTiming *timing = NULL;
    for (size_t i = 0; (timing = pipeline_timing(pipeline, i)) != NULL; i++)
        calls += strcmp(timing->stage, "GsFit") == 0 ? timing->calls : 0;
    assert_true(calls > 0);
    pipeline_destroy(pipeline);
}

static uint64_t frames_done(Pipeline *pipeline) {
    return pipeline_share(pipeline, 0)->frames;
}

// With one thread there is no other to do the work, so any that is done was done in the push.
static void a_push_returns_before_its_work_is_done(void **state) {
    const char *const *option = *state;
    Pipeline *pipeline =
        create_with((const char *[]){"backend", "cpu", "threads", "1", option[0], option[1], NULL});
    PipelineFrames frames = stack_frames();
    PipelineResults *results = NULL;
    assert_api(pipeline_push(pipeline, &frames, &error));
    assert_int_equal(frames_done(pipeline), 0);
    assert_api(pipeline_receive(pipeline, &results, &error));
    assert_int_equal(frames_done(pipeline), STACK_FRAMES);
    pipeline_results_release(results);
    pipeline_destroy(pipeline);
}

static void other_threads_measure_while_the_caller_is_away(void **state) {
    enum { SIDE = 512, FRAMES = 5, PUSHES = 3 };
    const char *const *option = *state;
    static uint16_t pixels[FRAMES * SIDE * SIDE];
    const SyntheticScene scene = scene_default(SIDE, SIDE);
    assert_succeeds(scene_render(&scene, 0, FRAMES, pixels, &error));
    const PipelineFrames frames = {.size = sizeof frames,
                                   .pixels = pixels,
                                   .count = FRAMES,
                                   .width = SIDE,
                                   .height = SIDE,
                                   .type = PIPELINE_UINT16};
    Pipeline *one =
        create_with((const char *[]){"backend", "cpu", "threads", "1", option[0], option[1], NULL});
    Pipeline *many =
        create_with((const char *[]){"backend", "cpu", "threads", "4", option[0], option[1], NULL});
    for (int i = 0; i < PUSHES; i++)
        assert_api(pipeline_push(many, &frames, &error));
    PipelineResults *expected = push_and_receive(one, &frames);
    while (frames_done(many) < (uint64_t)PUSHES * FRAMES)
        clock_sleep(0.001);
    for (int i = 0; i < PUSHES; i++) {
        PipelineResults *results = NULL;
        assert_api(pipeline_receive(many, &results, &error));
        assert_same_records(results, expected);
        pipeline_results_release(results);
    }
    pipeline_results_release(expected);
    pipeline_destroy(many);
    pipeline_destroy(one);
}

int main(void) {
    static const char *options[][2] = {
        {"batch", "1"}, {"invert", "true"}, {"staged", "true"}, {"filter", "nlm"}};
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(a_push_returns_before_its_work_is_done, options[0]),
        cmocka_unit_test_prestate(a_push_returns_before_its_work_is_done, options[1]),
        cmocka_unit_test_prestate(a_push_returns_before_its_work_is_done, options[3]),
        cmocka_unit_test_prestate(other_threads_measure_while_the_caller_is_away, options[0]),
        cmocka_unit_test_prestate(other_threads_measure_while_the_caller_is_away, options[1]),
        cmocka_unit_test_prestate(other_threads_measure_while_the_caller_is_away, options[2]),
        cmocka_unit_test(results_come_in_order_and_outlive_the_pipeline),
        cmocka_unit_test(gaps_between_rows_and_frames_change_nothing),
        cmocka_unit_test(released_memory_is_used_again),
        cmocka_unit_test(structures_of_newer_headers_work_while_their_new_members_are_zero),
        cmocka_unit_test(bad_frames_are_refused),
        cmocka_unit_test(frames_in_memory_get_hints),
        cmocka_unit_test(a_push_along_the_frames_is_one_stack),
        cmocka_unit_test(denoising_a_file_refuses_what_only_measuring_does),
        cmocka_unit_test(the_structures_keep_their_layout),
        cmocka_unit_test(timings_count_the_pushed_frames),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
