/* Hangs up on connections whose time is up. The client libraries block, and a stopped server ignores its own limits.
 * The thread that does this runs only while a connection is open. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

struct watched_socket {
    int fd;                   /* a duplicate, since a library closes its own when it likes */
    _Atomic int64_t deadline; /* monotonic microseconds; 0 is none */
    atomic_bool hung_up;
};

void watchdog_add(struct watched_socket *socket);
void watchdog_remove(struct watched_socket *socket);
void watchdog_hang_up(struct watched_socket *socket);
