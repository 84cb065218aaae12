#include "coordinator/service.h"

#include <stdio.h>

#include "coordinator/desk.h"
#include "coordinator/grants.h"

enum {
    RATE_LIMIT = 1000, /* messages a second on one link; the rest are dropped */
    REST_MS = 1000,    /* after the store has failed */
};

struct addressed {
    struct route route;
    void *content; /* GBytes on the way out, a Request on the way in */
};

struct service {
    struct service_options options;
    struct store *store;
    struct scheduler *scheduler;
    struct feed *feed;
    struct desk *desk;
    GHashTable *keys;      /* the grants that have been looked up, by public key */
    uint64_t keys_version; /* of the store, when they were */

    struct arena *letter_arena;
    struct arena *round_arena;
    GArray *outbox;   /* leaves after the commit */
    GArray *requests; /* are answered after it */

    int64_t clock_base_us;
    uint64_t rate_second;
    GHashTable *rates; /* messages in that second, by route */
    int64_t changes;   /* rows written up to the last commit */
    struct error trouble;
    uint64_t resting_until_ms;
};

/* The wall clock as it was at the start, moved on by the monotonic one: setting the clock expires no lease. */
static uint64_t now_ms(const struct service *service)
{
    return (uint64_t)(service->clock_base_us + g_get_monotonic_time()) / 1000;
}

/* Keys are granted and revoked by other processes. */
static void forget_old_keys(struct service *service)
{
    uint64_t version = STORE_RUN(service->store, "PRAGMA data_version");
    if (version != service->keys_version)
        g_hash_table_remove_all(service->keys);
    service->keys_version = version;
}

static const struct key *identify(struct service *service, const char *public_key)
{
    for (size_t i = 0; i < service->options.n_guests; i++)
        if (g_str_equal(service->options.guests[i].public_key, public_key))
            return &service->options.guests[i];
    struct key *key = g_hash_table_lookup(service->keys, public_key), found;
    if (!key && !service->options.n_guests && grants_find(service->store, public_key, &found))
        g_hash_table_insert(service->keys, g_strdup(public_key), key = g_memdup2(&found, sizeof found));
    return key;
}

/* A peer whose key was revoked since it last spoke gets only a refusal. */
static void post(struct service *service, const struct route *route, Envelope *envelope)
{
    Envelope refusal = ENVELOPE__INIT;
    refusal.refusal = (char *)link_complaint(LINK_DENIED);
    if (!identify(service, route->public_key))
        envelope = &refusal;
    envelope->generator = service->options.generator;
    struct addressed outgoing = {*route, envelope_pack(envelope)};
    g_array_append_val(service->outbox, outgoing);
}

static void empty_outbox(struct service *service, bool send)
{
    for (guint i = 0; i < service->outbox->len; i++) {
        const struct addressed *outgoing = &g_array_index(service->outbox, struct addressed, i);
        if (send)
            service->options.send(&outgoing->route, outgoing->content, service->options.data);
        g_bytes_unref(outgoing->content);
    }
    g_array_set_size(service->outbox, 0);
}

static void post_orders(const struct route *route, Orders *orders, void *service)
{
    Envelope envelope = ENVELOPE__INIT;
    envelope.orders = orders;
    post(service, route, &envelope);
}

static bool log_lines(const struct trial_lines *lines, void *service, struct error *err)
{
    return feed_add(((struct service *)service)->feed, lines, err);
}

static void open_scheduler(struct service *service)
{
    scheduler_close(service->scheduler);
    struct scheduler_options options = {.store = service->store,
                                        .dir = service->options.dir,
                                        .lease_timeout_ms = service->options.lease_timeout_ms,
                                        .send = post_orders,
                                        .log = log_lines,
                                        .data = service};
    service->scheduler = scheduler_open(&options, now_ms(service));
}

/* If it fails, nothing was acknowledged, so the scheduler starts again from the store and agents send it all again. */
static bool commit(struct service *service)
{
    struct error err;
    bool wrote = sqlite3_total_changes64(store_db(service->store)) != service->changes;
    service->changes = sqlite3_total_changes64(store_db(service->store));
    bool committed = store_commit(service->store, &err);
    feed_settle(service->feed, committed);
    empty_outbox(service, committed);
    if (committed && wrote)
        *service->trouble.message = '\0';
    if (committed)
        return true;
    if (!g_str_equal(err.message, service->trouble.message))
        fprintf(stderr, "squall: %s\n", err.message);
    service->trouble = err;
    service->resting_until_ms = now_ms(service) + REST_MS;
    open_scheduler(service);
    return false;
}

/* What a killed `squall run` left is not taken up by the next. */
static bool abandon_old_runs(struct service *service, struct error *err)
{
    struct store *store = service->store;
    store_begin(store);
    for (uint64_t id; (id = STORE_RUN(store, "SELECT id FROM sweeps WHERE state = 'running'"));) {
        if (STORE_RUN(store, "SELECT count(*) FROM grants")) {
            store_rollback(store);
            return error_set(err, "%s is a coordinator's folder, with sweeps that have not ended",
                             service->options.dir);
        }
        scheduler_abandon(service->scheduler, id, "its run was killed");
    }
    empty_outbox(service, false);
    return store_commit(store, err);
}

