#include "common/link.h"

#include <stdatomic.h>
#include <string.h>
#include <sys/random.h>

#include "common/link_guard.h"

#define ZAP_ENDPOINT "inproc://zeromq.zap.01"
#define MONITOR_ENDPOINT "inproc://monitor"

enum {
    /* In messages, for each peer. */
    COORDINATOR_INBOX = 8,
    COORDINATOR_OUTBOX = 512,
    PEER_QUEUE = 64,
    /* In bytes, for all the peers that share a key. */
    UNSENT_LIMIT = 256 << 20,

    BACKLOG = 4096,
    LINGER_MS = 300,
    RECONNECT_MS = 100,
    RECONNECT_MAX_MS = 2000,
    /* Closes a connection that a partition has left half open. */
    PING_MS = 10000,
    PING_TIMEOUT_MS = 30000,
};

/* The frames of a ZAP request, by RFC 27. */
enum { ZAP_REQUEST_ID = 1, ZAP_PUBLIC_KEY = 6, CURVE_KEY_BYTES = 32 };

/* ZMQ_ZERO_COPY_RECV: every libzmq has it, and declares it only in draft builds. With it on, each small frame can keep
 * a whole receive buffer alive. */
enum { ZERO_COPY_OPTION = 10 };

struct link {
    void *context;
    void *socket;
    void *side; /* a coordinator's ZAP handler, or a peer's monitor */
    bool (*admit)(const char *public_key, void *data);
    void *admit_data;
    struct link_guard *guard;
    GHashTable *unsent; /* an atomic_size_t of bytes, by public key */
    enum link_state state;
    zmq_msg_t received;
};

bool link_check_url(const char *url, struct error *err)
{
    const char *port = strrchr(url, ':');
    bool valid = g_str_has_prefix(url, "tcp://") && port > url + strlen("tcp://") &&
                 g_ascii_string_to_unsigned(port + 1, 10, 1, UINT16_MAX, NULL, NULL);
    return valid || error_set(err, "\"%s\" is not of the form tcp://HOST:PORT", url);
}

static void set_int(void *socket, int option, int value)
{
    zmq_setsockopt(socket, option, &value, sizeof value);
}

static void *new_socket(void *context, int type, const char *url, const struct key *key)
{
    void *socket = zmq_socket(context, type);
    zmq_setsockopt(socket, ZMQ_MAXMSGSIZE, &(int64_t){ENVELOPE_LIMIT + 64}, sizeof(int64_t));
    zmq_setsockopt(socket, ZMQ_CURVE_SECRETKEY, key->secret_key, KEY_TEXT_SIZE);
    set_int(socket, ZMQ_IPV6, strchr(url, '[') != NULL);
    set_int(socket, ZMQ_LINGER, LINGER_MS);
    set_int(socket, ZMQ_HEARTBEAT_IVL, PING_MS);
    set_int(socket, ZMQ_HEARTBEAT_TIMEOUT, PING_TIMEOUT_MS);
    return socket;
}

static struct link *link_new(void)
{
    struct link *link = g_new0(struct link, 1);
    link->context = zmq_ctx_new();
    zmq_ctx_set(link->context, ZERO_COPY_OPTION, 0);
    link->unsent = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    zmq_msg_init(&link->received);
    return link;
}

void link_close(struct link *link)
{
    if (!link)
        return;
    zmq_msg_close(&link->received);
    /* With nobody to read them, the monitor's last events would block the socket's end. */
    zmq_socket_monitor(link->socket, NULL, 0);
    g_clear_pointer(&link->guard, link_guard_stop);
    zmq_close(link->socket);
    set_int(link->side, ZMQ_LINGER, 0);
    zmq_close(link->side);
    zmq_ctx_term(link->context);
    g_hash_table_destroy(link->unsent);
    g_free(link);
}

struct link *link_listen(const char *url, const struct key *key, bool (*admit)(const char *public_key, void *data),
                         void *data, struct error *err)
{
    g_autoptr(Link) link = link_new();
    link->admit = admit;
    link->admit_data = data;
    link->side = zmq_socket(link->context, ZMQ_REP);
    link->socket = new_socket(link->context, ZMQ_ROUTER, url, key);
    set_int(link->socket, ZMQ_CURVE_SERVER, 1);
    set_int(link->socket, ZMQ_ROUTER_HANDOVER, 1);
    set_int(link->socket, ZMQ_RCVHWM, COORDINATOR_INBOX);
    set_int(link->socket, ZMQ_SNDHWM, COORDINATOR_OUTBOX);
    set_int(link->socket, ZMQ_BACKLOG, BACKLOG);
    link->guard = link_guard_start(link->context, link->socket);
    g_autoptr(GString) address = g_string_new(url);
    g_string_replace(address, "//localhost:", "//127.0.0.1:", 1);
    if (zmq_bind(link->side, ZAP_ENDPOINT) != 0 || zmq_bind(link->socket, address->str) != 0) {
        error_set(err, "cannot listen on %s: %s", url,
                  errno == ENODEV ? "give an address of this host, not a name" : zmq_strerror(errno));
        return NULL;
    }
    return g_steal_pointer(&link);
}

