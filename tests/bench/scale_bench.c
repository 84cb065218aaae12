/* One coordinator, pinned to one core, among simulated agents on real CURVE sockets on loopback. Prints JSON. */
#include <inttypes.h>
#include <netinet/in.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>
#include <zmq.h>

#include "cli/remote.h"
#include "common/event.h"
#include "common/files.h"
#include "common/random.h"
#include "coordinator/coordinator.h"
#include "coordinator/grants.h"

/* A trial's records, in the proportions of the `replica` scenario. */
enum { NODES = 2, WORKERS = 6, LATENCY_BUCKETS = 14, CLOSING_EVENTS = 4, STATS_US = 2000000 };
enum { SLOT_LIMIT = 64, PULSE_US = 3000000, SWEEP_SEEDS = 1000000000, MEMORY_SAMPLES = 10 };

struct settings {
    int agents, slots, events, actions, trials;
    double trial_s, measure_s;
    char *dir;
};

struct simulated_lease {
    uint64_t id, sent; /* id 0: the slot is free */
    int64_t stats_us, end_us;
    bool ended;
};

struct simulated_agent {
    void *socket;
    char instance[16];
    bool known;
    uint64_t heard, offered;
    int64_t pulse_us, gather_us, gather_gap_us, due_us;
    int64_t asked_us[SLOT_LIMIT]; /* when it sent the results that have no next lease yet */
    size_t n_asked;
    struct simulated_lease leases[2 * SLOT_LIMIT];
};

struct bench {
    struct settings settings;
    struct arena *arena, *turn;
    struct simulated_agent *agents;
    Host *host;
    Record **events, *stats;
    Result *result;
    struct rng rng;
    uint64_t granted, ended;
    GArray *waits_us;
    GString *resident_mb; /* a list, through the time that is measured */
};

static void require(bool ok, const struct error *err)
{
    if (!ok) {
        fprintf(stderr, "scale_bench: %s\n", err->message);
        exit(EXIT_FAILURE);
    }
}

static Stats *make_stats(struct bench *bench)
{
    struct arena *arena = bench->arena;
    Stats *stats = MESSAGE_NEW(arena, stats);
    int actions = bench->settings.actions;
    for (int i = 0; i < WORKERS * actions; i++) {
        ActionStats *action = MESSAGE_NEW(arena, action_stats);
        action->action = arena_printf(arena, "some_action_%d", i % actions);
        action->total = action->ok = rng_below(&bench->rng, 1000);
        action->worker = arena_printf(arena, "w%d", i / actions);
        for (int bucket = 0; bucket < LATENCY_BUCKETS; bucket++)
            ARENA_PUSH(arena, action, latency, rng_below(&bench->rng, 100));
        ARENA_PUSH(arena, stats, actions, action);
    }
    return stats;
}

static void make_messages(struct bench *bench)
{
    struct arena *arena = bench->arena;
    bench->host = MESSAGE_NEW(arena, host);
    ARENA_PUSH(arena, bench->host, installs, MESSAGE_NEW(arena, host_install));
    bench->host->installs[0]->name = "postgres";
    bench->host->installs[0]->server = MESSAGE_NEW(arena, server_info);
    bench->stats = MESSAGE_NEW(arena, record);
    bench->stats->stats = MESSAGE_NEW(arena, stats);
    ARENA_PUSH(arena, bench->stats->stats, actions, MESSAGE_NEW(arena, action_stats));
    bench->stats->stats->actions[0]->total = 1000;

    Result *result = bench->result = MESSAGE_NEW(arena, result);
    result->outcome = MESSAGE_NEW(arena, outcome);
    result->outcome->verdict = VERDICT__PASS;
    result->stats = make_stats(bench);
    for (int node = 0; node < NODES; node++)
        ARENA_PUSH(arena, result, rolls, MESSAGE_NEW(arena, node_settings));
    bench->events = ARENA_ARRAY(arena, Record *, (size_t)bench->settings.events);
    for (int i = 0; i < bench->settings.events; i++) {
        Setting *setting = MESSAGE_NEW(arena, setting);
        setting->name = arena_printf(arena, "some_variable_%d", i / NODES);
        setting->value = arena_printf(arena, "%dkB", 64 << i % 5);
        ARENA_PUSH(arena, result->rolls[i % NODES], startup, setting);
        bench->events[i] = MESSAGE_NEW(arena, record);
        bench->events[i]->event = event_new(arena, "STARTUP_VARIABLE", "name", setting->name, "value", setting->value,
                                            "node", "primary", "run", "0", NULL);
    }
}

