#include "coordinator/triage/summary.h"

#include <math.h>
#include <string.h>

#include "common/rules.h"

/* Agents are not trusted, so every list has a bound. */
enum {
    MAX_COUNTS = 256,
    MAX_LATENCY_BUCKETS = 40,
    MAX_ACTIONS = 50000,
    MAX_SETBACKS = 32,
    MAX_VALUES = 20000,
    MAX_SLOTS = 4096,
    MAX_SLOTS_PER_VARIABLE = 64,
    MAX_PERIODS = 96,
    FIRST_PERIOD_MS = 1000,
};

struct folder {
    Summary *summary;
    struct arena *arena, *scratch;
    GHashTable *actions, *values, *variables, *slots_by_variable;
    uint32_t slots;
    GString *key;
};

static void add_count(Count ***counts, size_t *n_counts, const char *name, uint64_t count, struct arena *arena)
{
    size_t i = 0;
    while (i < *n_counts && strcmp((*counts)[i]->name, name) != 0)
        i++;
    if (i == MAX_COUNTS)
        return;
    if (i == *n_counts) {
        *counts = arena_grow(arena, (void *)*counts, ++*n_counts * sizeof **counts);
        (*counts)[i] = MESSAGE_NEW(arena, count);
        (*counts)[i]->name = arena_strdup(arena, name);
    }
    (*counts)[i]->count += count;
}

void action_stats_add(ActionStats *total, const ActionStats *more, struct arena *arena)
{
    total->total += more->total;
    total->ok += more->ok;
    total->rows += more->rows;
    total->with_rows += more->with_rows;
    for (size_t i = 0; i < more->n_errors; i++)
        add_count(&total->errors, &total->n_errors, more->errors[i]->name, more->errors[i]->count, arena);
    for (size_t i = 0; i < MIN(more->n_latency, MAX_LATENCY_BUCKETS); i++) {
        if (i == total->n_latency)
            ARENA_PUSH(arena, total, latency, 0);
        total->latency[i] += more->latency[i];
    }
}

static int by_worker_and_action(const void *a, const void *b)
{
    const ActionStats *left = *(ActionStats *const *)a, *right = *(ActionStats *const *)b;
    int order = strverscmp(left->worker, right->worker);
    return order ? order : strcmp(left->action, right->action);
}

static void sort_actions(ActionStats **actions, size_t count)
{
    if (count > 1)
        qsort((void *)actions, count, sizeof *actions, by_worker_and_action);
}

Stats *stats_grouped(ActionStats *const *actions, size_t n_actions, bool by_worker, struct arena *arena)
{
    Stats *stats = MESSAGE_NEW(arena, stats);
    g_autoptr(GHashTable) groups = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < n_actions; i++) {
        char *name = by_worker ? actions[i]->worker : actions[i]->action;
        ActionStats *group = g_hash_table_lookup(groups, name);
        if (!group) {
            group = MESSAGE_NEW(arena, action_stats);
            *(by_worker ? &group->worker : &group->action) = name;
            g_hash_table_insert(groups, name, group);
            ARENA_PUSH(arena, stats, actions, group);
        }
        action_stats_add(group, actions[i], arena);
    }
    sort_actions(stats->actions, stats->n_actions);
    return stats;
}

ActionStats *stats_total(ActionStats *const *actions, size_t n_actions, struct arena *arena)
{
    ActionStats *total = MESSAGE_NEW(arena, action_stats);
    for (size_t i = 0; i < n_actions; i++)
        action_stats_add(total, actions[i], arena);
    return total;
}

static const char *key_of(struct folder *folder, const char *first, const char *second)
{
    g_string_append(g_string_append_c(g_string_assign(folder->key, first), '\n'), second);
    return folder->key->str;
}

static void index_action(struct folder *folder, ActionStats *action)
{
    g_hash_table_insert(folder->actions, g_strdup(key_of(folder, action->worker, action->action)), action);
}

static void fold_stats(struct folder *folder, const Stats *stats)
{
    Summary *summary = folder->summary;
    for (size_t i = 0; i < stats->n_actions; i++) {
        const ActionStats *more = stats->actions[i];
        ActionStats *total = g_hash_table_lookup(folder->actions, key_of(folder, more->worker, more->action));
        if (!total && summary->n_actions < MAX_ACTIONS) {
            total = MESSAGE_NEW(folder->arena, action_stats);
            total->worker = arena_strdup(folder->arena, more->worker);
            total->action = arena_strdup(folder->arena, more->action);
            ARENA_PUSH(folder->arena, summary, actions, total);
            index_action(folder, total);
        }
        if (total)
            action_stats_add(total, more, folder->arena);
    }
    for (size_t i = 0; i < stats->n_checks; i++)
        add_count(&summary->checks, &summary->n_checks, stats->checks[i]->name, stats->checks[i]->count, folder->arena);
    summary->workload_s += isfinite(stats->workload_s) ? stats->workload_s : 0;
}

