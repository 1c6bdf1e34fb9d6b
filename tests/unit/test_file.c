// Files and wildcards, with names beyond ASCII.
#include "platform/command_line.h"
#include "platform/file.h"
#include "platform/memory.h"
#include "tests/unit/unit.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// The tests run in the build folder, which the other test programs share.
#define PREFIX "test_file-\xC2\xB5\xE7\xBA\xBF-"

static void write_text(const char *path, const char *text) {
    File *file = NULL;
    assert_succeeds(file_create(path, false, &file, &error) && file_write(file, text, strlen(text), &error) &&
                    file_close(file, &error));
}

static void assert_holds(const char *path, const char *text) {
    File *file = NULL;
    char found[32] = "";
    size_t first = 0, second = 0;
    assert_succeeds(file_open(path, &file, &error) && file_read_some(file, found, 2, &first, &error) &&
                    file_read_some(file, found + first, sizeof found - 3, &second, &error));
    assert_true(file_has_data(file, 0));
    assert_succeeds(file_read_some(file, found, 1, &first, &error) && file_close(file, &error));
    assert_int_equal(first, 0);
    assert_string_equal(found, text);
}

static void writing_at_an_offset_leaves_the_position(void **state) {
    (void)state;
    File *file = NULL;
    assert_succeeds(file_create(PREFIX "a", false, &file, &error) && file_write(file, "12\n45", 5, &error) &&
                    file_write_at(file, 1, "x", 1, &error) && file_write(file, "678", 3, &error) &&
                    file_truncate(file, 7, &error) && file_close(file, &error));
    assert_succeeds(file_append(PREFIX "a", &file, &error) && file_write(file, "!", 1, &error) &&
                    file_close(file, &error));
    assert_holds(PREFIX "a", "1x\n4567!");
    assert_true(path_remove(PREFIX "a"));
}

static void offsets_reach_beyond_4_gib(void **state) {
    (void)state;
    const uint64_t far = ((uint64_t)5 << 30) + 3;
    File *file = NULL;
    FileFacts facts = {0};
    char found[8] = "";
    size_t got = 0, got_beyond = 1;
    assert_succeeds(file_create(PREFIX "far", false, &file, &error) &&
                    file_write_at(file, far, "end", 3, &error) &&
                    file_read_at(file, far, found, sizeof found, &got, &error) &&
                    file_read_at(file, UINT64_MAX - 1, found, 4, &got_beyond, &error) &&
                    file_facts(file, &facts, &error) && file_close(file, &error));
    assert_true(path_remove(PREFIX "far"));
    assert_int_equal(got, 3);
    assert_int_equal(got_beyond, 0);
    assert_string_equal(found, "end");
    assert_true(facts.is_regular && facts.size == far + 3);
}

static void replacing_keeps_the_files_identity(void **state) {
    (void)state;
    write_text(PREFIX "old", "old");
    write_text(PREFIX "new", "newer");
    FileFacts old = {0}, before = {0}, after = {0};
    assert_succeeds(path_facts(PREFIX "old", &old, &error) && path_facts(PREFIX "new", &before, &error) &&
                    path_replace(PREFIX "new", PREFIX "old", &error));
    char *resolved = path_resolve(PREFIX "old");
    assert_succeeds(path_facts(resolved, &after, &error));
    assert_non_null(strstr(resolved, "/" PREFIX "old"));
    free(resolved);
    assert_true(after.index == before.index && after.index != old.index);
    assert_true(after.modified_ns > 1600000000LL * 1000000000);
    assert_holds(PREFIX "old", "newer");
    assert_true(path_remove(PREFIX "old"));
}

static void errors_name_the_path_and_the_cause(void **state) {
    (void)state;
    File *file = NULL;
    Error error;
    assert_false(file_open(PREFIX "absent", &file, &error));
    assert_string_equal(error.message, PREFIX "absent: No such file or directory");
    assert_int_equal(error.fault, FAULT_INPUT);
    write_text(PREFIX "taken", "mine");
    assert_false(file_create(PREFIX "taken", true, &file, &error));
    assert_string_equal(error.message, PREFIX "taken: File exists");
    assert_int_equal(error.fault, FAULT_OUTPUT);
    assert_holds(PREFIX "taken", "mine");
    assert_true(path_remove(PREFIX "taken"));
}

// `expected` has a | after each word.
static void assert_parses(const char *text, const char *expected) {
    CommandLine line = {0};
    Buffer joined = {0};
    assert_succeeds(command_line_parse(text, &line, &error));
    for (char **word = line.words; *word; word++)
        assert_succeeds(buffer_print(&joined, &error, "%s|", *word));
    assert_string_equal(joined.data, expected);
    buffer_free(&joined);
    command_line_free(&line);
}

static void quotes_follow_microsofts_rules(void **state) {
    (void)state;
    assert_parses(" \"a b c\" d\te ", "a b c|d|e|");
    assert_parses("\"ab\\\"c\" \"\\\\\" d", "ab\"c|\\|d|");
    assert_parses("a\\\\\\b d\"e f\"g h", "a\\\\\\b|de fg|h|");
    assert_parses("a\\\\\\\"b c \"\"", "a\\\"b|c||");
    assert_parses("a\\\\\\\\\"b c\" d\\", "a\\\\b c|d\\|");
    assert_parses("a\"b\"\" c d", "ab\" c d|");
}

static void wildcards_become_sorted_paths(void **state) {
    (void)state;
    const char *const names[] = {PREFIX "2.tif", PREFIX "1.TIF", PREFIX "3.tiff", "." PREFIX "4.tif"};
    for (size_t i = 0; i < 4; i++)
        write_text(names[i], "");
    assert_parses("x " PREFIX "*.tif", "x|" PREFIX "1.TIF|" PREFIX "2.tif|");
    assert_parses("./*file-?\?-?.ti*f", "./" PREFIX "1.TIF|./" PREFIX "2.tif|./" PREFIX "3.tiff|");
    assert_parses(PREFIX "*.png --x=* absent/* " PREFIX "*/a", PREFIX "*.png|--x=*|absent/*|" PREFIX "*/a|");
    assert_parses("\"" PROJECT_FOLDER "/t*ts/un?t/test_file.c\"", PROJECT_FOLDER "/tests/unit/test_file.c|");
    for (size_t i = 0; i < 4; i++)
        assert_true(path_remove(names[i]));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(writing_at_an_offset_leaves_the_position),
        cmocka_unit_test(offsets_reach_beyond_4_gib),
        cmocka_unit_test(replacing_keeps_the_files_identity),
        cmocka_unit_test(errors_name_the_path_and_the_cause),
        cmocka_unit_test(quotes_follow_microsofts_rules),
        cmocka_unit_test(wildcards_become_sorted_paths),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
