#include "agent/check/ledger.h"

#include <string.h>

#include "agent/check/excuses.h"
#include "agent/check/ledger_model.h"
#include "common/message.h"

enum { KEPT_COMMITS = 1024, SHOWN_COMMITS = 8, SHOWN_SQL_BYTES = 400 };

/* A transaction that changed a table. */
struct commit {
    Effect **effects;
    size_t n_effects;
    const char *sql;
    struct hazard hazard;
    bool in_doubt;
};

/* `base` and then `commits` give `now`, but for a last commit that is in doubt. Keeping them tells a table that has
 * fallen back to an earlier state, which a setting may explain, from one in a state that it never had. */
struct book {
    pthread_mutex_t lock;
    char *table;
    struct model *base, *now;
    struct commit *commits;
    size_t n_commits;
    struct arena *arena;   /* for the commits */
    const char *upkeep;    /* the last statement since the last commit that was to keep the contents, or NULL */
    bool trimmed;          /* older commits were folded into `base` */
    bool blind;            /* after a finding, until the table is dropped */
    uint64_t settled;      /* when it was last read in full */
    uint64_t session;      /* the one that used it last */
    uint32_t disturbances; /* of the node, at that time */
};

struct ledger {
    pthread_mutex_t lock;
    GHashTable *books; /* by table. None is ever removed */
};

static void book_free(void *pointer)
{
    struct book *book = pointer;
    model_free(book->base);
    model_free(book->now);
    arena_free(book->arena);
    pthread_mutex_destroy(&book->lock);
    g_free(book->table);
    g_free(book);
}

struct ledger *ledger_new(void)
{
    struct ledger *ledger = g_new0(struct ledger, 1);
    pthread_mutex_init(&ledger->lock, NULL);
    ledger->books = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, book_free);
    return ledger;
}

void ledger_free(struct ledger *ledger)
{
    g_hash_table_destroy(ledger->books);
    pthread_mutex_destroy(&ledger->lock);
    g_free(ledger);
}

bool drops_table(const Watched *watched)
{
    return watched->n_effects == 1 && watched->effects[0]->kind == EFFECT__KIND__DROP_TABLE;
}

/* The table's book, locked. NULL if no statement has created the table so far. */
static struct book *open_book(struct ledger *ledger, const Watched *watched)
{
    pthread_mutex_lock(&ledger->lock);
    struct book *book = g_hash_table_lookup(ledger->books, watched->table);
    if (!book && watched->n_effects && watched->effects[0]->kind == EFFECT__KIND__CREATE_TABLE) {
        book = g_new(struct book, 1);
        *book = (struct book){
            .table = g_strdup(watched->table), .base = model_new(), .now = model_new(), .arena = arena_new()};
        pthread_mutex_init(&book->lock, NULL);
        g_hash_table_insert(ledger->books, book->table, book);
    }
    pthread_mutex_unlock(&ledger->lock);
    if (book)
        pthread_mutex_lock(&book->lock);
    return book;
}

static enum applied apply_all(struct model *model, Effect *const *effects, size_t n_effects)
{
    enum applied overall = UNCHANGED;
    for (size_t i = 0; i < n_effects; i++) {
        enum applied applied = model_apply(model, effects[i]);
        if (applied == REFUSED)
            return REFUSED;
        overall = MAX(overall, applied);
    }
    return overall;
}

static bool concerns(const struct deed *deed, const char *table)
{
    return !deed->undone && deed->watched->n_effects && strcmp(deed->watched->table, table) == 0;
}

static void apply_pending(struct model *model, const struct transaction *transaction, const char *table)
{
    for (size_t i = 0; i < transaction->n_deeds; i++)
        if (concerns(&transaction->deeds[i], table))
            apply_all(model, transaction->deeds[i].watched->effects, transaction->deeds[i].watched->n_effects);
}

static void go_blind(struct book *book)
{
    const Effect drop = {.kind = EFFECT__KIND__DROP_TABLE};
    model_apply(book->base, &drop);
    model_apply(book->now, &drop);
    book->commits = NULL;
    book->n_commits = 0;
    book->upkeep = NULL;
    arena_reset(book->arena);
    book->blind = true;
}

/* What a table was seen to hold. */
struct sight {
    const Audit *audit;
    const char *sql;
    bool whole; /* the audit names every column that the table has */
    bool exists;
    const struct db_row *rows;
    size_t n_rows;
    uint64_t hash;
};

struct digest {
    size_t n_rows;
    uint64_t hash;
};

static void digest_row(void *context, const struct db_row *row)
{
    struct digest *digest = context;
    digest->n_rows++;
    digest->hash += row_hash(row);
}

