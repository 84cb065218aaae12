#include "cli/remote.h"

enum { POLL_US = 250000 };

static bool any_draining(const Status *status, const DrainRequest *drain)
{
    for (size_t a = 0; a < status->n_agents; a++) {
        const char *name = status->agents[a]->name;
        g_autofree char *key_name = g_strndup(name, strcspn(name, "/"));
        const char *const *wanted = (const char *const *)drain->agents;
        if (g_str_equal(status->agents[a]->state, "draining") &&
            (g_strv_contains(wanted, name) || g_strv_contains(wanted, key_name)))
            return true;
    }
    return false;
}

static bool wait_until_drained(struct remote *remote, const DrainRequest *drain, struct error *err)
{
    Request request = REQUEST__INIT;
    request.status = true;
    const Answer *answer = NULL;
    while ((answer = remote_ask(remote, &request, err)) && any_draining(answer->status, drain))
        g_usleep(POLL_US);
    return answer != NULL;
}

static enum exit_status run(struct invocation *call)
{
    struct remote_options link = {0};
    DrainRequest drain = DRAIN_REQUEST__INIT;
    gboolean wait = FALSE;
    const GOptionEntry entries[] = {
        REMOTE_ENTRIES(&link),
        {"wait", 0, 0, G_OPTION_ARG_NONE, &wait, "Return once their leases have ended", NULL},
        {"resume", 0, 0, G_OPTION_ARG_NONE, &drain.resume, "Give them work again", NULL},
        {0},
    };
    if (!command_parse(call, entries, 1, SIZE_MAX))
        return STATUS_USAGE;
    drain.agents = call->arguments;
    drain.n_agents = call->n_arguments;
    g_autoptr(Remote) remote = remote_open(call, &link);
    Request request = REQUEST__INIT;
    request.drain = &drain;
    bool done =
        remote && remote_ask(remote, &request, call->err) && (!wait || wait_until_drained(remote, &drain, call->err));
    return done ? STATUS_CLEAN : remote_failure(remote);
}

const struct command drain_command = {
    .synopsis = "AGENT... --connect URL --key FILE",
    .summary = "Let agents finish their leases, and give them no more",
    .group = COMMANDS_FLEET,
    .run = run,
};