static Result *reroll(struct bench *bench)
{
    static char *const values[] = {"on", "off", "64kB", "1MB"};
    for (int node = 0; node < NODES; node++) {
        const NodeSettings *roll = bench->result->rolls[node];
        for (size_t i = 0; i < roll->n_startup; i++)
            roll->startup[i]->value = values[rng_below(&bench->rng, G_N_ELEMENTS(values))];
    }
    return bench->result;
}

static Batch *make_batch(struct bench *bench, struct simulated_lease *lease, int64_t now)
{
    Batch *batch = MESSAGE_NEW(bench->turn, batch);
    batch->lease = lease->id;
    batch->first = lease->sent;
    for (int i = 0; !lease->sent && i < bench->settings.events - CLOSING_EVENTS; i++)
        ARENA_PUSH(bench->turn, batch, records, bench->events[i]);
    if (now >= lease->stats_us) {
        ARENA_PUSH(bench->turn, batch, records, bench->stats);
        lease->stats_us += STATS_US;
    }
    lease->ended = now >= lease->end_us;
    for (int i = 0; lease->ended && i < CLOSING_EVENTS; i++)
        ARENA_PUSH(bench->turn, batch, records, bench->events[i]);
    batch->result = lease->ended ? reroll(bench) : NULL;
    lease->sent += batch->n_records;
    return batch;
}

static void add_pulse(struct bench *bench, struct simulated_agent *agent, News *news)
{
    news->host = agent->known ? NULL : bench->host;
    news->pulse = MESSAGE_NEW(bench->turn, pulse);
    news->pulse->slots = (uint32_t)bench->settings.slots;
    news->pulse->heard = agent->heard;
    for (size_t i = 0; i < G_N_ELEMENTS(agent->leases); i++)
        if (agent->leases[i].id)
            ARENA_PUSH(bench->turn, news->pulse, held, agent->leases[i].id);
}

static void add_fit(struct bench *bench, uint64_t sweep, News *news)
{
    Fit *fit = MESSAGE_NEW(bench->turn, fit);
    fit->sweep = sweep;
    ARENA_PUSH(bench->turn, fit, installs, MESSAGE_NEW(bench->turn, install_fit));
    fit->installs[0]->install = bench->host->installs[0]->name;
    ARENA_PUSH(bench->turn, fit->installs[0], scenarios, 0);
    ARENA_PUSH(bench->turn, news, fits, fit);
}

/* As a real agent does, it sends a result at once, and other records as seldom as the coordinator asks. */
static void speak(struct bench *bench, struct simulated_agent *agent, int64_t now)
{
    News news = NEWS__INIT;
    news.instance = agent->instance;
    bool gathered = now >= agent->gather_us;
    if (gathered)
        agent->gather_us = now + MAX(agent->gather_gap_us, 50000);
    if (now >= agent->pulse_us) {
        agent->pulse_us = now + PULSE_US;
        add_pulse(bench, agent, &news);
    }
    if (agent->offered)
        add_fit(bench, agent->offered, &news);
    agent->offered = 0;
    agent->due_us = MIN(agent->pulse_us, agent->gather_us);
    for (struct simulated_lease *lease = agent->leases; lease < agent->leases + G_N_ELEMENTS(agent->leases); lease++) {
        if (!lease->id || lease->ended)
            continue;
        if (now >= lease->end_us || (gathered && (!lease->sent || now >= lease->stats_us)))
            ARENA_PUSH(bench->turn, &news, batches, make_batch(bench, lease, now));
        if (lease->ended)
            agent->asked_us[agent->n_asked++] = now;
        else
            agent->due_us = MIN(agent->due_us, lease->end_us);
    }
    Envelope envelope = ENVELOPE__INIT;
    envelope.news = &news;
    g_autoptr(GBytes) bytes = envelope_pack(&envelope);
    if (news.pulse || news.n_fits || news.n_batches)
        zmq_send(agent->socket, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), 0);
}

static struct simulated_lease *find_lease(struct simulated_agent *agent, uint64_t id)
{
    for (size_t i = 0; i < G_N_ELEMENTS(agent->leases); i++)
        if (agent->leases[i].id == id)
            return &agent->leases[i];
    return NULL;
}

