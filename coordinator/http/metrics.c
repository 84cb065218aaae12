#include "common/words.h"
#include "coordinator/http/pages.h"

static void declare(const char *name, const char *type, const char *help, FILE *out)
{
    fprintf(out, "# HELP squall_%s %s\n# TYPE squall_%s %s\n", name, help, name, type);
}

static void write_plain(const char *name, const char *help, uint64_t value, FILE *out)
{
    declare(name, g_str_has_suffix(name, "_total") ? "counter" : "gauge", help, out);
    fprintf(out, "squall_%s %zu\n", name, (size_t)value);
}

static void write_agents(const Status *status, FILE *out)
{
    uint64_t slots = 0, busy = 0, set_aside = 0;
    for (size_t i = 0; i < status->n_agents; i++) {
        slots += status->agents[i]->slots;
        busy += status->agents[i]->busy;
        set_aside += words_equal(status->agents[i]->state, "set-aside");
    }
    write_plain("agents", "Agents that are connected.", status->n_agents, out);
    write_plain("agents_set_aside", "Agents that get no work because their trials ended in errors.", set_aside, out);
    write_plain("slots", "Slots of those agents.", slots, out);
    write_plain("slots_busy", "Slots that hold a lease.", busy, out);
}

/* `more` is further labels, each after a comma. */
static void write_sweep_value(const char *name, const SweepStatus *sweep, const char *more, uint64_t value, FILE *out)
{
    g_autoptr(GString) scenario = g_string_new(NULL);
    g_autofree char *valid = g_utf8_make_valid(sweep->scenario, -1);
    for (const char *at = valid; *at; at++) {
        if (*at == '\\' || *at == '"' || *at == '\n')
            g_string_append_c(scenario, '\\');
        g_string_append_c(scenario, *at == '\n' ? 'n' : *at);
    }
    fprintf(out, "squall_%s{sweep=\"%zu\",scenario=\"%s\"%s} %zu\n", name, (size_t)sweep->id, scenario->str, more,
            (size_t)value);
}

static void write_sweeps(const Status *status, FILE *out)
{
    static const struct {
        const char *name, *help, *labels;
        size_t offset;
    } series[] = {
        {"sweep_trials", "Trials that ended.", ",verdict=\"pass\"", offsetof(SweepStatus, passed)},
        {"sweep_trials", NULL, ",verdict=\"fail\"", offsetof(SweepStatus, failed)},
        {"sweep_trials", NULL, ",verdict=\"inconclusive\"", offsetof(SweepStatus, inconclusive)},
        {"sweep_trials", NULL, ",verdict=\"error\"", offsetof(SweepStatus, errors)},
        {"sweep_trials_planned", "Trials in all; 0 if the sweep runs for a time.", "", offsetof(SweepStatus, planned)},
        {"sweep_trials_running", "Trials that run now.", "", offsetof(SweepStatus, running)},
        {"sweep_new_failures", "Distinct failures that are neither known nor expected.", "",
         offsetof(SweepStatus, new_failures)},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(series); i++) {
        if (series[i].help)
            declare(series[i].name, "gauge", series[i].help, out);
        for (size_t j = 0; j < status->n_sweeps; j++)
            write_sweep_value(series[i].name, status->sweeps[j], series[i].labels,
                              G_STRUCT_MEMBER(uint64_t, status->sweeps[j], series[i].offset), out);
    }
    declare("sweep_stuck", "gauge", "1 if no agent can run what is left.", out);
    for (size_t i = 0; i < status->n_sweeps; i++)
        write_sweep_value("sweep_stuck", status->sweeps[i], "", status->sweeps[i]->stuck != 0, out);
}

void write_metrics(const Status *status, FILE *out)
{
    write_plain("uptime_seconds", "Since the coordinator started.", status->uptime_ms / 1000, out);
    write_plain("store_failing", "1 while the coordinator cannot store.", *status->trouble != '\0', out);
    write_plain("trials_total", "Trials that ended.", status->trials, out);
    write_plain("statements_total", "Statements that workers sent.", status->statements, out);
    write_plain("events_total", "Events stored.", status->events, out);
    write_plain("leases_lost_total", "Leases whose agent fell silent.", status->leases_lost, out);
    write_agents(status, out);
    write_sweeps(status, out);
}
