#include <stdio.h>

#include "agent/workload/workload.h"
#include "cli/command.h"
#include "cli/signals.h"
#include "coordinator/coordinator.h"
#include "coordinator/http/http.h"

static void publish(const Status *status, void *view)
{
    http_publish(*(struct http_view **)view, status);
}

static enum exit_status run(struct invocation *call)
{
    struct http_view *view = NULL;
    struct coordinator_options options = {
        .service = {.generator = GENERATOR_VERSION, .lease_timeout_ms = DEFAULT_LEASE_TIMEOUT_MS},
        .publish_data = &view,
    };
    char *http = NULL, *timeout = NULL;
    const GOptionEntry entries[] = {
        {"dir", 0, 0, G_OPTION_ARG_FILENAME, &options.service.dir, "The output folder", "DIR"},
        {"listen", 0, 0, G_OPTION_ARG_FILENAME, &options.url, "Where agents and operators connect", "tcp://ADDR:PORT"},
        {"http", 0, 0, G_OPTION_ARG_FILENAME, &http, "Serve the live view and /metrics here", "ADDR:PORT"},
        {"lease-timeout", 0, 0, G_OPTION_ARG_FILENAME, &timeout,
         "Hand a lease out again after its agent is silent this long. Default: 30s", "TIME"},
        {0},
    };
    if (!command_parse(call, entries, 0, 0) || !command_require(call, "--dir", options.service.dir) ||
        !command_require(call, "--listen", options.url) ||
        !(link_check_url(options.url, call->err) || error_wrap(call->err, "--listen")) ||
        !command_time(call, "--lease-timeout", timeout, &options.service.lease_timeout_ms) ||
        !(options.service.lease_timeout_ms >= 1000 || error_set(call->err, "--lease-timeout is at least 1s")))
        return STATUS_USAGE;
    options.publish = http ? publish : NULL;

    int signals = signals_open();
    g_autoptr(Coordinator) coordinator = coordinator_open(&options, call->err);
    if (!coordinator || (http && !(view = http_start(options.service.dir, http, call->err))))
        return STATUS_USAGE;
    fprintf(stderr, "squall: listening on %s\n", options.url);
    if (view)
        fprintf(stderr, "squall: %s\n", http_greeting(view));
    coordinator_serve(coordinator, signals);
    http_stop(view);
    return STATUS_CLEAN;
}

const struct command coordinator_command = {
    .synopsis = "--dir DIR --listen tcp://ADDR:PORT",
    .summary = "Hand out trials to agents, and keep their results",
    .group = COMMANDS_FLEET,
    .run = run,
};
