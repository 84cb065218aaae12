#include "common/error.h"

#include <errno.h>
#include <stdio.h>

static void write_message(struct error *err, const char *cause, const char *format, va_list args)
{
    g_autofree char *context = g_strdup_vprintf(format, args);
    g_autofree char *message = g_strjoin(": ", context, cause, NULL);
    g_strlcpy(err->message, message, sizeof err->message);
}

bool error_set(struct error *err, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    write_message(err, NULL, format, args);
    err->subject = NULL;
    va_end(args);
    return false;
}

bool error_wrap(struct error *err, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    write_message(err, err->message, format, args);
    va_end(args);
    return false;
}

bool error_errno(struct error *err, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    write_message(err, g_strerror(errno), format, args);
    err->subject = NULL;
    va_end(args);
    return false;
}

bool error_from_glib(struct error *err, GError *cause)
{
    error_set(err, "%s", cause->message);
    g_error_free(cause);
    return false;
}
