#include "agent/reduce/draft.h"

#include <string.h>

#include "agent/executor/epochs.h"
#include "agent/reduce/names.h"
#include "agent/reduce/tree.h"
#include "common/message.h"
#include "common/yaml_print.h"

static void *duplicate(const void *bytes, size_t size, struct arena *arena)
{
    return size ? memcpy(arena_alloc(arena, size), bytes, size) : NULL;
}

static bool is_complete(const Operation *operation)
{
    for (size_t i = 0; operation->comparison && i < operation->comparison->n_sides; i++)
        if (!operation->comparison->sides[i]->query)
            return false;
    return !operation->toggle || operation->toggle->setting;
}

bool draft_prepare(Case *recorded, struct arena *arena)
{
    for (size_t i = 0; i < recorded->n_operations; i++) {
        if (!is_complete(recorded->operations[i]))
            return false;
        tree_normalize(recorded->operations[i], arena);
    }
    return true;
}

Case *draft_copy(const Case *base, struct arena *arena)
{
    Case *draft = duplicate(base, sizeof *base, arena);
    draft->operations = duplicate(base->operations, base->n_operations * sizeof *base->operations, arena);
    return draft;
}

void draft_own_head(Case *draft, struct arena *arena)
{
    draft->spec = message_copy(arena, draft->spec);
    draft->rolls = duplicate(draft->rolls, draft->n_rolls * sizeof *draft->rolls, arena);
    for (size_t i = 0; i < draft->n_rolls; i++)
        draft->rolls[i] = message_copy(arena, draft->rolls[i]);
}

Operation *draft_own_operation(Case *draft, size_t index, struct arena *arena)
{
    return draft->operations[index] = duplicate(draft->operations[index], sizeof(Operation), arena);
}

struct actions draft_actions(const Case *draft, struct arena *arena)
{
    struct actions actions = {.of = ARENA_ARRAY(arena, size_t, draft->n_operations)};
    g_autoptr(GHashTable) current = g_hash_table_new(g_str_hash, g_str_equal); /* a worker's action, from 1 */
    for (size_t i = 0; i < draft->n_operations; i++) {
        const Operation *operation = draft->operations[i];
        size_t number = GPOINTER_TO_SIZE(g_hash_table_lookup(current, operation->worker));
        if (number == 0 || operation->opens_action || operation->step) {
            ARENA_PUSH(arena, &actions, items, ((struct action){.first = i}));
            number = actions.n_items;
            if (!operation->step)
                g_hash_table_insert(current, operation->worker, GSIZE_TO_POINTER(number));
        }
        actions.of[i] = number - 1;
        actions.items[number - 1].last = i;
        actions.items[number - 1].failed |= operation_failed(operation);
    }
    return actions;
}

bool operation_is_frame(const Operation *operation)
{
    return operation->control != CONTROL__NO_CONTROL && operation->control != CONTROL__IMPLICIT_COMMIT;
}

/* The scenario's steps decide which settings the nodes need, so they follow the case's. */
static void follow_steps(Case *draft, struct arena *arena)
{
    Scenario steps = SCENARIO__INIT;
    for (size_t i = 0; i < draft->n_operations; i++)
        if (draft->operations[i]->step)
            ARENA_PUSH(arena, &steps, steps, draft->operations[i]->step);
    draft->spec = duplicate(draft->spec, sizeof *draft->spec, arena);
    draft->spec->scenario = duplicate(draft->spec->scenario, sizeof(Scenario), arena);
    draft->spec->scenario->steps = steps.steps;
    draft->spec->scenario->n_steps = steps.n_steps;
}

Case *draft_keep(const Case *base, const bool *keep, struct arena *arena)
{
    struct actions actions = draft_actions(base, arena);
    size_t fault = draft_fault(base);
    bool *useful = ARENA_ARRAY(arena, bool, actions.n_items), *opened = ARENA_ARRAY(arena, bool, actions.n_items);
    for (size_t i = 0; i < base->n_operations; i++)
        useful[actions.of[i]] |= keep[i] && (i == fault || !operation_is_frame(base->operations[i]));

    Case *draft = draft_copy(base, arena);
    draft->n_operations = 0;
    for (size_t i = 0; i < base->n_operations; i++) {
        size_t action = actions.of[i];
        if (!keep[i] || !useful[action])
            continue;
        draft->operations[draft->n_operations++] = base->operations[i];
        if (!opened[action] && !base->operations[i]->opens_action)
            draft_own_operation(draft, draft->n_operations - 1, arena)->opens_action = true;
        opened[action] = true;
    }
    follow_steps(draft, arena);
    return draft;
}