static void see_rows(struct sight *sight, const struct db_result *result)
{
    sight->exists = true;
    sight->rows = result->rows;
    sight->n_rows = result->n_rows;
    for (size_t i = 0; i < result->n_rows; i++)
        sight->hash += row_hash(&result->rows[i]);
}

static bool same_shape(const struct model *model, const struct sight *sight)
{
    if (!sight->exists)
        return !model_exists(model);
    return model_has_columns(model, sight->audit->columns, sight->audit->n_columns, sight->whole);
}

static bool matches(const struct model *model, const struct sight *sight)
{
    struct digest digest = {0};
    if (!same_shape(model, sight))
        return false;
    model_rows(model, sight->audit, digest_row, &digest);
    return digest.n_rows == sight->n_rows && digest.hash == sight->hash;
}

static const char *last_commits(const struct book *book, size_t from, struct arena *arena)
{
    g_autoptr(GString) text = g_string_new("");
    for (size_t i = from; i < MIN(book->n_commits, from + SHOWN_COMMITS); i++)
        g_string_append_printf(text, "%s%s\n", book->commits[i].sql, book->commits[i].in_doubt ? " -- no answer" : "");
    return arena_strdup(arena, text->str);
}

/* `lost` is the first commit that is gone, or all of them if the table is in no state that it ever had. */
static void report(struct watch *watch, const struct node *node, const struct book *book, const struct model *model,
                   const struct sight *sight, size_t lost, const char *excuse)
{
    g_autoptr(Arena) arena = arena_new();
    struct row_collector expected = {.arena = arena};
    struct row_set actual = {0};
    bool same = same_shape(model, sight);
    if (same)
        model_rows(model, sight->audit, row_collect, &expected);
    for (size_t i = 0; i < sight->n_rows; i++)
        row_set_add(&actual, &sight->rows[i], arena);

    bool fell_back = lost < book->n_commits || excuse;
    const char *what = fell_back                             ? "has lost its last acknowledged commits"
                       : !same                               ? "has other columns than its commits gave it"
                       : actual.n_rows < expected.set.n_rows ? "lacks rows that were committed"
                       : actual.n_rows > expected.set.n_rows ? "has rows that were deleted or never committed"
                                                             : "has other values than were committed";
    bool lost_write = fell_back || (same && actual.n_rows != expected.set.n_rows);
    Finding *finding = finding_new(
        arena, lost_write ? FINDING_KIND__LOST_WRITE : FINDING_KIND__CORRUPTION, "ledger", node_name(node),
        "table \"%s\" %s%s", book->table, what,
        !fell_back && book->disturbances != node_disturbances(node) ? ", after a restart or another fault" : "");
    if (excuse) {
        finding->excuse = (char *)excuse;
        finding->code = "excused";
    }
    size_t first_shown = lost < book->n_commits ? lost : book->n_commits - MIN(book->n_commits, SHOWN_COMMITS);
    finding_add(arena, finding, lost < book->n_commits ? "lost" : "last_commits",
                last_commits(book, first_shown, arena));
    if (book->upkeep)
        finding_add(arena, finding, "then", book->upkeep);
    watch_report(watch, arena, finding, sight->sql,
                 same ? row_set_lacking(&expected.set, &actual, arena) : model_columns(model, arena),
                 sight->exists ? row_set_lacking(&actual, &expected.set, arena) : "no table");
}

/* Finds the newest of the book's states that the table has, and returns how many commits led to it, or
 * SIZE_MAX. */
static size_t find_state(const struct book *book, const struct sight *sight, struct model **found)
{
    size_t kept = SIZE_MAX;
    g_autoptr(Model) model = model_copy(book->base);
    for (size_t i = 0; i <= book->n_commits; i++) {
        if (matches(model, sight)) {
            kept = i;
            g_clear_pointer(found, model_free);
            *found = model_copy(model);
        }
        if (i < book->n_commits)
            apply_all(model, book->commits[i].effects, book->commits[i].n_effects);
    }
    return kept;
}

/* An excuse that covers each acknowledged commit from `first` on. */
static const char *excuse_from(struct watch *watch, const struct book *book, size_t first, const struct node *node)
{
    const char *excuse = NULL;
    for (size_t i = book->n_commits; i-- > first;)
        if (!book->commits[i].in_doubt &&
            !(excuse = excuses_for_loss(watch, &book->commits[i].hazard, book->settled, node)))
            return NULL;
    return excuse;
}

static bool in_doubt(const struct book *book)
{
    return book->n_commits && book->commits[book->n_commits - 1].in_doubt;
}