static void take_lease(struct bench *bench, struct simulated_agent *agent, uint64_t id)
{
    int64_t now = g_get_monotonic_time(), length = (int64_t)(bench->settings.trial_s * G_USEC_PER_SEC);
    bench->granted++;
    if (agent->n_asked) {
        bench->ended++;
        g_array_append_vals(bench->waits_us, (int64_t[]){now - agent->asked_us[0]}, 1);
        memmove(agent->asked_us, agent->asked_us + 1, --agent->n_asked * sizeof *agent->asked_us);
    } else {
        /* The first trials end at all times, as those of a fleet that has run for a while do. */
        length = rng_between(&bench->rng, 1, length);
    }
    *find_lease(agent, 0) = (struct simulated_lease){.id = id, .stats_us = now + STATS_US, .end_us = now + length};
    agent->due_us = MIN(agent->due_us, now + length);
}

static void listen_to(struct bench *bench, struct simulated_agent *agent)
{
    zmq_msg_t frame;
    zmq_msg_init(&frame);
    while (zmq_msg_recv(&frame, agent->socket, ZMQ_DONTWAIT) >= 0) {
        struct error err;
        const Envelope *envelope = envelope_unpack(zmq_msg_data(&frame), zmq_msg_size(&frame), bench->turn, &err);
        require(envelope && (envelope->orders || error_set(&err, "%s", envelope->refusal)), &err);
        const Orders *orders = envelope->orders;
        for (size_t i = 0; i < orders->n_acks; i++) {
            struct simulated_lease *lease = find_lease(agent, orders->acks[i]->lease);
            require(!orders->acks[i]->stop || error_set(&err, "a lease was lost"), &err);
            if (lease && orders->acks[i]->forget)
                lease->id = 0;
        }
        if (orders->pulse_ms) {
            agent->known = !orders->send_host;
            agent->heard = orders->newest_lease;
            agent->gather_gap_us = (int64_t)orders->gather_ms * 1000;
        }
        if (orders->offer) {
            agent->offered = orders->offer->sweep;
            agent->due_us = 0;
        }
        if (orders->lease)
            take_lease(bench, agent, orders->lease->id);
    }
    zmq_msg_close(&frame);
}

static void run_agents(struct bench *bench, int events, double seconds)
{
    for (int64_t now = g_get_monotonic_time(), end = now + (int64_t)(seconds * G_USEC_PER_SEC); now < end;) {
        struct epoll_event ready[256];
        for (int i = epoll_wait(events, ready, G_N_ELEMENTS(ready), 1); i-- > 0;)
            listen_to(bench, ready[i].data.ptr);
        now = g_get_monotonic_time();
        for (struct simulated_agent *agent = bench->agents; agent < bench->agents + bench->settings.agents; agent++) {
            if (now < agent->due_us)
                continue;
            speak(bench, agent, g_get_monotonic_time());
            listen_to(bench, agent);
        }
        arena_reset(bench->turn);
    }
}

static int connect_agents(struct bench *bench, void *context, const char *url, const struct key *key)
{
    int events = epoll_create1(EPOLL_CLOEXEC);
    bench->agents = ARENA_ARRAY(bench->arena, struct simulated_agent, (size_t)bench->settings.agents);
    for (int i = 0; i < bench->settings.agents; i++) {
        struct simulated_agent *agent = &bench->agents[i];
        struct error err;
        require((agent->socket = link_dial(context, url, key, &err)), &err);
        snprintf(agent->instance, sizeof agent->instance, "%d", i);
        agent->pulse_us = agent->gather_us = agent->due_us = g_get_monotonic_time() + rng_below(&bench->rng, PULSE_US);
        int signal = 0;
        zmq_getsockopt(agent->socket, ZMQ_FD, &signal, &(size_t){sizeof signal});
        epoll_ctl(events, EPOLL_CTL_ADD, signal, &(struct epoll_event){EPOLLIN, {.ptr = agent}});
    }
    return events;
}

/* The coordinator gets the first core that we may use, and the agents get the rest. */
static void share_cores(bool coordinator)
{
    cpu_set_t ours, first;
    sched_getaffinity(0, sizeof ours, &ours);
    size_t core = 0;
    while (!CPU_ISSET(core, &ours))
        core++;
    CPU_ZERO(&first);
    CPU_SET(core, &first);
    CPU_CLR(core, &ours);
    sched_setaffinity(0, sizeof ours, coordinator ? &first : &ours);
}

/* It stops when `*stop` is closed. */
static pid_t start_coordinator(const char *dir, const char *url, int *stop)
{
    int ends[2];
    struct error err;
    require(pipe(ends) == 0 || error_errno(&err, "pipe"), &err);
    pid_t pid = fork();
    share_cores(pid == 0);
    close(ends[pid == 0]);
    *stop = ends[1];
    if (pid != 0)
        return pid;
    struct coordinator_options options = {.service = {.dir = dir, .lease_timeout_ms = DEFAULT_LEASE_TIMEOUT_MS},
                                          .url = url};
    struct coordinator *coordinator = coordinator_open(&options, &err);
    require(coordinator, &err);
    coordinator_serve(coordinator, ends[0]);
    coordinator_close(coordinator);
    exit(EXIT_SUCCESS);
}

