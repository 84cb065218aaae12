/* Bounds the input that a listening socket holds. ZeroMQ limits the size of a frame, but keeps any number of them until
 * their message ends, on any number of connections. So a thread compares what the kernel has received on each
 * connection with what was read from it, and closes those that are too far ahead. */
#pragma once

#include <zmq.h>

enum {
    UNREAD_LINK_LIMIT = 64 << 20,
    UNREAD_TOTAL_LIMIT = 1 << 30, /* past it, each link gets an even share */
};

/* Call it before the socket binds. */
struct link_guard *link_guard_start(void *context, void *socket);
/* Call it for each message that is read. */
void link_guard_note(struct link_guard *guard, const zmq_msg_t *message);
/* Call it once the socket's monitor is turned off. */
void link_guard_stop(struct link_guard *guard);
