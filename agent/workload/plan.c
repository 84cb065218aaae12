#include "agent/workload/dialect.h"
#include "common/message.h"

enum { TEAM_SIZE = 12 };

size_t workload_teams(const struct workload *workload)
{
    return 1 + workload->n_workers / TEAM_SIZE;
}

bool plan_uses(struct plan *plan, enum feature feature, unsigned percent)
{
    return plan->features[feature] && rng_percent(plan->rng, percent);
}

void plan_need(struct plan *plan, const char *name)
{
    ARENA_PUSH(plan->arena, plan, needs, arena_strdup(plan->arena, name));
}

void plan_makes(struct plan *plan, Operation *operation, const char *name)
{
    ARENA_PUSH(plan->arena, operation, makes, arena_strdup(plan->arena, name));
}

void plan_drops(struct plan *plan, Operation *operation, const char *name)
{
    ARENA_PUSH(plan->arena, operation, drops, arena_strdup(plan->arena, name));
}

void plan_allows(struct plan *plan, Operation *operation, const char *error_code)
{
    ARENA_PUSH(plan->arena, operation, allowed_errors, (char *)error_code);
}

Operation *plan_operation(struct plan *plan)
{
    Operation *operation = MESSAGE_NEW(plan->arena, operation);
    operation->action = (char *)plan->action;
    operation->epoch = plan->epoch;
    operation->needs = g_steal_pointer(&plan->needs);
    operation->n_needs = plan->n_needs;
    plan->n_needs = 0;
    ARENA_PUSH(plan->arena, &plan->script, operations, operation);
    return operation;
}

Operation *plan_sql(struct plan *plan, const char *format, ...)
{
    Operation *operation = plan_operation(plan);
    operation->statement = MESSAGE_NEW(plan->arena, statement);
    va_list args;
    va_start(args, format);
    operation->statement->sql = arena_vprintf(plan->arena, format, args);
    va_end(args);
    return operation;
}

Operation *plan_begin(struct plan *plan, enum isolation isolation)
{
    static const char *const levels[] = {"READ UNCOMMITTED", "READ COMMITTED", "REPEATABLE READ", "SERIALIZABLE"};
    Operation *begin =
        isolation == SESSION_ISOLATION ? plan_sql(plan, "BEGIN") : plan->dialect->begin_at(plan, levels[isolation]);
    begin->control = CONTROL__BEGIN;
    plan->in_transaction = true;
    return begin;
}

Operation *plan_control(struct plan *plan, Control control, const char *label)
{
    static const char *const commands[] = {
        [CONTROL__COMMIT] = "COMMIT",
        [CONTROL__ROLLBACK] = "ROLLBACK",
        [CONTROL__SAVEPOINT] = "SAVEPOINT ",
        [CONTROL__ROLLBACK_TO] = "ROLLBACK TO SAVEPOINT ",
        [CONTROL__RELEASE] = "RELEASE SAVEPOINT ",
    };
    Operation *operation = plan_sql(plan, "%s%s", commands[control], label ? label : "");
    operation->control = control;
    if (label)
        operation->label = arena_strdup(plan->arena, label);
    plan->in_transaction = control != CONTROL__COMMIT && control != CONTROL__ROLLBACK;
    return operation;
}

void plan_labelled(Operation *operation, Control control, const char *label)
{
    operation->control = control;
    operation->label = (char *)label;
}
