#include <string.h>

#include "agent/executor/journal_state.h"
#include "agent/vars/setting.h"
#include "common/message.h"

enum { SMALLEST_RING = 512 };

/* The same variable, in the same session or on the same node. */
static gboolean same_target(const void *a, const void *b)
{
    const struct toggle_in_force *first = a, *second = b;
    bool in_session = first->mechanism == MECHANISM__SESSION;
    return first->name == second->name && in_session == (second->mechanism == MECHANISM__SESSION) &&
           g_str_equal(first->node, second->node) && (!in_session || g_str_equal(first->worker, second->worker));
}

static guint hash_target(const void *data)
{
    const struct toggle_in_force *held = data;
    return g_direct_hash(held->name) + (held->mechanism == MECHANISM__SESSION ? 65599 * g_str_hash(held->worker) : 0);
}

struct journal *journal_new(const struct workload *workload)
{
    struct journal *journal = g_new(struct journal, 1);
    *journal = (struct journal){
        .workload = workload,
        .turning = PTHREAD_MUTEX_INITIALIZER,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .arena = arena_new(),
        .pages.lanes = g_new0(struct lane, workload->n_workers),
        .pages.ring_size = MAX(JOURNAL_OPERATIONS / MAX(workload->n_workers, 1), SMALLEST_RING),
        .in_force = g_hash_table_new_full(hash_target, same_target, g_rc_box_release, NULL),
        .pages.carried = g_ptr_array_new(),
    };
    for (size_t i = 0; i < workload->n_workers; i++)
        journal->pages.lanes[i].ring = g_new(struct entry, journal->pages.ring_size);
    return journal;
}

void journal_free(struct journal *journal)
{
    for (size_t i = 0; i < journal->workload->n_workers; i++)
        g_free(journal->pages.lanes[i].ring);
    g_free(journal->pages.lanes);
    g_ptr_array_unref(journal->pages.carried);
    g_hash_table_destroy(journal->in_force);
    arena_free(journal->arena);
    g_free(journal);
}

void script_add_toggle(struct script *script, Flavor flavor, Toggle *toggle, struct arena *arena)
{
    struct toggle_sql sql = toggle_sql(flavor, toggle, arena);
    for (size_t i = 0; i < sql.count; i++) {
        Operation *operation = MESSAGE_NEW(arena, operation);
        operation->action = "toggle";
        operation->opens_action = i == 0;
        operation->toggle = i == 0 ? toggle : NULL;
        operation->statement = MESSAGE_NEW(arena, statement);
        operation->statement->sql = (char *)sql.statements[i];
        ARENA_PUSH(arena, script, operations, operation);
    }
}

void script_add_in_force(struct script *script, Flavor flavor, const struct toggle_in_force *held, struct arena *arena)
{
    Toggle *toggle = MESSAGE_NEW(arena, toggle);
    toggle->mechanism = held->mechanism;
    toggle->setting = setting_new(arena, held->name, arena_strdup(arena, held->value));
    size_t first = script->n_operations;
    script_add_toggle(script, flavor, toggle, arena);
    for (size_t i = first; i < script->n_operations; i++) {
        Operation *operation = script->operations[i];
        operation->worker = (char *)held->worker;
        operation->node = (char *)held->node;
        operation->started = operation->ended = held->sequence;
        operation->result = "ok";
    }
}

static int by_sequence(const void *a, const void *b)
{
    uint64_t first = (*(struct toggle_in_force *const *)a)->sequence;
    uint64_t second = (*(struct toggle_in_force *const *)b)->sequence;
    return (first > second) - (first < second);
}

/* Every toggle in force, or the session toggles of `worker` if that is not NULL; the oldest first. */
static GPtrArray *toggles_in_force(const struct journal *journal, const char *worker)
{
    GPtrArray *toggles = g_ptr_array_new_with_free_func(g_rc_box_release);
    GHashTableIter iterator;
    g_hash_table_iter_init(&iterator, journal->in_force);
    for (void *key; g_hash_table_iter_next(&iterator, &key, NULL);) {
        struct toggle_in_force *held = key;
        if (!worker || (held->mechanism == MECHANISM__SESSION && strcmp(held->worker, worker) == 0))
            g_ptr_array_add(toggles, g_rc_box_acquire(held));
    }
    g_ptr_array_sort(toggles, by_sequence);
    return toggles;
}

