// The descriptions of ImageJ, OME, ScanImage, NDTiff and tifffile, inside a sound TIFF. In a whole file, text
// that grows or shrinks would break every offset after it.
#include "tests/fuzz/fuzz.h"

#include <string.h>

enum { PAGES = 4, SIDE = 4, TAGS = 8, LONGEST_TEXT = 1 << 14, DIRECTORY_BYTES = 2 + 12 * TAGS + 4 };
enum { AT_DIRECTORIES = 16, AT_PIXELS = AT_DIRECTORIES + PAGES * DIRECTORY_BYTES };
enum { AT_TEXT = AT_PIXELS + PAGES * SIDE * SIDE, NDTIFF_MAGIC = 483729, ASCII = 2, LONG = 4 };

static uint8_t *put(uint8_t *to, int bytes, uint32_t value) {
    for (int i = 0; i < bytes; i++)
        *to++ = (uint8_t)(value >> 8 * i);
    return to;
}

static uint8_t *put_directory(uint8_t *to, uint32_t page, uint32_t length, uint32_t next) {
    const uint32_t tags[TAGS][4] = {
        {256, LONG, 1, SIDE},
        {257, LONG, 1, SIDE},
        {258, LONG, 1, 8},
        {262, LONG, 1, 1},
        {270, ASCII, length, AT_TEXT},
        {273, LONG, 1, AT_PIXELS + page * SIDE * SIDE},
        {305, ASCII, length, AT_TEXT},
        {51123, ASCII, length, AT_TEXT},
    };
    to = put(to, 2, TAGS);
    for (int i = 0; i < TAGS; i++)
        to = put(put(put(put(to, 2, tags[i][0]), 2, tags[i][1]), 4, tags[i][2]), 4, tags[i][3]);
    return put(to, 4, next);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static uint8_t file[AT_TEXT + LONGEST_TEXT] = "II*";
    if (size < 1 || size > LONGEST_TEXT)
        return 0;
    const uint8_t choice = data[0];
    const uint32_t length = (uint32_t)size - 1, listed = choice & 1 ? 1 : PAGES,
                   last_link = choice & 2 ? UINT32_MAX : 0;
    put(put(file + 4, 4, AT_DIRECTORIES), 4, choice & 4 ? NDTIFF_MAGIC : 0);
    uint8_t *to = file + AT_DIRECTORIES;
    for (uint32_t page = 0; page < PAGES; page++)
        to = put_directory(to, page, length,
                           page + 1 < listed ? (uint32_t)(to - file) + DIRECTORY_BYTES : last_link);
    memcpy(file + AT_TEXT, data + 1, length);

    const Selection selection = {.frames = {0, INT64_MAX},
                                 .channel = {choice & 8 ? CHANNEL_INDEX : CHANNEL_DEFAULT, choice >> 6},
                                 .shard = {.index = choice >> 5 & 1, .count = choice & 16 ? 2 : 0}};
    fuzz_read_input(fuzz_file(file, AT_TEXT + length), &selection);
    return 0;
}
