// Threads, the pool, the clock, memory and the floating-point mode.
#include "platform/clock.h"
#include "platform/cpu.h"
#include "platform/memory.h"
#include "platform/pool.h"
#include "platform/thread.h"
#include "tests/unit/unit.h"

#include <fenv.h>
#include <string.h>

enum { THREADS = 4, TASKS = 300, ROUNDS = 20 };

typedef struct {
    Pool *pool;
    int runs[TASKS];
    Flag is_busy[THREADS], has_clashed;
} Loop;

static void count_run(void *context, size_t index, int worker) {
    Loop *loop = context;
    if (flag_get(&loop->is_busy[worker]))
        flag_set(&loop->has_clashed, true);
    flag_set(&loop->is_busy[worker], true);
    loop->runs[index]++;
    flag_set(&loop->is_busy[worker], false);
}

static void run_rounds(void *context) {
    Loop *loop = context;
    for (int round = 0; round < ROUNDS; round++) {
        pool_run(loop->pool, TASKS, count_run, loop);
        pool_run(loop->pool, 0, count_run, loop);
    }
}

static void two_callers_share_a_pool(void **state) {
    (void)state;
    Loop loop = {0};
    Thread *other = NULL;
    assert_succeeds(pool_create(THREADS, &loop.pool, &error) &&
                    thread_start(run_rounds, &loop, &other, &error));
    run_rounds(&loop);
    thread_join(other);
    pool_destroy(loop.pool);
    assert_false(flag_get(&loop.has_clashed));
    for (int task = 0; task < TASKS; task++)
        assert_int_equal(loop.runs[task], 2 * ROUNDS);
}

// Would never return if the two tasks ran one after the other.
static void wait_for_the_other(void *context, size_t index, int worker) {
    (void)worker;
    Flag *has_arrived = context;
    flag_set(&has_arrived[index], true);
    while (!flag_get(&has_arrived[1 - index]))
        thread_yield();
}

static void tasks_run_side_by_side(void **state) {
    (void)state;
    Pool *pool = NULL;
    assert_succeeds(pool_create(2, &pool, &error));
    for (int round = 0; round < ROUNDS; round++) {
        Flag has_arrived[2] = {{0}, {0}};
        pool_run(pool, 2, wait_for_the_other, has_arrived);
        assert_true(flag_get(&has_arrived[0]) && flag_get(&has_arrived[1]));
    }
    pool_destroy(pool);
}

static void run_within(void *context, size_t index, int worker) {
    Loop *loops = context;
    for (int round = 0; round < ROUNDS; round++)
        pool_run_within(loops->pool, worker, TASKS, count_run, &loops[index]);
}

static void each_task_within_tasks_runs_once(void **state) {
    (void)state;
    enum { OUTER = THREADS + 2 };
    Loop loops[OUTER] = {0};
    assert_succeeds(pool_create(THREADS, &loops->pool, &error));
    pool_run(loops->pool, OUTER, run_within, loops);
    pool_destroy(loops->pool);
    for (int i = 0; i < OUTER; i++) {
        assert_false(flag_get(&loops[i].has_clashed));
        for (int task = 0; task < TASKS; task++)
            assert_int_equal(loops[i].runs[task], ROUNDS);
    }
}

typedef struct {
    Pool *pool;
    Flag has_started, has_arrived[2];
} Errand;

static void ask_for_help(void *context, int worker) {
    Errand *errand = context;
    flag_set(&errand->has_started, true);
    pool_run_within(errand->pool, worker, 2, wait_for_the_other, errand->has_arrived);
    pool_dismiss(errand->pool);
}

static void a_caller_who_stands_by_helps_a_thread_on_duty(void **state) {
    (void)state;
    for (int round = 0; round < ROUNDS; round++) {
        Errand errand = {0};
        assert_succeeds(pool_create(2, &errand.pool, &error));
        pool_set_duty(errand.pool, ask_for_help, &errand);
        pool_call(errand.pool, 1);
        while (!flag_get(&errand.has_started))
            thread_yield();
        pool_stand_by(errand.pool);
        assert_true(flag_get(&errand.has_arrived[0]) && flag_get(&errand.has_arrived[1]));
        pool_destroy(errand.pool);
    }
}

static void sleep_lasts_as_long_as_asked(void **state) {
    (void)state;
    const double start = clock_now();
    clock_sleep(0.02);
    clock_sleep(-1);
    assert_true(clock_now() - start >= 0.019);
}

static void memory_is_aligned(void **state) {
    (void)state;
    for (size_t bytes = 0; bytes < 20000000; bytes = 37 * bytes + 5) {
        char *memory = memory_allocate(bytes);
        assert_non_null(memory);
        assert_int_equal((uintptr_t)memory % 64, 0);
        memset(memory, 1, bytes);
        memory_release(memory);
    }
}

static void a_buffer_grows_and_refuses_the_impossible(void **state) {
    (void)state;
    Buffer buffer = {0};
    for (size_t i = 0; i < 1000; i++)
        assert_succeeds(buffer_print(&buffer, &error, "%03zu", i) && buffer_append(&buffer, NULL, 0, &error));
    assert_int_equal(buffer.size, 3000);
    assert_string_equal(buffer.data + 2994, "998999");
    Error error;
    assert_false(buffer_reserve(&buffer, SIZE_MAX - 10, &error));
    assert_int_equal(error.fault, FAULT_MEMORY);
    buffer_free(&buffer);
}

static void note_rounding(void *rounds_up) {
    volatile float one = 1, tiny = 1e-20F;
    *(volatile bool *)rounds_up = one + tiny > one;
}

static void a_host_programs_rounding_is_set_aside_and_restored(void **state) {
    (void)state;
    bool inside = true, on_new_thread = true, afterwards = false;
    fesetround(FE_UPWARD);
    const uint64_t saved = cpu_enter_ieee_mode();
    note_rounding(&inside);
    cpu_leave_ieee_mode(saved);
    Thread *thread = NULL;
    assert_succeeds(thread_start(note_rounding, &on_new_thread, &thread, &error));
    thread_join(thread);
    note_rounding(&afterwards);
    fesetround(FE_TONEAREST);
    assert_false(inside);
    assert_false(on_new_thread);
    assert_true(afterwards);
}

static void the_processor_is_described(void **state) {
    (void)state;
    assert_true(cpu_usable_cores() >= 1);
    assert_true(cpu_supports(SIMD_SCALAR) && cpu_supports(cpu_best_simd()));
    assert_false(cpu_supports(SIMD_AVX2) && cpu_supports(SIMD_NEON));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(two_callers_share_a_pool),
        cmocka_unit_test(tasks_run_side_by_side),
        cmocka_unit_test(each_task_within_tasks_runs_once),
        cmocka_unit_test(a_caller_who_stands_by_helps_a_thread_on_duty),
        cmocka_unit_test(sleep_lasts_as_long_as_asked),
        cmocka_unit_test(memory_is_aligned),
        cmocka_unit_test(a_buffer_grows_and_refuses_the_impossible),
        cmocka_unit_test(a_host_programs_rounding_is_set_aside_and_restored),
        cmocka_unit_test(the_processor_is_described),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