static void fold_setback(struct folder *folder, const TrialResult *result)
{
    Summary *summary = folder->summary;
    const char *masked = signature_mask(result->outcome->reason, folder->scratch);
    for (size_t i = 0; i < summary->n_setbacks; i++) {
        Setback *setback = summary->setbacks[i];
        if (setback->verdict == result->outcome->verdict && strcmp(setback->masked, masked) == 0) {
            setback->count++;
            return;
        }
    }
    if (summary->n_setbacks == MAX_SETBACKS)
        return;
    Setback setback = SETBACK__INIT;
    setback.verdict = result->outcome->verdict;
    setback.reason = result->outcome->reason;
    setback.masked = (char *)masked;
    setback.seed = result->place->seed;
    setback.agent = result->place->agent;
    setback.count = 1;
    ARENA_PUSH(folder->arena, summary, setbacks, message_copy(folder->arena, &setback));
}

static size_t slots_of(struct folder *folder, const char *variable)
{
    return GPOINTER_TO_SIZE(g_hash_table_lookup(folder->slots_by_variable, variable));
}

static void index_value(struct folder *folder, RolledValue *value)
{
    char *name = value->setting->name;
    g_hash_table_insert(folder->values, g_strdup(key_of(folder, name, value->setting->value)), value);
    g_hash_table_insert(folder->slots_by_variable, name, GSIZE_TO_POINTER(slots_of(folder, name) + 1));
    folder->slots = MAX(folder->slots, value->slot);
}

static size_t pair_bit(size_t high, size_t low)
{
    return high * (high - 1) / 2 + low;
}

static RolledValue *value_of(struct folder *folder, const Setting *setting)
{
    Summary *summary = folder->summary;
    RolledValue *value = g_hash_table_lookup(folder->values, key_of(folder, setting->name, setting->value));
    if (value || summary->n_values == MAX_VALUES)
        return value;
    value = MESSAGE_NEW(folder->arena, rolled_value);
    value->setting = message_copy(folder->arena, setting);
    if (folder->slots < MAX_SLOTS && slots_of(folder, setting->name) < MAX_SLOTS_PER_VARIABLE) {
        value->slot = folder->slots + 1;
        summary->pairs.len = pair_bit(value->slot, value->slot) / 8 + 1;
        summary->pairs.data = arena_grow(folder->arena, summary->pairs.data, summary->pairs.len);
    }
    ARENA_PUSH(folder->arena, summary, values, value);
    index_value(folder, value);
    return value;
}

static Count *variable_of(struct folder *folder, char *name)
{
    Count *variable = g_hash_table_lookup(folder->variables, name);
    if (!variable) {
        variable = MESSAGE_NEW(folder->arena, count);
        variable->name = name;
        ARENA_PUSH(folder->arena, folder->summary, variables, variable);
        g_hash_table_insert(folder->variables, name, variable);
    }
    return variable;
}

/* `counted` holds the variables and values that the trial's other rolls had. */
static void fold_roll(struct folder *folder, const NodeSettings *roll, GHashTable *counted)
{
    uint32_t *slots = ARENA_ARRAY(folder->scratch, uint32_t, roll->n_startup);
    size_t n_slots = 0;
    for (size_t i = 0; i < MIN(roll->n_startup, MAX_SLOTS); i++) {
        RolledValue *value = value_of(folder, roll->startup[i]);
        if (!value)
            continue;
        Count *variable = variable_of(folder, value->setting->name);
        variable->count += g_hash_table_add(counted, variable) ? 1 : 0;
        value->trials += g_hash_table_add(counted, value) ? 1 : 0;
        if (value->slot)
            slots[n_slots++] = value->slot;
    }
    for (size_t i = 0; i < n_slots; i++)
        for (size_t j = 0; j < i; j++)
            if (slots[i] != slots[j]) {
                size_t bit = pair_bit(MAX(slots[i], slots[j]), MIN(slots[i], slots[j]));
                folder->summary->pairs.data[bit / 8] |= (uint8_t)(1U << bit % 8);
            }
}

