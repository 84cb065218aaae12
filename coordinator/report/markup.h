/* Writing HTML and XML. */
#pragma once

#include <glib.h>
#include <stdio.h>

/* As fprintf, with every argument escaped. Text arguments are valid UTF-8. */
void markup(FILE *out, const char *format, ...) G_GNUC_PRINTF(2, 3);
