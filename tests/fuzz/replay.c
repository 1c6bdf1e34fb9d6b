// Stands in for libFuzzer with any compiler: runs a target on each file of a folder, and on seeded changes to
// each.
#include "platform/file.h"
#include "platform/memory.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/unit.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CHANGED_COPIES = 40, MOST_CHANGES = 4 };

typedef struct {
    const char *folder;
    size_t runs;
} Replay;

// Headers lie at either end of a file, so most changes go there.
static size_t change(Dice *dice, uint8_t *bytes, size_t size) {
    const size_t reach = dice_next(dice) % 4 && size > 256 ? 256 : size, distance = dice_next(dice) % reach;
    const size_t at = dice_next(dice) % 2 ? distance : size - 1 - distance;
    const uint32_t kind = dice_next(dice) % 8;
    if (kind == 0)
        return at + 1;
    bytes[at] = kind == 1   ? 0
                : kind == 2 ? 0xFF
                : kind == 3 ? bytes[size - 1 - at]
                            : (uint8_t)dice_next(dice);
    return size;
}

static bool run_copies(Replay *replay, const uint8_t *seed, size_t seed_size, Error *error) {
    for (uint64_t copy = 0; copy <= CHANGED_COPIES; copy++, replay->runs++) {
        uint8_t *bytes = malloc(seed_size);
        if (!bytes)
            return FAIL_NO_MEMORY(error);
        memcpy(bytes, seed, seed_size);
        Dice dice = {copy << 32 | seed_size};
        size_t size = seed_size;
        for (int changes = copy ? dice_between(&dice, 1, MOST_CHANGES) : 0; changes > 0; changes--)
            size = change(&dice, bytes, size);
        // At the allocation's end, where a sanitizer sees a read past it.
        LLVMFuzzerTestOneInput(memmove(bytes + seed_size - size, bytes, size), size);
        free(bytes);
    }
    return true;
}

static bool visit(void *context, const char *name, bool is_folder, bool is_hidden, Error *error) {
    (void)is_folder, (void)is_hidden;
    Replay *replay = context;
    Buffer path = {0}, seed = {0};
    File *file = NULL;
    FileFacts facts;
    const bool is_done = buffer_print(&path, error, "%s/%s", replay->folder, name) &&
                         file_open(path.data, &file, error) && file_facts(file, &facts, error) &&
                         buffer_reserve(&seed, (size_t)facts.size, error) &&
                         file_read_at(file, 0, seed.data, (size_t)facts.size, &seed.size, error) &&
                         (seed.size == 0 || run_copies(replay, (const uint8_t *)seed.data, seed.size, error));
    buffer_free(&path);
    buffer_free(&seed);
    return file_close(file, error) && is_done;
}

int main(int count, char **words) {
    Replay replay = {0};
    LLVMFuzzerTestOneInput((const uint8_t *)"", 0); // as libFuzzer begins
    for (int i = 1; i < count; i++) {
        Error error;
        replay.folder = words[i];
        if (!folder_list(replay.folder, visit, &replay, &error)) {
            (void)fprintf(stderr, "%s\n", error.message);
            return 1;
        }
    }
    (void)printf("%zu runs\n", replay.runs);
    return replay.runs == 0;
}
