/* The agents that have been heard from, and what they say. */
#include "coordinator/scheduler/state.h"

enum {
    AGENT_LIMIT = 20000,
    SLOT_LIMIT = 4096,
    HOST_BYTES_LIMIT = 256 << 10, /* of a Host, and of a Fit */
    NOTE_LIMIT = 1024,
    PULSE_MAX_MS = 3000,
    GATHER_MIN_MS = 20,
    ERRORS_BEFORE_ASIDE = 5,
    ASIDE_MS = 10 * 60 * 1000,
};

static void standing_free(struct standing *standing)
{
    message_drop(standing->fit);
    g_free(standing->last_error);
    g_free(standing);
}

/* An agent is drained by its own name, or by its key's. */
static void read_drained(struct scheduler *scheduler, struct member *agent)
{
    g_autofree char *key_name = g_strndup(agent->owner, strcspn(agent->owner, " "));
    agent->drained = STORE_RUN(scheduler->store, "SELECT 1 FROM drained WHERE agent IN (?, ?)", SQL_TEXT(agent->name),
                               SQL_TEXT(key_name));
}

struct member *member_get(struct scheduler *scheduler, const char *owner)
{
    struct member *agent = g_hash_table_lookup(scheduler->agents, owner);
    if (agent)
        return agent;
    agent = g_new0(struct member, 1);
    agent->owner = g_strdup(owner);
    agent->name = g_strndup(owner, strcspn(owner, " "));
    agent->note = g_strdup("");
    agent->heard_ms = scheduler->now_ms;
    agent->leases = g_ptr_array_new();
    agent->standings = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, (GDestroyNotify)standing_free);
    g_hash_table_insert(scheduler->agents, agent->owner, agent);
    return agent;
}

void member_free(struct member *agent)
{
    g_hash_table_destroy(agent->standings);
    g_ptr_array_unref(agent->leases);
    message_drop(agent->host);
    g_free(agent->note);
    g_free(agent->name);
    g_free(agent->owner);
    g_free(agent);
}

void member_wake(struct scheduler *scheduler, struct member *agent)
{
    if (!agent->hungry)
        g_ptr_array_add(scheduler->hungry, agent);
    agent->hungry = true;
}

void member_order(struct scheduler *scheduler, const struct member *agent, Orders *orders)
{
    scheduler->options.send(&agent->route, orders, scheduler->options.data);
}

struct standing *member_standing(struct member *agent, const struct sweep *sweep)
{
    struct standing *standing = g_hash_table_lookup(agent->standings, &sweep->id);
    if (!standing) {
        standing = g_new0(struct standing, 1);
        standing->sweep = sweep->id;
        g_hash_table_insert(agent->standings, &standing->sweep, standing);
    }
    return standing;
}

/* Set aside from one sweep only, since the fault may be the sweep's. Each further error sets it aside again. */
void member_note_error(struct scheduler *scheduler, struct member *agent, const struct sweep *sweep, const char *error)
{
    struct standing *standing = member_standing(agent, sweep);
    standing->errors_in_a_row = error ? standing->errors_in_a_row + 1 : 0;
    standing->aside_until_ms = standing->errors_in_a_row >= ERRORS_BEFORE_ASIDE ? scheduler->now_ms + ASIDE_MS : 0;
    g_free(standing->last_error);
    standing->last_error = error ? tame_text(error, NOTE_LIMIT) : NULL;
}

const HostInstall *member_install(const struct member *agent, const char *name)
{
    for (size_t i = 0; agent->host && i < agent->host->n_installs; i++)
        if (g_str_equal(agent->host->installs[i]->name, name))
            return agent->host->installs[i];
    return NULL;
}

static uint64_t pulse_ms(const struct scheduler *scheduler)
{
    return MIN(scheduler->options.lease_timeout_ms / 10, PULSE_MAX_MS);
}

bool member_present(const struct scheduler *scheduler, const struct member *agent)
{
    return agent->host && !agent->leaving && scheduler->now_ms - agent->heard_ms <= 4 * pulse_ms(scheduler);
}

