// Windows hands a program one line of text, and its shells leave wildcards to the program.
#pragma once

#include "platform/error.h"

typedef struct {
    int count;
    char **words; // a NULL follows the last
} CommandLine;

// Splits by the rules of Microsoft's C library. A word with * or ? becomes the paths that it matches, in
// sorted order, and stays as it is if there are none. Case does not matter, and hidden files never match.
bool command_line_parse(const char *text, CommandLine *line, Error *error);
void command_line_free(CommandLine *line);
