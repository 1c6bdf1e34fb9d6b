// Non-local means gives the same bits with every instruction set, batch size and number of threads.
#include "io/write/checksum.h"
#include "pipeline/from_memory/pushes.h"
#include "tests/unit/unit.h"

#include <string.h>

enum { WIDTH = 67, HEIGHT = 9, DEPTH = 6, VOXELS = WIDTH * HEIGHT * DEPTH };

// Steps with noise, a hot pixel and an empty corner.
static void fill_stack(uint16_t stack[VOXELS]) {
    Dice dice = {7};
    for (int i = 0; i < VOXELS; i++) {
        const int x = i % WIDTH, y = i / WIDTH % HEIGHT, z = i / WIDTH / HEIGHT;
        const int level = 400 + 300 * ((x + 2 * y + 3 * z) / 29 % 2) + dice_between(&dice, -40, 40);
        stack[i] = (uint16_t)(x > 60 && y > 5 ? 0 : level);
    }
    stack[VOXELS / 2] = UINT16_MAX;
}

// The same steps, with four times the noise on the bright ones.
static void fill_photon_stack(uint16_t stack[VOXELS]) {
    fill_stack(stack);
    for (int i = 0; i < VOXELS; i++)
        if (stack[i] > 600 && stack[i] < UINT16_MAX)
            stack[i] = (uint16_t)(4 * stack[i]);
}

static uint32_t checksum_with(const Options *options) {
    static uint16_t stack[VOXELS];
    static float denoised[VOXELS];
    (options->measuring.noise.is_photon ? fill_photon_stack : fill_stack)(stack);
    memset(denoised, 0xFF, sizeof denoised);
    const Frames frames = {.format = {WIDTH, HEIGHT, SAMPLE_U16, 1, UINT16_MAX, MOSAIC_NONE},
                           .pixels = stack,
                           .row_pitch = WIDTH * sizeof *stack,
                           .frame_pitch = sizeof stack / DEPTH,
                           .count = DEPTH};
    Engine *engine = NULL;
    assert_succeeds(engine_create(options, NULL, &engine, &error));
    Pushes *pushes = NULL;
    const PushOrder order = {.frames = frames, .denoised = denoised};
    assert_succeeds(pushes_create(engine, &pushes, &error) && pushes_add(pushes, &order, &error) &&
                    pushes_receive(pushes, &error));
    pushes_destroy(pushes);
    engine_destroy(engine);
    Checksum sum = {0};
    checksum_add(&sum, denoised, sizeof denoised);
    return sum.crc;
}

static Options scalar_options(const char *filter) {
    Options options = options_default();
    options.execution.backend = BACKEND_CPU;
    options.execution.simd = SIMD_SCALAR;
    options.execution.threads = 1;
    assert_succeeds(options_set(&options, "filter", filter, &error));
    return options;
}

static void expect_everywhere(Options options, uint32_t checksum) {
    for (int simd = SIMD_SCALAR; simd < SIMD_COUNT; simd++) {
        options.execution.simd = (Simd)simd;
        options.execution.batch = simd;
        options.execution.threads = simd + 1;
        if (cpu_supports((Simd)simd))
            assert_int_equal(checksum_with(&options), checksum);
    }
}

static void nlm_keeps_its_bits(void **state) {
    (void)state;
    Options options = scalar_options("nlm");
    assert_succeeds(options_set(&options, "search", "5", &error));
    expect_everywhere(options, 0x4B8545B7);
}

static void nlm_for_photon_noise_keeps_its_bits(void **state) {
    (void)state;
    Options options = scalar_options("nlm");
    assert_succeeds(options_set(&options, "search", "5", &error) &&
                    options_set(&options, "noise", "photon", &error));
    expect_everywhere(options, 0xF7793D51);
}

static void every_patch_is_as_the_scalar_code_has_it(void **state) {
    (void)state;
    static const char *const cases[][2] = {{"1", "3"},          {"5", "3,1,3"},     {"7", "1,3,3"},
                                           {"3,5,1", "19,1,1"}, {"5,7,3", "3,3,1"}, {"15,9,11", "3,1,1"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        Options options = scalar_options("nlm");
        assert_succeeds(options_set(&options, "patch", cases[i][0], &error) &&
                        options_set(&options, "search", cases[i][1], &error));
        expect_everywhere(options, checksum_with(&options));
        assert_succeeds(options_set(&options, "noise", "photon", &error));
        expect_everywhere(options, checksum_with(&options));
    }
}

static void fft_is_as_the_scalar_code_has_it(void **state) {
    (void)state;
    Options options = scalar_options("fft");
    options.measuring.background = 12;
    expect_everywhere(options, checksum_with(&options));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(nlm_keeps_its_bits),
        cmocka_unit_test(nlm_for_photon_noise_keeps_its_bits),
        cmocka_unit_test(every_patch_is_as_the_scalar_code_has_it),
        cmocka_unit_test(fft_is_as_the_scalar_code_has_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
