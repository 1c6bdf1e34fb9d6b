#include "io/decimal.h"

#include <math.h>
#include <string.h>

enum { DIGITS = 7, EXACT_POWERS = 22 };

static const double powers_of_ten[EXACT_POWERS + 1] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                                       1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                                       1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

static uint64_t double_bits(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

// To the nearest whole number, ties to even: adding 2^52 leaves it in the low bits.
static uint64_t rounded(double value) {
    return double_bits(value + 0x1p52) - double_bits(0x1p52);
}

static double times_power_of_ten(double value, int power) {
    for (; power > EXACT_POWERS; power -= EXACT_POWERS)
        value *= powers_of_ten[EXACT_POWERS];
    for (; power < -EXACT_POWERS; power += EXACT_POWERS)
        value /= powers_of_ten[EXACT_POWERS];
    return power >= 0 ? value * powers_of_ten[power] : value / powers_of_ten[-power];
}

// The characters of a number below 10^8, with leading zeros, the first in the lowest byte. The word is
// split into halves, quarters and eighths, each step dividing all of its parts at once.
static uint64_t eight_digits(uint32_t value) {
    const uint64_t fours = value / 10000 | (uint64_t)(value % 10000) << 32;
    const uint64_t hundreds = (fours * 10486 >> 20) & 0x0000007F0000007FU;
    const uint64_t twos = hundreds | (fours - hundreds * 100) << 16;
    const uint64_t tens = (twos * 103 >> 10) & 0x000F000F000F000FU;
    return tens | (twos - tens * 10) << 8 | 0x3030303030303030U;
}

// Writes the last `count` of eight digits, 1 or more.
static char *put_digits(char *to, uint64_t digits, int count) {
    const uint64_t last = digits >> (8 * (8 - count));
    memcpy(to, &last, sizeof last);
    return to + count;
}

char *decimal_whole(char *to, uint32_t value) {
    if (value < 10) {
        *to = (char)('0' + value);
        return to + 1;
    }
    const uint32_t high = value / 100000000, first = high ? high : value;
    int count = 1;
    for (uint32_t limit = 10; limit <= first; limit *= 10)
        count++;
    to = put_digits(to, eight_digits(first), count);
    return high ? put_digits(to, eight_digits(value % 100000000), 8) : to;
}

// The seven digits with a point after the first `whole` of them.
static char *put_with_point(char *to, uint64_t digits, int whole) {
    put_digits(to, digits, DIGITS);
    if (whole == DIGITS)
        return to + DIGITS;
    to[whole] = '.';
    return put_digits(to + whole + 1, digits, DIGITS - whole);
}

// The leading seven digits of a positive number, and the power of ten of the first.
static uint32_t leading_digits(double value, int *exponent) {
    // The binary exponent times log10(2), rounded down, is right or one too small.
    const int binary = (int)(double_bits(value) >> 52) - 1023;
    const int guess = (binary * 78913 + (400 << 18)) / (1 << 18) - 400;
    const uint64_t low = rounded(times_power_of_ten(value, DIGITS - 1 - guess));
    const uint64_t high = rounded(times_power_of_ten(value, DIGITS - 2 - guess));
    *exponent = guess + (low >= 10000000);
    return (uint32_t)(low >= 10000000 ? high : low);
}

char *decimal_number(char *to, double value) {
    if (isnan(value))
        return to;
    *to = '-';
    to += value < 0;
    value = fabs(value);
    if (isinf(value)) {
        memcpy(to, "inf", 4);
        return to + 3;
    }
    int exponent = 0;
    const uint64_t digits = eight_digits(value > 0 ? leading_digits(value, &exponent) : 0);
    if (exponent >= 0 && exponent < DIGITS)
        return put_with_point(to, digits, exponent + 1);
    if (exponent < 0 && exponent >= -4) {
        memcpy(to, "0.00000", 8);
        return put_digits(to + 1 - exponent, digits, DIGITS);
    }
    to = put_with_point(to, digits, 1);
    *to++ = 'e';
    *to++ = exponent < 0 ? '-' : '+';
    const uint32_t size = (uint32_t)(exponent < 0 ? -exponent : exponent);
    return put_digits(to, eight_digits(size), size < 100 ? 2 : 3);
}

char *decimal_position(char *to, double value) {
    const double size = fabs(value);
    if (!(size >= 100 && size < 1e9))
        return decimal_number(to, value);
    *to = '-';
    to += value < 0;
    const uint64_t steps = rounded(size * 1e4);
    to = decimal_whole(to, (uint32_t)(steps / 10000));
    *to = '.';
    return put_digits(to + 1, eight_digits((uint32_t)(steps % 10000)), 4);
}
