#include "common/duration.h"
#include "common/words.h"
#include "coordinator/http/pages.h"
#include "coordinator/report/html.h"
#include "coordinator/report/markup.h"

enum { LISTED_AGENTS = 200 };

static struct table sweeps_table(const Status *status, struct arena *arena)
{
    static const char *const headings[] = {"sweep",  "ended",        "planned", "running", "failed",
                                           "errors", "new failures", "left",    "state"};
    struct table table = {.headings = headings, .n_columns = G_N_ELEMENTS(headings), .n_numeric = 7};
    for (size_t i = status->n_sweeps; i-- > 0;) {
        const SweepStatus *sweep = status->sweeps[i];
        table_add(&table, arena_printf(arena, "%zu %s", (size_t)sweep->id, sweep->scenario), arena);
        table_add(&table, number_text(sweep->passed + sweep->failed + sweep->inconclusive + sweep->errors, arena),
                  arena);
        table_add(&table, sweep->planned ? number_text(sweep->planned, arena) : "-", arena);
        const uint64_t numbers[] = {sweep->running, sweep->failed, sweep->errors, sweep->new_failures};
        for (size_t j = 0; j < G_N_ELEMENTS(numbers); j++)
            table_add(&table, number_text(numbers[j], arena), arena);
        table_add(&table, sweep->remaining_ms ? duration_format(sweep->remaining_ms).text : "-", arena);
        table_add(
            &table,
            arena_printf(arena, "%s%s%s", ENUM_WORD(sweep_state, sweep->state), *sweep->note ? ": " : "", sweep->note),
            arena);
    }
    return table;
}

static void add_agent(struct table *table, const AgentStatus *agent, struct arena *arena)
{
    g_autoptr(GString) installs = g_string_new(NULL);
    for (size_t i = 0; i < agent->n_installs; i++) {
        const HostInstall *install = agent->installs[i];
        g_string_append_printf(installs, "%s%s%s%s", i ? ", " : "", install->name, *install->trouble ? ": " : "",
                               install->trouble);
    }
    table_add(table, agent->name, arena);
    table_add(table, arena_printf(arena, "%u of %u", agent->busy, agent->slots), arena);
    table_add(table, arena_printf(arena, "%s%s%s", agent->state, *agent->note ? ": " : "", agent->note), arena);
    table_add(table, installs->str, arena);
}

/* Those with something to say come first, since a large fleet's list is cut short. */
static struct table agents_table(const Status *status, struct arena *arena)
{
    static const char *const headings[] = {"agent", "busy slots", "state", "installs"};
    struct table table = {.headings = headings, .n_columns = G_N_ELEMENTS(headings), .n_numeric = 1};
    for (int noted = 1; noted >= 0; noted--)
        for (size_t i = 0; i < status->n_agents && table.n_cells < LISTED_AGENTS * table.n_columns; i++)
            if ((*status->agents[i]->note != '\0') == noted)
                add_agent(&table, status->agents[i], arena);
    return table;
}

static void write_fleet(const struct fleet_view *fleet, struct arena *arena, FILE *out)
{
    const Status *status = fleet->status;
    uint64_t slots = 0, busy = 0;
    for (size_t i = 0; i < status->n_agents; i++) {
        slots += status->agents[i]->slots;
        busy += status->agents[i]->busy;
    }
    if (*status->trouble)
        markup(out, "<p class=\"bad\">%s</p>\n", printable(status->trouble, arena));
    markup(out,
           "<h2>Fleet</h2>\n<details id=\"agents\" open><summary>%s, %s of %s busy; %s and %s a second</summary>\n",
           count_text(status->n_agents, "agent", arena), number_text(busy, arena), count_text(slots, "slot", arena),
           count_text(fleet->statements_per_s, "statement", arena), count_text(fleet->events_per_s, "event", arena));
    if (status->n_agents > 0)
        html_table(agents_table(status, arena), out);
    fputs("</details>\n", out);
    if (status->n_sweeps == 0)
        return;
    html_table(sweeps_table(status, arena), out);
    fputs("<nav>Show <a href=\"./\">the newest</a>", out);
    for (size_t i = status->n_sweeps; i-- > 0;)
        fprintf(out, "<a href=\"?sweep=%1$zu\">sweep %1$zu</a> ", (size_t)status->sweeps[i]->id);
    fputs("</nav>\n", out);
}

void write_live_page(const char *dir, const struct fleet_view *fleet, uint64_t sweep, FILE *out)
{
    g_autoptr(Arena) arena = arena_new();
    struct error err;
    g_autoptr(Store) store = store_open(dir, STORE_READ, &err);
    ReportRequest request = REPORT_REQUEST__INIT;
    request.remote = true;
    struct report report = {.arena = arena, .store = store, .dir = dir, .request = &request};
    bool loaded = false;
    if (store) {
        store_begin(store);
        loaded = report_load(&report, sweep, &err);
        loaded = store_commit(store, &err) && loaded;
    }
    html_begin(loaded ? arena_printf(arena, "%s: Squall", sweep_headline(&report)) : "Squall", true, out);
    write_fleet(fleet, arena, out);
    if (loaded)
        html_report(&report, out);
    else
        markup(out, "<p>%s</p>\n", printable(err.message, arena));
    html_end(out);
}
