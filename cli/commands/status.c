#include <inttypes.h>

#include "cli/progress.h"
#include "cli/remote.h"
#include "common/duration.h"
#include "common/rules.h"
#include "common/suggest.h"
#include "common/words.h"
#include "coordinator/report/json_text.h"

enum { BUILD_SHOWN = 8 };

static void print_sweep(const SweepStatus *sweep)
{
    g_autoptr(GString) progress = g_string_new(NULL);
    progress_describe(progress, sweep);
    printf("sweep %" PRIu64 "  %s  %s", sweep->id, sweep->scenario, ENUM_WORD(sweep_state, sweep->state));
    if (sweep->priority)
        printf("  priority %d", sweep->priority);
    printf("  %s\n    %s\n", duration_format(sweep->elapsed_ms).text, progress->str);
    if (*sweep->note)
        printf("    %s\n", sweep->note);
}

static void print_agent(const AgentStatus *agent, struct arena *arena)
{
    printf("agent %s  %s  %u/%u slots", agent->name, agent->state, agent->busy, agent->slots);
    printf(*agent->note ? "  %s\n" : "%s\n", agent->note);
    for (size_t i = 0; i < agent->n_installs; i++) {
        const HostInstall *install = agent->installs[i];
        printf("    %s  %s  build %.*s", install->name, rules_server_name(install->server, arena), BUILD_SHOWN,
               install->server->build_id);
        printf(*install->trouble ? "  not in use: %s\n" : "%s\n", install->trouble);
    }
}

static void print_text(const Status *status, struct arena *arena)
{
    if (*status->trouble)
        printf("the coordinator cannot store: %s\n\n", status->trouble);
    for (size_t i = 0; i < status->n_sweeps; i++)
        print_sweep(status->sweeps[i]);
    puts(status->n_sweeps ? "" : "no sweeps\n");
    for (size_t i = 0; i < status->n_agents; i++)
        print_agent(status->agents[i], arena);
    if (!status->n_agents)
        puts("no agents");
}

static json_t *sweep_json(const SweepStatus *sweep)
{
    json_t *json = json_pack("{sIsosssosbsi}", "id", (json_int_t)sweep->id, "scenario", json_text(sweep->scenario),
                             "state", ENUM_WORD(sweep_state, sweep->state), "note", json_text(sweep->note), "stuck",
                             sweep->stuck, "priority", sweep->priority);
    const struct {
        const char *name;
        uint64_t value;
    } counts[] = {
        {"planned", sweep->planned},       {"running", sweep->running},
        {"pass", sweep->passed},           {"fail", sweep->failed},
        {"error", sweep->errors},          {"inconclusive", sweep->inconclusive},
        {"tasks", sweep->tasks},           {"new_failures", sweep->new_failures},
        {"statements", sweep->statements},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(counts); i++)
        json_put(json, counts[i].name, json_integer((json_int_t)counts[i].value));
    json_put(json, "elapsed_s", json_seconds((double)sweep->elapsed_ms / 1000));
    json_put(json, "remaining_s", sweep->remaining_ms ? json_seconds((double)sweep->remaining_ms / 1000) : json_null());
    return json;
}

static json_t *agent_json(const AgentStatus *agent, struct arena *arena)
{
    json_t *installs = json_array();
    for (size_t i = 0; i < agent->n_installs; i++) {
        const HostInstall *install = agent->installs[i];
        json_array_append_new(installs,
                              json_pack("{sosososo}", "name", json_text(install->name), "version",
                                        json_text(rules_server_name(install->server, arena)), "build",
                                        json_text(install->server->build_id), "trouble", json_text(install->trouble)));
    }
    return json_pack("{sosssosisiso}", "name", json_text(agent->name), "state", agent->state, "note",
                     json_text(agent->note), "slots", (int)agent->slots, "busy", (int)agent->busy, "installs",
                     installs);
}

static void print_json(const Status *status, struct arena *arena)
{
    json_t *sweeps = json_array(), *agents = json_array();
    for (size_t i = 0; i < status->n_sweeps; i++)
        json_array_append_new(sweeps, sweep_json(status->sweeps[i]));
    for (size_t i = 0; i < status->n_agents; i++)
        json_array_append_new(agents, agent_json(status->agents[i], arena));
    json_auto_t *json =
        json_pack("{sisososo}", "format", 1, "trouble", json_text(status->trouble), "sweeps", sweeps, "agents", agents);
    json_dumpf(json, stdout, JSON_INDENT(2) | JSON_REPORT_FLAGS);
    putchar('\n');
}

static enum exit_status run(struct invocation *call)
{
    static const char *const formats[] = {"text", "json"};
    struct remote_options link = {0};
    const char *format = formats[0];
    const GOptionEntry entries[] = {
        REMOTE_ENTRIES(&link), {"format", 0, 0, G_OPTION_ARG_FILENAME, &format, "Default: text", "text|json"}, {0}};
    if (!command_parse(call, entries, 0, 0))
        return STATUS_USAGE;
    bool json = words_equal(format, formats[1]);
    if (!json && !words_equal(format, formats[0])) {
        suggest_refuse(call->err, "format", format, formats, G_N_ELEMENTS(formats));
        return STATUS_USAGE;
    }
    g_autoptr(Remote) remote = remote_open(call, &link);
    Request request = REQUEST__INIT;
    request.status = true;
    const Answer *answer = remote ? remote_ask(remote, &request, call->err) : NULL;
    if (!answer)
        return remote_failure(remote);
    (json ? print_json : print_text)(answer->status, call->arena);
    return STATUS_CLEAN;
}

const struct command status_command = {
    .synopsis = "--connect URL --key FILE",
    .summary = "Show a fleet's sweeps and agents",
    .group = COMMANDS_FLEET,
    .run = run,
};
