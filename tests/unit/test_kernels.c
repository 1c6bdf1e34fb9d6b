// Each measuring kernel of each instruction set gives the scalar one's bits, on random sizes and contents.
// The kernels of the other filters are compared in test_denoise.c.
#include "kernels/cpu/kernels.h"
#include "pipeline/plan/plan.h"
#include "tests/unit/unit.h"

enum { TRIALS = 400, LONGEST = 700, TALLEST = 20, MOST_PEAKS = 3, PADDING = 32 };
enum { PADDED = LONGEST + 2 * PADDING, ROOM = ROWS_AT_ONCE * PADDED, SAMPLES = 3 * LONGEST * TALLEST };

// Whatever a kernel leaves alone must be the same too.
typedef struct {
    float values[ROOM];
    Extremes extremes;
    Record records[MOST_PEAKS];
    char pixels[SAMPLES * sizeof(float)];
} Outcome;

typedef void Trial(const CpuKernels *kernels, Dice *dice, Outcome *outcome);

typedef union {
    uint8_t bytes[SAMPLES];
    uint16_t words[SAMPLES];
    float floats[SAMPLES];
} Samples;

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
    static Samples samples;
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
    static float spare[MOSAIC_SPARE_ROWS * LONGEST];
    settings.has_invalid = dice_between(dice, 0, 1);
    settings.is_mosaic = rows.channels == 1 && dice_between(dice, 0, 1);
    settings.red_x = dice_between(dice, 0, 1);
    Rows unlit = rows;
    unlit.data = (const char *)rows.data + sample_bytes(rows.type);
    const bool is_pair = dice_between(dice, 0, 1) &&
                         rows.pitch > (size_t)(rows.width * rows.channels) * sample_bytes(rows.type);
    kernels->raw_to_gray(&settings, &rows, is_pair ? &unlit : NULL, dice_between(dice, 0, rows.height - 1),
                         spare, outcome->values);
}

static void stored_top(const CpuKernels *kernels, Dice *dice, Outcome *outcome) {
    const Rows rows = random_rows(dice, 1);
    outcome->values[0] = kernels->stored_top(rows.data, rows.type, rows.width);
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
    outcome->extremes =
        kernels->blur_across(blurred_along + PADDING, length, blur, (LaterRow){0}, outcome->values);
    const Extremes separate = kernels->find_min_max(outcome->values, length);
    assert_memory_equal(&separate, &outcome->extremes, sizeof separate);
    blur_destroy(blur);
}

static void find_min_max_and_normalize(const CpuKernels *kernels, Dice *dice, Outcome *outcome) {
    float row[LONGEST];
    const int length = random_length(dice);
    fill_floats(dice, row, LONGEST);
    outcome->extremes = kernels->find_min_max(row, length);
    kernels->normalize(row, length, scale_of(outcome->extremes), outcome->values);
}

// Up to three peaks, from spikes to blobs and from faint to clipped, on a 12-bit camera with NaN pixels.
static void fill_scene(Dice *dice, float *row, int length) {
    for (int x = 0; x < length; x++)
        row[x] = 100;
    for (int peaks = dice_between(dice, 0, MOST_PEAKS); peaks > 0; peaks--) {
        const double center = dice_uniform(dice) * length, sigma = 0.3 * exp(4 * dice_uniform(dice));
        const double height = 12000 * exp(-5 * dice_uniform(dice));
        for (int x = 0; x < length; x++)
            row[x] += (float)(height * exp(-0.5 * pow((x - center) / sigma, 2)));
    }
    for (int x = 0; x < length; x++) {
        const float noise = (float)(dice_uniform(dice) - 0.5) * sqrtf(12 * row[x]);
        row[x] = dice_between(dice, 0, 400) ? lesser(row[x] + noise, 4095) : canonical_nan();
    }
}

static Options random_options(Dice *dice) {
    Options options = options_default();
    options.measuring.blur[0] = dice_between(dice, 0, 2);
    options.measuring.window = dice_between(dice, 0, 3) ? 0 : dice_between(dice, MIN_WINDOW, 80);
    options.measuring.peaks = dice_between(dice, 0, 1) ? 1 : dice_between(dice, 2, MOST_PEAKS);
    if (dice_between(dice, 0, 4) == 0)
        assert_succeeds(options_set(&options, "width", "1:5", &error));
    return options;
}

static int statuses_seen[ROW_STATUS_COUNT];

static void fit_row(const CpuKernels *kernels, const Plan *plan, float *row, Record *records) {
    float denoised[LONGEST], normalized[LONGEST + WORK_MARGIN], work[LONGEST + WORK_MARGIN],
        search[3 * PADDED];
    Candidate candidates[MOST_CANDIDATES];
    Peak peaks[3 * MOST_PEAKS];
    const FitSettings *settings = &plan->fit;
    assert_true(search_floats(&settings->search, settings->length) <= sizeof search / sizeof *search);
    kernels->blur_across(row, settings->length, plan->across, (LaterRow){0}, denoised);
    kernels->mend_across(row, settings->length, plan->across, denoised);
    kernels->find_candidates(&settings->search, denoised, settings->length, search, candidates);
    const Line line = {.known = whole_line(settings),
                       .normalized = normalized,
                       .denoised = denoised,
                       .blurred_along = row,
                       .stored = row,
                       .gray = row,
                       .work = work,
                       .clip_level = 4095};
    const Line fitted =
        kernels->fit_chosen(settings, &line, candidates, settings->search.candidates, NULL, NULL, peaks);
    kernels->evaluate_line(settings, &fitted, peaks, 0, 0, records);
    statuses_seen[records->status]++;
}

static void fit(const CpuKernels *kernels, Dice *dice, Outcome *outcome) {
    const Options options = random_options(dice);
    const FrameFormat format = {random_length(dice), 1, SAMPLE_F32, 1, INFINITY, MOSAIC_NONE};
    float padded[PADDED] = {0};
    if (dice_between(dice, 0, 9))
        fill_scene(dice, padded + PADDING, format.width);
    else
        fill_floats(dice, padded + PADDING, format.width);
    for (int x = 0; x < PADDED; x++)
        padded[x] = finite_or_nan(padded[x]);
    RunPlan run_plan;
    assert_succeeds(run_plan_create(&options, &run_plan, &error));
    const Plan plan = plan_create(&run_plan, &format);
    fit_row(kernels, &plan, padded + PADDING, outcome->records);
    run_plan_destroy(&run_plan);
}

static void is_as_scalar(void **state) {
    compare_with_scalar(*(Trial **)*state);
}

static void fit_is_as_scalar_for_every_status(void **state) {
    (void)state;
    compare_with_scalar(fit);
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
        AS_SCALAR(stored_top),
        AS_SCALAR(blur_along),
        AS_SCALAR(blur_across),
        AS_SCALAR(find_min_max_and_normalize),
        cmocka_unit_test(fit_is_as_scalar_for_every_status),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
