#include "agent/trial/steps.h"

#include <signal.h>
#include <string.h>

#include "agent/check/server_log.h"
#include "agent/executor/executor.h"
#include "agent/node/control.h"
#include "agent/node/demands.h"
#include "agent/trial/trial.h"
#include "common/message.h"

enum { SQL_LIMIT_S = 600, WAIT_LOG_LIMIT_S = 30, SHOWN_ROWS = 100 };

const char *step_verb(const Step *step, size_t skip)
{
    const struct {
        const char *name;
        bool given;
    } verbs[] = {
        {"workload", step->workload},
        {step->repeat ? "repeat" : "steps", step->repeat || step->n_steps},
        {"one_of", step->n_one_of},
        {"check", step->n_check},
        {"sql", step->sql},
        {"start", step->start},
        {"stop", step->stop},
        {"restart", step->restart},
        {"kill", step->kill},
        {"pause", step->pause},
        {"cut", *step->cut},
        {"mend", *step->mend},
        {"promote", *step->promote},
        {"rejoin", *step->rejoin},
        {"reroll", *step->reroll},
        {"set", step->set},
        {"reset_auto_conf", *step->reset_auto_conf},
        {"backup", step->backup},
        {"mark", *step->mark},
        {"restore", step->restore},
        {"catch_up", *step->catch_up},
        {"wait_log", step->wait_log},
        {"exec", step->exec},
        {"sleep", step->sleep_ms},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(verbs); i++)
        if (verbs[i].given && skip-- == 0)
            return verbs[i].name;
    return NULL;
}

#define NODE_OF(message) ((message) ? (message)->node : NULL)
#define GIVEN(text) (*(text) ? (text) : NULL)

const char *step_node(const Step *step)
{
    const char *const names[] = {NODE_OF(step->sql),
                                 NODE_OF(step->start),
                                 NODE_OF(step->stop),
                                 NODE_OF(step->restart),
                                 NODE_OF(step->kill),
                                 NODE_OF(step->pause),
                                 NODE_OF(step->set),
                                 NODE_OF(step->backup),
                                 NODE_OF(step->wait_log),
                                 NODE_OF(step->exec),
                                 GIVEN(step->cut),
                                 GIVEN(step->mend),
                                 GIVEN(step->promote),
                                 GIVEN(step->rejoin),
                                 GIVEN(step->reroll),
                                 GIVEN(step->reset_auto_conf),
                                 strcmp(step->catch_up, "all") != 0 ? GIVEN(step->catch_up) : NULL};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (names[i])
            return names[i];
    return NULL;
}

int step_signal(const char *name)
{
    static const int signals[] = {SIGKILL, SIGTERM, SIGINT, SIGQUIT, SIGHUP, SIGUSR1, SIGSEGV, SIGABRT, SIGBUS};
    const char *bare = g_ascii_strncasecmp(name, "SIG", 3) == 0 ? name + 3 : name;
    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++) {
        g_autofree char *number = g_strdup_printf("%d", signals[i]);
        if (!*name || g_ascii_strcasecmp(bare, sigabbrev_np(signals[i])) == 0 || strcmp(name, number) == 0)
            return signals[i];
    }
    return 0;
}

/* What a step expected, and what it got. `subject` is its statement, pattern or program. */
struct assertion {
    const char *verb;
    const char *subject;
    const char *expected;
    const char *actual;
    const char *log;
};

static void assert_that(struct stage *stage, struct node *node, bool held, const struct assertion *assertion)
{
    if (recorder_halted(stage->recorder))
        return;
    recorder_event(stage->recorder, "ASSERT", "step", assertion->verb, "node", node_name(node), "subject",
                   assertion->subject, "result", held ? "pass" : "fail", "expected", held ? NULL : assertion->expected,
                   "actual", held ? NULL : assertion->actual, NULL);
    if (held)
        return;
    g_autoptr(Arena) arena = arena_new();
    Finding *finding = finding_new(arena, FINDING_KIND__ASSERT, assertion->verb, node_name(node), "not as expected: %s",
                                   assertion->subject);
    finding_add(arena, finding, "statement", assertion->subject);
    finding_add(arena, finding, "expected", assertion->expected);
    finding_add(arena, finding, "actual", assertion->actual);
    if (assertion->log)
        finding_add(arena, finding, "log", assertion->log);
    recorder_finding(stage->recorder, finding);
}

