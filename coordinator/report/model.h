/* What a report says, whatever its format. All of it lives in the report's arena. */
#pragma once

#include "coordinator/triage/filing.h"

struct names {
    const char **items;
    size_t n_items;
};

/* A startup value that a failure's trials had more often than chance allows. */
struct suspect {
    const Setting *setting;
    uint64_t with, among;         /* the failure's trials that had it, of those that rolled the variable */
    uint64_t all_with, all_among; /* the same for the whole sweep */
    double chance;
};

struct failure {
    struct signature signature;
    FindingKind kind;
    enum failure_state state;
    bool first_seen; /* no earlier sweep had it */
    bool came_back;
    uint64_t count, first_ms;
    uint64_t forms;           /* how many signatures its findings have of their own */
    uint64_t *trials, *seeds; /* distinct, and rising */
    size_t n_trials, n_seeds;
    struct names hosts, versions;

    uint64_t example; /* the finding that the rest is about */
    const Finding *finding, *gist;
    const TrialPlace *place;
    const Rule *rule;
    const char *baseline;       /* the install that shows it too, or NULL */
    const char *clean_baseline; /* the one that replayed it and did not, or NULL */
    const char *bundle;         /* below the output folder, or NULL */
    const char *left_behind;    /* or NULL */
    const char *repro;          /* or NULL */
    const Reduction *reduction;
    struct suspect *suspects;
    size_t n_suspects;
};

struct coverage {
    uint64_t variables, values;
    uint64_t pairs, possible_pairs; /* of the values that were rolled, two variables at a time */
};

struct report {
    struct arena *arena;
    struct store *store;
    const char *dir;
    const ReportRequest *request;

    uint64_t sweep;
    const char *scenario, *state, *note;
    uint64_t planned, trials, started_ms, elapsed_ms;
    const Rules *rules;
    const Summary *summary;
    const ActionStats *total;
    struct coverage coverage;
    struct failure *failures; /* by novelty, then severity */
    size_t n_failures;
    uint64_t by_state[STATE_EXPECTED + 1];
};

/* `report` has its first four fields, and a transaction is open. */
bool report_load(struct report *report, uint64_t sweep, struct error *err);
void suspects_find(const struct report *report, GHashTable *values, struct failure *failure);
/* Indexes the sweep's rolled values for `suspects_find`. */
GHashTable *suspects_index(const struct report *report);
struct coverage coverage_of(const Summary *summary);

const char *state_word(enum failure_state state);
