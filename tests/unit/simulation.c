#include "simulation.h"

#include "unit.h"

#include <inttypes.h>

#include "common/bundle.h"
#include "common/event.h"
#include "common/files.h"

enum { RECORDS = 3, FINDING_AT = 1, STEP_LIMIT = 2000, TO_COORDINATOR = SIM_AGENT_LIMIT };

struct packet {
    size_t from, to;
    uint64_t due_ms;
    GBytes *bytes;
};

struct sim_lease {
    uint64_t id, trial, seed;
    LeaseKind kind;
    uint64_t steps, budget_steps;
    uint64_t produced, acknowledged;
    bool has_finding, ended, finished, handed_back, complete;
    const char *wanted;
};

struct acknowledged {
    uint64_t trial;
    const char *mark;
    bool finding;
};

static void packet_free(struct packet *packet)
{
    g_bytes_unref(packet->bytes);
    g_free(packet);
}

static void transmit(struct simulation *sim, const struct packet *packet)
{
    if (rng_percent(&sim->rng, sim->faults.lose))
        return;
    do {
        struct packet *copy = g_memdup2(packet, sizeof *packet);
        bool late = rng_percent(&sim->rng, sim->faults.delay);
        copy->due_ms = sim->now_ms + (late ? rng_below(&sim->rng, 2 * SIM_LEASE_TIMEOUT_MS) : 0);
        g_bytes_ref(copy->bytes);
        g_ptr_array_add(sim->network, copy);
    } while (rng_percent(&sim->rng, sim->faults.repeat));
}

static void post(const struct route *route, Orders *orders, void *data)
{
    struct simulation *sim = data;
    Envelope envelope = ENVELOPE__INIT;
    envelope.orders = orders;
    struct packet packet = {TO_COORDINATOR, route->id[0], 0, envelope_pack(&envelope)};
    g_ptr_array_add(sim->outbox, g_memdup2(&packet, sizeof packet));
}

static bool write_log(const struct trial_lines *lines, void *data, G_GNUC_UNUSED struct error *err)
{
    struct simulation *sim = data;
    GString *log = g_hash_table_lookup(sim->logs, GSIZE_TO_POINTER(lines->trial));
    if (!log)
        g_hash_table_insert(sim->logs, GSIZE_TO_POINTER(lines->trial), log = g_string_new(NULL));
    assert_true(lines->offset <= log->len);
    g_string_append(g_string_truncate(log, lines->offset), lines->text->str);
    return true;
}

static void start_coordinator(struct simulation *sim)
{
    scheduler_close(sim->scheduler);
    g_ptr_array_set_size(sim->outbox, 0);
    struct scheduler_options options = {sim->store, sim->dir, SIM_LEASE_TIMEOUT_MS, post, write_log, sim, true};
    sim->scheduler = scheduler_open(&options, sim->now_ms);
}

static void free_log(void *log)
{
    g_string_free(log, TRUE);
}

static void make_archive(struct simulation *sim)
{
    struct error err;
    sim->dir = g_dir_make_tmp(NULL, NULL);
    const char *folder = arena_printf(sim->arena, "%s/sample", sim->dir);
    const char *archive = arena_printf(sim->arena, "%s/sample.tar.zst", sim->dir);
    assert_true(folder_make(folder, 0700, &err));
    assert_true(file_write(arena_printf(sim->arena, "%s/" BUNDLE_REPRO, folder), "SELECT 1;\n", -1, 0644, &err));
    assert_true(bundle_pack(folder, BUNDLE_WHOLE, archive, &err));
    size_t length = 0;
    const char *bytes = file_read(archive, &length, sim->arena, &err);
    sim->archive = g_bytes_new(bytes, length);
}

