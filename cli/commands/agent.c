#include "cli/agent_options.h"
#include "cli/remote.h"
#include "cli/signals.h"

static bool check(const struct agent_options *options, const char *key_file, struct error *err)
{
    if (!g_str_equal(options->key->role, ROLE_AGENT))
        return error_set(err, "%s is not an agent's key; grant one with --role agent", key_file);
    if (options->name && !key_name_valid(options->name))
        return error_set(err, "--name takes up to %d letters, digits and _.@-", KEY_NAME_SIZE - 1);
    return !options->installs_folder || g_file_test(options->installs_folder, G_FILE_TEST_IS_DIR) ||
           error_set(err, "--installs: %s is no folder", options->installs_folder);
}

static enum exit_status run(struct invocation *call)
{
    struct key key;
    struct agent_options options = {.key = &key};
    struct agent_words words = {0};
    struct remote_options remote = {0};
    char *slots = NULL;
    gboolean exit_when_idle = FALSE;
    const GOptionEntry entries[] = {
        REMOTE_ENTRIES(&remote),
        {"dir", 0, 0, G_OPTION_ARG_FILENAME, &options.dir, "The agent's own folder", "DIR"},
        {"name", 0, 0, G_OPTION_ARG_FILENAME, &options.name, "Tells it from other agents with the same key", "NAME"},
        {"slots", 0, 0, G_OPTION_ARG_FILENAME, &slots, "Leases at once. Default: by cores and memory", "N"},
        {"exit-when-idle", 0, 0, G_OPTION_ARG_NONE, &exit_when_idle, "Exit once there is no work for it", NULL},
        {"installs", 0, 0, G_OPTION_ARG_FILENAME, &options.installs_folder,
         "Use each install in this folder, also those that come later", "DIR"},
        AGENT_ENTRIES(&words),
        {0},
    };
    g_option_context_add_group(call->options, host_options(&options.host));
    if (!command_parse(call, entries, 0, 0) || !remote_read_key(call, &remote, &key) ||
        !command_require(call, "--dir", options.dir) || !check(&options, remote.key_file, call->err) ||
        !agent_words_read(&words, "--slots", slots, &options, call))
        return STATUS_USAGE;
    options.url = remote.url;
    options.exit_when_idle = exit_when_idle;

    int signals = signals_open();
    g_autoptr(Agent) agent = agent_open(&options, call->err);
    if (!agent)
        return STATUS_USAGE;
    return agent_serve(agent, signals, call->err) ? STATUS_CLEAN : STATUS_UNABLE;
}

const struct command agent_command = {
    .synopsis = "--connect tcp://HOST:PORT --key FILE --dir DIR",
    .summary = "Run a coordinator's trials on this machine",
    .group = COMMANDS_FLEET,
    .run = run,
};