void draft_renumber(Case *draft, size_t fault, struct arena *arena)
{
    for (size_t i = 0; i < draft->n_operations; i++) {
        Operation *operation = draft_own_operation(draft, i, arena);
        operation->started = 2 * i + 1;
        operation->ended = 2 * i + 2;
    }
    draft->finding = duplicate(draft->finding, sizeof *draft->finding, arena);
    draft->finding->sequence = fault < draft->n_operations ? draft->operations[fault]->started : 0;
}

void draft_prepend_toggles(Case *draft, Mechanism mechanism, struct settings settings, struct arena *arena)
{
    struct script script = {0};
    for (size_t i = 0; i < settings.n_items; i++) {
        Toggle *toggle = MESSAGE_NEW(arena, toggle);
        toggle->mechanism = mechanism;
        toggle->setting = settings.items[i];
        script_add_toggle(&script, draft->server->flavor, toggle, arena);
    }
    size_t added = script.n_operations, fault = draft_fault(draft);
    for (size_t i = 0; i < added; i++) {
        script.operations[i]->worker = draft->operations[0]->worker;
        script.operations[i]->node = draft->operations[0]->node;
        script.operations[i]->result = (char *)"ok";
    }
    for (size_t i = 0; i < draft->n_operations; i++)
        ARENA_PUSH(arena, &script, operations, draft->operations[i]);
    draft->operations = script.operations;
    draft->n_operations = script.n_operations;
    draft_renumber(draft, fault + added, arena);
    if (mechanism == MECHANISM__RELOAD)
        draft->operations[added]->pause_ms = RELOAD_PAUSE_MS;
}

static bool concerns_node(const Operation *operation, const char *node)
{
    if (!operation->step)
        return g_str_equal(operation->node, node);
    g_autofree char *text = yaml_print(operation->step);
    g_autofree char *as_value = g_strdup_printf(" %s\n", node);
    return strstr(text, as_value);
}

static void keep_rolls(Case *draft, const char *node, bool of_node)
{
    size_t kept = 0;
    for (size_t i = 0; i < draft->n_rolls; i++)
        if (g_str_equal(draft->rolls[i]->node, node) == of_node)
            draft->rolls[kept++] = draft->rolls[i];
    draft->n_rolls = kept;
}

Case *draft_without_node(const Case *base, size_t node, struct arena *arena)
{
    const NodeSpec *gone = base->spec->scenario->nodes[node];
    if (!*gone->replicates)
        return NULL;
    bool *keep = ARENA_ARRAY(arena, bool, base->n_operations);
    for (size_t i = 0; i < base->n_operations; i++)
        keep[i] = !concerns_node(base->operations[i], gone->name);
    Case *draft = draft_keep(base, keep, arena);
    draft_own_head(draft, arena);
    keep_rolls(draft, gone->name, false);

    Scenario *scenario = draft->spec->scenario;
    memmove(scenario->nodes + node, scenario->nodes + node + 1, (--scenario->n_nodes - node) * sizeof(NodeSpec *));
    for (size_t i = 0; i < scenario->n_nodes; i++)
        if (g_str_equal(scenario->nodes[i]->replicates, gone->name))
            scenario->nodes[i]->replicates = gone->replicates;
    for (size_t i = 0; i < scenario->n_workers; i++)
        if (g_str_equal(scenario->workers[i]->node, gone->name))
            scenario->workers[i]->node = gone->replicates;
    return draft;
}