static char *free_url(struct arena *arena)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int probe = socket(AF_INET, SOCK_STREAM, 0);
    struct error err;
    require((bind(probe, (void *)&address, sizeof address) == 0 &&
             getsockname(probe, (void *)&address, &(socklen_t){sizeof address}) == 0) ||
                error_errno(&err, "no free port"),
            &err);
    close(probe);
    return arena_printf(arena, "tcp://127.0.0.1:%u", ntohs(address.sin_port));
}

struct sample {
    double wall_s, cpu_s, peak_mb;
    uint64_t events, trials;
};

static double megabytes(struct bench *bench, pid_t pid, const char *field)
{
    struct error err;
    const char *status = file_read(arena_printf(bench->turn, "/proc/%d/status", pid), NULL, bench->turn, &err);
    require(status, &err);
    return g_ascii_strtod(strstr(status, field) + strlen(field), NULL) / 1024;
}

static struct sample take_sample(struct bench *bench, struct remote *remote, pid_t coordinator)
{
    struct error err;
    Request request = REQUEST__INIT;
    request.status = true;
    const Answer *answer = remote_ask(remote, &request, &err);
    require(answer, &err);
    clockid_t clock;
    struct timespec cpu;
    clock_getcpuclockid(coordinator, &clock);
    clock_gettime(clock, &cpu);
    return (struct sample){(double)g_get_monotonic_time() / G_USEC_PER_SEC,
                           (double)cpu.tv_sec + (double)cpu.tv_nsec / 1e9, megabytes(bench, coordinator, "VmHWM:"),
                           answer->status->events, answer->status->trials};
}

/* In milliseconds. */
static double submit(struct bench *bench, struct remote *remote)
{
    SweepRequest *sweep = MESSAGE_NEW(bench->arena, sweep_request);
    ARENA_PUSH(bench->arena, sweep, scenarios, MESSAGE_NEW(bench->arena, scenario));
    ARENA_PUSH(bench->arena, sweep, seeds, MESSAGE_NEW(bench->arena, seed_range));
    sweep->seeds[0]->first = 1;
    sweep->seeds[0]->last = SWEEP_SEEDS;
    sweep->run_block = NODES;
    Request request = REQUEST__INIT;
    request.submit = sweep;
    struct error err;
    int64_t start = g_get_monotonic_time();
    require(remote_ask(remote, &request, &err), &err);
    return (double)(g_get_monotonic_time() - start) / 1000;
}

/* It asks for every event, and never reads one. */
static void ask_and_ignore(void *watcher)
{
    Envelope envelope = ENVELOPE__INIT;
    envelope.request = &(Request)REQUEST__INIT;
    envelope.request->watch = &(WatchRequest)WATCH_REQUEST__INIT;
    envelope.request->watch->events = true;
    g_autoptr(GBytes) bytes = envelope_pack(&envelope);
    zmq_send(watcher, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), ZMQ_DONTWAIT);
}

static int ascending(const void *left, const void *right)
{
    return (*(const int64_t *)left > *(const int64_t *)right) - (*(const int64_t *)left < *(const int64_t *)right);
}

static double wait_ms(const GArray *sorted, double share)
{
    return sorted->len ? (double)g_array_index(sorted, int64_t, (size_t)(share * (sorted->len - 1))) / 1000 : 0;
}

static void print_result(struct bench *bench, struct sample before, struct sample after, double submit_ms)
{
    g_array_sort(bench->waits_us, ascending);
    double seconds = after.wall_s - before.wall_s;
    printf("{\"agents\": %d, \"slots\": %d, \"seconds\": %.1f, \"trials\": %" PRIu64 ", \"trials_per_s\": %.0f, "
           "\"events_per_s\": %.0f, \"cores\": %.2f, \"resident_mb\": [%s], \"peak_mb\": %.0f, "
           "\"lease_p50_ms\": %.1f, \"lease_p99_ms\": %.1f, \"submit_ms\": %.1f}\n",
           bench->settings.agents, bench->settings.agents * bench->settings.slots, seconds, after.trials,
           (double)(after.trials - before.trials) / seconds, (double)(after.events - before.events) / seconds,
           (after.cpu_s - before.cpu_s) / seconds, bench->resident_mb->str, after.peak_mb,
           wait_ms(bench->waits_us, 0.5), wait_ms(bench->waits_us, 0.99), submit_ms);
    fflush(stdout); /* removing the folder can take long */
}

