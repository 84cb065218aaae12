#include "common/words.h"

#include "common/suggest.h"

int letter_folded(char c)
{
    return c == '_' || c == ' ' ? '-' : g_ascii_tolower(c);
}

bool words_equal(const char *a, const char *b)
{
    while (*a && letter_folded(*a) == letter_folded(*b))
        a++, b++;
    return !*a && !*b;
}

const char *enum_word(const ProtobufCEnumDescriptor *type, int value)
{
    const ProtobufCEnumValue *found = protobuf_c_enum_descriptor_get_value(type, value);
    if (!found)
        return "unknown";
    g_autofree char *word = g_ascii_strdown(found->name, -1);
    return g_intern_string(g_strdelimit(word, "_", '-'));
}

/* A first value such as NO_TIER or ANY_FLAVOR stands for "not given". */
static bool is_placeholder(const ProtobufCEnumValue *value)
{
    return value->value == 0 && (g_str_has_prefix(value->name, "NO_") || g_str_has_prefix(value->name, "ANY_"));
}

bool enum_parse(const ProtobufCEnumDescriptor *type, const char *what, const char *word, int *value, struct error *err)
{
    g_autoptr(GPtrArray) known = g_ptr_array_new();
    for (unsigned i = 0; i < type->n_values; i++) {
        if (is_placeholder(&type->values[i]))
            continue;
        if (words_equal(word, type->values[i].name)) {
            *value = type->values[i].value;
            return true;
        }
        g_ptr_array_add(known, (char *)enum_word(type, type->values[i].value));
    }
    return suggest_refuse(err, what, word, (const char *const *)known->pdata, known->len);
}

void words_lower(char *const *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        for (char *at = words[i]; *at; at++)
            *at = g_ascii_tolower(*at);
}
