/* A worker's private tables hold what its commits put there. */
#pragma once

#include "agent/check/watch_state.h"

struct ledger *ledger_new(void);
void ledger_free(struct ledger *ledger);

bool ledger_admit(struct watch_session *session, const Watched *watched);
void ledger_audit(struct watch_session *session, const struct deed *deed, const struct db_result *result);
void ledger_end(struct watch_session *session, enum ending ending);
void ledger_check(const struct round *round);

/* Whether the statement does nothing but drop its table, which ends every model of it. */
bool drops_table(const Watched *watched);
