// The cases of tests/unit/test_golden.c: name, result checksum, layout, row length and options.
// A checksum changes only with a corrected result, and then for every platform at once.
// clang-format off
{"default", 0x78BF870A, WORDS, ALIGNED, {NULL}},
{"odd width", 0xC2F9FBD3, WORDS, ODD, {NULL}},
{"short rows", 0xAA7DCB78, WORDS, SHORT, {NULL}},
{"8 bits", 0xBB2D8EEC, BYTES, ALIGNED, {NULL}},
{"8 bits, blur 1.5", 0xEA44FE3A, BYTES, ODD, {"blur", "1.5"}},
{"floats", 0x987948A5, FLOATS, ODD, {NULL}},
{"floats, blur 0.6", 0x7BC946B9, FLOATS, ODD, {"blur", "0.6"}},
{"colour", 0xA953FE68, COLOUR, ODD, {NULL}},
{"red-green", 0xF638CFFB, COLOUR, ODD, {"channel", "red-green"}},
{"blur 0", 0xD56DF83F, WORDS, ODD, {"blur", "0"}},
{"blur 2", 0x1317C94C, WORDS, ALIGNED, {"blur", "2"}},
{"blur 2,0", 0x5246FCF8, WORDS, ODD, {"blur", "2,0"}},
{"blur 3.3", 0x7AE2D703, WORDS, ODD, {"blur", "3.3"}},
{"window", 0x391D93B4, WORDS, ODD, {"window", "31"}},
{"columns", 0xB4E64516, COLUMNS, ALIGNED, {"axis", "columns", "blur", "0.5,1"}},
{"region", 0x24F4361D, WORDS, ALIGNED, {"roi", "101,3,300,30"}},
{"dark and flat", 0x9BB1FCB1, WORDS, ODD, {"dark", dark_path, "flat", flat_path}},
{"saturation", 0xF8883300, WORDS, ODD, {"saturation", "2800", "min-height", "200"}},
{"peaks", 0xE4312CAF, WORDS, ODD, {"peaks", "3", "blur", "1,0"}},
{"width", 0x92E5B6FB, WORDS, ODD, {"width", "1.5:6"}},
    // clang-format on
