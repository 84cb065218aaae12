#include "agent/vars/history.h"

#include <pthread.h>

#include "agent/vars/readback.h"
#include "agent/vars/value.h"
#include "common/message.h"

enum { MAX_PAST = 100000, SNAPSHOT_PAST = 500 };

/* Ticks order the history's own calls, since two of them may bring the same sequence number. */
struct entry {
    const char *name; /* interned, in lower case */
    const char *value;
    Mechanism mechanism;
    bool made;                  /* the server accepted it */
    bool outranked;             /* a later change was made, but may not have taken effect yet */
    size_t began, ended;        /* ticks; `ended` is 0 while it is under way */
    uint64_t from, until, gone; /* sequence numbers: it may hold from `from` to `gone`, and does from `until` */
};

struct history {
    pthread_mutex_t lock;
    GStringChunk *texts;
    const char *node;
    size_t tick;
    size_t boot_tick;
    bool auto_conf_reset;
    GArray *live; /* the entries that may hold now, oldest first */
    GArray *past;
    struct arena *roll_arena;
    NodeSettings *roll;
};

struct history *history_new(const char *node)
{
    struct history *history = g_new0(struct history, 1);
    pthread_mutex_init(&history->lock, NULL);
    history->texts = g_string_chunk_new(4096);
    history->node = g_string_chunk_insert(history->texts, node);
    history->live = g_array_new(false, false, sizeof(struct entry));
    history->past = g_array_new(false, false, sizeof(struct entry));
    history->roll_arena = arena_new();
    history->roll = MESSAGE_NEW(history->roll_arena, node_settings);
    return history;
}

void history_free(struct history *history)
{
    if (!history)
        return;
    pthread_mutex_destroy(&history->lock);
    g_string_chunk_free(history->texts);
    g_array_unref(history->live);
    g_array_unref(history->past);
    arena_free(history->roll_arena);
    g_free(history);
}

static struct entry *entry_at(GArray *entries, size_t index)
{
    return &g_array_index(entries, struct entry, index);
}

static const char *intern_name(struct history *history, const char *name)
{
    g_autofree char *folded = g_strdelimit(g_ascii_strdown(name, -1), "-", '_');
    return g_string_chunk_insert_const(history->texts, folded);
}

static struct entry *add(struct history *history, Mechanism mechanism, const Setting *setting, uint64_t now)
{
    struct entry entry = {.name = intern_name(history, setting->name),
                          .value = g_string_chunk_insert_const(history->texts, setting->value),
                          .mechanism = mechanism,
                          .began = ++history->tick,
                          .from = now};
    g_array_append_val(history->live, entry);
    return entry_at(history->live, history->live->len - 1);
}

static void retire(struct history *history, size_t index, uint64_t now)
{
    if (history->past->len == MAX_PAST)
        g_array_remove_range(history->past, 0, MAX_PAST / 2);
    entry_at(history->live, index)->gone = now;
    g_array_append_vals(history->past, entry_at(history->live, index), 1);
    g_array_remove_index(history->live, (guint)index);
}

/* The changes that were made to `name` have taken effect by now. */
static void settle(struct history *history, const char *name, uint64_t now)
{
    for (size_t i = history->live->len; i-- > 0;) {
        struct entry *entry = entry_at(history->live, i);
        if (entry->name == name && entry->made && !entry->until)
            entry->until = MAX(now, 1);
        if (entry->name == name && entry->outranked)
            retire(history, i, now);
    }
}

static bool has_made_reload(struct history *history, const char *name)
{
    for (size_t i = 0; i < history->live->len; i++) {
        const struct entry *entry = entry_at(history->live, i);
        if (entry->name == name && entry->mechanism == MECHANISM__RELOAD && entry->made)
            return true;
    }
    return false;
}

void history_boot(struct history *history, uint32_t run, struct settings roll, struct settings config, uint64_t now)
{
    pthread_mutex_lock(&history->lock);
    for (size_t i = history->live->len; i-- > 0;) {
        struct entry *entry = entry_at(history->live, i);
        if (entry->mechanism != MECHANISM__RELOAD || entry->outranked || history->auto_conf_reset)
            retire(history, i, now);
        else if (entry->made && !entry->until)
            entry->until = MAX(now, 1);
    }
    for (size_t i = 0; i < config.n_items; i++) {
        if (has_made_reload(history, intern_name(history, config.items[i]->name)))
            continue;
        struct entry *entry = add(history, MECHANISM__STARTUP, config.items[i], now);
        entry->made = true;
        entry->ended = entry->began;
        entry->until = MAX(now, 1);
    }
    history->auto_conf_reset = false;
    history->boot_tick = history->tick;

    NodeSettings rolled = NODE_SETTINGS__INIT;
    rolled.run = run;
    rolled.startup = roll.items;
    rolled.n_startup = roll.n_items;
    arena_reset(history->roll_arena);
    history->roll = message_copy(history->roll_arena, &rolled);
    pthread_mutex_unlock(&history->lock);
}

void history_reset_auto_conf(struct history *history)
{
    pthread_mutex_lock(&history->lock);
    history->auto_conf_reset = true;
    pthread_mutex_unlock(&history->lock);
}

size_t history_begin(struct history *history, const Toggle *toggle, uint64_t now)
{
    pthread_mutex_lock(&history->lock);
    size_t change = add(history, toggle->mechanism, toggle->setting, now)->began;
    pthread_mutex_unlock(&history->lock);
    return change;
}

