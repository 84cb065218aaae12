#include "agent/agent.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "agent/capacity.h"
#include "agent/inventory.h"
#include "agent/leases.h"
#include "agent/workload/workload.h"
#include "common/files.h"
#include "common/link.h"
#include "common/message.h"

enum {
    FIRST_PULSE_MS = 1000,
    NEWS_BYTES = 512 << 10,
    NEWS_GAP_US = 2000, /* keeps within the coordinator's limit on the rate */
    HAND_BACK_US = 5 * G_USEC_PER_SEC,
    /* --exit-when-idle waits this long for a first lease, since its sweep may be submitted just after it starts. */
    FIRST_WORK_US = 10 * G_USEC_PER_SEC,
    /* And this long for a coordinator that has gone. */
    ORPHANED_US = 600 * G_USEC_PER_SEC,
    COMPLAIN_US = 5 * G_USEC_PER_SEC,
};

struct agent {
    struct agent_options options;
    struct arena *arena;
    const char *instance;
    int lock;
    struct link *link;
    struct inventory *inventory;
    struct leases leases;

    struct arena *turn; /* emptied after each turn of the loop */
    News news;          /* what the turn has gathered */
    bool connected, complained;
    uint64_t heard;
    uint64_t told_stamp; /* of the Host that the coordinator has */
    uint32_t pulse_ms, gather_ms;
    int64_t pulse_due_us, gather_us, sent_us, answered_us, started_us;

    bool worked, idle, draining, short_of_disk;
    int64_t leave_us; /* if not 0: leases are being handed back, until then */
};

static void G_GNUC_PRINTF(2, 3) say(const struct agent *agent, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    if (!agent->options.local)
        fprintf(stderr, "squall: %s\n", arena_vprintf(agent->turn, format, args));
    va_end(args);
}

/* An agent deletes inside these. It writes its instance before anything else. */
static bool check_takeover(const char *dir, struct arena *arena, struct error *err)
{
    static const char *const entries[] = {"agent", "trials"};
    for (size_t i = 0; i < G_N_ELEMENTS(entries); i++) {
        g_autoptr(GDir) folder = g_dir_open(arena_printf(arena, "%s/%s", dir, entries[i]), 0, NULL);
        if (folder && g_dir_read_name(folder) && access(arena_printf(arena, "%s/agent/instance", dir), F_OK) != 0)
            return error_set(err, "%s is no agent's folder, and its \"%s\" would be written over; name another folder",
                             dir, entries[i]);
    }
    return true;
}

/* The instance names this folder's leases, so a restarted agent can still send their findings. */
static bool claim_folder(struct agent *agent, const char *folder, struct error *err)
{
    if (!folder_make(folder, 0777, err))
        return false;
    agent->lock = open(folder, O_DIRECTORY | O_CLOEXEC);
    if (agent->lock < 0 || flock(agent->lock, LOCK_EX | LOCK_NB) != 0)
        return errno == EWOULDBLOCK ? error_set(err, "%s is in use by another agent", agent->options.dir)
                                    : error_errno(err, "cannot lock %s", folder);
    const char *path = arena_printf(agent->arena, "%s/instance", folder);
    agent->instance = file_read(path, NULL, agent->arena, err);
    if (agent->instance && key_name_valid(agent->instance))
        return true;
    g_autofree char *fresh = g_uuid_string_random();
    agent->instance = arena_strdup(agent->arena, fresh);
    return file_write(path, fresh, -1, 0644, err);
}

struct agent *agent_open(const struct agent_options *options, struct error *err)
{
    g_autoptr(Agent) agent = g_new(struct agent, 1);
    *agent = (struct agent){.options = *options,
                            .arena = arena_new(),
                            .lock = -1,
                            .turn = arena_new(),
                            .news = NEWS__INIT,
                            .pulse_ms = FIRST_PULSE_MS};
    agent->started_us = agent->answered_us = g_get_monotonic_time();
    if (!(options->local || check_takeover(options->dir, agent->arena, err)) ||
        !claim_folder(agent, arena_printf(agent->arena, "%s/agent", options->dir), err) ||
        !(agent->link = link_connect(options->url, options->key, err)))
        return NULL;
    g_autofree char *dir = realpath(options->dir, NULL);
    leases_open(&agent->leases, dir, options->quota_bytes);
    if (!options->local)
        shelf_adopt(agent->leases.shelf, agent->leases.trials_folder);
    agent->inventory = inventory_new(&(struct inventory_options){
        .host = options->host,
        .name = options->name ? options->name : "",
        .folder = options->installs_folder,
        .try_folder = options->local ? NULL : arena_printf(agent->arena, "%s/agent/try", dir),
    });
    return g_steal_pointer(&agent);
}

void agent_close(struct agent *agent)
{
    if (!agent)
        return;
    leases_close(&agent->leases);
    g_clear_pointer(&agent->inventory, inventory_free);
    link_close(agent->link);
    if (agent->lock >= 0)
        close(agent->lock);
    arena_free(agent->turn);
    arena_free(agent->arena);
    g_free(agent);
}

