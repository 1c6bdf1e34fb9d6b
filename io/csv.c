#include "io/csv.h"

#include "io/decimal.h"

#include <string.h>

enum { COLUMNS_AFTER_SOURCE = 10, STATUS_ROOM = 16 };

#ifdef _WIN32
enum { NATIVE_SEPARATOR = '\\' };
#else
enum { NATIVE_SEPARATOR = '/' };
#endif

// The bytes in the UTF-8 character at `text`, or 0 if none starts there.
static size_t character_length(const unsigned char *text) {
    static const uint32_t least[5] = {0, 0, 0x80, 0x800, 0x10000};
    if (text[0] < 0x80)
        return 1;
    if (text[0] < 0xC0 || text[0] > 0xF4)
        return 0;
    const size_t length = 2U + (text[0] >= 0xE0) + (text[0] >= 0xF0);
    uint32_t code = text[0] & (0x7FU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xC0) != 0x80)
            return 0;
        code = code << 6 | (text[i] & 0x3FU);
    }
    const bool is_surrogate = code >= 0xD800 && code <= 0xDFFF;
    return code >= least[length] && code <= 0x10FFFF && !is_surrogate ? length : 0;
}

static bool could_start_formula(const char *path) {
    // Spreadsheets skip leading white space, and some take the full-width = + - @ too.
    static const char *const starts[] = {
        "=",           "+", "-", "@", " ", "\t", "\r", "\n", "\xEF\xBC\x9D", "\xEF\xBC\x8B", "\xEF\xBC\x8D",
        "\xEF\xBC\xA0"};
    for (size_t i = 0; i < sizeof starts / sizeof *starts; i++)
        if (strncmp(path, starts[i], strlen(starts[i])) == 0)
            return true;
    return false;
}

bool csv_append_path(Buffer *text, const char *path, Error *error) {
    if (strcmp(path, "-") == 0)
        path = "(stdin)";
    const char *quote = strpbrk(path, ",;\"\t\r\n") ? "\"" : "";
    // "./" disarms a formula and leaves a path that still opens.
    bool ok = buffer_print(text, error, "%s%s", quote, could_start_formula(path) ? "./" : "");
    for (const unsigned char *at = (const unsigned char *)path; ok && *at;) {
        const size_t length = character_length(at);
        if (length == 0)
            ok = buffer_print(text, error, "%%%02X", *at);
        else if (*at == '"')
            ok = buffer_append(text, "\"\"", 2, error);
        else if (*at == NATIVE_SEPARATOR)
            ok = buffer_append(text, "/", 1, error);
        else
            ok = buffer_append(text, at, length, error);
        at += length ? length : 1;
    }
    return ok && buffer_print(text, error, "%s", quote);
}

static char *comma(char *to) {
    *to = ',';
    return to + 1;
}

bool csv_append_frame(Buffer *text, const Buffer *source, const Record *records, size_t count, Error *error) {
    // Padded, so that a row's end is one copy of a fixed size.
    char endings[ROW_STATUS_COUNT][STATUS_ROOM] = {{0}};
    size_t lengths[ROW_STATUS_COUNT];
    for (uint32_t status = 0; status < ROW_STATUS_COUNT; status++) {
        lengths[status] = strlen(row_status_name(status));
        memcpy(endings[status], row_status_name(status), lengths[status]);
        endings[status][lengths[status]++] = '\n';
    }
    const size_t row_room = source->size + (size_t)COLUMNS_AFTER_SOURCE * (DECIMAL_ROOM + 1);
    for (const Record *record = records; record < records + count; record++) {
        if (text->capacity - text->size < row_room && !buffer_reserve(text, row_room, error))
            return false;
        char *to = text->data + text->size;
        memcpy(to, source->data, source->size);
        to = decimal_whole(comma(to + source->size), record->frame);
        to = decimal_whole(comma(to), record->line);
        to = decimal_whole(comma(to), record->peak);
        to = decimal_position(comma(to), record->center);
        to = decimal_number(comma(to), record->center_err);
        to = decimal_number(comma(to), record->sigma);
        to = decimal_number(comma(to), record->amplitude);
        to = decimal_number(comma(to), record->offset);
        to = comma(decimal_number(comma(to), record->rms));
        memcpy(to, endings[record->status], STATUS_ROOM);
        text->size = (size_t)(to - text->data) + lengths[record->status];
    }
    return true;
}
