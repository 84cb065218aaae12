#include "cli/sweep_options.h"

#include <string.h>

#include "agent/workload/features.h"
#include "cli/scenario_reader.h"
#include "common/message.h"
#include "common/rules.h"
#include "common/suggest.h"
#include "common/words.h"
#include "coordinator/sweep.h"

#define DEFAULT_SCENARIO "replica"
#define MAX_SEED ((int64_t)SEED_LIMIT - 1)

enum { DEFAULT_REDUCE_MS = 60 * 1000, MAX_WORKERS = 1024, MAX_COUNT = 1000000000 };

struct sweep_options {
    char *seed, *seeds, *run_for, *rolls, *first_run, *var_fuzz, *workers, *repeat, *duration, *actions, *deadline,
        *baseline, *fail_fast, *reduce, *keep, *memory;
    char **set, **with, **focus, **without, **rules;
    struct origins *origins;
};

static void free_options(void *data)
{
    struct sweep_options *options = data;
    for (size_t at = 0; at < offsetof(struct sweep_options, set); at += sizeof(char *))
        g_free(G_STRUCT_MEMBER(char *, options, at));
    for (size_t at = offsetof(struct sweep_options, set); at < offsetof(struct sweep_options, origins);
         at += sizeof(char **))
        g_strfreev(G_STRUCT_MEMBER(char **, options, at));
    origins_free(options->origins);
    g_free(options);
}

struct sweep_options *sweep_options_new(struct invocation *call)
{
    struct sweep_options *options = g_new0(struct sweep_options, 1);
    options->origins = origins_new();
    const GOptionEntry entries[] = {
        TEXT_OPTION("seed", &options->seed, "Run one trial; 0 draws a seed", "N"),
        TEXT_OPTION("seeds", &options->seeds, "Run a trial for each seed, such as 1..20 or 3,7,10..12", "A..B"),
        TEXT_OPTION("for", &options->run_for, "Keep starting trials until the time is up", "TIME"),
        TEXT_OPTION("rolls", &options->rolls, "Run every seed under K sets of run indices", "K"),
        TEXT_OPTION("run", &options->first_run, "Start the run indices at R", "R"),
        TEXT_OPTION("var-fuzz", &options->var_fuzz, "The highest tier: off, safe, semantics or disruptive", "TIER"),
        LIST_OPTION("set", 0, &options->set, "Pin a server variable on every node", "NAME=VALUE"),
        TEXT_OPTION("workers", &options->workers, "Writers on the primary", "N"),
        TEXT_OPTION("repeat", &options->repeat, "Cycles of the scenario's steps", "N"),
        TEXT_OPTION("duration", &options->duration, "End each workload step after this time", "TIME"),
        TEXT_OPTION("actions", &options->actions, "End each workload step after N actions per worker", "N"),
        TEXT_OPTION("deadline", &options->deadline, "Be done by then, reduction and report included", "TIME"),
        LIST_OPTION("with", 0, &options->with, "Merge a partial scenario into whichever runs", "FILE"),
        LIST_OPTION("focus", 0, &options->focus, "Keep a generator feature on", "FEATURE"),
        LIST_OPTION("without", 0, &options->without, "Keep a generator feature off", "FEATURE"),
        LIST_OPTION("rules", 0, &options->rules, "Known failures", "FILE"),
        TEXT_OPTION("baseline", &options->baseline, "Replay new failures on this install; those that show are known",
                    "INSTALL"),
        TEXT_OPTION("fail-fast", &options->fail_fast, "Stop after N failed trials", "N"),
        TEXT_OPTION("reduce", &options->reduce, "The budget for reducing each new failure (60s); 0 turns it off",
                    "TIME"),
        TEXT_OPTION("keep", &options->keep, "Whose logs to keep: all or failed", "WHICH"),
        TEXT_OPTION("memory", &options->memory, "What one trial's servers may use", "MB"),
        {0},
    };
    GOptionGroup *group =
        g_option_group_new("sweep", "Sweep options:", "Show the sweep options", options, free_options);
    g_option_group_add_entries(group, entries);
    g_option_context_add_group(call->options, group);
    return options;
}

static bool read_count(struct invocation *call, const char *option, const char *text, int64_t low, int64_t high,
                       uint32_t *count)
{
    int64_t value = *count;
    bool ok = command_number(call, option, text, low, high, &value);
    *count = (uint32_t)value;
    return ok;
}

