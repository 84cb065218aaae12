#include "common/link_guard.h"

#include <glib.h>
#include <linux/tcp.h>
#include <netdb.h>
#include <stdio.h>

#include "common/thread.h"

#define ENDPOINT "inproc://guard"

enum {
    CHECK_MS = 200,
    OVERHEAD = 128, /* more than a message's framing and its share of the pings */
};

struct link_guard {
    void *monitor;
    struct background background;
    GMutex lock;
    GArray *taken; /* by descriptor: bytes read from the connection, or 0 if it is none */
};

static uint64_t *taken(struct link_guard *guard, int fd)
{
    return &g_array_index(guard->taken, uint64_t, fd);
}

static uint64_t received(int fd)
{
    struct tcp_info info = {0};
    getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info});
    return info.tcpi_bytes_received;
}

void link_guard_note(struct link_guard *guard, const zmq_msg_t *message)
{
    int fd = zmq_msg_get(message, ZMQ_SRCFD);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&guard->lock);
    if ((guint)fd >= guard->taken->len || !*taken(guard, fd))
        return;
    uint64_t most = received(fd);
    *taken(guard, fd) = MIN(*taken(guard, fd) + zmq_msg_size(message) + OVERHEAD, MAX(most, 1));
}

static void follow_connections(struct link_guard *guard)
{
    struct __attribute__((packed)) {
        uint16_t kind;
        int32_t fd;
    } event;
    while (zmq_recv(guard->monitor, &event, sizeof event, ZMQ_DONTWAIT) >= 0) {
        zmq_recv(guard->monitor, NULL, 0, 0); /* the address that we listen on */
        g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&guard->lock);
        g_array_set_size(guard->taken, MAX(guard->taken->len, (guint)event.fd + 1));
        *taken(guard, event.fd) = event.kind == ZMQ_EVENT_ACCEPTED;
    }
}

static uint64_t unread(struct link_guard *guard, int fd)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&guard->lock);
    uint64_t read = *taken(guard, fd), all = read ? received(fd) : 0;
    return MAX(all, read) - read;
}

static void cut(int fd, size_t bytes)
{
    struct sockaddr_storage peer;
    socklen_t length = sizeof peer;
    char host[NI_MAXHOST];
    if (getpeername(fd, (struct sockaddr *)&peer, &length) != 0 || shutdown(fd, SHUT_RDWR) != 0 ||
        getnameinfo((struct sockaddr *)&peer, length, host, sizeof host, NULL, 0, NI_NUMERICHOST) != 0)
        return;
    fprintf(stderr, "squall: closed a link from %s, which had sent %zu kB that was not read yet\n", host, bytes >> 10);
}

/* Only this thread makes the array longer, so its length needs no lock here. */
static void check(struct link_guard *guard)
{
    uint64_t total = 0, most = 0, links = 0;
    for (int fd = 0; fd < (int)guard->taken->len; fd++) {
        uint64_t bytes = unread(guard, fd);
        total += bytes;
        most = MAX(most, bytes);
        links += bytes > 0;
    }
    uint64_t limit = total > UNREAD_TOTAL_LIMIT ? UNREAD_TOTAL_LIMIT / MAX(links, 1) : UNREAD_LINK_LIMIT;
    limit = MIN(limit, UNREAD_LINK_LIMIT);
    for (int fd = 0; most > limit && fd < (int)guard->taken->len; fd++) {
        follow_connections(guard);
        uint64_t bytes = unread(guard, fd);
        if (bytes > limit)
            cut(fd, bytes);
    }
}

static void *run(void *argument)
{
    struct link_guard *guard = argument;
    zmq_pollitem_t items[] = {{.fd = guard->background.stop, .events = ZMQ_POLLIN},
                              {guard->monitor, .events = ZMQ_POLLIN}};
    for (int64_t checked = 0; !items[0].revents; zmq_poll(items, G_N_ELEMENTS(items), CHECK_MS)) {
        follow_connections(guard);
        if (g_get_monotonic_time() - checked >= CHECK_MS * G_TIME_SPAN_MILLISECOND) {
            checked = g_get_monotonic_time();
            check(guard);
        }
    }
    return NULL;
}

struct link_guard *link_guard_start(void *context, void *socket)
{
    struct link_guard *guard = g_new0(struct link_guard, 1);
    g_mutex_init(&guard->lock);
    guard->taken = g_array_new(FALSE, TRUE, sizeof(uint64_t));
    zmq_socket_monitor(socket, ENDPOINT, ZMQ_EVENT_ACCEPTED | ZMQ_EVENT_DISCONNECTED);
    guard->monitor = zmq_socket(context, ZMQ_PAIR);
    zmq_connect(guard->monitor, ENDPOINT);
    background_start(&guard->background, run, guard);
    return guard;
}

void link_guard_stop(struct link_guard *guard)
{
    background_stop(&guard->background);
    zmq_close(guard->monitor);
    g_array_unref(guard->taken);
    g_mutex_clear(&guard->lock);
    g_free(guard);
}
