/* The scenario's own actions. */
#include <string.h>

#include "agent/workload/actions/actions.h"
#include "agent/workload/actions/compare.h"
#include "agent/workload/actions/target.h"
#include "agent/workload/schema/value.h"
#include "common/suggest.h"

enum placeholder { TABLE, COLUMN, VALUE, ID, INT_COLUMN, INT, WORKER, PREDICATE, PLACEHOLDER_COUNT };

static const char *const placeholders[PLACEHOLDER_COUNT] = {"table",      "column", "value",  "id",
                                                            "int_column", "int",    "worker", "predicate"};

/* The length of the word in braces that `text` starts with, or 0. */
static size_t braced_word(const char *text)
{
    size_t length = *text == '{' && g_ascii_isalpha(text[1]) ? strspn(text + 1, G_CSET_a_2_z G_CSET_A_2_Z "_") : 0;
    return length && text[length + 1] == '}' ? length : 0;
}

static enum placeholder placeholder_at(const char *text)
{
    size_t length = braced_word(text);
    enum placeholder found = 0;
    while (found < PLACEHOLDER_COUNT &&
           (strlen(placeholders[found]) != length || g_ascii_strncasecmp(text + 1, placeholders[found], length) != 0))
        found++;
    return found;
}

/* In quotes, an unknown word in braces is the user's own text, such as an array. */
static bool validate_placeholders(const char *sql, struct error *err)
{
    bool quoted = false;
    for (const char *at = sql; *at; at++) {
        quoted ^= *at == '\'';
        if (quoted || !braced_word(at) || placeholder_at(at) < PLACEHOLDER_COUNT)
            continue;
        g_autofree char *word = g_strndup(at + 1, braced_word(at));
        suggest_refuse(err, "placeholder", word, placeholders, PLACEHOLDER_COUNT);
        err->subject = sql;
        return false;
    }
    return true;
}

bool user_action_validate(const UserAction *action, struct error *err)
{
    if (!*action->name)
        return error_about(err, action, "an action needs a name");
    if (!action->n_sql)
        return error_about(err, action, "the action \"%s\" has no sql", action->name);
    if (action->in_order && action->shuffled)
        return error_about(err, action, "the action \"%s\" cannot be both in_order and shuffled", action->name);
    for (size_t i = 0; i < action->n_sql; i++)
        if (!validate_placeholders(action->sql[i], err))
            return false;
    return true;
}

/* What the statements of one turn agree on. */
struct turn {
    struct plan *plan;
    const struct table *table;
    const struct column *column, *int_column;
    uint32_t id;
};

static bool is_data(const struct column *column)
{
    return column->role == ROLE_DATA;
}

static bool is_integer_data(const struct column *column)
{
    return is_data(column) && column->type->type == TYPE_INT && !column->type->narrow && !column->type->reading;
}

static struct turn turn_draw(struct plan *plan, const UserAction *action)
{
    struct turn turn = {plan, schema_pick(plan, (struct table_filter){.stored = true, .shared = true})};
    if (!turn.table || (turn.table->empty && !action->read_only))
        turn.table = ((const struct schema *)plan->state)->tables[0];
    turn.column = table_pick_column(plan, turn.table, is_data);
    turn.int_column = table_pick_column(plan, turn.table, is_integer_data);
    turn.id = ids_draw(plan, turn.table, 1).first;
    return turn;
}

static struct sql *fill(const struct turn *turn, enum placeholder placeholder)
{
    struct plan *plan = turn->plan;
    switch (placeholder) {
    case TABLE:
        return table_name(plan, turn->table);
    case COLUMN:
        return sql_word(plan, turn->column->name);
    case VALUE:
        return value_for(plan, turn->column);
    case ID:
        return sql_printf(plan, "%u", turn->id);
    case INT_COLUMN:
        return sql_word(plan, turn->int_column->name);
    case INT:
        return sql_printf(plan, "%u", rng_below(plan->rng, 100));
    case WORKER:
        return sql_printf(plan, "%zu", plan->worker);
    default:
        return row_expression(plan, turn->table, TYPE_BOOL, false);
    }
}