static void reconcile(struct watch *watch, const struct node *node, struct book *book, const struct sight *sight)
{
    size_t acknowledged = book->n_commits - in_doubt(book);
    watch->verdicts[CHECK_LEDGER]++;
    if (matches(book->now, sight)) {
        book->n_commits = acknowledged;
        return;
    }
    struct model *found = NULL;
    size_t kept = find_state(book, sight, &found);
    if (!found) {
        /* The columns may tell that DDL which got no answer has happened. */
        if (in_doubt(book) && !same_shape(book->now, sight))
            apply_all(book->now, book->commits[acknowledged].effects, book->commits[acknowledged].n_effects);
        const char *excuse = book->trimmed ? excuse_from(watch, book, 0, node) : NULL;
        report(watch, node, book, book->now, sight, book->n_commits, excuse);
        go_blind(book);
        return;
    }
    if (kept < acknowledged)
        report(watch, node, book, book->now, sight, kept, excuse_from(watch, book, kept, node));
    else
        book->commits[kept - 1].in_doubt = false;
    book->n_commits = kept;
    model_free(book->now);
    book->now = found;
}

/* `locked_read` waits for a commit whose answer was lost, should it still be under way. Only its last
 * statement may give rows, or an empty table would seem to hold those of the first. */
static const struct {
    const char *columns;
    const char *locked_read;
} queries[] = {
    [FLAVOR__POSTGRES] = {"SELECT attname FROM pg_attribute WHERE attrelid = to_regclass('%s') AND attnum > 0"
                          " AND NOT attisdropped AND attgenerated = '' ORDER BY attnum",
                          "LOCK TABLE %1$s IN SHARE MODE; %2$s"},
    [FLAVOR__MYSQL] = {"SELECT column_name FROM information_schema.columns WHERE table_schema = DATABASE()"
                       " AND table_name = '%s' AND extra NOT REGEXP '(VIRTUAL|STORED) GENERATED'"
                       " ORDER BY ordinal_position",
                       "SELECT count(*) INTO @n FROM %1$s LOCK IN SHARE MODE; %2$s"},
};

/* Reads the table in full, and finds out which commits it holds. False if the server did not say. */
static bool settle(struct visit *visit, struct book *book)
{
    struct arena *arena = visit->arena;
    Flavor flavor = db_flavor(visit->db);
    uint64_t now = recorder_sequence(visit->watch->recorder);
    const struct db_result *result =
        visit_query(visit, CHECK_LEDGER, arena_printf(arena, queries[flavor].columns, book->table));
    if (!result)
        return false;
    struct sight sight = {.sql = "SELECT k", .whole = true};
    Audit *audit = MESSAGE_NEW(arena, audit);
    for (size_t i = 0; i < result->n_rows; i++) {
        if (strcmp(result->rows[i].cells[0], "k") == 0)
            continue;
        ARENA_PUSH(arena, audit, columns, arena_strdup(arena, result->rows[i].cells[0]));
        sight.sql = arena_printf(arena, "%s, %s", sight.sql, result->rows[i].cells[0]);
    }
    sight.audit = audit;
    sight.sql = arena_printf(arena, "%s FROM %s", sight.sql, book->table);
    if (result->n_rows) {
        const char *sql =
            in_doubt(book) ? arena_printf(arena, queries[flavor].locked_read, book->table, sight.sql) : sight.sql;
        if (!(result = visit_query(visit, CHECK_LEDGER, sql)) || result->truncated) {
            if (db_alive(visit->db))
                go_blind(book);
            return false;
        }
        see_rows(&sight, result);
    }
    reconcile(visit->watch, visit->node, book, &sight);
    book->settled = now;
    return true;
}

/* A new connection to a node that Squall has disturbed may find fewer commits than the last one left. */
static bool settle_if_needed(struct watch_session *session, struct book *book)
{
    bool unsure = in_doubt(book) || (book->session != session->opened && node_disturbances(session->node));
    if (unsure && book->session && !book->blind) {
        g_autoptr(Arena) arena = arena_new();
        struct visit visit;
        if (!visit_open(&visit, session->watch, session->node, arena))
            return false;
        bool settled = settle(&visit, book);
        visit_close(&visit);
        if (!settled)
            return false;
    }
    book->session = session->opened;
    book->disturbances = node_disturbances(session->node);
    return true;
}

bool ledger_admit(struct watch_session *session, const Watched *watched)
{
    if (!watched->n_effects && !watched->audit)
        return true;
    struct book *book = open_book(session->watch->ledger, watched);
    if (!book)
        return drops_table(watched);
    bool admitted = settle_if_needed(session, book) && !book->blind;
    if (admitted) {
        g_autoptr(Model) outline = model_outline(book->now);
        const Audit *audit = watched->audit;
        apply_pending(outline, &session->transaction, book->table);
        admitted = apply_all(outline, watched->effects, watched->n_effects) != REFUSED &&
                   (!audit || model_has_columns(outline, audit->columns, audit->n_columns, false));
    } else if (drops_table(watched)) {
        go_blind(book);
        admitted = true;
    }
    pthread_mutex_unlock(&book->lock);
    return admitted;
}

