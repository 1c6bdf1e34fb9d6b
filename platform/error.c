#include "platform/error.h"

#include <stdarg.h>
#include <stdio.h>

void error_set(Error *error, Fault fault, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    error->fault = fault;
}

void error_prefix(Error *error, const char *format, ...) {
    const Error cause = *error;
    char context[sizeof error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(context, sizeof context, format, arguments);
    va_end(arguments);
    error_set(error, cause.fault, "%s: %s", context, cause.message);
}
