/* JSON values from text and numbers that came from a server or an agent, which jansson would refuse. */
#pragma once

#include <jansson.h>

#include "proto/record.pb-c.h"

#define JSON_REPORT_FLAGS JSON_REAL_PRECISION(12)

json_t *json_text(const char *text);
json_t *json_texts(const char *const *texts, size_t count);
/* To the microsecond. */
json_t *json_seconds(double seconds);
/* Objects, by name. */
json_t *json_settings(Setting *const *settings, size_t count);
json_t *json_counts(Count *const *counts, size_t count);
/* Takes over `value`. */
void json_put(json_t *object, const char *key, json_t *value);
