#include "cli/command.h"

#include <inttypes.h>
#include <string.h>

#include "common/duration.h"
#include "common/suggest.h"

static char *adopt_text(struct arena *arena, char *text)
{
    g_autofree char *owned = text;
    return owned ? arena_strdup(arena, owned) : NULL;
}

static char **adopt_list(struct arena *arena, char **list)
{
    if (!list)
        return NULL;
    char **copy = ARENA_ARRAY(arena, char *, g_strv_length(list) + 1);
    for (size_t i = 0; list[i]; i++)
        copy[i] = adopt_text(arena, list[i]);
    g_free(list);
    return copy;
}

static bool takes_text(const GOptionEntry *entry)
{
    return entry->arg == G_OPTION_ARG_STRING || entry->arg == G_OPTION_ARG_FILENAME;
}

/* `defaults` holds what the text options pointed at before they were parsed. */
static void adopt_values(struct arena *arena, const GOptionEntry *entry, void *const *defaults)
{
    for (; entry && entry->long_name; entry++, defaults++) {
        if (takes_text(entry) && *(char **)entry->arg_data != *defaults)
            *(char **)entry->arg_data = adopt_text(arena, *(char **)entry->arg_data);
        else if (entry->arg == G_OPTION_ARG_STRING_ARRAY || entry->arg == G_OPTION_ARG_FILENAME_ARRAY)
            *(char ***)entry->arg_data = adopt_list(arena, *(char ***)entry->arg_data);
    }
}

/* GLib tells the options of other groups only through the help text. */
static bool refuse_option(struct invocation *call, const char *word)
{
    g_autofree char *help = g_option_context_get_help(call->options, FALSE, NULL);
    g_autoptr(GPtrArray) known = g_ptr_array_new();
    for (const char *at = help; (at = strstr(at, " --")); at++)
        g_ptr_array_add(known, arena_strndup(call->arena, at + 1, strspn(at + 1, "-abcdefghijklmnopqrstuvwxyz")));
    char *name = arena_strndup(call->arena, word, strcspn(word, "="));
    const char *nearest = suggest_nearest(name, (const char *const *)known->pdata, known->len);
    if (nearest && !g_str_equal(nearest, name))
        return error_set(call->err, "unknown option %s; did you mean %s?", name, nearest);
    return error_set(call->err, "unknown option %s; see %s --help", word, g_get_prgname());
}

static bool parse_options(struct invocation *call)
{
    int count = (int)call->n_arguments;
    GError *cause = NULL;
    if (!g_option_context_parse(call->options, &count, &call->arguments, &cause)) {
        const char *word = strstr(cause->message, " -");
        if (!word || !g_error_matches(cause, G_OPTION_ERROR, G_OPTION_ERROR_UNKNOWN_OPTION))
            return error_from_glib(call->err, cause);
        refuse_option(call, word + 1);
        g_error_free(cause);
        return false;
    }
    call->arguments[count] = NULL;
    call->arguments += count > 1 && g_str_equal(call->arguments[1], "--") ? 2 : 1;
    call->n_arguments = g_strv_length(call->arguments);
    return true;
}

bool command_parse(struct invocation *call, const GOptionEntry *entries, size_t min, size_t max)
{
    g_autoptr(GPtrArray) defaults = g_ptr_array_new();
    for (const GOptionEntry *entry = entries; entry && entry->long_name; entry++)
        g_ptr_array_add(defaults, takes_text(entry) ? *(char **)entry->arg_data : NULL);
    if (entries)
        g_option_context_add_main_entries(call->options, entries, NULL);
    if (!parse_options(call))
        return false;
    adopt_values(call->arena, entries, defaults->pdata);
    if (call->n_arguments > max)
        return error_set(call->err, "unexpected argument \"%s\"; see %s --help", call->arguments[max], g_get_prgname());
    if (call->n_arguments < min) {
        g_autofree char *help = g_option_context_get_help(call->options, TRUE, NULL);
        const char *usage = strstr(help, g_get_prgname());
        return error_set(call->err, "an argument is missing: %.*s", (int)strcspn(usage, "\n"), usage);
    }
    return true;
}

bool command_require(struct invocation *call, const char *option, const char *value)
{
    return (value && *value) || error_set(call->err, "%s needs %s", g_get_prgname(), option);
}

bool command_number(struct invocation *call, const char *option, const char *text, int64_t low, int64_t high,
                    int64_t *value)
{
    return !text || g_ascii_string_to_signed(text, 10, low, high, value, NULL) ||
           error_set(call->err, "%s: \"%s\" is not a whole number from %" PRId64 " to %" PRId64, option, text, low,
                     high);
}

bool command_time(struct invocation *call, const char *option, const char *text, uint64_t *ms)
{
    return !text || duration_parse(text, ms, call->err) || error_wrap(call->err, "%s", option);
}
