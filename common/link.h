/* ZeroMQ between a coordinator and its peers, always under CURVE. Sending never waits: what finds no room is dropped,
 * and the protocol sends it again. A link belongs to one thread. */
#pragma once

#include <poll.h>

#include "common/envelope.h"
#include "common/key.h"

/* The way to a peer. */
struct route {
    uint8_t id[16];                 /* its address on the socket. The peer picks it, so it proves nothing */
    char public_key[KEY_TEXT_SIZE]; /* proven in the handshake */
};

struct letter {
    struct route route;
    const void *bytes; /* until the next receive */
    size_t length;
};

typedef struct link Link;

/* Refuses what is not tcp://HOST:PORT. */
bool link_check_url(const char *url, struct error *err);

/* `admit` says whether a public key may finish the handshake. It is called from `link_wait`. */
struct link *link_listen(const char *url, const struct key *key, bool (*admit)(const char *public_key, void *data),
                         void *data, struct error *err);
/* False if nothing is waiting. */
bool link_receive_letter(struct link *link, struct letter *letter);
void link_send_to(struct link *link, const struct route *route, GBytes *envelope);

/* Connects, and reconnects for ever. */
struct link *link_connect(const char *url, const struct key *key, struct error *err);
/* The bare socket of such a link, in a context of the caller's. */
void *link_dial(void *context, const char *url, const struct key *key, struct error *err);
/* NULL if nothing is waiting. */
Envelope *link_receive(struct link *link, struct arena *arena);
/* False if it was dropped. */
bool link_send(struct link *link, Envelope *envelope);

enum link_state {
    LINK_DOWN,
    LINK_UP,
    LINK_DENIED,   /* the coordinator does not know our key */
    LINK_STRANGER, /* what listens there cannot prove that it is our coordinator */
};
/* As of the last `link_wait`. */
enum link_state link_state(const struct link *link);
/* Why a link in this state is of no use. */
const char *link_complaint(enum link_state state);

/* As poll(), but also returns when a message is waiting or the state has changed. */
void link_wait(struct link *link, struct pollfd *others, size_t n_others, int timeout_ms);
/* Gives what is still to be sent a moment to leave. */
void link_close(struct link *link);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Link, link_close)