static void measure(struct bench *bench, const char *dir)
{
    const struct settings *settings = &bench->settings;
    struct key agent_key, operator_key;
    struct error err;
    require(grants_add(dir, "agents", ROLE_AGENT, &agent_key, &err) &&
                grants_add(dir, "operator", ROLE_OPERATOR, &operator_key, &err),
            &err);
    const char *url = free_url(bench->arena);
    int stop = -1;
    pid_t coordinator = start_coordinator(dir, url, &stop);
    g_autoptr(Remote) remote = remote_connect(url, &operator_key, &err);
    take_sample(bench, remote, coordinator);
    double submit_ms = submit(bench, remote);

    void *context = zmq_ctx_new();
    zmq_ctx_set(context, ZMQ_MAX_SOCKETS, settings->agents + 16);
    void *watcher = link_dial(context, url, &operator_key, &err);
    int events = connect_agents(bench, context, url, &agent_key);
    while (bench->granted < (uint64_t)settings->agents * (uint64_t)settings->slots)
        run_agents(bench, events, 1);
    run_agents(bench, events, 6);

    struct sample before = take_sample(bench, remote, coordinator);
    run_agents(bench, events, 0.2); /* what piled up during the sample is our own delay */
    g_array_set_size(bench->waits_us, 0);
    for (int part = 1, second = 0; part <= MEMORY_SAMPLES; part++) {
        uint64_t trials = (uint64_t)settings->trials * (uint64_t)part / MEMORY_SAMPLES;
        for (; second < settings->measure_s * part / MEMORY_SAMPLES || bench->ended < trials; second++) {
            ask_and_ignore(watcher);
            run_agents(bench, events, 1);
        }
        g_string_append_printf(bench->resident_mb, part > 1 ? ", %.0f" : "%.0f",
                               megabytes(bench, coordinator, "VmRSS:"));
    }
    print_result(bench, before, take_sample(bench, remote, coordinator), submit_ms);
    close(stop);
    waitpid(coordinator, NULL, 0);
}

int main(int argc, char **argv)
{
    struct bench bench = {
        .settings = {.agents = 2000, .slots = 8, .events = 290, .actions = 40, .trial_s = 90, .measure_s = 30},
        .arena = arena_new(),
        .turn = arena_new(),
        .rng = rng_stream(1, "scale"),
        .waits_us = g_array_new(FALSE, FALSE, sizeof(int64_t)),
        .resident_mb = g_string_new(NULL)};
    struct settings *settings = &bench.settings;
    const GOptionEntry entries[] = {
        {"agents", 0, 0, G_OPTION_ARG_INT, &settings->agents, "Default: 2000", "N"},
        {"slots", 0, 0, G_OPTION_ARG_INT, &settings->slots, "On each agent. Default: 8", "N"},
        {"events", 0, 0, G_OPTION_ARG_INT, &settings->events, "In each trial. Default: 290", "N"},
        {"actions", 0, 0, G_OPTION_ARG_INT, &settings->actions, "That each worker counts. Default: 40", "N"},
        {"trials", 0, 0, G_OPTION_ARG_INT, &settings->trials, "Go on until this many have ended", "N"},
        {"trial", 0, 0, G_OPTION_ARG_DOUBLE, &settings->trial_s, "A trial's length. Default: 90", "SECONDS"},
        {"seconds", 0, 0, G_OPTION_ARG_DOUBLE, &settings->measure_s, "How long to measure. Default: 30", "SECONDS"},
        {"dir", 0, 0, G_OPTION_ARG_FILENAME, &settings->dir, "Where to put the output folder. Default: /var/tmp",
         "DIR"},
        {0},
    };
    g_autoptr(GOptionContext) options = g_option_context_new(NULL);
    g_option_context_add_main_entries(options, entries, NULL);
    struct error err;
    GError *cause = NULL;
    require(g_option_context_parse(options, &argc, &argv, &cause) || error_from_glib(&err, cause), &err);
    require((settings->slots <= SLOT_LIMIT && settings->events > CLOSING_EVENTS) ||
                error_set(&err, "take at most %d slots, and more than %d events", SLOT_LIMIT, CLOSING_EVENTS),
            &err);
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});

    char *dir = arena_printf(bench.arena, "%s/squall-scale-XXXXXX", settings->dir ? settings->dir : "/var/tmp");
    require(mkdtemp(dir) || error_errno(&err, "cannot make %s", dir), &err);
    make_messages(&bench);
    measure(&bench, dir);
    require(tree_remove(dir, &err), &err);
    return EXIT_SUCCESS;
}
