#include "agent/reduce/passes.h"

enum { FINAL_RUNS = 3, MOST_SETBACKS = 8 };

/* The statement at fault goes early: its drafts need no new data, and a smaller one names fewer tables. What takes a
 * boot for each draft goes late, when there is little left to play. */
static void (*const passes[])(struct search *search) = {
    guess_steady_timing, shrink_bystanders, shrink_span,          shrink_nodes,       shrink_all_toggles,
    shrink_tables,       shrink_whole_roll, guess_one_connection, shrink_steps,       shrink_workers,
    shrink_sides,        shrink_fault_tree, shrink_bystanders,    shrink_actions,     shrink_toggles,
    shrink_transactions, shrink_statements, shrink_objects,       shrink_other_trees, shrink_configuration,
    shrink_mechanisms,
};

struct progress {
    struct search *search;
    void (*save)(const struct search *search, void *data);
    void *data;
    unsigned setbacks;
};

static bool confirm(struct progress *progress, unsigned runs)
{
    bool holds = search_confirm(progress->search, runs);
    progress->setbacks += !holds;
    if (progress->search->confirmed)
        progress->save(progress->search, progress->data);
    return holds;
}

static bool may_go_on(const struct progress *progress)
{
    return progress->setbacks < MOST_SETBACKS && !search_over(progress->search);
}

/* True if it came to a whole round that gained nothing. */
static bool run_passes(struct progress *progress)
{
    struct search *search = progress->search;
    size_t idle = 0;
    for (size_t turn = 0; idle < G_N_ELEMENTS(passes) && may_go_on(progress); turn++) {
        uint64_t before = search->gains;
        g_debug("pass %zu", turn % G_N_ELEMENTS(passes));
        passes[turn % G_N_ELEMENTS(passes)](search);
        idle = search->gains == before ? idle + 1 : 0;
        if (search_confirmation_due(search) && !confirm(progress, 1))
            idle = 0;
    }
    return may_go_on(progress);
}

bool shrink(struct search *search, void (*save)(const struct search *search, void *data), void *data)
{
    struct progress progress = {search, save, data, 0};
    while (!search->confirmed) {
        if (!guess_first_draft(search))
            return false;
        /* It takes several plays to learn how often it shows, so they should be short and steady ones. */
        if (search_may_be_unsteady(search)) {
            guess_steady_timing(search);
            shrink_span(search);
        }
        confirm(&progress, 1);
    }
    for (;;) {
        bool finished = run_passes(&progress);
        if (confirm(&progress, FINAL_RUNS))
            return finished;
        if (!may_go_on(&progress))
            return false;
    }
}