struct service *service_open(const struct service_options *options, struct error *err)
{
    g_autoptr(Store) store = store_open(options->dir, STORE_CREATE, err);
    if (!store || !store_claim(store, err))
        return NULL;
    struct service *service = g_new0(struct service, 1);
    service->options = *options;
    service->store = g_steal_pointer(&store);
    service->feed = feed_new(options->dir);
    service->desk = desk_new(options->dir, service->feed);
    service->keys = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    service->letter_arena = arena_new();
    service->round_arena = arena_new();
    service->outbox = g_array_new(FALSE, FALSE, sizeof(struct addressed));
    service->requests = g_array_new(FALSE, FALSE, sizeof(struct addressed));
    service->clock_base_us = g_get_real_time() - g_get_monotonic_time();
    service->rates = g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    open_scheduler(service);
    if (options->n_guests && !abandon_old_runs(service, err))
        service_close(g_steal_pointer(&service));
    return service;
}

void service_close(struct service *service)
{
    if (!service)
        return;
    scheduler_close(service->scheduler);
    g_hash_table_destroy(service->rates);
    g_hash_table_destroy(service->keys);
    g_array_unref(service->requests);
    g_array_unref(service->outbox);
    arena_free(service->round_arena);
    arena_free(service->letter_arena);
    desk_free(service->desk);
    feed_free(service->feed);
    store_close(service->store);
    g_free(service);
}

struct store *service_store(struct service *service)
{
    return service->store;
}

bool service_admits(struct service *service, const char *public_key)
{
    forget_old_keys(service);
    return identify(service, public_key) != NULL;
}

void service_begin(struct service *service)
{
    arena_reset(service->round_arena);
    store_begin(service->store);
    forget_old_keys(service);
}

static bool within_rate(struct service *service, const struct route *route)
{
    uint64_t second = now_ms(service) / 1000;
    if (second != service->rate_second)
        g_hash_table_remove_all(service->rates);
    service->rate_second = second;
    GBytes *link = g_bytes_new(route, sizeof *route);
    size_t count = GPOINTER_TO_SIZE(g_hash_table_lookup(service->rates, link)) + 1;
    g_hash_table_insert(service->rates, link, GSIZE_TO_POINTER(count));
    return count <= RATE_LIMIT;
}

static bool check_versions(const struct service *service, const Envelope *envelope, struct error *err)
{
    bool protocol = envelope->protocol != PROTOCOL_VERSION;
    if (!protocol && (!envelope->news || envelope->generator == service->options.generator))
        return true;
    return error_set(err, "this Squall (%.32s) has %s version %u, and the coordinator (" SQUALL_VERSION ") has %u",
                     envelope->squall_version, protocol ? "protocol" : "generator",
                     protocol ? envelope->protocol : envelope->generator,
                     protocol ? PROTOCOL_VERSION : service->options.generator);
}

static bool check_role(const struct key *key, const Envelope *envelope, struct error *err)
{
    const char *needed = envelope->news ? ROLE_AGENT : ROLE_OPERATOR;
    return g_str_equal(key->role, needed) ||
           error_set(err, "\"%s\" is an %s's key, and this takes an %s's", key->name, key->role, needed);
}

static bool handle(struct service *service, const struct letter *letter, struct error *err)
{
    const struct key *key = identify(service, letter->route.public_key);
    if (!key)
        return error_set(err, "%s", link_complaint(LINK_DENIED));
    arena_reset(service->letter_arena);
    const Envelope *envelope = envelope_unpack(letter->bytes, letter->length, service->letter_arena, err);
    if (!envelope || !check_versions(service, envelope, err) || !check_role(key, envelope, err))
        return false;
    if (envelope->news && now_ms(service) >= service->resting_until_ms) {
        scheduler_hear(service->scheduler, key->name, &letter->route, envelope->news);
    } else if (!envelope->news && envelope->request) {
        struct addressed incoming = {letter->route, message_copy(service->round_arena, envelope->request)};
        g_array_append_val(service->requests, incoming);
    }
    return true;
}

void service_take(struct service *service, const struct letter *letter)
{
    struct error err;
    if (!within_rate(service, &letter->route) || handle(service, letter, &err))
        return;
    Envelope envelope = ENVELOPE__INIT;
    envelope.refusal = err.message;
    post(service, &letter->route, &envelope);
}

static void post_answer(struct service *service, const struct route *route, Answer *answer)
{
    if (answer->status)
        answer->status->trouble = service->trouble.message;
    Envelope envelope = ENVELOPE__INIT;
    envelope.answer = answer;
    post(service, route, &envelope);
}

static void answer_request(struct service *service, const struct route *route, const Request *request)
{
    bool writes = desk_writes(request);
    arena_reset(service->letter_arena);
    if (writes)
        store_begin(service->store);
    Answer *answer = desk_answer(service->desk, service->scheduler, route, request, service->letter_arena);
    if (writes)
        scheduler_advance(service->scheduler, now_ms(service));
    if (writes && !commit(service) && answer) {
        answer->refusal = service->trouble.message;
        answer->unable = true;
    }
    if (answer)
        post_answer(service, route, answer);
    empty_outbox(service, true);
}

void service_end(struct service *service)
{
    if (now_ms(service) >= service->resting_until_ms)
        scheduler_advance(service->scheduler, now_ms(service));
    commit(service);
    for (guint i = 0; i < service->requests->len; i++) {
        const struct addressed *incoming = &g_array_index(service->requests, struct addressed, i);
        answer_request(service, &incoming->route, incoming->content);
    }
    g_array_set_size(service->requests, 0);
    struct route route;
    for (Answer *answer; (answer = desk_next_due(service->desk, service->scheduler, &route, service->round_arena));)
        post_answer(service, &route, answer);
    empty_outbox(service, true);
}

Status *service_status(struct service *service, struct arena *arena)
{
    Status *status = scheduler_status(service->scheduler, 0, true, arena);
    status->trouble = arena_strdup(arena, service->trouble.message);
    return status;
}
