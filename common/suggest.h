/* Refusing a word that someone mistyped. */
#pragma once

#include <stddef.h>

#include "common/error.h"

/* The known name that `word` was most likely meant to be, or NULL if none is near. */
const char *suggest_nearest(const char *word, const char *const *known, size_t n_known);

/* Sets `err` to: unknown <what> "<word>"; did you mean "<nearest>"? With no near name, a short list is given whole.
 * `word` becomes the error's subject, as with `error_about`. Returns false. */
bool suggest_refuse(struct error *err, const char *what, const char *word, const char *const *known, size_t n_known);

/* As `error_set`, and blames `subject`: a message or a string that was read from a file. Whoever read the file then
 * adds its name and the line; see common/yaml_message.h. */
bool error_about(struct error *err, const void *subject, const char *format, ...) G_GNUC_PRINTF(3, 4);
