#include "coordinator/triage/filing.h"

#include <string.h>

#include "common/rules.h"

enum { MAX_SPLIT_DEPTH = 8, MAX_CACHED_RULES = 64 };

struct sweep_rules {
    struct arena *arena;
    const Rules *rules;
    struct rule_set *set; /* NULL if the sweep has none */
};

static void free_rules(void *data)
{
    struct sweep_rules *cached = data;
    rule_set_free(cached->set);
    arena_free(cached->arena);
    g_free(cached);
}

GHashTable *filing_rules_new(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, free_rules);
}

static const struct sweep_rules *rules_of(struct triage *triage, uint64_t sweep)
{
    struct sweep_rules *cached = g_hash_table_lookup(triage->rules, GSIZE_TO_POINTER(sweep));
    if (cached)
        return cached;
    if (g_hash_table_size(triage->rules) >= MAX_CACHED_RULES)
        g_hash_table_remove_all(triage->rules);
    cached = g_new0(struct sweep_rules, 1);
    cached->arena = arena_new();
    sqlite3_stmt *row = STORE_QUERY(triage->store, "SELECT rules FROM rule_sets WHERE sweep = ?", SQL_INT(sweep));
    while (store_row(triage->store, row))
        cached->rules = column_message(row, 0, &rules__descriptor, cached->arena);
    struct error ignored; /* they were checked when they were stored */
    cached->set = cached->rules ? rule_set_new(cached->rules, &ignored) : NULL;
    g_hash_table_insert(triage->rules, GSIZE_TO_POINTER(sweep), cached);
    return cached;
}

const char *failure_find(struct store *store, const char *start, struct arena *arena, struct error *err)
{
    const char *id = NULL;
    size_t matches = 0;
    sqlite3_stmt *row = STORE_QUERY(
        store, "SELECT id FROM failures WHERE ?1 != '' AND substr(id, 1, length(?1)) = lower(?1)", SQL_TEXT(start));
    for (; store_row(store, row); matches++)
        id = arena_strdup(arena, column_text(row, 0));
    if (matches == 1)
        return id;
    error_set(err,
              matches ? "several failures have an id that starts with \"%.40s\"" : "no failure has the id \"%.40s\"",
              start);
    return NULL;
}

struct signature failure_load(struct store *store, const char *id, struct arena *arena)
{
    struct signature signature = {.text = "", .title = ""};
    sqlite3_stmt *row = STORE_QUERY(store,
                                    "SELECT id, signature, title, weak, coarse FROM failures"
                                    " WHERE id = (SELECT coalesce(merged_into, id) FROM failures WHERE id = ?)",
                                    SQL_TEXT(id));
    while (store_row(store, row)) {
        g_strlcpy(signature.id, column_text(row, 0), sizeof signature.id);
        signature.text = arena_strdup(arena, column_text(row, 1));
        signature.title = arena_strdup(arena, column_text(row, 2));
        signature.weak = column_int(row, 3);
        signature.coarse = column_int(row, 4);
    }
    return signature;
}

const Finding *failure_cause(struct store *store, const char *id, struct arena *arena)
{
    const Finding *cause = NULL;
    sqlite3_stmt *row = STORE_QUERY(store, "SELECT cause FROM failures WHERE id = ?", SQL_TEXT(id));
    while (store_row(store, row))
        cause = column_message(row, 0, &finding__descriptor, arena);
    return cause;
}

void filing_register(struct triage *triage, const Finding *gist, const struct signature *signature)
{
    bool is_cause = gist && finding_is_cause(gist);
    STORE_RUN(triage->store,
              "INSERT OR IGNORE INTO failures (id, signature, title, weak, coarse, cause) VALUES (?, ?, ?, ?, ?, ?)",
              SQL_TEXT(signature->id), SQL_TEXT(signature->text), SQL_TEXT(signature->title), SQL_INT(signature->weak),
              SQL_INT(signature->coarse), SQL_MESSAGE(is_cause ? gist : NULL));
}

/* Whether `cause` has only what most queries have, and `finding` has more than that. */
static bool says_too_little(const Finding *cause, const Finding *finding)
{
    static const char *const common[] = {"joins",        "outer_joins", "aggregates", "distinct",
                                         "conditionals", "truth_tests", "limit",      NULL};
    return (finding_has_only(cause, common) && !finding_has_only(finding, common)) ||
           (finding_is_plain(cause) && !finding_is_plain(finding));
}

/* Whether `finding` has all that was enough to make `cause` go wrong. One bug shows through several checks and several
 * flips of settings, so the check does not count, and one shared setting will do. */
