#include "agent/workload/sql.h"

#include <string.h>

#include "agent/workload/dialect.h"
#include "common/message.h"

static const char QUOTED[] = "'~0'";

struct sql *sql_new(struct plan *plan, const char *format, struct sql *const *children, size_t n_children)
{
    struct sql *node = sql_word(plan, format);
    node->children = memcpy(ARENA_ARRAY(plan->arena, struct sql *, n_children), children, n_children * sizeof node);
    node->n_children = n_children;
    return node;
}

struct sql *sql_word(struct plan *plan, const char *text)
{
    struct sql *node = ARENA_NEW(plan->arena, struct sql);
    node->format = text;
    node->id = ++plan->parts;
    return node;
}

struct sql *sql_printf(struct plan *plan, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    struct sql *node = sql_word(plan, arena_vprintf(plan->arena, format, args));
    va_end(args);
    return node;
}

struct sql *sql_count(struct plan *plan, uint32_t count)
{
    struct sql *node = sql_printf(plan, "%u", count);
    node->count = count > 1;
    return node;
}

struct sql *sql_list(struct plan *plan, const char *joiner)
{
    struct sql *list = sql_word(plan, NULL);
    list->joiner = joiner;
    return list;
}

void sql_append(struct plan *plan, struct sql *list, struct sql *item)
{
    ARENA_PUSH(plan->arena, list, children, item);
}

struct sql *sql_append_optional(struct plan *plan, struct sql *list, struct sql *item)
{
    struct sql *place = sql_optional(SQL(plan, "~0", item));
    sql_append(plan, list, place);
    return place;
}

struct sql *sql_optional(struct sql *node)
{
    node->optional = true;
    return node;
}

struct sql *sql_feature(struct sql *node, enum feature feature)
{
    node->feature = feature;
    return node;
}

struct sql *sql_simplest(struct sql *node, const char *simplest)
{
    node->simplest = simplest;
    return node;
}

struct sql *sql_rewritable(struct sql *node, enum rewrite rewrite, const char *rewritten)
{
    node->rewrite = rewrite;
    node->rewritten = rewritten;
    return node;
}

struct sql *sql_quoted(struct plan *plan, struct sql *node)
{
    return SQL(plan, QUOTED, node);
}

struct printer {
    struct plan *plan;
    struct arena *arena;
    struct sql *parameters;
    Statement *statement;
    size_t length;
    enum rewrite rewrite;
    bool quoting;
};

static void put(struct printer *out, const char *text, size_t length)
{
    if (!length)
        return;
    char *sql = out->statement->sql = arena_grow(out->arena, out->statement->sql, out->length + 2 * length + 1);
    if (!out->quoting) {
        memcpy(sql + out->length, text, length);
        out->length += length;
        return;
    }
    for (size_t i = 0; i < length; i++) {
        if (text[i] == '\'')
            sql[out->length++] = '\'';
        sql[out->length++] = text[i];
    }
}

static Part *open_part(struct printer *out, const struct sql *node, const char *separator)
{
    if (!(node->scope || node->feature || node->optional || node->count || node->simplest))
        return NULL;
    Part *part = MESSAGE_NEW(out->arena, part);
    part->id = node->id;
    part->start = (uint32_t)out->length;
    part->type = node->scope ? node->scope * TYPE_COUNT + node->type : 0;
    part->feature = (char *)feature_infos[node->feature].name;
    part->optional = node->optional;
    part->count = node->count;
    if (node->optional && separator)
        part->separator = (char *)separator;
    if (node->simplest)
        part->simplest = (char *)node->simplest;
    if (node->object)
        part->object = (char *)node->object;
    ARENA_PUSH(out->arena, out->statement, parts, part);
    return part;
}

static void print_node(struct printer *out, const struct sql *node, const char *separator);

static void print_format(struct printer *out, const struct sql *node)
{
    const char *rest = node->rewrite & out->rewrite ? node->rewritten : node->format;
    const char *mark = rest;
    for (; *(mark = strchrnul(mark, '~')); mark++) {
        if (!node->n_children || !g_ascii_isdigit(mark[1]))
            continue;
        put(out, rest, (size_t)(mark - rest));
        bool was_quoting = out->quoting;
        out->quoting |= node->format == QUOTED;
        print_node(out, node->children[mark[1] - '0'], NULL);
        out->quoting = was_quoting;
        rest = mark + 2;
    }
    put(out, rest, (size_t)(mark - rest));
}

static void print_node(struct printer *out, const struct sql *node, const char *separator)
{
    if (!node)
        return;
    if (node->rewrite == REWRITE_PARAMETERS && out->rewrite == REWRITE_PARAMETERS) {
        sql_append(out->plan, out->parameters, node->children[0]);
        node = SQL(out->plan, out->plan->dialect->parameter, sql_printf(out->plan, "%zu", out->parameters->n_children));
    }
    Part *part = open_part(out, node, separator);
    if (!node->joiner)
        print_format(out, node);
    for (size_t i = 0; node->joiner && i < node->n_children; i++) {
        if (i > 0)
            put(out, node->joiner, strlen(node->joiner));
        print_node(out, node->children[i], node->joiner);
    }
    if (part)
        part->end = (uint32_t)out->length;
}

static struct printer print(struct plan *plan, const struct sql *tree, enum rewrite rewrite)
{
    struct printer out = {plan, plan->arena, sql_list(plan, ", "), MESSAGE_NEW(plan->arena, statement),
                          .rewrite = rewrite};
    out.statement->sql = arena_alloc(plan->arena, 256);
    print_node(&out, tree, NULL);
    return out;
}

Statement *sql_print(struct plan *plan, const struct sql *tree, enum rewrite rewrite)
{
    return print(plan, tree, rewrite).statement;
}

struct sql *sql_parameters(struct plan *plan, const struct sql *tree)
{
    return print(plan, tree, REWRITE_PARAMETERS).parameters;
}

Operation *plan_statement(struct plan *plan, const struct sql *tree)
{
    Operation *operation = plan_operation(plan);
    operation->statement = sql_print(plan, tree, REWRITE_NONE);
    return operation;
}
