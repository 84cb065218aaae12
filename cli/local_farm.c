#include "cli/local_farm.h"

#include <stdatomic.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "agent/workload/workload.h"
#include "common/thread.h"
#include "coordinator/coordinator.h"

/* An agent that is a thread of ours cannot be lost, however slow the machine. */
enum { LEASE_TIMEOUT_MS = 3600 * 1000 };

enum { AGENT_KEY, OPERATOR_KEY, GUESTS };

struct local_farm {
    struct key own, guests[GUESTS];
    char *url;
    struct coordinator *coordinator;
    struct agent *agent;
    struct remote *remote;

    pthread_t coordinator_thread, agent_thread;
    int stop_coordinator, stop_agent;
    atomic_bool agent_failed;
    struct error agent_error;
};

static void *serve_coordinator(void *argument)
{
    struct local_farm *farm = argument;
    coordinator_serve(farm->coordinator, farm->stop_coordinator);
    return NULL;
}

static void *serve_agent(void *argument)
{
    struct local_farm *farm = argument;
    farm->agent_failed = !agent_serve(farm->agent, farm->stop_agent, &farm->agent_error);
    return NULL;
}

static void farm_free(struct local_farm *farm)
{
    remote_close(farm->remote);
    agent_close(farm->agent);
    coordinator_close(farm->coordinator);
    g_free(farm->url);
    g_free(farm);
}

struct local_farm *local_farm_start(const struct agent_options *agent, struct error *err)
{
    struct local_farm *farm = g_new0(struct local_farm, 1);
    g_autofree char *host = g_strdelimit(g_strdup(g_get_host_name()), " ", '-'), *name = g_uuid_string_random();
    farm->url = g_strconcat("ipc://@squall-", name, NULL);
    farm->own = key_new("coordinator", "coordinator", NULL);
    farm->guests[AGENT_KEY] = key_new(host, ROLE_AGENT, &farm->own);
    farm->guests[OPERATOR_KEY] = key_new("run", ROLE_OPERATOR, &farm->own);

    struct coordinator_options coordinator = {
        .service = {.dir = agent->dir,
                    .generator = GENERATOR_VERSION,
                    .lease_timeout_ms = LEASE_TIMEOUT_MS,
                    .guests = farm->guests,
                    .n_guests = GUESTS},
        .url = farm->url,
        .key = &farm->own,
    };
    struct agent_options options = *agent;
    options.url = farm->url;
    options.key = &farm->guests[AGENT_KEY];
    options.local = true;
    if (!(farm->coordinator = coordinator_open(&coordinator, err)) || !(farm->agent = agent_open(&options, err)) ||
        !(farm->remote = remote_connect(farm->url, &farm->guests[OPERATOR_KEY], err))) {
        farm_free(farm);
        return NULL;
    }
    farm->stop_coordinator = eventfd(0, EFD_CLOEXEC);
    farm->stop_agent = eventfd(0, EFD_CLOEXEC);
    farm->coordinator_thread = thread_start(serve_coordinator, farm);
    farm->agent_thread = thread_start(serve_agent, farm);
    return farm;
}

struct remote *local_farm_remote(const struct local_farm *farm)
{
    return farm->remote;
}

bool local_farm_broken(const struct local_farm *farm)
{
    return farm->agent_failed;
}

static void stop_thread(pthread_t thread, int stop)
{
    eventfd_write(stop, 1);
    pthread_join(thread, NULL);
    close(stop);
}

bool local_farm_stop(struct local_farm *farm, struct error *err)
{
    stop_thread(farm->agent_thread, farm->stop_agent);
    stop_thread(farm->coordinator_thread, farm->stop_coordinator);
    bool served = !farm->agent_failed;
    if (!served)
        *err = farm->agent_error;
    farm_free(farm);
    return served;
}
