// The cases of tests/unit/test_golden.c: name, result checksum, layout, row length and options.
// A checksum changes only with a corrected result, and then for every platform at once.
// clang-format off
{"default", 0x681DE3D3, WORDS, ALIGNED, {NULL}},
{"odd width", 0xAE47ED66, WORDS, ODD, {NULL}},
{"short rows", 0xC7BE56F4, WORDS, SHORT, {NULL}},
{"8 bits", 0x43F06E5E, BYTES, ALIGNED, {NULL}},
{"8 bits, blur 1.5", 0xF3B12FAC, BYTES, ODD, {"blur", "1.5"}},
{"floats", 0x9B8CAC5D, FLOATS, ODD, {NULL}},
{"floats, blur 0.6", 0xECAEC865, FLOATS, ODD, {"blur", "0.6"}},
{"colour", 0xA8FFE401, COLOUR, ODD, {NULL}},
{"red-green", 0xF5A7BEAD, COLOUR, ODD, {"channel", "red-green"}},
{"blur 0", 0x038B96D6, WORDS, ODD, {"blur", "0"}},
{"blur 2", 0xADB1D511, WORDS, ALIGNED, {"blur", "2"}},
{"blur 2,0", 0x060FCF8B, WORDS, ODD, {"blur", "2,0"}},
{"blur 3.3", 0x31638387, WORDS, ODD, {"blur", "3.3"}},
{"window", 0xF13B43D7, WORDS, ODD, {"window", "31"}},
{"columns", 0x0C213663, COLUMNS, ALIGNED, {"axis", "columns", "blur", "0.5,1"}},
{"region", 0x2F53C8BC, WORDS, ALIGNED, {"roi", "101,3,300,30"}},
{"dark and flat", 0x829FA047, WORDS, ODD, {"dark", dark_path, "flat", flat_path}},
{"saturation", 0x3281263D, WORDS, ODD, {"saturation", "2800", "min-height", "200"}},
{"peaks", 0x473D1321, WORDS, ODD, {"peaks", "3", "blur", "1,0"}},
{"width", 0xD20E5C8D, WORDS, ODD, {"width", "1.5:6"}},
    // clang-format on