static bool takes_leases(const struct agent *agent)
{
    return !agent->draining && !agent->short_of_disk;
}

static void check_disk(struct agent *agent)
{
    bool enough = false;
    while (!(enough = capacity_has_disk(agent->options.dir, agent->options.disk_floor_bytes)) &&
           shelf_evict(agent->leases.shelf))
        continue;
    if (enough == agent->short_of_disk) {
        say(agent, enough ? "there is disk space again" : "short of disk space; taking no work");
        agent->pulse_due_us = 0;
    }
    agent->short_of_disk = !enough;
}

static void take_lease(struct agent *agent, const Lease *lease)
{
    if (leases_find(&agent->leases, lease->id))
        return;
    check_disk(agent);
    bool able = takes_leases(agent) && inventory_confirm(agent->inventory, lease->install);
    leases_take(&agent->leases, lease, able ? inventory_host(agent->inventory) : NULL);
    if (!able)
        agent->pulse_due_us = 0;
    agent->worked = true;
    agent->idle = false;
}

static void obey(struct agent *agent, const Orders *orders)
{
    agent->answered_us = g_get_monotonic_time();
    if (orders->pulse_ms) {
        agent->pulse_due_us = MIN(agent->pulse_due_us, agent->answered_us + (int64_t)orders->pulse_ms * 1000);
        agent->pulse_ms = orders->pulse_ms;
        agent->gather_ms = orders->gather_ms;
        agent->heard = orders->newest_lease;
        agent->idle = orders->idle;
    }
    if (orders->send_host)
        agent->told_stamp = 0;
    if (orders->offer)
        ARENA_PUSH(agent->turn, &agent->news, fits, inventory_fit(agent->inventory, orders->offer, agent->turn));
    if (orders->lease)
        take_lease(agent, orders->lease);
    for (size_t i = 0; i < orders->n_acks; i++) {
        struct holding *holding = leases_find(&agent->leases, orders->acks[i]->lease);
        if (holding)
            holding_acknowledged(holding, orders->acks[i]);
    }
    struct holding *task = orders->download ? leases_find(&agent->leases, orders->download->lease) : NULL;
    if (task)
        holding_downloaded(task, orders->download);
}

static bool hear(struct agent *agent, struct error *err)
{
    for (const Envelope *envelope; (envelope = link_receive(agent->link, agent->turn));) {
        if (*envelope->refusal)
            return error_set(err, "%s refuses this agent: %s", agent->options.url, envelope->refusal);
        if (envelope->orders)
            obey(agent, envelope->orders);
    }
    return true;
}

static bool follow_link(struct agent *agent, struct error *err)
{
    enum link_state state = link_state(agent->link);
    if (state == LINK_DENIED)
        return error_set(err, "%s refuses this agent: %s", agent->options.url, link_complaint(state));
    if (state == LINK_UP && !agent->connected) {
        say(agent, "connected to %s", agent->options.url);
        agent->complained = false;
        agent->told_stamp = 0;
        for (guint i = 0; i < agent->leases.held->len; i++)
            holding_resend(agent->leases.held->pdata[i]);
    }
    agent->connected = state == LINK_UP;
    int64_t silence = g_get_monotonic_time() - agent->answered_us;
    if (!agent->connected && !agent->complained && silence > COMPLAIN_US) {
        say(agent, "%s: %s; still trying", agent->options.url, link_complaint(state));
        agent->complained = true;
    }
    if (agent->options.exit_when_idle && silence > ORPHANED_US)
        return error_set(err, "%s: %s", agent->options.url, link_complaint(state));
    return true;
}

static Pulse *make_pulse(struct agent *agent)
{
    check_disk(agent);
    Pulse *pulse = MESSAGE_NEW(agent->turn, pulse);
    pulse->starting = takes_leases(agent) && !agent->worked && !inventory_settled(agent->inventory);
    pulse->slots = takes_leases(agent) && !pulse->starting ? agent->options.slots : 0;
    if (!pulse->slots)
        pulse->note = agent->draining        ? "leaving"
                      : agent->short_of_disk ? "short of disk space"
                                             : "trying its installs";
    for (guint i = 0; i < agent->leases.held->len; i++) {
        const struct holding *holding = agent->leases.held->pdata[i];
        ARENA_PUSH(agent->turn, pulse, held, holding->assignment->lease->id);
    }
    pulse->heard = agent->heard;
    pulse->host_stamp = inventory_stamp(agent->inventory);
    agent->pulse_due_us = g_get_monotonic_time() + (int64_t)agent->pulse_ms * 1000;
    return pulse;
}

static void send_news(struct agent *agent)
{
    agent->news.instance = (char *)agent->instance;
    Envelope envelope = ENVELOPE__INIT;
    envelope.generator = GENERATOR_VERSION;
    envelope.news = &agent->news;
    link_send(agent->link, &envelope);
    agent->sent_us = g_get_monotonic_time();
}

