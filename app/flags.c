// The options that only the command line has. Those that it shares with the library are in
// pipeline/options.c.
#include "app/command.h"

#define FIELD(member) offsetof(Flags, member)

// clang-format off
const Option flag_table[] = {
    {"size", "WxH", "The size of the frames",
     TOPIC_GENERAL, FOR_SYNTH | FOR_BENCH, FIELD(size), .parse = parse_size, .least = 1, .most = MAX_FRAME_SIDE},

    {"seconds", "S", "About how long to measure",
     TOPIC_GENERAL, FOR_BENCH | FOR_DOCTOR, FIELD(seconds), .parse = parse_number, .least = 0.01, .most = 86400,
     .preset = "10"},
    {"json", NULL, "Print JSON instead of text",
     TOPIC_OUTPUT, FOR_COMPARE, FIELD(json), .parse = parse_switch},
    {"html", "FILE", "Also write the answer as one self-contained page",
     TOPIC_OUTPUT, FOR_COMPARE, FIELD(html), .parse = parse_path},
    {"fail-if-slower", "PERCENT", "Exit with status 3 if B is slower than A by more than this",
     TOPIC_GENERAL, FOR_COMPARE, FIELD(fail_if_slower), .parse = parse_number, .least = 0.001, .most = 1000000},

    {"quiet", NULL, "No summary, hints or progress bar; errors are still named",
     TOPIC_GENERAL, FOR_ALL, FIELD(quiet), .parse = parse_switch, .letter = 'q'},
    {"help", NULL, "Show the command's options and examples",
     TOPIC_GENERAL, FOR_ALL, FIELD(help), .parse = parse_switch, .letter = 'h'},
    {"version", NULL, "Show the version",
     TOPIC_GENERAL, FOR_ALL, FIELD(version), .parse = parse_switch},
    {0},
};
// clang-format on
