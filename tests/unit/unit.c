#include "tests/unit/unit.h"

uint32_t dice_next(Dice *dice) {
    dice->state = dice->state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(dice->state >> 32);
}

int dice_between(Dice *dice, int least, int most) {
    return least + (int)(dice_next(dice) % (uint32_t)(most - least + 1));
}

double dice_uniform(Dice *dice) {
    return dice_next(dice) / 4294967296.0;
}