static void end_change(struct history *history, size_t index, enum change_result result, uint64_t now)
{
    if (result == CHANGE_REFUSED) {
        g_array_remove_index(history->live, (guint)index);
        return;
    }
    struct entry *change = entry_at(history->live, index);
    change->ended = ++history->tick;
    change->made = result == CHANGE_MADE;
    for (size_t i = 0; change->made && i < history->live->len; i++) {
        struct entry *entry = entry_at(history->live, i);
        if (entry->name == change->name && entry->ended && entry->ended < change->began)
            entry->outranked = true;
    }
    if (change->made && change->mechanism == MECHANISM__GLOBAL)
        settle(history, change->name, now);
}

void history_end(struct history *history, size_t change, enum change_result result, uint64_t now)
{
    pthread_mutex_lock(&history->lock);
    /* A boot may have retired it meanwhile. */
    for (size_t i = history->live->len; i-- > 0;) {
        if (entry_at(history->live, i)->began == change) {
            end_change(history, i, result, now);
            break;
        }
    }
    pthread_mutex_unlock(&history->lock);
}

static SettingChange *change_of(const struct entry *entry, struct arena *arena)
{
    SettingChange *change = MESSAGE_NEW(arena, setting_change);
    change->mechanism = entry->mechanism;
    change->setting = setting_new(arena, arena_strdup(arena, entry->name), arena_strdup(arena, entry->value));
    change->from = entry->from;
    change->until = entry->until;
    return change;
}

SettingChange *history_may_have_held(struct history *history, const char *name, const char *value, uint64_t from,
                                     uint64_t until, struct arena *arena)
{
    pthread_mutex_lock(&history->lock);
    name = intern_name(history, name);
    const struct entry *newest = NULL;
    size_t n_past = history->past->len;
    for (size_t i = 0; i < n_past + history->live->len; i++) {
        const struct entry *entry = i < n_past ? entry_at(history->past, i) : entry_at(history->live, i - n_past);
        if (entry->name == name && entry->from <= until && (i >= n_past || entry->gone >= from) &&
            (!newest || entry->began > newest->began) && values_equal(entry->value, value))
            newest = entry;
    }
    SettingChange *change = newest ? change_of(newest, arena) : NULL;
    pthread_mutex_unlock(&history->lock);
    return change;
}

static int by_tick(const void *a, const void *b)
{
    return ((const struct entry *)a)->began < ((const struct entry *)b)->began ? -1 : 1;
}

NodeSettings *history_snapshot(struct history *history, struct arena *arena)
{
    pthread_mutex_lock(&history->lock);
    NodeSettings *settings = message_copy(arena, history->roll);
    settings->node = arena_strdup(arena, history->node);
    g_autoptr(GArray) entries = g_array_copy(history->live);
    for (size_t i = history->past->len; i-- > 0 && entries->len < history->live->len + SNAPSHOT_PAST;)
        if (entry_at(history->past, i)->mechanism != MECHANISM__STARTUP)
            g_array_append_vals(entries, entry_at(history->past, i), 1);
    g_array_sort(entries, by_tick);
    for (size_t i = 0; i < entries->len; i++)
        if (entry_at(entries, i)->mechanism != MECHANISM__STARTUP)
            ARENA_PUSH(arena, settings, changes, change_of(entry_at(entries, i), arena));
    pthread_mutex_unlock(&history->lock);
    return settings;
}

size_t history_mark(struct history *history)
{
    pthread_mutex_lock(&history->lock);
    size_t mark = history->tick;
    pthread_mutex_unlock(&history->lock);
    return mark;
}

/* Whether nothing has happened to `name` since `mark`, or is happening now. */
static bool is_quiet(struct history *history, const char *name, size_t mark)
{
    for (size_t i = 0; i < history->live->len; i++) {
        const struct entry *entry = entry_at(history->live, i);
        if (entry->name == name && (!entry->ended || entry->ended > mark))
            return false;
    }
    return history->boot_tick <= mark;
}

struct expectation history_expect(struct history *history, const char *name, size_t mark, struct arena *arena)
{
    struct expectation expected = {.node = history->node};
    pthread_mutex_lock(&history->lock);
    name = intern_name(history, name);
    for (size_t i = is_quiet(history, name, mark) ? 0 : history->live->len; i < history->live->len; i++) {
        const struct entry *entry = entry_at(history->live, i);
        if (entry->name != name || entry->outranked)
            continue;
        ARENA_PUSH(arena, &expected, values, entry->value);
        if (entry->made) {
            expected.newest = change_of(entry, arena);
            expected.before_boot = entry->began <= history->boot_tick;
        }
    }
    pthread_mutex_unlock(&history->lock);
    return expected;
}

void history_observed(struct history *history, const char *name, size_t mark, bool as_expected, uint64_t now)
{
    pthread_mutex_lock(&history->lock);
    name = intern_name(history, name);
    if (as_expected && is_quiet(history, name, mark))
        settle(history, name, now);
    for (size_t i = 0; !as_expected && i < history->live->len; i++)
        if (entry_at(history->live, i)->name == name && entry_at(history->live, i)->ended <= mark)
            entry_at(history->live, i)->made = false;
    pthread_mutex_unlock(&history->lock);
}
