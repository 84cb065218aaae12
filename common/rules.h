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

/* The first rule that matches, or NULL. `failure` is the id that the finding is filed under. */
const Rule *rule_set_match(const struct rule_set *set, const Finding *finding, const struct signature *signature,
                           const char *failure, const ServerInfo *server);

/* Adds the features that `rules` mute on `server` to the scenario's `shape.without`. The rules are valid. */
void rules_mute(const Rules *rules, const ServerInfo *server, Scenario *scenario, struct arena *arena);
