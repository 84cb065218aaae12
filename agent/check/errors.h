/* The errors check: what an error says about the server, by its code. */
#pragma once

#include "agent/db/db.h"
#include "proto/case.pb-c.h"

enum error_class {
    ERROR_ORDINARY,  /* the data, a limit, a setting, or an object that another worker took away */
    ERROR_CONFLICT,  /* with another transaction; a second try may succeed */
    ERROR_CANCELLED, /* by Squall or by a timeout */
    ERROR_INVALID,   /* the statement's own fault */
    ERROR_HOST,      /* no memory or disk */
    /* These are findings. */
    ERROR_UNEXPECTED, /* a valid statement cannot get it */
    ERROR_INTERNAL,
    ERROR_CORRUPTION,
};

/* The first rule that matches decides. A table ends with a NULL code. */
struct error_rule {
    const char *code; /* a final * stands for the rest of a SQLSTATE */
    enum error_class class;
    const char *reason;
    /* These narrow a code that the server uses for several things. */
    const char *function; /* raised by this source function */
    const char *cause;    /* the message holds this number or name, which no language changes */
    bool in_query;        /* the statement writes nothing */
};

extern const struct error_rule postgres_error_rules[], mysql_error_rules[];

/* Never NULL. `sql` got the error. */
const struct error_rule *error_rule_for(Flavor flavor, const struct db_result *result, const char *sql);
/* Whether `operation` says that it may get this error. */
bool error_allowed(const Operation *operation, const struct error_rule *rule, const char *code);
/* The finding for an error that `statement` got on `node`. */
Finding *error_finding(const struct error_rule *rule, const struct db_result *result, const Statement *statement,
                       const char *node, struct arena *arena);