void ledger_audit(struct watch_session *session, const struct deed *deed, const struct db_result *result)
{
    struct book *book = open_book(session->watch->ledger, deed->watched);
    if (!book)
        return;
    g_autoptr(Model) pending = session->transaction.n_deeds ? model_copy(book->now) : NULL;
    if (pending)
        apply_pending(pending, &session->transaction, book->table);
    const struct model *model = pending ? pending : book->now;
    struct sight sight = {.audit = deed->watched->audit, .sql = deed->sql};
    see_rows(&sight, result);
    session->watch->verdicts[CHECK_LEDGER]++;
    if (!book->blind && !matches(model, &sight)) {
        report(session->watch, session->node, book, model, &sight, book->n_commits, NULL);
        go_blind(book);
    }
    pthread_mutex_unlock(&book->lock);
}

static void keep_commit(struct book *book, struct commit commit)
{
    Effect **effects = ARENA_ARRAY(book->arena, Effect *, commit.n_effects);
    for (size_t i = 0; i < commit.n_effects; i++)
        effects[i] = message_copy(book->arena, commit.effects[i]);
    commit.effects = effects;
    commit.sql = arena_strdup(book->arena, commit.sql);
    ARENA_PUSH(book->arena, book, commits, commit);
}

static void trim(struct book *book)
{
    g_autoptr(Arena) old = book->arena;
    const struct commit *commits = book->commits;
    size_t n_commits = book->n_commits;
    book->arena = arena_new();
    book->commits = NULL;
    book->n_commits = 0;
    book->trimmed = true;
    for (size_t i = 0; i < n_commits; i++) {
        if (i < n_commits / 2)
            apply_all(book->base, commits[i].effects, commits[i].n_effects);
        else
            keep_commit(book, commits[i]);
    }
}

/* Takes the transaction's deeds on the book's table, from `first` on. */
static void enter(struct watch_session *session, struct book *book, size_t first, enum ending ending)
{
    const struct transaction *transaction = &session->transaction;
    struct commit commit = {.in_doubt = ending == IN_DOUBT};
    for (size_t i = first; i < transaction->n_deeds; i++) {
        const struct deed *deed = &transaction->deeds[i];
        if (!concerns(deed, book->table) || (book->blind && (!drops_table(deed->watched) || commit.in_doubt)))
            continue;
        book->blind = false;
        for (size_t j = 0; j < deed->watched->n_effects; j++)
            ARENA_PUSH(session->arena, &commit, effects, deed->watched->effects[j]);
        commit.sql = arena_printf(session->arena, "%s%.*s; ", commit.sql ? commit.sql : "", SHOWN_SQL_BYTES, deed->sql);
    }
    if (!commit.n_effects)
        return;
    if (!commit.in_doubt && apply_all(book->now, commit.effects, commit.n_effects) == UNCHANGED) {
        if (commit.effects[0]->kind == EFFECT__KIND__REWRITE)
            book->upkeep = arena_strdup(book->arena, commit.sql);
        return;
    }
    book->upkeep = NULL;
    if (book->n_commits == KEPT_COMMITS)
        trim(book);
    commit.hazard = excuses_hazard(session);
    keep_commit(book, commit);
}

void ledger_end(struct watch_session *session, enum ending ending)
{
    const struct transaction *transaction = &session->transaction;
    g_autoptr(GPtrArray) entered = g_ptr_array_new();
    for (size_t i = 0; ending != ROLLED_BACK && i < transaction->n_deeds; i++) {
        const struct deed *deed = &transaction->deeds[i];
        struct book *book = deed->watched->n_effects ? open_book(session->watch->ledger, deed->watched) : NULL;
        if (!book)
            continue;
        if (!g_ptr_array_find(entered, book, NULL))
            enter(session, book, i, ending);
        g_ptr_array_add(entered, book);
        pthread_mutex_unlock(&book->lock);
    }
}

void ledger_check(const struct round *round)
{
    struct visit *primary = &round->visits[0];
    GHashTableIter books;
    void *book;
    g_hash_table_iter_init(&books, primary->watch->ledger->books);
    while (g_hash_table_iter_next(&books, NULL, &book))
        if (!((struct book *)book)->blind && (model_exists(((struct book *)book)->now) || in_doubt(book)))
            settle(primary, book);
}
