/* A rules file, matched against a finding. */
#include "common/message.h"
#include "common/rules.h"
#include "common/yaml_message.h"
#include "fuzz.h"

void fuzz_one(const char *text, size_t size G_GNUC_UNUSED, struct arena *arena)
{
    struct error err;
    const Rules *rules = yaml_message_parse(arena, &rules__descriptor, "rules", text, NULL, &err);
    g_autoptr(RuleSet) set = rules ? rule_set_new(rules, &err) : NULL;
    if (!set)
        return;
    ServerInfo *server = MESSAGE_NEW(arena, server_info);
    server->flavor = FLAVOR__POSTGRES;
    server->version = 160002;
    Finding *finding = MESSAGE_NEW(arena, finding);
    finding->kind = FINDING_KIND__INTERNAL_ERROR;
    finding->message = "variable not found in subplan target list";
    struct signature signature = signature_of(finding, arena);
    rule_set_match(set, finding, &signature, server);
    rules_mute(rules, server, MESSAGE_NEW(arena, scenario), arena);
}