static void halve_periods(Summary *summary)
{
    for (size_t i = 0; i < summary->n_periods; i += 2) {
        Period *kept = summary->periods[i / 2] = summary->periods[i];
        if (i + 1 < summary->n_periods) {
            kept->trials += summary->periods[i + 1]->trials;
            kept->statements += summary->periods[i + 1]->statements;
            kept->errors += summary->periods[i + 1]->errors;
        }
    }
    summary->n_periods = (summary->n_periods + 1) / 2;
    summary->period_ms *= 2;
}

/* A trial's statements are spread over the time that it ran. */
static void fold_periods(struct folder *folder, const TrialResult *result)
{
    Summary *summary = folder->summary;
    uint64_t end = result->place->time_ms, length = (uint64_t)fmin(result->outcome->wall_s * 1000, (double)end);
    if (summary->period_ms == 0) {
        summary->start_ms = end - length;
        summary->period_ms = FIRST_PERIOD_MS;
    }
    end = MAX(end, summary->start_ms) - summary->start_ms;
    while (end / summary->period_ms >= MAX_PERIODS)
        halve_periods(summary);
    size_t last = end / summary->period_ms, first = (end - MIN(length, end)) / summary->period_ms;
    while (summary->n_periods <= last)
        ARENA_PUSH(folder->arena, summary, periods, MESSAGE_NEW(folder->arena, period));
    uint64_t total = 0, ok = 0;
    for (size_t i = 0; i < result->stats->n_actions; i++) {
        total += result->stats->actions[i]->total;
        ok += result->stats->actions[i]->ok;
    }
    summary->periods[last]->trials++;
    for (size_t i = first; i <= last; i++) {
        summary->periods[i]->statements += total / (last - first + 1);
        summary->periods[i]->errors += (total - MIN(ok, total)) / (last - first + 1);
    }
}

static void fold_result(struct folder *folder, const TrialResult *result)
{
    Summary *summary = folder->summary;
    const Outcome *outcome = result->outcome;
    summary->verdicts[outcome->verdict]++;
    summary->wall_s += outcome->wall_s;
    summary->client_cpu_s += outcome->client_cpu_s;
    if (outcome->verdict != VERDICT__PASS && outcome->verdict != VERDICT__FAIL)
        fold_setback(folder, result);
    if (result->place->server)
        add_count(&summary->installs, &summary->n_installs, rules_server_name(result->place->server, folder->scratch),
                  1, folder->arena);
    fold_stats(folder, result->stats);
    fold_periods(folder, result);
    g_autoptr(GHashTable) counted = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < result->n_rolls; i++)
        fold_roll(folder, result->rolls[i], counted);
}

static void fold_pending(struct store *store, uint64_t sweep, Summary *summary, struct arena *arena)
{
    g_autoptr(Arena) scratch = arena_new();
    g_autoptr(GHashTable) actions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) values = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) slots = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) variables = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GString) key = g_string_new(NULL);
    struct folder folder = {summary, arena, scratch, actions, values, variables, slots, 0, key};
    for (size_t i = 0; i < summary->n_variables; i++)
        g_hash_table_insert(variables, summary->variables[i]->name, summary->variables[i]);
    for (size_t i = 0; i < summary->n_actions; i++)
        index_action(&folder, summary->actions[i]);
    for (size_t i = 0; i < summary->n_values; i++)
        index_value(&folder, summary->values[i]);
    sqlite3_stmt *row = STORE_QUERY(store, "SELECT result FROM unfolded WHERE sweep = ? ORDER BY id", SQL_INT(sweep));
    for (; store_row(store, row); arena_reset(scratch)) {
        const TrialResult *result = column_message(row, 0, &trial_result__descriptor, scratch);
        if (result)
            fold_result(&folder, result);
    }
}

Summary *summary_load(struct store *store, uint64_t sweep, struct arena *arena)
{
    Summary *summary = NULL;
    sqlite3_stmt *row = STORE_QUERY(store, "SELECT summary FROM summaries WHERE sweep = ?", SQL_INT(sweep));
    while (store_row(store, row))
        summary = column_message(row, 0, &summary__descriptor, arena);
    if (!summary)
        summary = MESSAGE_NEW(arena, summary);
    while (summary->n_verdicts <= VERDICT__ERROR)
        ARENA_PUSH(arena, summary, verdicts, 0);
    fold_pending(store, sweep, summary, arena);
    sort_actions(summary->actions, summary->n_actions);
    return summary;
}
