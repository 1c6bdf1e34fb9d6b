// Each measuring kernel of each instruction set gives the scalar one's bits, on random sizes and contents.
// The kernels of the other filters are compared in test_denoise.c.
#include "kernels/cpu/kernels.h"
#include "kernels/source.h"
#include "pipeline/backend/way.h"
#include "tests/unit/unit.h"

#include <stdlib.h>

enum { TRIALS = 400, LONGEST = 700, TALLEST = 20, MOST_PEAKS = 3, PADDING = 32 };
enum { PADDED = LONGEST + 2 * PADDING, ROOM = ROWS_AT_ONCE * PADDED, SAMPLES = 3 * LONGEST * TALLEST };

// Whatever a kernel leaves alone must be the same too.
typedef struct {
    float values[ROOM];
    Extremes extremes;
    Record records[MOST_PEAKS * TALLEST];
    char pixels[SAMPLES * sizeof(float)];
} Outcome;

typedef void Trial(const CpuKernels *kernels, Dice *dice, Outcome *outcome);

typedef union {
    uint8_t bytes[SAMPLES];
    uint16_t words[SAMPLES];
    float floats[SAMPLES];
} RandomSamples;

// Processors differ in the NaNs that they pass on, and none of those is ever stored.
static void expect_same_floats(const float *expected, const float *got, int count) {
    for (int i = 0; i < count; i++)
        if (is_number(expected[i]) ? float_bits(got[i]) != float_bits(expected[i]) : is_number(got[i]))
            fail_msg("value %d is %.9g, not %.9g", i, got[i], expected[i]);
}

static void run_trial(Trial *trial, Simd simd, int seed, Outcome *outcome) {
    const CpuKernels kernels = cpu_kernels(simd);
    Dice dice = {0x9E3779B97F4A7C15U * (uint64_t)seed};
    memset(outcome, 0, sizeof *outcome);
    trial(&kernels, &dice, outcome);
}

static void compare_with_scalar(Trial *trial) {
    static Outcome expected, got;
    for (int seed = 1; seed <= TRIALS; seed++) {
        run_trial(trial, SIMD_SCALAR, seed, &expected);
        for (Simd simd = SIMD_SCALAR + 1; simd < SIMD_COUNT; simd++) {
            if (!cpu_supports(simd))
                continue;
            run_trial(trial, simd, seed, &got);
            expect_same_floats(expected.values, got.values, ROOM);
            assert_memory_equal(&expected.extremes, &got.extremes, sizeof got.extremes);
            assert_memory_equal(expected.records, got.records, sizeof got.records);
            assert_true(memcmp(expected.pixels, got.pixels, sizeof got.pixels) == 0);
        }
    }
}

// Ordinary numbers, a few values with many ties, or denormals. None, some or all of them are odd ones.
static void fill_floats(Dice *dice, float *values, int count) {
    const float odd[] = {canonical_nan(), -canonical_nan(), INFINITY, -INFINITY, 0, -0.0F, 1e-42F, -3e38F};
    const int odd_in_1000[] = {0, 0, 3, 50, 1000};
    const int share = odd_in_1000[dice_between(dice, 0, 4)], kind = dice_between(dice, 0, 3);
    const int first_odd = dice_between(dice, 0, 7), last_odd = dice_between(dice, first_odd, 7);
    for (int i = 0; i < count; i++) {
        const double value = dice_uniform(dice) - 0.3;
        values[i] = dice_between(dice, 0, 999) < share ? odd[dice_between(dice, first_odd, last_odd)]
                    : kind == 0                        ? (float)(int)(-5 * value)
                                                       : (float)(value * (kind == 1 ? 1e-38 : 5000));
    }
}

static int random_length(Dice *dice) {
    return dice_between(dice, LEAST_VECTOR_LENGTH, dice_between(dice, 0, 1) ? 70 : LONGEST - 3);
}

static Rows random_rows(Dice *dice, int channels) {
    static RandomSamples samples;
    Rows rows = {.data = &samples, .channels = channels};
    rows.type = (SampleType)dice_between(dice, SAMPLE_U8, SAMPLE_F32);
    rows.width = random_length(dice);
    rows.height = dice_between(dice, 1, TALLEST);
    const int pitch = rows.width * channels + dice_between(dice, 0, 3), count = pitch * rows.height;
    rows.pitch = (size_t)pitch * sample_bytes(rows.type);
    if (rows.type == SAMPLE_F32)
        fill_floats(dice, samples.floats, count);
    else
        for (int i = 0; i < count; i++)
            samples.words[i] = (uint16_t)dice_next(dice);
    return rows;
}