static char *rows_text(const struct db_result *result, size_t limit)
{
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < MIN(result->n_rows, limit); i++)
        for (size_t j = 0; j < result->rows[i].n_columns; j++) {
            const char *cell = result->rows[i].cells[j];
            g_string_append_printf(text, "%s%s", j ? "|" : i ? "\n" : "", cell ? cell : "NULL");
        }
    return g_string_free(text, false);
}

static void judge_sql(struct stage *stage, struct node *node, const SqlStep *step, const struct db_result *result)
{
    g_autoptr(GString) rows = g_string_new(NULL);
    for (size_t i = 0; i < step->n_expect; i++)
        g_string_append_printf(rows, "%s%s", i ? "\n" : "", step->expect[i]);
    bool failed = result->status != DB_OK;
    g_autofree char *actual = failed ? g_strdup_printf("error %s: %s", result->code, result->message)
                                     : rows_text(result, step->n_expect + rows->len + SHOWN_ROWS);
    g_autofree char *expected = *step->error     ? g_strconcat("error ", step->error, NULL)
                                : step->n_expect ? g_strdup(rows->str)
                                                 : g_strdup("no error");
    bool held = *step->error ? failed && g_ascii_strcasecmp(result->code, step->error) == 0
                             : !failed && (!step->n_expect || strcmp(actual, expected) == 0);
    assert_that(stage, node, held, &(struct assertion){"sql", step->query, expected, actual, NULL});
}

static void run_sql(struct stage *stage, struct node *node, const SqlStep *step)
{
    g_autoptr(Arena) arena = arena_new();
    struct error err;
    bool running = node_state(node) == NODE_RUNNING;
    g_autoptr(Db) db = running ? node_connect(node, &err) : NULL;
    if (!db || !node_make_writable(node, db, &err)) {
        if (running ? !node_await_crash(node) : !stage->replaying)
            recorder_error(stage->recorder, "sql: %s: %s", node_name(node), running ? err.message : "not running");
        return;
    }
    const struct db_result *result = db_query(db, node_expand(node, step->query, arena),
                                              (uint32_t)(1000 * cluster_seconds(stage->cluster, SQL_LIMIT_S)));
    if (result->status != DB_LOST || !node_await_crash(node))
        judge_sql(stage, node, step, result);
}

static void wait_log(struct stage *stage, struct node *node, const WaitLogStep *step)
{
    g_autoptr(Arena) arena = arena_new();
    struct error err;
    g_autoptr(GRegex) pattern = log_pattern_compile(step->pattern, &err);
    double timeout_s = step->timeout_ms ? (double)step->timeout_ms / 1000 : WAIT_LOG_LIMIT_S;
    bool seen = pattern && control_await_log(node, pattern, timeout_s);
    assert_that(stage, node, seen,
                &(struct assertion){"wait_log", step->pattern, "a line that matches", "none in time",
                                    node_log_tail(node, arena)});
}

static void run_program(struct stage *stage, struct node *node, const ExecStep *step)
{
    enum { KEPT_OUTPUT = 8192 };
    g_autoptr(Arena) arena = arena_new();
    struct error err;
    int status = 0;
    char *output = NULL;
    bool ended = control_exec(node, step, &status, &output, arena, &err);
    if (!output) {
        recorder_error(stage->recorder, "exec: %s", err.message);
        return;
    }
    bool held = ended && status == (int)step->status;
    if (held || !node_await_crash(node))
        assert_that(stage, node, held,
                    &(struct assertion){"exec", step->program, arena_printf(arena, "status %u", step->status),
                                        ended ? arena_printf(arena, "status %d", status) : err.message,
                                        output + strlen(output) - MIN(strlen(output), KEPT_OUTPUT)});
}

static void act_on_node(struct stage *stage, struct node *node, const Step *step)
{
    if (step->sql)
        run_sql(stage, node, step->sql);
    else if (step->start)
        control_start(node, step->start->interrupted);
    else if (step->stop)
        control_stop(node, step->stop->mode);
    else if (step->restart && control_stop(node, step->restart->mode))
        control_start(node, false);
    else if (step->kill && step_signal(step->kill->signal))
        control_kill(node, step_signal(step->kill->signal), step->kill->process);
    else if (step->pause)
        control_pause(node, step->pause->duration_ms ? step->pause->duration_ms : 1000);
    else if (*step->cut)
        control_cut(node);
    else if (*step->mend)
        control_mend(node);
    else if (*step->promote)
        control_promote(node);
    else if (*step->rejoin)
        control_rejoin(node);
    else if (*step->reroll)
        control_reroll(node);
    else if (step->set)
        control_set(node, step->set->config, step->set->n_config);
    else if (*step->reset_auto_conf)
        control_reset_auto_conf(node);
    else if (step->backup)
        control_backup(node, step->backup);
    else if (*step->catch_up)
        cluster_catch_up(stage->cluster, node);
    else if (step->wait_log)
        wait_log(stage, node, step->wait_log);
    else if (step->exec)
        run_program(stage, node, step->exec);
}