void draft_one_node(Case *draft, const char *node, struct arena *arena)
{
    draft_own_head(draft, arena);
    Scenario *scenario = draft->spec->scenario;
    if (scenario->n_nodes == 0)
        return;
    NodeSpec *first = scenario->nodes[0];
    const char *source = first->name;
    for (size_t i = 1; i < scenario->n_nodes; i++) {
        if (g_str_equal(scenario->nodes[i]->name, node)) {
            source = node;
            first->install = scenario->nodes[i]->install;
        }
    }
    scenario->n_nodes = 1;
    keep_rolls(draft, source, true);
    if (draft->n_rolls > 0) {
        draft->rolls[0] = draft->rolls[draft->n_rolls - 1]; /* the one in force at the end */
        draft->rolls[0]->node = first->name;
        draft->n_rolls = 1;
    }
    for (size_t i = 0; i < scenario->n_workers; i++)
        scenario->workers[i]->node = first->name;
    for (size_t i = 0; i < draft->n_operations; i++)
        draft_own_operation(draft, i, arena)->node = first->name;
}

size_t draft_fault(const Case *draft)
{
    size_t index = 0;
    while (index < draft->n_operations &&
           (draft->finding->sequence == 0 || draft->operations[index]->started != draft->finding->sequence))
        index++;
    return index;
}

size_t draft_connections(const Case *draft)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < draft->n_operations; i++) {
        const Operation *operation = draft->operations[i];
        if (operation->statement || operation->comparison)
            g_hash_table_add(seen, g_strconcat(operation->worker, " ", operation->node, NULL));
    }
    return g_hash_table_size(seen);
}

bool draft_has_steps(const Case *draft)
{
    for (size_t i = 0; i < draft->n_operations; i++)
        if (draft->operations[i]->step)
            return true;
    return false;
}

static void add_settings(struct settings *all, struct settings more, struct arena *arena)
{
    for (size_t i = 0; i < more.n_items; i++)
        ARENA_PUSH(arena, all, items, more.items[i]);
}

struct settings draft_startup_settings(const Case *draft, const NodeSpec *node, struct arena *arena)
{
    struct settings all = {0};
    const Scenario *scenario = draft->spec->scenario;
    add_settings(&all, SETTINGS_OF(scenario, config), arena);
    for (size_t i = 0; i < scenario->n_nodes; i++)
        if (!node || scenario->nodes[i] == node)
            add_settings(&all, SETTINGS_OF(scenario->nodes[i], config), arena);
    add_settings(&all, SETTINGS_OF(draft->spec, pinned), arena);
    for (size_t i = 0; i < draft->n_rolls; i++)
        if (!node || g_str_equal(draft->rolls[i]->node, node->name))
            add_settings(&all, SETTINGS_OF(draft->rolls[i], startup), arena);
    return all;
}

bool operation_reads(const Operation *operation)
{
    if (operation->comparison)
        return true;
    if (!operation->statement || operation->watched || !operation->opens_action)
        return false;
    const char *sql = operation->statement->sql + strspn(operation->statement->sql, "( ");
    return (g_str_has_prefix(sql, "SELECT ") || g_str_has_prefix(sql, "WITH ")) && !text_has_word(sql, "INSERT") &&
           !text_has_word(sql, "UPDATE") && !text_has_word(sql, "DELETE");
}

bool operation_is_housekeeping(const Operation *operation)
{
    return g_str_equal(operation->action, ACTION_SCHEMA) || g_str_equal(operation->action, ACTION_LOAD);
}

bool operation_failed(const Operation *operation)
{
    return (operation->statement || operation->comparison) && !g_str_equal(operation->result, "ok");
}

bool operation_is_server_wide(const Operation *operation)
{
    return operation->toggle && operation->toggle->mechanism != MECHANISM__SESSION;
}

Operation *operation_beside(const Operation *beside, const char *sql, Control control, struct arena *arena)
{
    Operation *operation = MESSAGE_NEW(arena, operation);
    operation->action = beside->action;
    operation->epoch = beside->epoch;
    operation->worker = beside->worker;
    operation->node = beside->node;
    operation->control = control;
    operation->result = (char *)"ok";
    operation->statement = MESSAGE_NEW(arena, statement);
    operation->statement->sql = arena_strdup(arena, sql);
    return operation;
}