// Blurs 1 and 2 have kernels of their own. The widest reach beyond the smallest frames.
static Blur random_blur(Dice *dice) {
    const int whole = dice_between(dice, 0, 4);
    Blur blur = {0};
    assert_succeeds(blur_create(whole < 3 ? whole : dice_uniform(dice) * PADDING / 4, &blur, &error));
    return blur;
}

static void transpose(const CpuKernels *kernels, Dice *dice, Outcome *outcome) {
    const Rows rows = random_rows(dice, dice_between(dice, 0, 2) ? 1 : 3);
    const size_t bytes = (size_t)rows.channels * sample_bytes(rows.type), pitch = TALLEST * bytes;
    kernels->transpose(rows.data, rows.pitch, rows.width, rows.height, bytes, outcome->pixels, pitch);
    const int x = dice_between(dice, 0, rows.width - 1), y = dice_between(dice, 0, rows.height - 1);
    assert_memory_equal(outcome->pixels + (size_t)x * pitch + (size_t)y * bytes,
                        (const char *)row_at(&rows, y) + (size_t)x * bytes, bytes);
}

static void raw_to_gray(const CpuKernels *kernels, Dice *dice, Outcome *outcome) {
    static float dark[LONGEST * TALLEST], gain[LONGEST * TALLEST];
    const Rows rows = random_rows(dice, dice_between(dice, 0, 2) ? 1 : 3);
    GraySettings settings = {.mix = {0.299F, 0.587F, 0.114F}};
    if (dice_between(dice, 0, 1)) {
        fill_floats(dice, dark, rows.width * rows.height);
        fill_floats(dice, gain, rows.width * rows.height);
        settings.dark = dark;
        settings.gain = gain;
    }
    settings.has_invalid = dice_between(dice, 0, 1);
    settings.is_mosaic = rows.channels == 1 && dice_between(dice, 0, 1);
    settings.red_x = dice_between(dice, 0, 1);
    Samples source = {.stored = {rows.data, rows.pitch, 0, rows.width, rows.height, rows.type, rows.channels},
                      .mixing = settings};
    if (dice_between(dice, 0, 1) &&
        rows.pitch > (size_t)(rows.width * rows.channels) * sample_bytes(rows.type)) {
        source.unlit = source.stored;
        source.unlit.data = (const char *)rows.data + sample_bytes(rows.type);
    }
    const Signal signal = (Signal)dice_between(dice, SIGNAL_GRAY, SIGNAL_BLUE);
    const int y = dice_between(dice, 0, rows.height - 1), first = dice_between(dice, 0, rows.width - 1);
    kernels->raw_to_gray(&source, signal, 0, y, (Range){first, rows.width}, outcome->values);
    for (int x = first; x < rows.width; x++)
        expect_same_floats((float[]){signal_at(&source, signal, 0, x, y)}, &outcome->values[x - first], 1);
}

static void blur_along(const CpuKernels *kernels, Dice *dice, Outcome *outcome) {
    const Rows rows = random_rows(dice, 1);
    const Blur blur = random_blur(dice);
    const int y = dice_between(dice, 0, rows.height - 1), count = lesser_int(ROWS_AT_ONCE, rows.height - y);
    kernels->blur_along(&rows, y, count, blur, outcome->values, PADDED);
    blur_destroy(blur);
}

static void blur_across(const CpuKernels *kernels, Dice *dice, Outcome *outcome) {
    float blurred_along[PADDED];
    fill_floats(dice, blurred_along, PADDED);
    const int length = random_length(dice);
    const Blur blur = random_blur(dice);
    kernels->blur_across(blurred_along + PADDING, length, blur, outcome->values);
    blur_destroy(blur);
}

static void find_min_max_and_normalize(const CpuKernels *kernels, Dice *dice, Outcome *outcome) {
    float row[LONGEST];
    const int length = random_length(dice);
    fill_floats(dice, row, LONGEST);
    outcome->extremes = kernels->find_min_max(row, length);
    kernels->normalize(row, length, scale_of(outcome->extremes), outcome->values);
}

