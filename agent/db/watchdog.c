#include "agent/db/watchdog.h"

#include <glib.h>
#include <pthread.h>
#include <sys/socket.h>

#include "common/thread.h"

enum { TICK_US = 50 * 1000 };

static struct {
    pthread_mutex_t membership; /* held while the thread starts or ends */
    pthread_mutex_t lock;
    pthread_cond_t emptied;
    pthread_t thread;
    GSList *sockets;
} watchdog = {
    .membership = PTHREAD_MUTEX_INITIALIZER, .lock = PTHREAD_MUTEX_INITIALIZER, .emptied = PTHREAD_COND_INITIALIZER};

void watchdog_hang_up(struct watched_socket *socket)
{
    socket->hung_up = true;
    shutdown(socket->fd, SHUT_RDWR);
}

static void *patrol(void *unused)
{
    pthread_mutex_lock(&watchdog.lock);
    while (watchdog.sockets) {
        int64_t now = g_get_monotonic_time();
        for (GSList *item = watchdog.sockets; item; item = item->next) {
            struct watched_socket *socket = item->data;
            int64_t deadline = socket->deadline;
            if (deadline && deadline <= now)
                watchdog_hang_up(socket);
        }
        cond_wait_until(&watchdog.emptied, &watchdog.lock, now + TICK_US);
    }
    pthread_mutex_unlock(&watchdog.lock);
    return unused;
}

void watchdog_add(struct watched_socket *socket)
{
    pthread_mutex_lock(&watchdog.membership);
    pthread_mutex_lock(&watchdog.lock);
    bool first = !watchdog.sockets;
    watchdog.sockets = g_slist_prepend(watchdog.sockets, socket);
    pthread_mutex_unlock(&watchdog.lock);
    if (first)
        watchdog.thread = thread_start(patrol, NULL);
    pthread_mutex_unlock(&watchdog.membership);
}

void watchdog_remove(struct watched_socket *socket)
{
    pthread_mutex_lock(&watchdog.membership);
    pthread_mutex_lock(&watchdog.lock);
    watchdog.sockets = g_slist_remove(watchdog.sockets, socket);
    bool last = !watchdog.sockets;
    pthread_mutex_unlock(&watchdog.lock);
    if (last) {
        pthread_cond_signal(&watchdog.emptied);
        pthread_join(watchdog.thread, NULL);
    }
    pthread_mutex_unlock(&watchdog.membership);
}
