// What every unit test includes: cmocka with the headers that it needs first, and seeded random numbers.
#pragma once

#include "platform/error.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

// For a call that takes `&error`: the test fails with its message.
#define assert_succeeds(call)                                                                                \
    do {                                                                                                     \
        Error error = {0};                                                                                   \
        if (!(call))                                                                                         \
            fail_msg("%s", error.message);                                                                   \
    } while (0)

typedef struct {
    uint64_t state; // the seed, at first
} Dice;

uint32_t dice_next(Dice *dice);
int dice_between(Dice *dice, int least, int most);
double dice_uniform(Dice *dice); // from 0 to below 1