static bool explains(const Finding *cause, const Finding *finding)
{
    for (size_t i = 0; i < cause->n_features; i++)
        if (!finding_has_feature(finding, cause->features[i]))
            return false;
    for (size_t i = 0; i < cause->n_culprits; i++)
        if (finding_has_culprit(finding, cause->culprits[i]->name))
            return true;
    /* A flip of the settings check may just as well have put the answer right. */
    bool needs_settings = finding->n_culprits > 0 && !g_str_equal(finding->check, "settings");
    return cause->n_culprits == 0 && cause->n_features > 0 && !needs_settings && !says_too_little(cause, finding);
}

/* Damaged data shows to every check that reads it, and on its own node it may show before any check has named it. This
 * is the signature of the trial's first corruption that the finding may be an echo of, else NULL. */
static const char *first_damage(struct store *store, uint64_t finding, uint64_t trial, const Finding *gist,
                                struct arena *arena)
{
    FindingKind kind = gist->kind;
    bool may_echo = kind == FINDING_KIND__CORRUPTION || kind == FINDING_KIND__LOST_WRITE ||
                    kind == FINDING_KIND__REPLICATION || (kind == FINDING_KIND__SERVER_LOG && gist->n_frames < 2) ||
                    (finding_is_plain(gist) && gist->narrowed && gist->n_culprits == 0);
    if (!may_echo || *gist->excuse)
        return NULL;
    const char *first = NULL;
    sqlite3_stmt *row = STORE_QUERY(
        store,
        "SELECT id, own, gist FROM findings WHERE trial = ? AND kind IN (?, ?) AND state != ? ORDER BY kind != ?2, id",
        SQL_INT(trial), SQL_INT(FINDING_KIND__CORRUPTION), SQL_INT(FINDING_KIND__SERVER_LOG), SQL_INT(STATE_EXPECTED));
    while (store_row(store, row)) {
        const Finding *damage = column_message(row, 2, &finding__descriptor, arena);
        bool logged = damage && damage->kind == FINDING_KIND__SERVER_LOG;
        if (!damage || (logged && !(g_str_equal(damage->code, CODE_DAMAGE) && g_str_equal(gist->code, CODE_DAMAGE))))
            continue;
        bool foretold = kind != FINDING_KIND__CORRUPTION && !logged &&
                        (g_str_equal(damage->node, gist->node) || g_str_equal(gist->code, CODE_DAMAGE));
        if (!first && (column_int(row, 0) < finding || foretold))
            first = arena_strdup(arena, column_text(row, 1));
    }
    return first;
}

static const char *first_text(struct store *store, sqlite3_stmt *row, struct arena *arena)
{
    const char *text = NULL;
    while (store_row(store, row))
        text = arena_strdup(arena, column_text(row, 0));
    return text;
}

/* Bad memory gives a signal one time and fails an assertion another. This is the first signature with the same frames,
 * unless both are assertions; else NULL. */
static const char *first_crash_there(struct store *store, const struct signature *own, struct arena *arena)
{
    const char *frames = g_strrstr(own->text, " in ");
    if (own->weak || !frames || !strstr(frames, " < "))
        return NULL;
    return first_text(
        store,
        STORE_QUERY(store,
                    "SELECT id FROM failures WHERE substr(signature, -length(?1)) = ?1 AND (id = ?2"
                    " OR signature GLOB 'crash SIG*' OR (signature GLOB 'crash *' AND ?3 GLOB 'crash SIG*'))"
                    " ORDER BY rowid LIMIT 1",
                    SQL_TEXT(frames), SQL_TEXT(own->id), SQL_TEXT(own->text)),
        arena);
}

/* One write that ignores another shows as any of these anomalies, depending on who reads what afterwards. This is the
 * first of their signatures that was seen, if the finding is one; else NULL. */
static const char *first_alike_anomaly(struct store *store, const Finding *gist, struct arena *arena)
{
    sqlite3_stmt *row = STORE_QUERY(
        store,
        "WITH codes (code) AS (VALUES ('internal'), ('lost-append'), ('incompatible-order'), ('G0'), ('G-single'))"
        " SELECT id FROM failures JOIN codes ON signature GLOB 'isolation isolation: ' || code || ':*'"
        " WHERE ? IN codes ORDER BY failures.rowid LIMIT 1",
        SQL_TEXT(gist->code));
    return first_text(store, row, arena);
}

struct form {
    const char *id;
    const Finding *gist;
    size_t size;
    unsigned weight; /* goes up by one each time its sightings double */
    bool apart;
};

/* The smallest first, then the most frequent, then the oldest. */
static int compare_forms(const void *a, const void *b)
{
    const struct form *left = a, *right = b;
    return left->size != right->size ? (int)left->size - (int)right->size : (int)right->weight - (int)left->weight;
}