static void *new_dealer(void *context, const char *url, const struct key *key)
{
    void *socket = new_socket(context, ZMQ_DEALER, url, key);
    /* Random, so that no other peer can claim it. ZeroMQ keeps a first byte of 0 for itself. */
    struct route route;
    if (getrandom(route.id, sizeof route.id, 0) != sizeof route.id)
        g_error("the system gives no random bytes");
    route.id[0] |= 1;
    zmq_setsockopt(socket, ZMQ_ROUTING_ID, route.id, sizeof route.id);
    zmq_setsockopt(socket, ZMQ_CURVE_PUBLICKEY, key->public_key, KEY_TEXT_SIZE);
    zmq_setsockopt(socket, ZMQ_CURVE_SERVERKEY, key->coordinator_key, KEY_TEXT_SIZE);
    set_int(socket, ZMQ_SNDHWM, PEER_QUEUE);
    set_int(socket, ZMQ_RECONNECT_IVL, RECONNECT_MS);
    set_int(socket, ZMQ_RECONNECT_IVL_MAX, RECONNECT_MAX_MS);
    return socket;
}

static bool connect_socket(void *socket, const char *url, struct error *err)
{
    return zmq_connect(socket, url) == 0 || error_set(err, "cannot connect to %s: %s", url, zmq_strerror(errno));
}

void *link_dial(void *context, const char *url, const struct key *key, struct error *err)
{
    void *socket = new_dealer(context, url, key);
    if (connect_socket(socket, url, err))
        return socket;
    zmq_close(socket);
    return NULL;
}

struct link *link_connect(const char *url, const struct key *key, struct error *err)
{
    g_autoptr(Link) link = link_new();
    link->socket = new_dealer(link->context, url, key);
    zmq_socket_monitor(link->socket, MONITOR_ENDPOINT,
                       ZMQ_EVENT_HANDSHAKE_SUCCEEDED | ZMQ_EVENT_DISCONNECTED | ZMQ_EVENT_HANDSHAKE_FAILED_AUTH |
                           ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL | ZMQ_EVENT_HANDSHAKE_FAILED_NO_DETAIL |
                           ZMQ_EVENT_CONNECT_RETRIED);
    link->side = zmq_socket(link->context, ZMQ_PAIR);
    zmq_connect(link->side, MONITOR_ENDPOINT);
    return connect_socket(link->socket, url, err) ? g_steal_pointer(&link) : NULL;
}

static bool receive_frame(struct link *link, void *socket)
{
    return zmq_msg_recv(&link->received, socket, ZMQ_DONTWAIT) >= 0;
}

/* Whether there were any. */
static bool skip_more_frames(struct link *link, void *socket)
{
    bool more = zmq_msg_more(&link->received);
    while (zmq_msg_more(&link->received) && receive_frame(link, socket))
        continue;
    return more;
}

/* The public key becomes the connection's user id, which then comes with each of its messages. */
static bool answer_handshake(struct link *link)
{
    char id[32], public_key[KEY_TEXT_SIZE] = "";
    size_t id_length = 0;
    for (int frame = 0; frame == 0 || zmq_msg_more(&link->received); frame++) {
        if (!receive_frame(link, link->side))
            return false;
        size_t length = zmq_msg_size(&link->received);
        if (frame == ZAP_REQUEST_ID)
            memcpy(id, zmq_msg_data(&link->received), id_length = MIN(length, sizeof id));
        if (frame == ZAP_PUBLIC_KEY && length == CURVE_KEY_BYTES)
            zmq_z85_encode(public_key, zmq_msg_data(&link->received), length);
    }
    zmq_send(link->side, "1.0", 3, ZMQ_SNDMORE);
    zmq_send(link->side, id, id_length, ZMQ_SNDMORE);
    zmq_send(link->side, *public_key && link->admit(public_key, link->admit_data) ? "200" : "400", 3, ZMQ_SNDMORE);
    zmq_send(link->side, "", 0, ZMQ_SNDMORE);
    zmq_send(link->side, public_key, strlen(public_key), ZMQ_SNDMORE);
    zmq_send(link->side, "", 0, 0);
    return true;
}

