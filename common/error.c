#include "common/error.h"

#include <stdarg.h>
#include <stdio.h>

#include "common/text.h"

void fbw_error_set(struct fbw_error *err, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(err->text, sizeof err->text, format, args);
    va_end(args);
    fbw_blank_controls(err->text);
}

void fbw_error_prefix(struct fbw_error *err, const char *format, ...)
{
    struct fbw_error cause = *err;
    struct fbw_error context;
    va_list args;
    va_start(args, format);
    vsnprintf(context.text, sizeof context.text, format, args);
    va_end(args);
    fbw_error_set(err, "%s: %s", context.text, cause.text);
}