void sim_start(struct simulation *sim, struct store *store, uint64_t seed)
{
    sim->store = store;
    sim->now_ms = STORE_RUN(store, "SELECT coalesce(max(ended_ms), 1000000) FROM sweeps");
    sim->rng = rng_stream(seed, "simulation");
    sim->arena = arena_new();
    sim->outbox = g_ptr_array_new_with_free_func((GDestroyNotify)packet_free);
    sim->network = g_ptr_array_new_with_free_func((GDestroyNotify)packet_free);
    sim->logs = g_hash_table_new_full(NULL, NULL, NULL, free_log);
    sim->ended = g_hash_table_new(NULL, NULL);
    sim->taken = g_hash_table_new(NULL, NULL);
    sim->first_finding = STORE_RUN(store, "SELECT max(id) FROM findings") + 1;
    sim->acknowledged = g_ptr_array_new();
    sim->results_seen = STORE_RUN(store, "SELECT max(id) FROM results");
    sim->first_trial = STORE_RUN(store, "SELECT max(id) FROM trials") + 1;
    if (sim->bundles)
        make_archive(sim);
    else
        sim->dir = g_strdup("/nonexistent");
    for (size_t i = 0; i < SIM_AGENT_LIMIT; i++) {
        sim->agents[i].held = g_ptr_array_new_with_free_func(g_free);
        sim->agents[i].offers = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    }
    start_coordinator(sim);
}

static void assert_stored_once(struct simulation *sim, const struct acknowledged *record)
{
    if (record->finding) {
        assert_int_equal(STORE_RUN(sim->store,
                                   "SELECT count(*) FROM findings WHERE id >= ? AND instr(gist, CAST(? AS BLOB))",
                                   SQL_INT(sim->first_finding), SQL_TEXT(record->mark)),
                         1);
        return;
    }
    const GString *log = g_hash_table_lookup(sim->logs, GSIZE_TO_POINTER(record->trial));
    const char *found = log ? strstr(log->str, record->mark) : NULL;
    assert_true(found && !strstr(found + 1, record->mark));
}

void sim_finish(struct simulation *sim)
{
    for (guint i = 0; i < sim->acknowledged->len; i++)
        assert_stored_once(sim, sim->acknowledged->pdata[i]);
    for (size_t i = 0; i < SIM_AGENT_LIMIT; i++) {
        g_ptr_array_unref(sim->agents[i].held);
        g_array_unref(sim->agents[i].offers);
    }
    scheduler_close(sim->scheduler);
    struct error err;
    if (sim->archive) {
        assert_true(tree_remove(sim->dir, &err));
        g_bytes_unref(sim->archive);
    }
    g_free(sim->dir);
    g_ptr_array_unref(sim->acknowledged);
    g_hash_table_destroy(sim->taken);
    g_hash_table_destroy(sim->ended);
    g_hash_table_destroy(sim->logs);
    g_ptr_array_unref(sim->network);
    g_ptr_array_unref(sim->outbox);
    arena_free(sim->arena);
}

SweepRequest *sim_request(struct simulation *sim, uint64_t seeds)
{
    SweepRequest *request = MESSAGE_NEW(sim->arena, sweep_request);
    ARENA_PUSH(sim->arena, request, scenarios, MESSAGE_NEW(sim->arena, scenario));
    ARENA_PUSH(sim->arena, request, seeds, MESSAGE_NEW(sim->arena, seed_range));
    request->name = request->scenarios[0]->name = "simulated";
    request->seeds[0]->first = 1;
    request->seeds[0]->last = seeds;
    request->run_block = 2;
    return request;
}

void sim_commit(struct simulation *sim)
{
    struct error err;
    if (!store_commit(sim->store, &err))
        fail_msg("%s", err.message);
}

uint64_t sim_submit(struct simulation *sim, const SweepRequest *request)
{
    struct error err;
    store_begin(sim->store);
    uint64_t sweep = scheduler_submit(sim->scheduler, rng_next(&sim->rng), request, &err);
    assert_int_not_equal(sweep, 0);
    sim_commit(sim);
    return sweep;
}

