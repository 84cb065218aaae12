#include "agent/reduce/passes.h"

enum { FINAL_RUNS = 3, MOST_SETBACKS = 8 };

struct pass {
    void (*run)(struct search *search);
    bool confirm; /* on fresh servers afterwards, even for a steady failure */
};

/* The statement at fault goes early: its drafts need no new data, and a smaller one names fewer tables. */
static const struct pass passes[] = {
    {shrink_bystanders, false},    {shrink_nodes, false},      {shrink_steps, false},
    {guess_one_connection, false}, {shrink_workers, false},    {shrink_sides, false},
    {shrink_fault_tree, false},    {shrink_bystanders, false}, {shrink_toggles, false},
    {shrink_configuration, false}, {shrink_actions, false},    {shrink_transactions, false},
    {shrink_statements, true},     {shrink_objects, false},    {shrink_other_trees, false},
    {shrink_mechanisms, true},
};

struct progress {
    struct search *search;
    void (*save)(const struct search *search, void *data);
    void *data;
    uint64_t confirmed_gains;
    unsigned setbacks;
};

static bool confirm(struct progress *progress, unsigned runs)
{
    bool holds = search_confirm(progress->search, runs);
    progress->confirmed_gains = progress->search->gains;
    progress->setbacks += !holds;
    if (progress->search->confirmed)
        progress->save(progress->search, progress->data);
    return holds;
}

bool shrink(struct search *search, void (*save)(const struct search *search, void *data), void *data)
{
    struct progress progress = {search, save, data, 0, 0};
    while (!search->confirmed) {
        if (!guess_first_draft(search))
            return false;
        shrink_bystanders(search);
        confirm(&progress, 1);
    }

    size_t idle = 0; /* passes in a row that gained nothing */
    for (size_t turn = 0; idle < G_N_ELEMENTS(passes) && !search_over(search); turn++) {
        const struct pass *pass = &passes[turn % G_N_ELEMENTS(passes)];
        uint64_t before = search->gains;
        g_debug("pass %zu", turn % G_N_ELEMENTS(passes));
        pass->run(search);
        idle = search->gains == before ? idle + 1 : 0;
        bool due = search->gains != progress.confirmed_gains && (pass->confirm || search_is_unsteady(search));
        if (due && !confirm(&progress, 1) && progress.setbacks >= MOST_SETBACKS)
            break;
    }
    bool finished = idle == G_N_ELEMENTS(passes) && !search_over(search);
    return confirm(&progress, FINAL_RUNS) && finished;
}