// Up to three lines, from spikes to blobs and from faint to clipped, on a 12-bit camera with NaN pixels.
static void fill_scene(Dice *dice, float *frame, int length, int lines) {
    for (int i = 0; i < length * lines; i++)
        frame[i] = 100;
    for (int peaks = dice_between(dice, 0, MOST_PEAKS); peaks > 0; peaks--) {
        const double center = dice_uniform(dice) * length, sigma = 0.3 * exp(4 * dice_uniform(dice));
        const double height = 12000 * exp(-5 * dice_uniform(dice)), slant = 0.3 * dice_uniform(dice);
        for (int y = 0; y < lines; y++)
            for (int x = 0; x < length; x++)
                frame[y * length + x] +=
                    (float)(height * exp(-0.5 * pow((x - center - slant * y) / sigma, 2)));
    }
    for (int i = 0; i < length * lines; i++) {
        const float noise = (float)(dice_uniform(dice) - 0.5) * sqrtf(12 * frame[i]);
        frame[i] = dice_between(dice, 0, 400) ? lesser(frame[i] + noise, 4095) : canonical_nan();
    }
}

static Options random_options(Dice *dice) {
    static const char *const choices[][2] = {{"width", "1:5"},    {"peaks", "2"},        {"peaks", "3"},
                                             {"blur", "0"},       {"blur", "2"},         {"shape", "voigt"},
                                             {"ground", "slope"}, {"weights", "photon"}, {"scene", "stripe"},
                                             {"columns", "flux"}};
    Options options = options_default();
    for (size_t i = 0; i < sizeof choices / sizeof *choices; i++)
        if (dice_between(dice, 0, 5) == 0)
            assert_succeeds(options_set(&options, choices[i][0], choices[i][1], &error));
    return options;
}

static int statuses_seen[ROW_STATUS_COUNT];

static bool run_step(void *context, const Work *work, Step step, Stage stage, bool counts) {
    (void)stage, (void)counts;
    const CpuKernels *kernels = context;
    const Range lines = {0, work->settings.lines};
    // What a step finds in its room must not matter.
    const size_t bytes = cpu_step_floats(&work->settings) * sizeof(float);
    float *room = malloc(bytes);
    assert_non_null(room);
    memset(room, statuses_seen[ROW_OK], bytes);
    if (kernels->frame_steps[step])
        kernels->frame_steps[step](work, 0, room);
    else if (step == STEP_FIND)
        *work->tops = kernels->find(work, 0, (Range){0, work->settings.search.bands}, room);
    else if (step == STEP_JUDGE)
        kernels->judge(work, 0, lines);
    else
        kernels->fit(work, step, 0, lines, room);
    free(room);
    return true;
}

static void measure(const CpuKernels *kernels, Dice *dice, Outcome *outcome) {
    static float frame[LONGEST * TALLEST];
    const Options options = random_options(dice);
    const int length = random_length(dice), lines = dice_between(dice, 1, TALLEST);
    const FrameFormat format = {length, lines, SAMPLE_F32, 1, INFINITY, MOSAIC_NONE};
    if (dice_between(dice, 0, 9))
        fill_scene(dice, frame, length, lines);
    else
        fill_floats(dice, frame, length * lines);
    RunPlan run_plan;
    assert_succeeds(run_plan_create(&options, &run_plan, &error));
    const Batch batch = {.plan = plan_create(&run_plan, &format), .frames = {.format = format, .count = 1}};
    ScratchLayout layout = {0};
    work_lay_out(&batch, &layout);
    layout = (ScratchLayout){malloc(layout.used), 0};
    assert_non_null(layout.base);
    Work work = work_lay_out(&batch, &layout);
    work.source.stored = work.source.gray = batch_float_image(&batch, frame);
    work.records = outcome->records;
    assert_true(work_run(&batch, &work, run_step, (void *)kernels));
    statuses_seen[outcome->records->status]++;
    free(layout.base);
    run_plan_destroy(&run_plan);
}

static void is_as_scalar(void **state) {
    compare_with_scalar(*(Trial **)*state);
}

static void the_way_is_as_scalar_for_every_status(void **state) {
    (void)state;
    compare_with_scalar(measure);
    for (int status = 0; status < ROW_STATUS_COUNT; status++)
        assert_true(statuses_seen[status] >= 10);
}

#define AS_SCALAR(trial)                                                                                     \
    {                                                                                                        \
#trial "_is_as_scalar", is_as_scalar, NULL, NULL, (void *)&(Trial *) {                               \
            trial                                                                                            \
        }                                                                                                    \
    }

int main(void) {
    const struct CMUnitTest tests[] = {
        AS_SCALAR(transpose),
        AS_SCALAR(raw_to_gray),
        AS_SCALAR(blur_along),
        AS_SCALAR(blur_across),
        AS_SCALAR(find_min_max_and_normalize),
        cmocka_unit_test(the_way_is_as_scalar_for_every_status),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
