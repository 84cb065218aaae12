/* Rules for known failures. */
#pragma once

#include "common/error.h"
#include "common/signature.h"
#include "proto/rules.pb-c.h"
#include "proto/scenario.pb-c.h"

enum { RULES_FORMAT = 1 };

/* Rules, checked and compiled. `rules` outlives the result. An error blames the rule or the value at fault. */
struct rule_set *rule_set_new(const Rules *rules, struct error *err);
void rule_set_free(struct rule_set *set);
typedef struct rule_set RuleSet; /* for g_autoptr(RuleSet) */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RuleSet, rule_set_free)

/* The first rule that matches, or NULL. */
const Rule *rule_set_match(const struct rule_set *set, const Finding *finding, const struct signature *signature,
                           const ServerInfo *server);

/* The flavor and the version as a rule names them, such as "postgres 16.2" or "mariadb 10.11.6". */
const char *rules_server_name(const ServerInfo *server, struct arena *arena);

/* Adds the features that `rules` mute on `server` to the scenario's `shape.without`. A feature in focus stays on. */
void rules_mute(const Rules *rules, const ServerInfo *server, Scenario *scenario, struct arena *arena);
