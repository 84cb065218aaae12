/* What a sweep's startup rolls covered, and which of their values go with a failure. */
#include <math.h>
#include <string.h>

#include "coordinator/report/model.h"

enum { SAMPLED_TRIALS = 40, MAX_SUSPECTS = 5 };

/* The odds that some value stands out for a failure that no value causes. */
static const double FALSE_ALARM_RATE = 0.05;

struct coverage coverage_of(const Summary *summary)
{
    struct coverage coverage = {.variables = summary->n_variables, .values = summary->n_values};
    for (size_t i = 0; i < summary->pairs.len; i++)
        coverage.pairs += (uint64_t)__builtin_popcount(summary->pairs.data[i]);
    g_autoptr(GHashTable) values_by_variable = g_hash_table_new(g_str_hash, g_str_equal);
    size_t slots = 0;
    for (size_t i = 0; i < summary->n_values; i++) {
        if (!summary->values[i]->slot)
            continue;
        char *name = summary->values[i]->setting->name;
        size_t siblings = GPOINTER_TO_SIZE(g_hash_table_lookup(values_by_variable, name));
        coverage.possible_pairs += slots++ - siblings;
        g_hash_table_insert(values_by_variable, name, GSIZE_TO_POINTER(siblings + 1));
    }
    return coverage;
}

static unsigned hash_setting(const void *key)
{
    const Setting *setting = key;
    return g_str_hash(setting->name) * 31 + g_str_hash(setting->value);
}

static int same_setting(const void *a, const void *b)
{
    const Setting *left = a, *right = b;
    return strcmp(left->name, right->name) == 0 && strcmp(left->value, right->value) == 0;
}

/* How many trials rolled a variable, or one of its values. */
struct tally {
    uint64_t in_sweep, in_failure;
    uint64_t last_trial;    /* so that a trial counts once, however many of its nodes had it */
    struct tally *variable; /* a value's */
    const Setting *setting;
};

GHashTable *suspects_index(const struct report *report)
{
    const Summary *summary = report->summary;
    g_autoptr(GHashTable) variables = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < summary->n_variables; i++) {
        struct tally *variable = ARENA_NEW(report->arena, struct tally);
        variable->in_sweep = summary->variables[i]->count;
        g_hash_table_insert(variables, summary->variables[i]->name, variable);
    }
    GHashTable *values = g_hash_table_new(hash_setting, same_setting);
    for (size_t i = 0; i < summary->n_values; i++) {
        Setting *setting = summary->values[i]->setting;
        struct tally *value = ARENA_NEW(report->arena, struct tally);
        *value = (struct tally){.in_sweep = summary->values[i]->trials,
                                .variable = g_hash_table_lookup(variables, setting->name),
                                .setting = setting};
        g_hash_table_insert(values, setting, value);
    }
    return values;
}

static void count_once(struct tally *tally, uint64_t trial)
{
    tally->in_failure += tally->last_trial != trial;
    tally->last_trial = trial;
}

static void count_trial(const struct report *report, GHashTable *values, uint64_t trial, GPtrArray *seen,
                        struct arena *scratch)
{
    sqlite3_stmt *row = STORE_QUERY(report->store, "SELECT rolls FROM failed_rolls WHERE trial = ?", SQL_INT(trial));
    while (store_row(report->store, row)) {
        const TrialResult *result = column_message(row, 0, &trial_result__descriptor, scratch);
        for (size_t i = 0; result && i < result->n_rolls; i++)
            for (size_t j = 0; j < result->rolls[i]->n_startup; j++) {
                struct tally *value = g_hash_table_lookup(values, result->rolls[i]->startup[j]);
                if (!value)
                    continue;
                if (value->in_failure == 0)
                    g_ptr_array_add(seen, value);
                count_once(value, trial);
                count_once(value->variable, trial);
            }
    }
}

static double log_choose(uint64_t n, uint64_t k)
{
    int sign;
    return lgamma_r((double)n + 1, &sign) - lgamma_r((double)k + 1, &sign) - lgamma_r((double)(n - k) + 1, &sign);
}

/* Fisher's exact test: the odds that trials picked blindly have the value this often. */
static double chance_of(const struct suspect *s)
{
    if (s->with * s->all_among <= s->all_with * s->among || s->among > s->all_among || s->all_with > s->all_among)
        return 1;
    double chance = 0;
    for (uint64_t hits = s->with; hits <= MIN(s->among, s->all_with); hits++)
        chance += exp(log_choose(s->all_with, hits) + log_choose(s->all_among - s->all_with, s->among - hits) -
                      log_choose(s->all_among, s->among));
    return chance;
}

static int by_chance(const void *a, const void *b)
{
    double left = ((const struct suspect *)a)->chance, right = ((const struct suspect *)b)->chance;
    return (left > right) - (left < right);
}

void suspects_find(const struct report *report, GHashTable *values, struct failure *failure)
{
    g_autoptr(Arena) scratch = arena_new();
    g_autoptr(GPtrArray) seen = g_ptr_array_new();
    size_t sampled = MIN(failure->n_trials, SAMPLED_TRIALS);
    for (size_t i = 0; i < sampled; i++, arena_reset(scratch))
        count_trial(report, values, failure->trials[i * failure->n_trials / sampled], seen, scratch);
    for (size_t i = 0; i < seen->len; i++) {
        const struct tally *value = seen->pdata[i];
        struct suspect suspect = {value->setting,  value->in_failure,         value->variable->in_failure,
                                  value->in_sweep, value->variable->in_sweep, 0};
        suspect.chance = chance_of(&suspect);
        if (suspect.chance * (double)report->summary->n_values < FALSE_ALARM_RATE)
            ARENA_PUSH(report->arena, failure, suspects, suspect);
    }
    for (size_t i = 0; i < seen->len; i++) {
        struct tally *value = seen->pdata[i];
        value->in_failure = value->last_trial = value->variable->in_failure = value->variable->last_trial = 0;
    }
    if (failure->n_suspects > 1)
        qsort(failure->suspects, failure->n_suspects, sizeof *failure->suspects, by_chance);
    failure->n_suspects = MIN(failure->n_suspects, MAX_SUSPECTS);
}