static char *mark(const struct sim_lease *lease, uint64_t position, struct arena *arena)
{
    return arena_printf(arena, "m%" PRIu64 "-%" PRIu64 "m", lease->id, position);
}

static Record *make_record(const struct simulation *sim, const struct sim_lease *lease, uint64_t position,
                           struct arena *arena)
{
    Record *record = MESSAGE_NEW(arena, record);
    if (!lease->has_finding || position != FINDING_AT) {
        record->event = event_new(arena, "STEP", "mark", mark(lease, position, arena), NULL);
        return record;
    }
    record->finding = MESSAGE_NEW(arena, finding);
    record->finding->kind = FINDING_KIND__INTERNAL_ERROR;
    record->finding->code = arena_printf(arena, "X%" PRIu64, lease->seed);
    record->finding->message = mark(lease, position, arena);
    record->finding->bundle = sim->bundles ? "bundles/1" : "";
    return record;
}

static Result *make_result(const struct simulation *sim, const struct sim_agent *agent, const struct sim_lease *lease,
                           struct arena *arena)
{
    Result *result = MESSAGE_NEW(arena, result);
    result->handed_back = lease->handed_back;
    if (lease->finished && lease->kind == LEASE_KIND__TRIAL) {
        result->outcome = MESSAGE_NEW(arena, outcome);
        result->outcome->verdict = agent->error ? VERDICT__ERROR : lease->has_finding ? VERDICT__FAIL : VERDICT__PASS;
        result->outcome->reason = agent->error ? (char *)agent->error : "";
    } else if (lease->finished && lease->kind == LEASE_KIND__REDUCTION) {
        result->reduction = MESSAGE_NEW(arena, reduction);
        result->reduction->finding =
            make_record(sim, &(struct sim_lease){.has_finding = true, .seed = lease->trial}, FINDING_AT, arena)
                ->finding;
    } else if (lease->finished) {
        result->replay = MESSAGE_NEW(arena, replay);
        result->replay->runs = 1;
        result->replay->shown = agent->baseline_shows;
    }
    return result;
}

static void work(const struct sim_agent *agent, struct sim_lease *lease)
{
    if (lease->ended)
        return;
    lease->ended = lease->finished = ++lease->steps >= MAX(agent->trial_steps, lease->budget_steps);
    if (lease->kind == LEASE_KIND__TRIAL)
        lease->produced = lease->ended ? RECORDS : MIN(lease->produced + 1, RECORDS - 1);
}

static void tell_lease(struct simulation *sim, const struct sim_agent *agent, const struct sim_lease *lease, News *news,
                       struct arena *arena)
{
    ARENA_PUSH(arena, news->pulse, held, lease->id);
    if (lease->wanted && !news->upload) {
        news->upload = MESSAGE_NEW(arena, chunk);
        news->upload->lease = lease->id;
        news->upload->name = (char *)lease->wanted;
        news->upload->data.data = (uint8_t *)g_bytes_get_data(sim->archive, &news->upload->data.len);
        news->upload->last = true;
    }
    if (lease->complete)
        return;
    Batch *batch = MESSAGE_NEW(arena, batch);
    batch->lease = lease->id;
    batch->first = lease->acknowledged;
    for (uint64_t position = batch->first; position < lease->produced; position++)
        ARENA_PUSH(arena, batch, records, make_record(sim, lease, position, arena));
    batch->result = lease->ended ? make_result(sim, agent, lease, arena) : NULL;
    ARENA_PUSH(arena, news, batches, batch);
}

