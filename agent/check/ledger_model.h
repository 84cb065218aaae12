/* What one ledger table must hold. It knows nothing of servers. */
#pragma once

#include "agent/check/row_sets.h"
#include "proto/watched.pb-c.h"

/* Past these an effect is refused. Keys count from 0. */
enum { MODEL_MAX_KEYS = 1 << 17, MODEL_MAX_REPEATS = 1 << 16, MODEL_MAX_COLUMNS = 256 };

typedef struct model Model; /* for g_autoptr(Model) */

/* Of a table that does not exist. */
struct model *model_new(void);
struct model *model_copy(const struct model *model);
void model_free(struct model *model);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Model, model_free)

enum applied {
    REFUSED, /* it names what is not there, or makes what is. The model is as it was */
    UNCHANGED,
    CHANGED,
};

enum applied model_apply(struct model *model, const Effect *effect);
/* Of a table with the same columns and no rows, on which effects are tried cheaply. */
struct model *model_outline(const struct model *model);

bool model_exists(const struct model *model);
/* Whether the table has these columns, and, if `only`, no others beside `k`. */
bool model_has_columns(const struct model *model, char *const *names, size_t n_names, bool only);
/* The columns' names, for people. */
const char *model_columns(const struct model *model, struct arena *arena);

/* Shows `row` each row that the audit must return. The table has the audit's columns. */
void model_rows(const struct model *model, const Audit *audit, void (*row)(void *context, const struct db_row *row),
                void *context);