static bool read_length(struct invocation *call, const char *option, const char *text, uint64_t *ms)
{
    return command_time(call, option, text, ms) && (!text || *ms > 0 || error_set(call->err, "%s cannot be 0", option));
}

static void join_overlaps(SweepRequest *request)
{
    seed_ranges_sort(request->seeds, request->n_seeds);
    size_t kept = 1;
    for (size_t i = 1; i < request->n_seeds; i++) {
        SeedRange *previous = request->seeds[kept - 1], *range = request->seeds[i];
        if (range->first <= previous->last + 1)
            previous->last = MAX(previous->last, range->last);
        else
            request->seeds[kept++] = range;
    }
    request->n_seeds = kept;
}

static void add_seeds(SweepRequest *request, int64_t first, int64_t last, struct arena *arena)
{
    SeedRange *range = MESSAGE_NEW(arena, seed_range);
    range->first = (uint64_t)first;
    range->last = (uint64_t)last;
    ARENA_PUSH(arena, request, seeds, range);
}

static bool read_seed_list(const char *text, SweepRequest *request, struct invocation *call)
{
    g_auto(GStrv) items = g_strsplit(text, ",", -1);
    for (char **item = items; *item; item++) {
        g_auto(GStrv) ends = g_strsplit(*item, "..", 2);
        int64_t first, last;
        if (!ends[0] || !g_ascii_string_to_signed(g_strstrip(ends[0]), 10, 0, MAX_SEED, &first, NULL) ||
            !g_ascii_string_to_signed(g_strstrip(ends[ends[1] ? 1 : 0]), 10, 0, MAX_SEED, &last, NULL))
            return error_set(call->err, "--seeds: \"%s\" is not a seed below 2^53, or a range such as 1..20", *item);
        if (last < first)
            return error_set(call->err, "--seeds: the range %s ends before it starts", *item);
        add_seeds(request, first, last, call->arena);
    }
    if (request->n_seeds == 0)
        return error_set(call->err, "--seeds needs a range such as 1..20");
    join_overlaps(request);
    return true;
}

static bool read_seeds(const struct sweep_options *options, SweepRequest *request, struct invocation *call)
{
    if (options->seed && options->seeds)
        return error_set(call->err, "give --seed or --seeds, not both");
    if (options->seeds)
        return read_seed_list(options->seeds, request, call);
    int64_t seed = 0;
    if (!command_number(call, "--seed", options->seed, 0, MAX_SEED, &seed))
        return false;
    if (seed != 0)
        add_seeds(request, seed, seed, call->arena);
    return true;
}

