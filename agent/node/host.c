#include "agent/node/host.h"

#include <string.h>

enum { VALGRIND_SLOWDOWN = 20, RR_SLOWDOWN = 4, TIME_SCALE_LIMIT = 1000 };

/* A stock server writes padding bytes to files and sockets, so undefined values would be false alarms. */
static char *valgrind_words[] = {"valgrind",
                                 "--quiet",
                                 "--undef-value-errors=no",
                                 "--leak-check=no",
                                 "--vgdb=no",
                                 "--suppressions={node_dir}/valgrind.supp",
                                 NULL};
static char *rr_words[] = {"rr", "record", "--output-trace-dir", "{trace}", NULL};

static gboolean refuse(GError **error, const char *option, const char *wanted, const char *value)
{
    g_set_error(error, G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE, "%s takes %s, not \"%s\"", option, wanted, value);
    return false;
}

static gboolean use_wrapper(struct trial_host *host, char **words, GError **error)
{
    g_autofree char *program = g_find_program_in_path(words[0]);
    if (!program)
        g_set_error(error, G_OPTION_ERROR, G_OPTION_ERROR_BAD_VALUE, "the wrapper \"%s\" is not installed", words[0]);
    host->wrapper = words;
    return program != NULL;
}

static gboolean parse_wrapper(const char *option, const char *value, gpointer data, GError **error)
{
    struct trial_host *host = data;
    bool valgrind = g_ascii_strcasecmp(value, "valgrind") == 0;
    if (!valgrind && g_ascii_strcasecmp(value, "rr") != 0)
        return refuse(error, option, "valgrind or rr", value);
    if (host->time_scale == 0)
        host->time_scale = valgrind ? VALGRIND_SLOWDOWN : RR_SLOWDOWN;
    return use_wrapper(host, valgrind ? valgrind_words : rr_words, error);
}

static gboolean parse_wrapper_command(const char *option, const char *value, gpointer data, GError **error)
{
    char **words = NULL;
    if (!g_shell_parse_argv(value, NULL, &words, NULL))
        return refuse(error, option, "a command, quoted as for a shell", value);
    /* Servers start in another folder. */
    if (strchr(words[0], '/')) {
        g_autofree char *given = words[0];
        words[0] = g_canonicalize_filename(given, NULL);
    }
    return use_wrapper(data, words, error);
}

static gboolean parse_time_scale(const char *option, const char *value, gpointer data, GError **error)
{
    char *end = NULL;
    double scale = g_ascii_strtod(value, &end);
    ((struct trial_host *)data)->time_scale = scale;
    return (!*end && scale > 0 && scale <= TIME_SCALE_LIMIT) ||
           refuse(error, option, "a number above 0 and up to 1000", value);
}

static void append(char ***list, char *item)
{
    guint length = *list ? g_strv_length(*list) : 0;
    *list = g_renew(char *, *list, length + 2);
    (*list)[length] = item;
    (*list)[length + 1] = NULL;
}

static gboolean parse_program(const char *option, const char *value, gpointer data, GError **error)
{
    if (!g_regex_match_simple("^([^:=/]+:)?[^:=/]+(=.+)?$", value, 0, 0))
        return refuse(error, option, "[INSTALL:]NAME[=PATH]", value);
    g_auto(GStrv) halves = g_strsplit(value, "=", 2);
    g_autofree char *path = halves[1] && strchr(halves[1], '/') ? g_canonicalize_filename(halves[1], NULL) : NULL;
    if (path && !g_file_test(path, G_FILE_TEST_IS_EXECUTABLE))
        return refuse(error, option, "the path of a program", halves[1]);
    append(&((struct trial_host *)data)->programs, g_strjoin("=", halves[0], path ? path : halves[1], NULL));
    return true;
}

static gboolean parse_environment(const char *option, const char *value, gpointer data, GError **error)
{
    if (*value == '=' || !strchr(value, '='))
        return refuse(error, option, "NAME=VALUE", value);
    append(&((struct trial_host *)data)->environment, g_strdup(value));
    return true;
}

GOptionGroup *host_options(struct trial_host *host)
{
    const GOptionEntry entries[] = {
        {"wrapper", 0, 0, G_OPTION_ARG_CALLBACK, parse_wrapper, "Run servers under valgrind or rr", "NAME"},
        {"wrapper-cmd", 0, G_OPTION_FLAG_FILENAME, G_OPTION_ARG_CALLBACK, parse_wrapper_command,
         "Run servers under this command", "PREFIX"},
        {"time-scale", 0, 0, G_OPTION_ARG_CALLBACK, parse_time_scale, "Multiply every time limit", "X"},
        {"program", 0, G_OPTION_FLAG_FILENAME, G_OPTION_ARG_CALLBACK, parse_program,
         "Let exec steps run this program, or replace an install's tool", "[INSTALL:]NAME[=PATH]"},
        {"env", 0, G_OPTION_FLAG_FILENAME, G_OPTION_ARG_CALLBACK, parse_environment, "Add to the servers' environment",
         "NAME=VALUE"},
        G_OPTION_ENTRY_NULL,
    };
    GOptionGroup *group = g_option_group_new("host", "How servers run:", "Show how servers run", host, NULL);
    g_option_group_add_entries(group, entries);
    return group;
}

double host_seconds(const struct trial_host *host, double seconds)
{
    return host->time_scale > 0 ? seconds * host->time_scale : seconds;
}

static const char *declared_target(const struct trial_host *host, const char *name)
{
    size_t length = strlen(name);
    for (char **entry = host->programs; entry && *entry; entry++)
        if (strncmp(*entry, name, length) == 0 && ((*entry)[length] == '=' || !(*entry)[length]))
            return (*entry)[length] ? *entry + length + 1 : name;
    return NULL;
}

const char *host_program(const struct trial_host *host, const struct install *install, const char *name,
                         struct arena *arena)
{
    if (strpbrk(name, ":=/"))
        return NULL;
    const char *target = declared_target(host, arena_printf(arena, "%s:%s", install->name, name));
    if (!target)
        target = declared_target(host, name);
    if (!target || strchr(target, '/'))
        return target;
    if (g_str_has_suffix(target, arena_printf(arena, ":%s", name)))
        target = name;
    const char *own = install_tool(install, target, arena);
    g_autofree char *on_path = own ? NULL : g_find_program_in_path(target);
    return on_path ? arena_strdup(arena, on_path) : own;
}

const char *host_tool(const struct trial_host *host, const struct install *install, const char *name,
                      struct arena *arena, struct error *err)
{
    const char *path = host_program(host, install, name, arena);
    if (!path)
        path = install_tool(install, name, arena);
    if (!path)
        error_set(err, "%s has no %s", install->folder, name);
    return path;
}

const struct install *host_install(const struct trial_host *host, const char *name, struct error *err)
{
    const struct install *install = *name ? installs_find(&host->installs, name) : host->install;
    if (!install)
        error_set(err, "no install is named \"%s\"; give one with -i %s=DIR", name, name);
    return install;
}
