// The cases of tests/unit/test_golden.c: name, result checksum, layout, row length and options.
// A checksum changes only with a corrected result, and then for every platform at once.
// clang-format off
{"default", 0xCACC6C5F, WORDS, ALIGNED, {NULL}},
{"odd width", 0xAE49BFE0, WORDS, ODD, {NULL}},
{"short rows", 0x59138DBC, WORDS, SHORT, {NULL}},
{"8 bits", 0xA1FD4866, BYTES, ALIGNED, {NULL}},
{"8 bits, blur 1.5", 0x2B1D59EF, BYTES, ODD, {"blur", "1.5"}},
{"floats", 0x58A6A30F, FLOATS, ODD, {NULL}},
{"floats, blur 0.6", 0xB5A8DAE4, FLOATS, ODD, {"blur", "0.6"}},
{"colour", 0x47F4584A, COLOUR, ODD, {NULL}},
{"red-green", 0x2049D960, COLOUR, ODD, {"channel", "red-green"}},
{"blur 0", 0x038B96D6, WORDS, ODD, {"blur", "0"}},
{"blur 2", 0x29544D30, WORDS, ALIGNED, {"blur", "2"}},
{"blur 2,0", 0x1ABBB0DC, WORDS, ODD, {"blur", "2,0"}},
{"blur 3.3", 0xA7A7353C, WORDS, ODD, {"blur", "3.3"}},
{"window", 0xBC362FC0, WORDS, ODD, {"window", "31"}},
{"columns", 0xFA4CBA93, COLUMNS, ALIGNED, {"axis", "columns", "blur", "0.5,1"}},
{"region", 0xE2B9F82D, WORDS, ALIGNED, {"roi", "101,3,300,30"}},
{"dark and flat", 0x1FC7AD46, WORDS, ODD, {"dark", dark_path, "flat", flat_path}},
{"saturation", 0xC47C5EB4, WORDS, ODD, {"saturation", "2800", "min-height", "200"}},
{"peaks", 0x66A41EE6, WORDS, ODD, {"peaks", "3", "blur", "1,0"}},
{"width", 0xEF8B5722, WORDS, ODD, {"width", "1.5:6"}},
    // clang-format on