void agents_expire(struct scheduler *scheduler)
{
    uint64_t timeout = scheduler->options.lease_timeout_ms;
    scheduler->leases_in_doubt = false;
    GHashTableIter agents;
    g_hash_table_iter_init(&agents, scheduler->agents);
    for (void *each; g_hash_table_iter_next(&agents, NULL, &each);) {
        struct member *agent = each;
        for (guint i = agent->leases->len; i-- > 0;) {
            struct lease *lease = agent->leases->pdata[i];
            if (scheduler->now_ms - lease->heard_ms > timeout)
                lease_lose(scheduler, lease);
        }
        scheduler->leases_in_doubt |= agent->busy && !member_present(scheduler, agent);
        if (!agent->leases->len && !agent->hungry &&
            (agent->leaving || scheduler->now_ms - agent->heard_ms > timeout)) {
            scheduler->slots -= agent->slots;
            g_hash_table_iter_remove(&agents);
        }
    }
}

bool scheduler_drain(struct scheduler *scheduler, const DrainRequest *request, struct error *err)
{
    struct store *store = scheduler->store;
    for (size_t i = 0; i < request->n_agents; i++) {
        g_autofree char *key_name = g_strndup(request->agents[i], strcspn(request->agents[i], "/"));
        if (!STORE_RUN(store, "SELECT 1 FROM grants WHERE name = ? AND role = 'agent'", SQL_TEXT(key_name)))
            return error_set(err, "no agent's key is named \"%s\"", key_name);
    }
    for (size_t i = 0; i < request->n_agents; i++) {
        if (request->resume)
            STORE_RUN(store, "DELETE FROM drained WHERE agent = ?", SQL_TEXT(request->agents[i]));
        else
            STORE_RUN(store, "INSERT OR IGNORE INTO drained VALUES (?)", SQL_TEXT(request->agents[i]));
    }
    GHashTableIter agents;
    g_hash_table_iter_init(&agents, scheduler->agents);
    for (void *agent; g_hash_table_iter_next(&agents, NULL, &agent);)
        read_drained(scheduler, agent);
    scheduler->more_work = true;
    return true;
}

static void take_host(struct scheduler *scheduler, struct member *agent, const char *key_name, const News *news)
{
    const Host *host = news->host;
    if (host__get_packed_size(host) > HOST_BYTES_LIMIT || (agent->host && agent->host_stamp == news->pulse->host_stamp))
        return;
    for (size_t i = 0; i < host->n_installs; i++)
        if (!host->installs[i]->server)
            return;
    message_drop(agent->host);
    agent->host = message_keep(host);
    agent->host_stamp = news->pulse->host_stamp;
    g_free(agent->name);
    agent->name = key_name_valid(host->name) ? g_strjoin("/", key_name, host->name, NULL) : g_strdup(key_name);
    read_drained(scheduler, agent);
    g_hash_table_remove_all(agent->standings);
}

static bool fit_valid(const struct member *agent, const struct sweep *sweep, const Fit *fit)
{
    for (size_t i = 0; i < fit->n_installs; i++) {
        const InstallFit *install = fit->installs[i];
        if (!member_install(agent, install->install))
            return false;
        for (size_t s = 0; s < install->n_scenarios; s++)
            if (install->scenarios[s] >= sweep->request->n_scenarios)
                return false;
    }
    return true;
}

static void take_fit(struct scheduler *scheduler, struct member *agent, const Fit *fit)
{
    const struct sweep *sweep = sweep_find(scheduler, fit->sweep);
    if (!sweep || fit__get_packed_size(fit) > HOST_BYTES_LIMIT || !fit_valid(agent, sweep, fit))
        return;
    struct standing *standing = member_standing(agent, sweep);
    message_drop(standing->fit);
    standing->fit = message_keep(fit);
    member_wake(scheduler, agent);
}

/* The agent's own lease of that id, or NULL. Naming it keeps it alive. */
static struct lease *claim(struct scheduler *scheduler, struct member *agent, uint64_t id)
{
    struct lease *lease = g_hash_table_lookup(scheduler->leases, &id);
    if (!lease)
        lease = lease_load(scheduler, id, NULL, agent);
    if (!lease || lease->agent != agent)
        return NULL;
    lease->heard_ms = scheduler->now_ms;
    lease->confirmed = true;
    return lease;
}