static void announce(struct stage *stage, const Step *step, const struct node *node)
{
    const char *verb = step_verb(step, 0);
    stage->stepped = true;
    recorder_event(stage->recorder, "STEP", "name", verb ? verb : "none", "node", node ? node_name(node) : NULL, NULL);
    /* `wait_log` sees what the step before it caused. */
    for (size_t i = 0; i < cluster_size(stage->cluster) && !step->wait_log && !step->sleep_ms; i++)
        control_forget_log(cluster_node_at(stage->cluster, i));
}

/* The steps of a bundle or a lease have not been through `trial_validate`. */
static bool accept_backup_name(struct stage *stage, const Step *step)
{
    struct error err;
    const char *name = step->backup ? step->backup->name : step->restore ? step->restore->backup : "";
    return !*name || trial_validate_name("backup", name, &err) || recorder_error(stage->recorder, "%s", err.message);
}

void step_act(struct stage *stage, const Step *step)
{
    if (!accept_backup_name(stage, step))
        return;
    const char *name = step_node(step);
    struct node *node = name ? cluster_node(stage->cluster, name) : NULL;
    if (recorder_halted(stage->recorder) || (name && !node))
        return;
    announce(stage, step, node);
    if (node)
        act_on_node(stage, node, step);
    else if (*step->mark)
        control_mark(stage->cluster, step->mark);
    else if (step->restore)
        control_restore(stage->cluster, step->restore);
    else if (step->sleep_ms)
        cluster_sleep(stage->cluster, step->sleep_ms);
    for (size_t i = 0; !node && *step->catch_up && i < cluster_size(stage->cluster); i++)
        cluster_catch_up(stage->cluster, cluster_node_at(stage->cluster, i));
}

static void act_and_journal(struct stage *stage, const Step *step)
{
    if (step->backup && stage->under_load) {
        Step *busy = message_copy(stage->arena, step);
        busy->backup->under_load = true;
        step = busy;
    }
    /* Epochs may turn over during a sleep, and a replay has no use for it. */
    if (!step->sleep_ms)
        executor_begin_step(stage->executor, step);
    step_act(stage, step);
    if (!step->sleep_ms)
        executor_end_step(stage->executor);
}

/* Each fault gets a moment in its own share of the middle of the workload. */
static void run_workload(struct stage *stage, const WorkloadStep *workload)
{
    const double first = 0.1, last = 0.85;
    executor_start_workload(stage->executor, workload);
    stage->under_load = true;
    for (size_t i = 0; i < workload->n_during; i++) {
        double within = rng_below(&stage->rng, 1000) / 1000.0;
        executor_await_progress(stage->executor,
                                first + (last - first) * ((double)i + within) / (double)workload->n_during);
        steps_run(stage, &workload->during[i], 1);
    }
    stage->under_load = false;
    executor_finish_workload(stage->executor);
}

static void run_one_of(struct stage *stage, const Step *step)
{
    g_autofree uint32_t *weights = g_new(uint32_t, step->n_one_of);
    for (size_t i = 0; i < step->n_one_of; i++)
        weights[i] = step_applies(step->one_of[i], stage->flavor) ? 1 : 0;
    size_t chosen = rng_weighted(&stage->rng, weights, step->n_one_of);
    if (chosen < step->n_one_of)
        steps_run(stage, &step->one_of[chosen], 1);
}

static void run_step(struct stage *stage, const Step *step)
{
    if (step->n_steps) {
        for (uint32_t i = 0; i < MAX(step->repeat, 1) && !recorder_halted(stage->recorder); i++)
            steps_run(stage, step->steps, step->n_steps);
    } else if (step->n_one_of) {
        run_one_of(stage, step);
    } else if (step->workload) {
        announce(stage, step, NULL);
        run_workload(stage, step->workload);
    } else if (step->n_check) {
        announce(stage, step, NULL);
        executor_check(stage->executor, step->check, step->n_check);
    } else {
        act_and_journal(stage, step);
    }
}

void steps_run(struct stage *stage, Step *const *steps, size_t n_steps)
{
    for (size_t i = 0; i < n_steps && !recorder_halted(stage->recorder); i++)
        if (step_applies(steps[i], stage->flavor))
            run_step(stage, steps[i]);
}
