/* A node's own files, and the programs that run beside it. */
#include <string.h>

#include "agent/node/internal.h"
#include "agent/vars/history.h"
#include "common/files.h"

enum { TOOL_LIMIT_S = 300, EXEC_LIMIT_S = 60 };

void words_add(struct words *words, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const char *word = arena_vprintf(words->arena, format, args);
    va_end(args);
    ARENA_PUSH(words->arena, words, items, word);
    ARENA_PUSH(words->arena, words, items, NULL);
    words->n_items--;
}

struct words words_of(struct arena *arena, const char *const *items)
{
    struct words words = {.arena = arena};
    for (; *items; items++)
        words_add(&words, "%s", *items);
    return words;
}

const char *node_path(const struct node *node, struct arena *arena, const char *name)
{
    return arena_printf(arena, "%s/%s", node->folder, name);
}

const char *node_expand(const struct node *node, const char *text, struct arena *arena)
{
    if (!strchr(text, '{'))
        return text;
    const char *scratch = node->cluster->host->scratch_folder;
    const char *const references[][2] = {
        {"{node}", node_name(node)},
        {"{node_dir}", node->folder},
        {"{data_dir}", node->data},
        {"{files_dir}", node->files},
        {"{install_dir}", node->install->folder},
        {"{archive_dir}", arena_printf(arena, "%s/.archive", scratch)},
        {"{backups_dir}", arena_printf(arena, "%s/.backups", scratch)},
        {"{socket}", node_path(node, arena, node->flavor->socket_name)},
        {"{user}", node->address.user},
        {"{database}", DATABASE},
        {"{trace}", arena_printf(arena, "%s/traces/%u", node->folder, node->lives)},
    };
    g_autoptr(GString) expanded = g_string_new(text);
    for (size_t i = 0; i < G_N_ELEMENTS(references); i++)
        g_string_replace(expanded, references[i][0], references[i][1], 0);
    return arena_strdup(arena, expanded->str);
}

char **node_environment(const struct node *node)
{
    g_autoptr(Arena) arena = arena_new();
    char **environment = g_new0(char *, 1);
    g_auto(GStrv) names = g_listenv();
    for (char **name = names; *name; name++)
        if (!g_regex_match_simple("^(PG|MYSQL|MARIADB|LIBMYSQL|LC_|LANG|NOTIFY_SOCKET)", *name, G_REGEX_RAW, 0))
            environment = g_environ_setenv(environment, *name, g_getenv(*name), true);

    /* A client with no options reaches this node, and never a server of the host's. */
    const char *const own[][2] = {{"HOME", node->folder},
                                  {"TMPDIR", node->folder},
                                  {"PGHOST", node->folder},
                                  {"PGPORT", "5432"},
                                  {"PGUSER", node->address.user},
                                  {"PGDATABASE", DATABASE},
                                  {"MYSQL_UNIX_PORT", node_path(node, arena, node->flavor->socket_name)},
                                  {"LANG", "C.UTF-8"}};
    for (size_t i = 0; i < G_N_ELEMENTS(own); i++)
        environment = g_environ_setenv(environment, own[i][0], own[i][1], true);

    for (char **entry = node->cluster->host->environment; entry && *entry; entry++) {
        g_auto(GStrv) halves = g_strsplit(*entry, "=", 2);
        environment = g_environ_setenv(environment, halves[0], node_expand(node, halves[1], arena), true);
    }
    for (size_t i = 0; i < node->spec->n_environment; i++) {
        const Setting *entry = node->spec->environment[i];
        environment = g_environ_setenv(environment, entry->name, node_expand(node, entry->value, arena), true);
    }
    /* ASan's fake stacks break the stack depth check of older PostgreSQL releases. The user's options win. */
    const char *const sanitizers[][2] = {
        {"ASAN_OPTIONS", "abort_on_error=1:detect_leaks=0:detect_stack_use_after_return=0"},
        {"UBSAN_OPTIONS", "print_stacktrace=1"}};
    for (size_t i = 0; i < G_N_ELEMENTS(sanitizers); i++) {
        g_autofree char *options =
            g_strjoin(":", sanitizers[i][1], g_environ_getenv(environment, sanitizers[i][0]), NULL);
        environment = g_environ_setenv(environment, sanitizers[i][0], options, true);
    }
    return environment;
}

static bool run_beside(struct node *node, const struct words *command, const char *input, double limit_s,
                       struct subprocess_result *result, struct error *err)
{
    g_auto(GStrv) environment = node_environment(node);
    const struct subprocess_options options = {.argv = command->items,
                                               .environment = (const char *const *)environment,
                                               .folder = node->folder,
                                               .input = input,
                                               .timeout_s = cluster_seconds(node->cluster, limit_s)};
    return subprocess_run(&options, result, command->arena, err);
}