/* Returns when there may be more to tell. */
static int64_t tell(struct agent *agent)
{
    News *news = &agent->news;
    int64_t now = g_get_monotonic_time();
    if (!agent->connected)
        return now + (int64_t)FIRST_PULSE_MS * 1000;
    if (!news->n_fits && now < agent->sent_us + NEWS_GAP_US)
        return agent->sent_us + NEWS_GAP_US;
    if (agent->told_stamp != inventory_stamp(agent->inventory)) {
        agent->told_stamp = inventory_stamp(agent->inventory);
        news->host = inventory_describe(agent->inventory, agent->turn);
    }
    if (news->host || now >= agent->pulse_due_us)
        news->pulse = make_pulse(agent);
    int64_t due = agent->pulse_due_us;
    size_t room = NEWS_BYTES;
    for (guint i = 0; i < agent->leases.held->len; i++) {
        int64_t next = holding_tell(agent->leases.held->pdata[i], agent->gather_us, news, &room, agent->turn);
        due = MIN(due, next);
    }
    if (news->n_batches && now >= agent->gather_us)
        agent->gather_us = now + (int64_t)agent->gather_ms * 1000;
    if (news->pulse || news->n_fits || news->n_batches || news->upload || news->download)
        send_news(agent);
    return due;
}

static void take_signal(struct agent *agent, int signals)
{
    struct signalfd_siginfo signal = {0};
    bool gentle = read(signals, &signal, sizeof signal) > 0 && signal.ssi_signo == SIGUSR1;
    say(agent, gentle ? "finishing the leases in hand, then leaving" : "handing leases back");
    agent->draining = true;
    agent->pulse_due_us = 0;
    /* A second Ctrl-C ends the wait. A second SIGTERM does not, since batch systems send several. */
    if (gentle || (agent->leave_us && signal.ssi_signo != SIGINT))
        return;
    agent->leave_us = g_get_monotonic_time() + (agent->leave_us || !agent->connected ? 0 : HAND_BACK_US);
    leases_stop_all(&agent->leases);
}

static void wait_and_attend(struct agent *agent, int signals, int64_t until_us)
{
    GPtrArray *held = agent->leases.held;
    struct pollfd *watched = ARENA_ARRAY(agent->turn, struct pollfd, held->len + 2);
    struct holding **running = ARENA_ARRAY(agent->turn, struct holding *, held->len);
    size_t count = 0;
    for (guint i = 0; i < held->len; i++) {
        struct holding *holding = held->pdata[i];
        if (holding->phase == HOLDING_RUNNING) {
            running[count] = holding;
            watched[count++].fd = holding->keeper.lifeline;
        }
    }
    watched[count].fd = signals;
    watched[count + 1].fd = inventory_fd(agent->inventory);
    int64_t left_ms = (until_us - g_get_monotonic_time() + 999) / 1000;
    link_wait(agent->link, watched, count + 2, (int)CLAMP(left_ms, 0, FIRST_PULSE_MS));
    if (watched[count].revents)
        take_signal(agent, signals);
    if (watched[count + 1].revents)
        inventory_attend(agent->inventory);
    for (size_t i = 0; i < count; i++)
        if (watched[i].revents)
            holding_attend(running[i]);
}

static bool is_done(const struct agent *agent)
{
    int64_t now = g_get_monotonic_time();
    if (agent->leases.held->len)
        return agent->leave_us && now >= agent->leave_us;
    return agent->draining || (agent->options.exit_when_idle && agent->idle && inventory_settled(agent->inventory) &&
                               (agent->worked || now - agent->started_us > FIRST_WORK_US));
}

static void begin_turn(struct agent *agent)
{
    arena_reset(agent->turn);
    agent->news = (News)NEWS__INIT;
}

bool agent_serve(struct agent *agent, int signals, struct error *err)
{
    for (int64_t due = 0; !is_done(agent); due = tell(agent)) {
        begin_turn(agent);
        wait_and_attend(agent, signals, due);
        if (!follow_link(agent, err) || !hear(agent, err))
            return false;
        guint held = agent->leases.held->len;
        leases_tidy(&agent->leases);
        if (held && !agent->leases.held->len && agent->options.exit_when_idle)
            agent->pulse_due_us = 0;
        uint64_t stamp = inventory_stamp(agent->inventory);
        inventory_advance(agent->inventory);
        agent->idle &= stamp == inventory_stamp(agent->inventory) && stamp == agent->told_stamp;
    }
    begin_turn(agent);
    agent->news.pulse = make_pulse(agent);
    agent->news.pulse->leaving = true;
    if (agent->connected)
        send_news(agent);
    return agent->draining || agent->worked || inventory_host(agent->inventory)->installs.n_items > 0 ||
           error_set(err, "this agent has no install that works");
}
