#include "agent/executor/transaction.h"

#include <string.h>

#include "agent/executor/transcript.h"

static const Operation *operation_at(const struct transaction *transaction, guint index)
{
    return g_array_index(transaction->members, struct member, index).operation;
}

void transaction_init(struct transaction *transaction)
{
    *transaction = (struct transaction){.members = g_array_new(FALSE, FALSE, sizeof(struct member))};
}

void transaction_clear(struct transaction *transaction)
{
    g_array_unref(transaction->members);
}

void transaction_forget(struct transaction *transaction)
{
    *transaction = (struct transaction){.members = g_array_set_size(transaction->members, 0)};
}

static void commit(struct transaction *transaction, struct owned *owned)
{
    for (guint i = 0; i < transaction->members->len; i++)
        owned_apply(owned, operation_at(transaction, i));
    transaction_forget(transaction);
}

/* The number of members up to the savepoint, itself included; all of them if there is none. */
static guint through_savepoint(const struct transaction *transaction, const char *label)
{
    for (guint i = transaction->members->len; i > 0; i--) {
        const Operation *operation = operation_at(transaction, i - 1);
        if (operation->control == CONTROL__SAVEPOINT && strcmp(operation->label, label) == 0)
            return i;
    }
    return transaction->members->len;
}

static void release(struct transaction *transaction, const char *label)
{
    guint first = through_savepoint(transaction, label);
    for (guint i = transaction->members->len; i >= first && i > 0; i--)
        if (operation_at(transaction, i - 1)->control == CONTROL__SAVEPOINT)
            g_array_remove_index(transaction->members, i - 1);
}

/* Whether later statements may rely on what this one sets up. */
static bool is_relied_on(const Operation *operation)
{
    static const char *const words[] = {"ALTER", "CLOSE", "CREATE", "DECLARE", "DROP", "SET", NULL};
    return operation->n_makes || operation->n_drops || sql_begins_with(operation->statement->sql, words);
}

void transaction_note(struct transaction *transaction, struct member member, const struct phrases *phrases,
                      struct owned *owned)
{
    const Operation *operation = member.operation;
    switch (operation->control) {
    case CONTROL__BEGIN:
        transaction->begin = operation;
        /* fall through */
    case CONTROL__FRAMING:
    case CONTROL__SAVEPOINT:
        g_array_append_val(transaction->members, member);
        break;
    case CONTROL__ROLLBACK_TO:
        g_array_set_size(transaction->members, through_savepoint(transaction, operation->label));
        break;
    case CONTROL__RELEASE:
        release(transaction, operation->label);
        break;
    case CONTROL__PREPARE:
        transaction->begin = NULL;
        transaction->prepare = operation;
        break;
    case CONTROL__COMMIT:
    case CONTROL__COMMIT_PREPARED:
    case CONTROL__IMPLICIT_COMMIT:
        commit(transaction, owned);
        owned_apply(owned, operation);
        break;
    case CONTROL__ROLLBACK:
    case CONTROL__ROLLBACK_PREPARED:
        transaction_forget(transaction);
        break;
    default:
        if (!transaction->begin || !phrases->undoes_all)
            owned_apply(owned, operation);
        else if (is_relied_on(operation))
            g_array_append_val(transaction->members, member);
    }
}

static bool lists(char *const *names, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(names[i], name) == 0)
            return true;
    return false;
}

bool transaction_sees(const struct transaction *transaction, struct owned *owned, const char *name)
{
    for (guint i = transaction->members->len; i > 0; i--) {
        const Operation *operation = operation_at(transaction, i - 1);
        if (lists(operation->makes, operation->n_makes, name))
            return true;
        if (lists(operation->drops, operation->n_drops, name))
            return false;
    }
    return owned_has(owned, name);
}

bool transaction_has_ddl(const struct transaction *transaction)
{
    for (guint i = 0; i < transaction->members->len; i++)
        if (operation_at(transaction, i)->n_makes || operation_at(transaction, i)->n_drops)
            return true;
    return false;
}