static GArray *load_forms(struct store *store, struct arena *arena)
{
    GArray *forms = g_array_new(false, false, sizeof(struct form));
    sqlite3_stmt *row =
        STORE_QUERY(store, "SELECT id, cause, sightings, apart FROM failures WHERE cause IS NOT NULL ORDER BY rowid");
    while (store_row(store, row)) {
        const Finding *gist = column_message(row, 1, &finding__descriptor, arena);
        struct form form = {arena_strdup(arena, column_text(row, 0)), gist,
                            gist ? gist->n_features + gist->n_culprits : 0, g_bit_storage(column_int(row, 2)),
                            column_int(row, 3)};
        if (gist)
            g_array_append_val(forms, form);
    }
    g_array_sort(forms, compare_forms);
    return forms;
}

/* The most frequent of the earlier forms that explain `form`, or NULL. Narrowing mostly ends in a bug's smallest form,
 * so one that is far rarer than `form` is another bug's. */
static const struct form *likeliest_cause(const GArray *forms, const struct form *form)
{
    const struct form *best = NULL;
    for (guint i = 0; i < forms->len && !form->apart; i++) {
        const struct form *cause = &g_array_index(forms, struct form, i);
        if (cause == form)
            break;
        if (cause->weight + 1 >= form->weight && (!best || cause->weight > best->weight) &&
            explains(cause->gist, form->gist))
            best = cause;
    }
    return best;
}

/* The narrowed or reduced wrong result that takes this one in, or else its own signature. */
static const char *root_cause(struct store *store, const Finding *gist, const char *own, struct arena *arena)
{
    g_autoptr(GArray) forms = load_forms(store, arena);
    const struct form unnarrowed = {.id = own, .gist = gist}, *form = &unnarrowed;
    for (guint i = 0; i < forms->len; i++)
        if (g_str_equal(g_array_index(forms, struct form, i).id, own))
            form = &g_array_index(forms, struct form, i);
    for (const struct form *cause; (cause = likeliest_cause(forms, form));)
        form = cause;
    return form->id;
}

/* The signature that the finding is a form of, or NULL. */
static const char *kindred(struct store *store, const Finding *gist, const struct signature *own, struct arena *arena)
{
    switch (gist->kind) {
    case FINDING_KIND__WRONG_RESULT:
        return root_cause(store, gist, own->id, arena);
    case FINDING_KIND__CRASH:
        return first_crash_there(store, own, arena);
    case FINDING_KIND__ISOLATION:
        return first_alike_anomaly(store, gist, arena);
    default:
        return NULL;
    }
}

/* What a split's pattern is searched in: a line for each fact. */
static GString *searched_text(struct store *store, uint64_t finding, const TrialPlace *place, struct arena *arena)
{
    GString *text = g_string_new(NULL);
    g_string_printf(text, "seed=%zu\nagent=%s\ninstall=%s\nscenario=%s\n", (size_t)place->seed, place->agent,
                    place->install, place->scenario);
    sqlite3_stmt *row = STORE_QUERY(store, "SELECT raw FROM evidence WHERE finding = ?", SQL_INT(finding));
    while (store_row(store, row)) {
        const Finding *raw = column_message(row, 0, &finding__descriptor, arena);
        if (!raw)
            continue;
        g_string_append_printf(text, "node=%s\ncheck=%s\nmessage=%s\n", raw->node, raw->check, raw->message);
        for (size_t i = 0; i < raw->n_frames; i++)
            g_string_append_printf(text, "frame=%s\n", raw->frames[i]);
        for (size_t i = 0; i < raw->n_features; i++)
            g_string_append_printf(text, "feature=%s\n", raw->features[i]);
        for (size_t i = 0; i < raw->n_culprits; i++)
            g_string_append_printf(text, "setting=%s\n", raw->culprits[i]->name);
        for (size_t i = 0; i < raw->n_evidence; i++)
            g_string_append_printf(text, "%s=%s\n", raw->evidence[i]->name, raw->evidence[i]->value);
    }
    return text;
}

static const char *matching_split(struct store *store, const char *failure, uint64_t finding, const TrialPlace *place,
                                  struct arena *arena)
{
    const char *found = NULL;
    sqlite3_stmt *row =
        STORE_QUERY(store, "SELECT pattern FROM splits WHERE failure = ? ORDER BY rowid", SQL_TEXT(failure));
    while (store_row(store, row)) {
        g_autoptr(GString) text = searched_text(store, finding, place, arena);
        if (!found && g_regex_match_simple(column_text(row, 0), text->str, G_REGEX_RAW | G_REGEX_MULTILINE, 0))
            found = arena_strdup(arena, column_text(row, 0));
    }
    return found;
}