static bool read_pins(char *const *pins, SweepRequest *request, struct invocation *call)
{
    for (; pins && *pins; pins++) {
        size_t length = strcspn(*pins, "=");
        g_autofree char *name = g_strstrip(g_ascii_strdown(*pins, (gssize)length));
        if (!(*pins)[length] || !*name || name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_.-")])
            return error_set(call->err, "--set: \"%s\" is not NAME=VALUE", *pins);
        Setting *setting = MESSAGE_NEW(call->arena, setting);
        setting->name = arena_strdup(call->arena, name);
        setting->value = g_strstrip(arena_strdup(call->arena, *pins + length + 1));
        size_t i = 0;
        while (i < request->n_pinned && strcmp(request->pinned[i]->name, name) != 0)
            i++;
        if (i < request->n_pinned)
            request->pinned[i] = setting;
        else
            ARENA_PUSH(call->arena, request, pinned, setting);
    }
    return true;
}

static bool read_keep(const char *text, SweepRequest *request, struct error *err)
{
    static const char *const words[] = {"all", "failed"};
    if (!text)
        return true;
    request->keep = words_equal(text, "all") ? KEEP__KEEP_ALL : KEEP__KEEP_FAILED;
    return words_equal(text, "all") || words_equal(text, "failed") ||
           suggest_refuse(err, "--keep", text, words, G_N_ELEMENTS(words));
}

static bool check_features(char *const *names, size_t count, struct error *err)
{
    words_lower(names, count);
    return features_validate(names, count, err);
}

static bool check_rules(const Rules *rules, struct error *err)
{
    g_autoptr(RuleSet) set = rule_set_new(rules, err);
    bool ok = set != NULL;
    for (size_t i = 0; ok && i < rules->n_rules; i++)
        ok = check_features(rules->rules[i]->mute, rules->rules[i]->n_mute, err) &&
             check_features(rules->rules[i]->features, rules->rules[i]->n_features, err);
    return ok;
}

static bool read_rules(char *const *paths, SweepRequest *request, struct invocation *call)
{
    for (; paths && *paths; paths++) {
        g_autoptr(Origins) origins = origins_new();
        Rules *rules = yaml_message_load(call->arena, &rules__descriptor, *paths, origins, call->err);
        if (!rules)
            return false;
        if (!check_rules(rules, call->err))
            return origins_locate(origins, *paths, call->err);
        if (!request->rules)
            request->rules = MESSAGE_NEW(call->arena, rules);
        for (size_t i = 0; i < rules->n_rules; i++)
            ARENA_PUSH(call->arena, request->rules, rules, rules->rules[i]);
    }
    return true;
}

static bool read_sweep(const struct sweep_options *options, SweepRequest *request, struct invocation *call)
{
    request->reduce_ms = DEFAULT_REDUCE_MS;
    request->baseline = arena_strdup(call->arena, options->baseline ? options->baseline : "");
    return read_seeds(options, request, call) && read_length(call, "--for", options->run_for, &request->for_ms) &&
           read_count(call, "--rolls", options->rolls, 1, ROLL_LIMIT, &request->rolls) &&
           read_count(call, "--run", options->first_run, 0, MAX_COUNT, &request->first_run) &&
           read_count(call, "--fail-fast", options->fail_fast, 1, MAX_COUNT, &request->fail_fast) &&
           read_count(call, "--memory", options->memory, 128, MAX_COUNT, &request->memory_mb) &&
           read_length(call, "--deadline", options->deadline, &request->deadline_ms) &&
           command_time(call, "--reduce", options->reduce, &request->reduce_ms) &&
           read_pins(options->set, request, call) && read_keep(options->keep, request, call->err) &&
           read_rules(options->rules, request, call);
}

/* What the options change in each scenario. Zero leaves it alone. */
struct overrides {
    Tier var_fuzz;
    uint32_t workers, repeat, actions;
    uint64_t duration_ms;
    Shape shape;
};

static bool read_features(const char *option, char *const *lists, char ***names, size_t *n_names,
                          struct invocation *call)
{
    for (; lists && *lists; lists++) {
        g_auto(GStrv) words = g_strsplit(*lists, ",", -1);
        for (char **word = words; *word; word++) {
            *names = arena_grow(call->arena, (void *)*names, (*n_names + 1) * sizeof **names);
            (*names)[(*n_names)++] = arena_strdup(call->arena, g_strstrip(*word));
        }
    }
    return check_features(*names, *n_names, call->err) || error_wrap(call->err, "%s", option);
}

static bool check_no_conflict(const Shape *shape, struct error *err)
{
    for (size_t on = 0; on < shape->n_focus; on++)
        for (size_t off = 0; off < shape->n_without; off++)
            if (words_equal(shape->focus[on], shape->without[off]))
                return error_set(err, "\"%s\" is in both --focus and --without", shape->focus[on]);
    return true;
}

static bool read_overrides(const struct sweep_options *options, struct overrides *overrides, struct invocation *call)
{
    int tier = TIER__NO_TIER;
    if (options->var_fuzz && !enum_parse(&tier__descriptor, "--var-fuzz tier", options->var_fuzz, &tier, call->err))
        return false;
    overrides->var_fuzz = (Tier)tier;
    Shape *shape = &overrides->shape;
    return read_count(call, "--workers", options->workers, 1, MAX_WORKERS, &overrides->workers) &&
           read_count(call, "--repeat", options->repeat, 1, MAX_COUNT, &overrides->repeat) &&
           read_count(call, "--actions", options->actions, 1, MAX_COUNT, &overrides->actions) &&
           read_length(call, "--duration", options->duration, &overrides->duration_ms) &&
           read_features("--focus", options->focus, &shape->focus, &shape->n_focus, call) &&
           read_features("--without", options->without, &shape->without, &shape->n_without, call) &&
           check_no_conflict(shape, call->err);
}

static void override_workload(Step *step, void *data)
{
    const struct overrides *overrides = data;
    if (step->workload && (overrides->duration_ms || overrides->actions)) {
        step->workload->duration_ms = overrides->duration_ms;
        step->workload->actions = overrides->actions;
    }
}

/* The first group on the primary that does more than toggle. */
static void override_workers(Scenario *scenario, uint32_t count, struct arena *arena)
{
    for (size_t i = 0; i < scenario->n_workers; i++) {
        WorkerGroup *group = scenario->workers[i];
        bool on_primary =
            !*group->node || strcmp(group->node, "primary") == 0 || strcmp(group->node, scenario->nodes[0]->name) == 0;
        if (on_primary && strcmp(group->actions, "toggles") != 0 && strcmp(group->actions, "reads") != 0) {
            group->count = count;
            return;
        }
    }
    ARENA_PUSH(arena, scenario, workers, MESSAGE_NEW(arena, worker_group));
    scenario->workers[scenario->n_workers - 1]->count = count;
}

/* The outermost `repeat` steps; with none, the steps as a whole. */
static void override_repeat(Scenario *scenario, uint32_t cycles, struct arena *arena)
{
    bool found = false;
    for (size_t i = 0; i < scenario->n_steps; i++)
        if (scenario->steps[i]->repeat > 0) {
            scenario->steps[i]->repeat = cycles;
            found = true;
        }
    if (found || scenario->n_steps == 0 || cycles == 1)
        return;
    Step *loop = MESSAGE_NEW(arena, step);
    loop->repeat = cycles;
    loop->steps = scenario->steps;
    loop->n_steps = scenario->n_steps;
    scenario->steps = NULL;
    scenario->n_steps = 0;
    ARENA_PUSH(arena, scenario, steps, loop);
}

static void drop_names(char **names, size_t *n_names, char *const *unwanted, size_t n_unwanted)
{
    for (size_t i = 0; i < n_unwanted; i++)
        for (size_t j = *n_names; j-- > 0;)
            if (words_equal(names[j], unwanted[i]))
                names[j] = names[--*n_names];
}

static void override_features(Scenario *scenario, const Shape *given, struct arena *arena)
{
    if (!scenario->shape)
        scenario->shape = MESSAGE_NEW(arena, shape);
    Shape *shape = scenario->shape;
    drop_names(shape->without, &shape->n_without, given->focus, given->n_focus);
    drop_names(shape->focus, &shape->n_focus, given->without, given->n_without);
    for (size_t i = 0; i < given->n_focus; i++)
        ARENA_PUSH(arena, shape, focus, given->focus[i]);
    for (size_t i = 0; i < given->n_without; i++)
        ARENA_PUSH(arena, shape, without, given->without[i]);
}

static void override(Scenario *scenario, struct overrides *overrides, struct arena *arena)
{
    if (overrides->var_fuzz)
        scenario->var_fuzz = overrides->var_fuzz;
    if (overrides->workers)
        override_workers(scenario, overrides->workers, arena);
    if (overrides->repeat)
        override_repeat(scenario, overrides->repeat, arena);
    if (overrides->shape.n_focus || overrides->shape.n_without)
        override_features(scenario, &overrides->shape, arena);
    scenario_visit_steps(scenario, override_workload, overrides);
}

SweepRequest *sweep_options_finish(const struct sweep_options *options, const char *scenario, struct invocation *call)
{
    SweepRequest *request = MESSAGE_NEW(call->arena, sweep_request);
    struct overrides overrides = {.shape = SHAPE__INIT};
    struct scenarios scenarios = {0};
    struct origins *origins = options->origins;
    if (!read_sweep(options, request, call) || !read_overrides(options, &overrides, call) ||
        !scenarios_read(scenario ? scenario : DEFAULT_SCENARIO, options->with, &scenarios, origins, call->arena,
                        call->err))
        return NULL;
    for (size_t i = 0; i < scenarios.n_items; i++) {
        override(scenarios.items[i], &overrides, call->arena);
        if (!scenario_validate(scenarios.items[i], origins, call->err))
            return NULL;
    }
    request->name = scenarios.n_items == 1 ? scenarios.items[0]->name : "all";
    request->scenarios = scenarios.items;
    request->n_scenarios = scenarios.n_items;
    return request;
}

const struct origins *sweep_options_origins(const struct sweep_options *options)
{
    return options->origins;
}