static bool read_monitor(struct link *link)
{
    if (!receive_frame(link, link->side))
        return false;
    uint16_t event = 0;
    memcpy(&event, zmq_msg_data(&link->received), sizeof event);
    skip_more_frames(link, link->side);
    if (event == ZMQ_EVENT_HANDSHAKE_SUCCEEDED)
        link->state = LINK_UP;
    else if (event == ZMQ_EVENT_HANDSHAKE_FAILED_AUTH)
        link->state = LINK_DENIED;
    else if (event == ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL || event == ZMQ_EVENT_HANDSHAKE_FAILED_NO_DETAIL)
        link->state = LINK_STRANGER;
    else if (link->state == LINK_UP)
        link->state = LINK_DOWN;
    return true;
}

void link_wait(struct link *link, struct pollfd *others, size_t n_others, int timeout_ms)
{
    g_autofree zmq_pollitem_t *items = g_new0(zmq_pollitem_t, n_others + 2);
    for (size_t i = 0; i < n_others; i++)
        items[i] = (zmq_pollitem_t){.fd = others[i].fd, .events = ZMQ_POLLIN};
    items[n_others] = (zmq_pollitem_t){.socket = link->socket, .events = ZMQ_POLLIN};
    items[n_others + 1] = (zmq_pollitem_t){.socket = link->side, .events = ZMQ_POLLIN};
    zmq_poll(items, (int)n_others + 2, timeout_ms);
    for (size_t i = 0; i < n_others; i++)
        others[i].revents = items[i].revents ? POLLIN : 0;
    while (items[n_others + 1].revents && (link->admit ? answer_handshake(link) : read_monitor(link)))
        continue;
}

enum link_state link_state(const struct link *link)
{
    return link->state;
}

const char *link_complaint(enum link_state state)
{
    static const char *const complaints[] = {
        [LINK_DOWN] = "no coordinator answers",
        [LINK_UP] = "the coordinator does not answer",
        [LINK_DENIED] = "the key is unknown or revoked",
        [LINK_STRANGER] = "the handshake fails; the key may be for another coordinator",
    };
    return complaints[state];
}

bool link_receive_letter(struct link *link, struct letter *letter)
{
    while (receive_frame(link, link->socket)) {
        struct route *route = memset(&letter->route, 0, sizeof *route);
        bool valid = zmq_msg_size(&link->received) == sizeof route->id;
        if (valid)
            memcpy(route->id, zmq_msg_data(&link->received), sizeof route->id);
        if (!receive_frame(link, link->socket) || skip_more_frames(link, link->socket) || !valid)
            continue;
        link_guard_note(link->guard, &link->received);
        const char *user = zmq_msg_gets(&link->received, "User-Id");
        g_strlcpy(route->public_key, user ? user : "", sizeof route->public_key);
        letter->bytes = zmq_msg_data(&link->received);
        letter->length = zmq_msg_size(&link->received);
        return true;
    }
    return false;
}

struct outgoing {
    GBytes *bytes;
    atomic_size_t *unsent;
};

/* ZeroMQ calls it from any thread, once the message has left or is dropped. */
static void release(G_GNUC_UNUSED void *data, void *hint)
{
    g_autofree struct outgoing *outgoing = hint;
    *outgoing->unsent -= g_bytes_get_size(outgoing->bytes);
    g_bytes_unref(outgoing->bytes);
}

void link_send_to(struct link *link, const struct route *route, GBytes *envelope)
{
    atomic_size_t *unsent = g_hash_table_lookup(link->unsent, route->public_key);
    if (!unsent)
        g_hash_table_insert(link->unsent, g_strdup(route->public_key), (void *)(unsent = g_new0(atomic_size_t, 1)));
    if (*unsent > UNSENT_LIMIT || zmq_send(link->socket, route->id, sizeof route->id, ZMQ_SNDMORE | ZMQ_DONTWAIT) < 0)
        return;
    struct outgoing *outgoing = g_new(struct outgoing, 1);
    *outgoing = (struct outgoing){g_bytes_ref(envelope), unsent};
    *unsent += g_bytes_get_size(envelope);
    zmq_msg_t message;
    zmq_msg_init_data(&message, (void *)g_bytes_get_data(envelope, NULL), g_bytes_get_size(envelope), release,
                      outgoing);
    zmq_msg_send(&message, link->socket, ZMQ_DONTWAIT);
    zmq_msg_close(&message);
}

bool link_send(struct link *link, Envelope *envelope)
{
    g_autoptr(GBytes) bytes = envelope_pack(envelope);
    return zmq_send(link->socket, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), ZMQ_DONTWAIT) >= 0;
}

Envelope *link_receive(struct link *link, struct arena *arena)
{
    while (receive_frame(link, link->socket)) {
        struct error err;
        Envelope *envelope = envelope_unpack(zmq_msg_data(&link->received), zmq_msg_size(&link->received), arena, &err);
        if (envelope)
            return envelope;
    }
    return NULL;
}
