#include "coordinator/report/json_text.h"

#include <glib.h>
#include <math.h>

json_t *json_text(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return json_string_nocheck(valid);
}

json_t *json_texts(const char *const *texts, size_t count)
{
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(array, json_text(texts[i]));
    return array;
}

json_t *json_seconds(double seconds)
{
    double rounded = round(seconds * 1e6) / 1e6;
    return json_real(isfinite(rounded) ? rounded : 0);
}

json_t *json_settings(Setting *const *settings, size_t count)
{
    json_t *object = json_object();
    for (size_t i = 0; i < count; i++)
        json_put(object, settings[i]->name, json_text(settings[i]->value));
    return object;
}

json_t *json_counts(Count *const *counts, size_t count)
{
    json_t *object = json_object();
    for (size_t i = 0; i < count; i++)
        json_put(object, counts[i]->name, json_integer((json_int_t)counts[i]->count));
    return object;
}

void json_put(json_t *object, const char *key, json_t *value)
{
    g_autofree char *valid = g_utf8_make_valid(key, -1);
    json_object_set_new_nocheck(object, valid, value);
}