static struct sql *expand(const struct turn *turn, const char *sql)
{
    struct plan *plan = turn->plan;
    struct sql *pieces = sql_list(plan, "");
    const char *rest = sql;
    for (const char *at = sql; (at = strchr(at, '{')); at++) {
        enum placeholder placeholder = placeholder_at(at);
        if (placeholder == PLACEHOLDER_COUNT)
            continue;
        sql_append(plan, pieces, sql_word(plan, arena_strndup(plan->arena, rest, (size_t)(at - rest))));
        sql_append(plan, pieces, fill(turn, placeholder));
        rest = at + braced_word(at) + 2;
    }
    sql_append(plan, pieces, sql_word(plan, rest));
    return pieces;
}

static const Control controls[] = {CONTROL__BEGIN,       CONTROL__COMMIT,    CONTROL__ROLLBACK,
                                   CONTROL__ROLLBACK_TO, CONTROL__SAVEPOINT, CONTROL__RELEASE};

/* A group for each of `controls`, which holds the savepoint's name if there is one. */
static void *compile_controls(void *unused)
{
    (void)unused;
    return g_regex_new("^\\s*(?:(BEGIN(?!\\s+NOT\\b)|START\\s+TRANSACTION)\\b.*"
                       "|(COMMIT|END)(?:\\s+(?:WORK|TRANSACTION))?"
                       "|(ROLLBACK|ABORT)(?:\\s+(?:WORK|TRANSACTION))?"
                       "|ROLLBACK\\s+(?:(?:WORK|TRANSACTION)\\s+)?TO\\s+(?:SAVEPOINT\\s+)?(\\S+)"
                       "|SAVEPOINT\\s+(\\S+)"
                       "|RELEASE\\s+(?:SAVEPOINT\\s+)?(\\S+))\\s*$",
                       G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
}

/* The executor must know of the user's transactions, to open them again after an error. */
static void note_control(struct plan *plan, Operation *operation)
{
    static GOnce regex = G_ONCE_INIT;
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(g_once(&regex, compile_controls, NULL), operation->statement->sql, 0, &match))
        return;
    int group = g_match_info_get_match_count(match) - 1;
    g_autofree char *label = g_match_info_fetch(match, group);
    operation->control = controls[group - 1];
    if (operation->control >= CONTROL__SAVEPOINT)
        operation->label = arena_strdup(plan->arena, label);
    else
        plan->in_transaction = operation->control == CONTROL__BEGIN;
}

static void write_statement(const struct turn *turn, const UserAction *action, size_t index)
{
    struct plan *plan = turn->plan;
    struct sql *tree = expand(turn, action->sql[index]);
    bool stands_alone = action->in_order || action->shuffled;
    if (action->compare && !plan->in_transaction && (stands_alone || index == action->n_sql - 1)) {
        Comparison *comparison = plan_comparison(plan);
        comparison_add(plan, comparison, "", sql_print(plan, tree, REWRITE_NONE));
        comparison_add_flipped(plan, comparison);
    } else {
        note_control(plan, plan_statement(plan, tree));
    }
    for (size_t i = 0; i < action->n_errors; i++)
        plan_allows(plan, plan->script.operations[plan->script.n_operations - 1], action->errors[i]);
}

bool user_action_write(struct plan *plan, const UserAction *action, size_t *turns)
{
    struct turn turn = turn_draw(plan, action);
    bool whole = !action->in_order && !action->shuffled;
    size_t next = action->shuffled ? rng_below(plan->rng, action->n_sql) : *turns % action->n_sql;
    do
        write_statement(&turn, action, next++);
    while (next < action->n_sql && (whole || plan->in_transaction));
    *turns = next;
    return true;
}