static bool run_tool(struct node *node, struct words *command, const char *input, struct subprocess_result *result,
                     struct error *err)
{
    const char *input_file = input ? node_path(node, command->arena, "input") : NULL;
    if (!strchr(command->items[0], '/'))
        command->items[0] = host_tool(node->cluster->host, node->install, command->items[0], command->arena, err);
    return command->items[0] && (!input || file_write(input_file, input, -1, 0600, err)) &&
           run_beside(node, command, input_file, TOOL_LIMIT_S, result, err);
}

static const char *complaint(char *output, struct arena *arena)
{
    const char *first = text_capture(
        output, "^(.*(?:error:|\\[ERROR\\]|FATAL|fatal|PANIC|TRAP:|(?:unrecognized|invalid) option).*)", arena);
    const char *last = strrchr(g_strchomp(output), '\n');
    return first ? first : last ? last + 1 : output;
}

bool node_run_tool(struct node *node, struct words *command, const char *input, struct error *err)
{
    struct subprocess_result result;
    return run_tool(node, command, input, &result, err) &&
           (result.status == 0 || error_set(err, "%s ended with status %d: %s", command->items[0], result.status,
                                            complaint(result.output, command->arena)));
}

bool node_test_tool(struct node *node, struct words *command, FindingKind kind)
{
    struct arena *arena = command->arena;
    const char *tool = command->items[0];
    struct subprocess_result result;
    struct error err;
    if (!run_tool(node, command, NULL, &result, &err))
        return node_fail(node, &err);
    if (result.status == 0)
        return true;
    const char *reason = complaint(result.output, arena);
    if (strstr(result.output, "No space left on device") || result.status == 128 + SIGKILL)
        return recorder_error(node->cluster->recorder, "the host has run out of room for %s: %s", tool, reason);
    if (node_await_crash(node->source ? node->source : node))
        return false;
    Finding *finding = finding_new(arena, kind, tool, node_name(node), "%s", reason);
    g_autofree char *line = g_strjoinv(" ", (char **)command->items);
    finding_add(arena, finding, "command", line);
    finding_add(arena, finding, "log", result.output);
    return recorder_fatal(node->cluster->recorder, finding);
}

bool control_exec(struct node *node, const ExecStep *step, int *status, char **output, struct arena *arena,
                  struct error *err)
{
    const char *program = host_program(node->cluster->host, node->install, step->program, arena);
    if (!program)
        return error_set(err, "the program \"%s\" is not declared with --program", step->program);
    struct words command = {.arena = arena};
    words_add(&command, "%s", program);
    for (size_t i = 0; i < step->n_args; i++)
        words_add(&command, "%s", node_expand(node, step->args[i], arena));
    struct subprocess_result result = {0};
    double limit_s = step->timeout_ms ? (double)step->timeout_ms / 1000 : EXEC_LIMIT_S;
    bool ended = run_beside(node, &command, NULL, limit_s, &result, err);
    *status = result.status;
    *output = result.output;
    return ended;
}

bool node_write_files(struct node *node, bool in_data, struct error *err)
{
    g_autoptr(Arena) arena = arena_new();
    for (size_t i = 0; i < node->spec->n_files; i++) {
        const NodeFile *file = node->spec->files[i];
        const char *path = arena_printf(arena, "%s/%s", in_data ? node->data : node->files, file->name);
        g_autofree char *folder = g_path_get_dirname(path);
        /* A key file that came with the data may have been changed by the server, so it stays as it is. */
        bool stays = !strchr(file->text, '{') && !in_data && g_file_test(path, G_FILE_TEST_EXISTS);
        if (file->in_data == in_data && !stays &&
            !(folder_make(folder, 0700, err) && file_write(path, node_expand(node, file->text, arena), -1, 0600, err)))
            return false;
    }
    return true;
}

bool node_adopt_data(struct node *node)
{
    struct error err;
    node->link_made = node->takes_replicas = false;
    history_reset_auto_conf(node->history);
    return (node->flavor->disown(node, &err) && node_write_files(node, false, &err) &&
            node_write_files(node, true, &err)) ||
           node_fail(node, &err);
}

static bool replace_tree(const char *folder, const char *name, const char *target, struct error *err)
{
    g_autofree char *source = g_build_filename(folder, name, NULL);
    return tree_remove(target, err) && tree_copy(source, target, err);
}

bool node_copy_files(struct node *node, const char *folder)
{
    struct error err;
    return replace_tree(folder, "files", node->files, &err) || node_fail(node, &err);
}

bool node_copy_data(struct node *node, const char *folder)
{
    struct error err;
    return replace_tree(folder, "data", node->data, &err) || node_fail(node, &err);
}

bool node_clone(struct node *node, const char *folder)
{
    return node_copy_data(node, folder) && node_copy_files(node, folder) && node_adopt_data(node);
}