struct script journal_session_toggles(struct journal *journal, const char *worker, struct arena *arena)
{
    struct script script = {0};
    pthread_mutex_lock(&journal->lock);
    GPtrArray *toggles = toggles_in_force(journal, worker);
    for (guint i = 0; i < toggles->len; i++)
        script_add_in_force(&script, journal->workload->server->flavor, toggles->pdata[i], arena);
    g_ptr_array_unref(toggles);
    pthread_mutex_unlock(&journal->lock);
    return script;
}

void journal_toggled(struct journal *journal, const Toggle *toggle, const char *worker, const char *node,
                     uint64_t sequence)
{
    size_t size = strlen(toggle->setting->value) + 1;
    struct toggle_in_force *held = g_rc_box_alloc(sizeof *held + size);
    *held = (struct toggle_in_force){g_intern_string(toggle->setting->name), worker, node, sequence, toggle->mechanism};
    memcpy(held->value, toggle->setting->value, size);
    pthread_mutex_lock(&journal->lock);
    g_hash_table_add(journal->in_force, held);
    pthread_mutex_unlock(&journal->lock);
}

static Operation *copy_shallow(const Operation *operation, struct arena *arena)
{
    Operation *copy = ARENA_NEW(arena, Operation);
    *copy = *operation;
    return copy;
}

void journal_begin_epoch(struct journal *journal, uint32_t number)
{
    struct journal_pages *pages = &journal->pages;
    struct arena *arena = arena_new();
    pthread_mutex_lock(&journal->turning);
    pthread_mutex_lock(&journal->lock);
    struct script steps = {0};
    for (size_t i = 0; i < pages->n_kept; i++)
        if (pages->kept[i]->step)
            ARENA_PUSH(arena, &steps, operations, copy_shallow(pages->kept[i], arena));

    g_ptr_array_unref(pages->carried);
    arena_free(journal->arena);
    journal->arena = arena;
    *pages = (struct journal_pages){.epoch = number,
                                    .lanes = pages->lanes,
                                    .ring_size = pages->ring_size,
                                    .carried = toggles_in_force(journal, NULL),
                                    .kept = steps.operations,
                                    .n_kept = steps.n_operations};
    for (size_t i = 0; i < journal->workload->n_workers; i++)
        pages->lanes[i] = (struct lane){.ring = pages->lanes[i].ring};
    pthread_mutex_unlock(&journal->lock);
    pthread_mutex_unlock(&journal->turning);
}

void journal_set_weights(struct journal *journal, const WorkloadStep *step)
{
    pthread_mutex_lock(&journal->lock);
    struct stretch stretch = {step, ARENA_ARRAY(journal->arena, uint32_t, journal->workload->n_workers)};
    for (size_t i = 0; i < journal->workload->n_workers; i++)
        stretch.actions_before[i] = journal->pages.lanes[i].actions;
    ARENA_PUSH(journal->arena, &journal->pages, stretches, stretch);
    pthread_mutex_unlock(&journal->lock);
}

void journal_next_action(struct journal *journal, size_t worker)
{
    pthread_mutex_lock(&journal->lock);
    journal->pages.lanes[worker].actions++;
    pthread_mutex_unlock(&journal->lock);
}

void journal_start(struct journal *journal, size_t worker, int32_t index, uint64_t sequence)
{
    pthread_mutex_lock(&journal->lock);
    struct lane *lane = &journal->pages.lanes[worker];
    lane->ring[lane->count++ % journal->pages.ring_size] = (struct entry){lane->actions, index, sequence, 0, "unknown"};
    pthread_mutex_unlock(&journal->lock);
}

void journal_end(struct journal *journal, size_t worker, uint64_t sequence, const char *result)
{
    pthread_mutex_lock(&journal->lock);
    struct lane *lane = &journal->pages.lanes[worker];
    struct entry *entry = &lane->ring[(lane->count - 1) % journal->pages.ring_size];
    entry->ended = sequence;
    entry->result = result;
    pthread_mutex_unlock(&journal->lock);
}

Operation *journal_keep(struct journal *journal, const Operation *operation)
{
    pthread_mutex_lock(&journal->lock);
    Operation *kept = copy_shallow(operation, journal->arena);
    kept->ended = 0;
    kept->result = "unknown";
    ARENA_PUSH(journal->arena, &journal->pages, kept, kept);
    pthread_mutex_unlock(&journal->lock);
    return kept;
}

void journal_end_kept(struct journal *journal, Operation *kept, uint64_t sequence, const char *result)
{
    pthread_mutex_lock(&journal->lock);
    kept->ended = sequence;
    kept->result = (char *)result;
    pthread_mutex_unlock(&journal->lock);
}