static void acknowledge(struct scheduler *scheduler, Orders *orders, uint64_t id, struct lease *lease)
{
    ARENA_PUSH(scheduler->scratch, orders, acks, lease_acknowledge(scheduler, id, lease));
}

static void reconcile(struct scheduler *scheduler, struct member *agent, const Pulse *pulse, Orders *orders)
{
    for (guint i = 0; i < agent->leases->len; i++)
        ((struct lease *)agent->leases->pdata[i])->listed = false;
    for (size_t i = 0; i < MIN(pulse->n_held, 4 * SLOT_LIMIT); i++) {
        struct lease *lease = claim(scheduler, agent, pulse->held[i]);
        if (lease)
            lease->listed = true;
        if (!lease || lease_needs_ack(lease))
            acknowledge(scheduler, orders, pulse->held[i], lease);
    }
    /* The agent has heard what was sent after these, so it would have them by now. */
    for (guint i = agent->leases->len; i-- > 0;) {
        struct lease *lease = agent->leases->pdata[i];
        if (pulse->leaving || (!lease->listed && lease->id <= pulse->heard))
            lease_lose(scheduler, lease);
    }
}

static void take_pulse(struct scheduler *scheduler, struct member *agent, const Pulse *pulse, Orders *orders)
{
    scheduler->slots -= agent->slots;
    agent->slots = MIN(pulse->slots, SLOT_LIMIT);
    scheduler->slots += agent->slots;
    agent->starting = pulse->starting;
    agent->leaving = pulse->leaving;
    g_free(agent->note);
    agent->note = tame_text(pulse->note, NOTE_LIMIT);
    reconcile(scheduler, agent, pulse, orders);
    member_wake(scheduler, agent);

    orders->send_host = !agent->host || agent->host_stamp != pulse->host_stamp;
    orders->newest_lease = scheduler->newest_lease;
    orders->pulse_ms = (uint32_t)pulse_ms(scheduler);
    /* So that a fleet of any size sends about as many messages. */
    orders->gather_ms = CLAMP(g_hash_table_size(scheduler->agents) / 2, GATHER_MIN_MS, PULSE_MAX_MS);
    orders->idle = !orders->send_host && !agent->leases->len && !scheduler->leases_in_doubt &&
                   !dispatch_has_work(scheduler, agent);
}

static void take_transfers(struct scheduler *scheduler, struct member *agent, const News *news, Orders *orders)
{
    if (news->upload) {
        struct lease *lease = claim(scheduler, agent, news->upload->lease);
        if (lease)
            bundle_receive(scheduler, lease, news->upload);
        acknowledge(scheduler, orders, news->upload->lease, lease);
    }
    struct lease *task = news->download ? claim(scheduler, agent, news->download->lease) : NULL;
    if (task && task->job && task->kind != LEASE_KIND__TRIAL)
        orders->download = bundle_send(scheduler, task, news->download->offset);
}

void scheduler_hear(struct scheduler *scheduler, const char *key_name, const struct route *route, const News *news)
{
    arena_reset(scheduler->scratch);
    const char *owner = arena_printf(scheduler->scratch, "%s %s", key_name, news->instance);
    bool full = g_hash_table_size(scheduler->agents) >= AGENT_LIMIT;
    if (!key_name_valid(news->instance) || (full && !g_hash_table_contains(scheduler->agents, owner)))
        return;
    struct member *agent = member_get(scheduler, owner);
    agent->route = *route;
    agent->heard_ms = scheduler->now_ms;

    Orders orders = ORDERS__INIT;
    if (news->host && news->pulse)
        take_host(scheduler, agent, key_name, news);
    for (size_t i = 0; i < news->n_fits; i++)
        take_fit(scheduler, agent, news->fits[i]);
    for (size_t i = 0; i < MIN(news->n_batches, SLOT_LIMIT); i++) {
        struct lease *lease = claim(scheduler, agent, news->batches[i]->lease);
        if (lease)
            intake_batch(scheduler, lease, news->batches[i]);
        acknowledge(scheduler, &orders, news->batches[i]->lease, lease);
    }
    take_transfers(scheduler, agent, news, &orders);
    if (news->pulse)
        take_pulse(scheduler, agent, news->pulse, &orders);
    if (news->pulse || orders.n_acks || orders.download)
        member_order(scheduler, agent, &orders);
}
