#include "coordinator/coordinator.h"

#include <malloc.h>
#include <sys/resource.h>

#include "coordinator/checkpointer.h"
#include "coordinator/grants.h"
#include "coordinator/scheduler/scheduler.h"

/* Under load, a round's letters share one commit. Its length adds to the time that a lease takes. */
enum { ROUND_US = 3000 };
/* How often free memory is given back. A fleet that starts a sweep all at once leaves much of it. */
enum { TRIM_US = 20 * G_USEC_PER_SEC };

struct coordinator {
    struct coordinator_options options;
    struct service *service;
    struct link *link;
};

static void send_envelope(const struct route *route, GBytes *envelope, void *coordinator)
{
    link_send_to(((struct coordinator *)coordinator)->link, route, envelope);
}

static bool admit(const char *public_key, void *service)
{
    return service_admits(service, public_key);
}

/* Each peer takes a descriptor. */
static void raise_file_limit(void)
{
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
}

struct coordinator *coordinator_open(const struct coordinator_options *options, struct error *err)
{
    g_autoptr(Coordinator) coordinator = g_new0(struct coordinator, 1);
    coordinator->options = *options;
    coordinator->options.service.send = send_envelope;
    coordinator->options.service.data = coordinator;
    struct service *service = coordinator->service = service_open(&coordinator->options.service, err);
    struct key own;
    if (!service || (!options->key && !grants_own_key(service_store(service), options->service.dir, &own, err)))
        return NULL;
    if (!options->service.n_guests)
        raise_file_limit();
    coordinator->link = link_listen(options->url, options->key ? options->key : &own, admit, service, err);
    return coordinator->link ? g_steal_pointer(&coordinator) : NULL;
}

void coordinator_close(struct coordinator *coordinator)
{
    if (!coordinator)
        return;
    link_close(coordinator->link);
    service_close(coordinator->service);
    g_free(coordinator);
}

static void publish(struct coordinator *coordinator)
{
    g_autoptr(Arena) arena = arena_new();
    coordinator->options.publish(service_status(coordinator->service, arena), coordinator->options.publish_data);
}

void coordinator_serve(struct coordinator *coordinator, int stop)
{
    struct checkpointer *checkpointer = checkpointer_start(store_db(service_store(coordinator->service)));
    int64_t published = 0, trimmed = 0;
    for (struct pollfd stopped = {.fd = stop}; !stopped.revents;) {
        link_wait(coordinator->link, &stopped, 1, SCHEDULER_TICK_MS);
        service_begin(coordinator->service);
        int64_t start = g_get_monotonic_time();
        struct letter letter;
        while (g_get_monotonic_time() < start + ROUND_US && link_receive_letter(coordinator->link, &letter))
            service_take(coordinator->service, &letter);
        service_end(coordinator->service);
        if (coordinator->options.publish && start >= published + G_USEC_PER_SEC) {
            published = start;
            publish(coordinator);
        }
        if (start >= trimmed + TRIM_US) {
            trimmed = start;
            malloc_trim(0);
        }
    }
    checkpointer_stop(checkpointer);
}