static enum failure_state judge(struct store *store, const Finding *gist, const Rule *rule, const char *failure,
                                uint64_t sweep)
{
    if (*gist->excuse)
        return STATE_EXPECTED;
    bool known =
        rule && !rule->fixed &&
        !STORE_RUN(store, "SELECT fixed_after < ? FROM failures WHERE id = ?", SQL_INT(sweep), SQL_TEXT(failure));
    return known ? STATE_KNOWN : STATE_NEW;
}

static size_t rule_number(const Rules *rules, const Rule *rule)
{
    for (size_t i = 0; rule && i < rules->n_rules; i++)
        if (rules->rules[i] == rule)
            return i + 1;
    return 0;
}

struct filing filing_file(struct triage *triage, uint64_t finding, const TrialPlace *place, const Finding *gist,
                          struct arena *arena)
{
    struct store *store = triage->store;
    struct signature own = signature_of(gist, arena);
    filing_register(triage, gist, &own);
    bool apart = STORE_RUN(store, "SELECT apart FROM failures WHERE id = ?", SQL_TEXT(own.id));
    const char *damage = apart ? NULL : first_damage(store, finding, place->trial, gist, arena);
    const char *first = apart || damage ? damage : kindred(store, gist, &own, arena);
    struct signature failure = failure_load(store, first ? first : own.id, arena);
    /* What a reduction made of its form may have a smaller cause in turn. */
    const Finding *reduced = first && strcmp(first, failure.id) != 0 ? failure_cause(store, failure.id, arena) : NULL;
    if (reduced)
        failure = failure_load(store, root_cause(store, reduced, failure.id, arena), arena);
    const char *pattern;
    for (int i = 0; i < MAX_SPLIT_DEPTH && (pattern = matching_split(store, failure.id, finding, place, arena)); i++) {
        struct signature part = signature_split(&failure, pattern, arena);
        filing_register(triage, NULL, &part);
        failure = failure_load(store, part.id, arena);
    }

    const struct sweep_rules *rules = rules_of(triage, place->sweep);
    const Rule *rule = rules->set ? rule_set_match(rules->set, gist, &failure, place->server) : NULL;
    if (rules->set && !rule && strcmp(own.id, failure.id) != 0) {
        /* A reduction may have found settings or features that this finding could not tell of. */
        const Finding *cause = failure_cause(store, failure.id, arena);
        rule = rule_set_match(rules->set, gist, &own, place->server);
        rule = rule || !cause ? rule : rule_set_match(rules->set, cause, &failure, place->server);
    }
    enum failure_state state = judge(store, gist, rule, failure.id, place->sweep);
    STORE_RUN(store, "UPDATE findings SET own = ?, failure = ?, state = ?, rule = ? WHERE id = ?", SQL_TEXT(own.id),
              SQL_TEXT(failure.id), SQL_INT(state), SQL_INT(rule_number(rules->rules, rule)), SQL_INT(finding));
    STORE_RUN(store, "UPDATE bundles SET failure = ? WHERE finding = ?", SQL_TEXT(failure.id), SQL_INT(finding));
    return (struct filing){failure, state, damage != NULL};
}

static void refile(struct triage *triage, uint64_t finding, struct arena *arena)
{
    const TrialPlace *place = NULL;
    const Finding *gist = NULL;
    sqlite3_stmt *row = STORE_QUERY(triage->store, "SELECT place, gist FROM findings WHERE id = ?", SQL_INT(finding));
    while (store_row(triage->store, row)) {
        place = column_message(row, 0, &trial_place__descriptor, arena);
        gist = column_message(row, 1, &finding__descriptor, arena);
    }
    if (place && gist)
        filing_file(triage, finding, place, gist, arena);
}

void filing_redo(struct triage *triage, sqlite3_stmt *query, const Finding *cause)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(GArray) findings = g_array_new(false, false, sizeof(uint64_t));
    for (; store_row(triage->store, query); arena_reset(arena)) {
        uint64_t id = column_int(query, 0);
        const Finding *gist = column_message(query, 1, &finding__descriptor, arena);
        if (gist && (!cause || explains(cause, gist)))
            g_array_append_val(findings, id);
    }
    for (size_t i = 0; i < findings->len; i++, arena_reset(arena))
        refile(triage, g_array_index(findings, uint64_t, i), arena);
}

void filing_redo_failure(struct triage *triage, const char *failure)
{
    filing_redo(triage,
                STORE_QUERY(triage->store, "SELECT id, gist FROM findings WHERE failure = ?", SQL_TEXT(failure)), NULL);
}

void filing_merge(struct triage *triage, const char *from, const char *into)
{
    if (g_str_equal(from, into))
        return;
    STORE_RUN(triage->store, "UPDATE failures SET merged_into = ?1 WHERE ?2 IN (id, merged_into)", SQL_TEXT(into),
              SQL_TEXT(from));
    filing_redo_failure(triage, from);
}