static void tell_installs(struct sim_agent *agent, News *news, struct arena *arena)
{
    Host *host = MESSAGE_NEW(arena, host);
    Fit fit = FIT__INIT;
    for (const char *const *name = agent->installs; *name; name++) {
        HostInstall *install = MESSAGE_NEW(arena, host_install);
        InstallFit *can = MESSAGE_NEW(arena, install_fit);
        install->name = can->install = (char *)*name;
        install->server = MESSAGE_NEW(arena, server_info);
        if (agent->unfit)
            can->reason = (char *)agent->unfit;
        else
            ARENA_PUSH(arena, can, scenarios, 0);
        ARENA_PUSH(arena, host, installs, install);
        ARENA_PUSH(arena, &fit, installs, can);
    }
    news->host = agent->host_known ? NULL : host;
    for (guint i = 0; i < agent->offers->len; i++) {
        fit.sweep = g_array_index(agent->offers, uint64_t, i);
        ARENA_PUSH(arena, news, fits, message_copy(arena, &fit));
    }
    g_array_set_size(agent->offers, 0);
}

static void agent_step(struct simulation *sim, size_t index, struct arena *arena)
{
    struct sim_agent *agent = &sim->agents[index];
    bool restart = rng_percent(&sim->rng, sim->faults.restart_agent);
    agent->heard = restart ? 0 : agent->heard;
    Envelope envelope = ENVELOPE__INIT;
    News *news = envelope.news = MESSAGE_NEW(arena, news);
    news->instance = "instance";
    news->pulse = MESSAGE_NEW(arena, pulse);
    news->pulse->slots = agent->slots;
    news->pulse->heard = agent->heard;
    tell_installs(agent, news, arena);
    for (guint i = 0; i < agent->held->len; i++) {
        struct sim_lease *lease = agent->held->pdata[i];
        lease->ended |= restart;
        work(agent, lease);
        tell_lease(sim, agent, lease, news, arena);
    }
    g_autoptr(GBytes) bytes = envelope_pack(&envelope);
    transmit(sim, &(struct packet){index, TO_COORDINATOR, 0, bytes});
}

static struct sim_lease *find_lease(const struct sim_agent *agent, uint64_t id)
{
    for (guint i = 0; i < agent->held->len; i++)
        if (((struct sim_lease *)agent->held->pdata[i])->id == id)
            return agent->held->pdata[i];
    return NULL;
}

static void take_ack(struct simulation *sim, struct sim_agent *agent, const Ack *ack)
{
    struct sim_lease *lease = find_lease(agent, ack->lease);
    if (!lease)
        return;
    /* An agent deletes its spool when it is told to forget, so that acknowledges all of it. */
    uint64_t received = ack->forget ? lease->produced : MIN(ack->received, lease->produced);
    for (; lease->acknowledged < received; lease->acknowledged++) {
        struct acknowledged *record = ARENA_NEW(sim->arena, struct acknowledged);
        *record = (struct acknowledged){lease->trial, mark(lease, lease->acknowledged, sim->arena),
                                        lease->has_finding && lease->acknowledged == FINDING_AT};
        g_ptr_array_add(sim->acknowledged, record);
    }
    lease->complete |= ack->complete;
    lease->wanted = ack->wanted ? arena_strdup(sim->arena, ack->wanted->name) : NULL;
    lease->handed_back |= ack->stop && !lease->ended;
    lease->ended |= ack->stop;
    if (ack->forget)
        g_ptr_array_remove(agent->held, lease);
}

static void take_orders(struct simulation *sim, struct sim_agent *agent, const Orders *orders)
{
    if (orders->pulse_ms) {
        agent->heard = orders->newest_lease;
        agent->host_known = !orders->send_host;
    }
    if (orders->offer)
        g_array_append_val(agent->offers, orders->offer->sweep);
    const Lease *lease = orders->lease;
    if (lease && g_hash_table_add(sim->taken, GSIZE_TO_POINTER(lease->id))) {
        struct sim_lease held = {.id = lease->id, .trial = lease->trial, .kind = lease->kind};
        held.seed = lease->spec ? lease->spec->seed : 0;
        if (agent->spends_budget && lease->kind == LEASE_KIND__REDUCTION)
            held.budget_steps = lease->budget_ms / SIM_STEP_MS;
        held.has_finding = lease->spec && rng_percent(&sim->rng, sim->finding_percent);
        g_ptr_array_add(agent->held, g_memdup2(&held, sizeof held));
        agent->leases[lease->kind]++;
    }
    for (size_t i = 0; i < orders->n_acks; i++)
        take_ack(sim, agent, orders->acks[i]);
}

