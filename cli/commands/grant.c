#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/command.h"
#include "common/suggest.h"
#include "coordinator/grants.h"

static bool check_role(const char *role, struct error *err)
{
    static const char *const roles[] = {ROLE_AGENT, ROLE_OPERATOR, NULL};
    return g_strv_contains(roles, role) || suggest_refuse(err, "role", role, roles, G_N_ELEMENTS(roles) - 1);
}

static enum exit_status run(struct invocation *call)
{
    char *dir = NULL, *role = NULL;
    const GOptionEntry entries[] = {
        {"dir", 0, 0, G_OPTION_ARG_FILENAME, &dir, "The coordinator's folder", "DIR"},
        {"role", 0, 0, G_OPTION_ARG_FILENAME, &role, "An agent runs trials; an operator submits and reads",
         "agent|operator"},
        {0},
    };
    struct key key;
    if (!command_parse(call, entries, 1, 1) || !command_require(call, "--dir", dir) ||
        !command_require(call, "--role", role) || !check_role(role, call->err) ||
        !grants_add(dir, call->arguments[0], role, &key, call->err))
        return STATUS_USAGE;
    /* The shell has made the file, with the user's umask. */
    struct stat output;
    if (fstat(STDOUT_FILENO, &output) == 0 && S_ISREG(output.st_mode))
        fchmod(STDOUT_FILENO, 0600);
    g_autofree char *text = key_format(&key);
    if (fputs(text, stdout) >= 0 && fflush(stdout) == 0)
        return STATUS_CLEAN;
    error_errno(call->err, "cannot write the key");
    grants_revoke(dir, key.name, &(struct error){0});
    return STATUS_UNABLE;
}

const struct command grant_command = {
    .synopsis = "--dir DIR --role agent|operator NAME > NAME.key",
    .summary = "Make a key for an agent or an operator",
    .group = COMMANDS_FLEET,
    .run = run,
};
