/* A message that gains context on its way up. A function that can fail returns false or NULL and fills one. */
#pragma once

#include <glib.h>
#include <stdbool.h>

struct error {
    char message[2048];
    const void *subject; /* the message or string at fault, if it came from a file */
};

/* These return false, so that a caller can `return error_set(...)`. */
bool error_set(struct error *err, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Puts "context: " before the message. */
bool error_wrap(struct error *err, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Ends the message with the meaning of errno. */
bool error_errno(struct error *err, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Takes over a GLib error, and frees it. */
bool error_from_glib(struct error *err, GError *cause);