static void deliver(struct simulation *sim, bool to_coordinator, struct arena *arena)
{
    for (guint i = 0; i < sim->network->len;) {
        const struct packet *packet = sim->network->pdata[i];
        if (packet->due_ms > sim->now_ms || (packet->to == TO_COORDINATOR) != to_coordinator) {
            i++;
            continue;
        }
        struct error err;
        const Envelope *envelope =
            envelope_unpack(g_bytes_get_data(packet->bytes, NULL), g_bytes_get_size(packet->bytes), arena, &err);
        if (to_coordinator)
            scheduler_hear(sim->scheduler, sim->agents[packet->from].name, &(struct route){{(uint8_t)packet->from}},
                           envelope->news);
        else if (!sim->agents[packet->to].silent)
            take_orders(sim, &sim->agents[packet->to], envelope->orders);
        g_ptr_array_remove_index(sim->network, i);
    }
}

/* A crash comes before the commit, or between the commit and the sending. */
static void coordinator_step(struct simulation *sim, struct arena *arena)
{
    store_begin(sim->store);
    deliver(sim, true, arena);
    scheduler_advance(sim->scheduler, sim->now_ms);
    bool crash = rng_percent(&sim->rng, sim->faults.crash_coordinator);
    if (crash && rng_percent(&sim->rng, 50))
        store_rollback(sim->store);
    else
        sim_commit(sim);
    if (crash)
        start_coordinator(sim);
    for (guint i = 0; i < sim->outbox->len; i++)
        transmit(sim, sim->outbox->pdata[i]);
    g_ptr_array_set_size(sim->outbox, 0);
}

static void check_each_trial_ends_once(struct simulation *sim)
{
    struct store *store = sim->store;
    sqlite3_stmt *row =
        STORE_QUERY(store, "SELECT id, json ->> 'id' FROM results WHERE id > ?", SQL_INT(sim->results_seen));
    while (store_row(store, row)) {
        sim->results_seen = column_int(row, 0);
        assert_true(g_hash_table_add(sim->ended, GSIZE_TO_POINTER(column_int(row, 1))));
    }
    row = STORE_QUERY(store,
                      "SELECT id, (SELECT count(*) FROM jobs WHERE trial = trials.id AND kind = 0) FROM trials"
                      " WHERE id >= ?",
                      SQL_INT(sim->first_trial));
    while (store_row(store, row))
        assert_int_equal(column_int(row, 1), !g_hash_table_contains(sim->ended, GSIZE_TO_POINTER(column_int(row, 0))));
}

void sim_run(struct simulation *sim, unsigned steps)
{
    g_autoptr(Arena) arena = arena_new();
    for (; steps > 0; steps--) {
        sim->now_ms += SIM_STEP_MS;
        for (size_t i = 0; i < SIM_AGENT_LIMIT && sim->agents[i].name; i++) {
            struct sim_agent *agent = &sim->agents[i];
            if (sim->faults.silence_agent)
                agent->silent = rng_percent(&sim->rng, agent->silent ? 85 : sim->faults.silence_agent);
            if (!agent->silent)
                agent_step(sim, i, arena);
        }
        coordinator_step(sim, arena);
        deliver(sim, false, arena);
        check_each_trial_ends_once(sim);
        arena_reset(arena);
    }
}

void sim_run_to_end(struct simulation *sim, uint64_t sweep)
{
    for (unsigned steps = 0; scheduler_is_running(sim->scheduler, sweep); steps++) {
        assert_true(steps < STEP_LIMIT);
        sim_run(sim, 1);
    }
}

const SweepStatus *sim_status(struct simulation *sim, uint64_t sweep)
{
    return scheduler_status(sim->scheduler, sweep, false, sim->arena)->sweeps[0];
}
