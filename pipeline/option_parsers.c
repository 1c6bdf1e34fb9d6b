// The syntaxes that any option may have. A value is taken whole or refused.
#include "pipeline/option.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_DIGITS = 64, LARGEST_EXPONENT = 999 };

static size_t count_digits(const char *text) {
    return strspn(text, "0123456789");
}

bool take_text(const char **text, const char *expected) {
    const size_t length = strlen(expected);
    if (strncmp(*text, expected, length) != 0)
        return false;
    *text += length;
    return true;
}

static bool take_sign(const char **text) {
    return !take_text(text, "+") && take_text(text, "-");
}

bool take_whole(const char **text, int64_t least, int64_t most, int64_t *value) {
    const char *rest = *text;
    const bool is_negative = take_sign(&rest);
    const size_t digits = count_digits(rest);
    int64_t size = 0;
    for (size_t i = 0; i < digits; i++) {
        const int digit = rest[i] - '0';
        if (size > (INT64_MAX - digit) / 10)
            return false;
        size = size * 10 + digit;
    }
    const int64_t whole = is_negative ? -size : size;
    if (digits == 0 || whole < least || whole > most)
        return false;
    *text = rest + digits;
    *value = whole;
    return true;
}

bool take_integer(const char **text, const Option *option, int *value) {
    int64_t whole = 0;
    if (!take_whole(text, (int64_t)option->least, (int64_t)option->most, &whole))
        return false;
    *value = (int)whole;
    return true;
}

bool take_number(const char **text, const Option *option, double *value) {
    const char *rest = *text;
    const bool is_negative = take_sign(&rest);
    const char *whole = rest;
    const size_t whole_digits = count_digits(whole);
    rest += whole_digits;
    const size_t decimals = take_text(&rest, ".") ? count_digits(rest) : 0;
    const char *fraction = rest;
    rest += decimals;
    if (whole_digits + decimals == 0 || whole_digits + decimals > MOST_DIGITS)
        return false;
    int64_t exponent = 0;
    if ((take_text(&rest, "e") || take_text(&rest, "E")) &&
        !take_whole(&rest, -LARGEST_EXPONENT, LARGEST_EXPONENT, &exponent))
        return false;
    // strtod rounds correctly but takes the locale's decimal point, so it gets the number without one.
    char plain[MOST_DIGITS + 16];
    (void)snprintf(plain, sizeof plain, "%.*s%.*se%d", (int)whole_digits, whole, (int)decimals, fraction,
                   (int)exponent - (int)decimals);
    const double size = strtod(plain, NULL);
    const double number = is_negative && size > 0 ? -size : size;
    if (number < option->least || number > option->most)
        return false;
    *text = rest;
    *value = number;
    return true;
}

bool take_choice(const char **text, const char *choices, int *index) {
    const size_t length = strcspn(*text, ":=,");
    for (int i = 0; *choices; i++) {
        const size_t choice_length = strcspn(choices, "|");
        if (choice_length == length && strncmp(choices, *text, length) == 0) {
            *text += length;
            *index = i;
            return true;
        }
        choices += choice_length;
        take_text(&choices, "|");
    }
    return false;
}

bool fail_syntax(const Option *option, const char *text, const char *numbers, Error *error) {
    return FAIL(error, FAULT_USAGE, "'%s' is not %s with %s from %.15g to %.15g", text, option->syntax,
                numbers, option->least, option->most);
}

bool parse_switch(const Option *option, const char *text, void *field, Error *error) {
    (void)option;
    const char *rest = text;
    int index = 0;
    if (!take_choice(&rest, "false|true|0|1", &index) || *rest)
        return FAIL(error, FAULT_USAGE, "'%s' is neither true nor false", text);
    *(bool *)field = index % 2 == 1;
    return true;
}

bool parse_path(const Option *option, const char *text, void *field, Error *error) {
    (void)option;
    (void)error;
    *(const char **)field = text;
    return true;
}

bool parse_choice(const Option *option, const char *text, void *field, Error *error) {
    const char *rest = text;
    int index = 0;
    if (!take_choice(&rest, option->syntax, &index) || *rest)
        return FAIL(error, FAULT_USAGE, "'%s' is not one of %s", text, option->syntax);
    memcpy(field, &index, sizeof index);
    return true;
}

static bool fail_range(const Option *option, const char *text, const char *kind, Error *error) {
    return FAIL(error, FAULT_USAGE, "'%s' is not a %s from %.15g to %.15g", text, kind, option->least,
                option->most);
}

bool parse_integer(const Option *option, const char *text, void *field, Error *error) {
    const char *rest = text;
    return (take_integer(&rest, option, field) && !*rest) || fail_range(option, text, "whole number", error);
}

bool parse_number(const Option *option, const char *text, void *field, Error *error) {
    const char *rest = text;
    return (take_number(&rest, option, field) && !*rest) || fail_range(option, text, "number", error);
}

bool parse_size(const Option *option, const char *text, void *field, Error *error) {
    int *size = field;
    const char *rest = text;
    const bool good = take_integer(&rest, option, &size[0]) && take_text(&rest, "x") &&
                      take_integer(&rest, option, &size[1]);
    return (good && !*rest) || fail_syntax(option, text, "whole numbers", error);
}

bool parse_per_axis(const Option *option, const char *text, void *field, Error *error) {
    double *values = field;
    const char *rest = text;
    bool good = take_number(&rest, option, &values[0]);
    values[1] = values[0];
    if (good && take_text(&rest, ","))
        good = take_number(&rest, option, &values[1]);
    return (good && !*rest) || fail_syntax(option, text, "numbers", error);
}

bool parse_odd_extent(const Option *option, const char *text, void *field, Error *error) {
    int *sides = field;
    const char *rest = text;
    bool good = take_integer(&rest, option, &sides[0]);
    sides[1] = sides[2] = sides[0];
    if (good && take_text(&rest, ","))
        good = take_integer(&rest, option, &sides[1]) && take_text(&rest, ",") &&
               take_integer(&rest, option, &sides[2]);
    good = good && sides[0] % 2 == 1 && sides[1] % 2 == 1 && sides[2] % 2 == 1;
    return (good && !*rest) || fail_syntax(option, text, "odd numbers", error);
}

bool parse_interval(const Option *option, const char *text, void *field, Error *error) {
    double *ends = field;
    const char *rest = text;
    ends[0] = option->least;
    ends[1] = option->most;
    const bool good = (*rest == ':' || take_number(&rest, option, &ends[0])) && take_text(&rest, ":") &&
                      (!*rest || take_number(&rest, option, &ends[1]));
    return (good && !*rest && ends[0] < ends[1]) || fail_syntax(option, text, "rising numbers", error);
}
