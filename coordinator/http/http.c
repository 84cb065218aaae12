#include "coordinator/http/http.h"

#include <arpa/inet.h>
#include <microhttpd.h>
#include <netdb.h>
#include <pthread.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "common/embedded.h"
#include "common/files.h"
#include "common/message.h"
#include "coordinator/http/pages.h"

enum {
    TOKEN_BYTES = 24,
    SHORTEST_TOKEN = 16,
    MAX_CONNECTIONS = 256,
    MAX_CONNECTIONS_PER_PEER = 32,
    IDLE_TIMEOUT_S = 30,
    RATE_WINDOW_MS = 5000,
    PAGE_LIFE_US = G_USEC_PER_SEC,
};

struct counters {
    uint64_t uptime_ms, events, statements;
};

struct http_view {
    struct MHD_Daemon *daemon;
    char *dir, *greeting, *token_digest;
    bool loopback;

    pthread_mutex_t lock; /* for these: */
    struct arena *status_arena;
    struct fleet_view fleet;
    struct counters window_start;

    /* The last page, so that many readers cost no more than one. Only the server's thread uses it. */
    struct MHD_Response *page;
    uint64_t page_sweep;
    int64_t page_expiry;
};

/* Digests are compared, so that the time taken says nothing of the token. */
static char *digest_of(const char *token)
{
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, token, -1);
}

static bool has_token(const struct http_view *view, struct MHD_Connection *connection)
{
    const char *header = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_AUTHORIZATION);
    char *password = NULL;
    MHD_free(MHD_basic_auth_get_username_password(connection, &password));
    bool bearer = header && g_ascii_strncasecmp(header, "Bearer ", strlen("Bearer ")) == 0;
    g_autofree char *digest = digest_of(bearer ? header + strlen("Bearer ") : password ? password : "");
    MHD_free(password);
    return strcmp(digest, view->token_digest) == 0;
}

/* Another site's page can reach loopback through a name of its own, but cannot hide that name. */
static bool names_loopback(struct MHD_Connection *connection)
{
    const char *host = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_HOST);
    return !host || g_regex_match_simple("^(localhost|127(\\.\\d+){3}|\\[::1\\])(:\\d+)?$", host,
                                         G_REGEX_RAW | G_REGEX_CASELESS, 0);
}

static struct MHD_Response *response_new(const char *type, const char *body)
{
    struct MHD_Response *response = MHD_create_response_from_buffer(strlen(body), (void *)body, MHD_RESPMEM_MUST_COPY);
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, type);
    MHD_add_response_header(response, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store");
    MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    MHD_add_response_header(response, "X-Frame-Options", "DENY");
    return response;
}

static enum MHD_Result send_once(struct MHD_Connection *connection, unsigned status, struct MHD_Response *response)
{
    enum MHD_Result result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

static enum MHD_Result refuse(struct MHD_Connection *connection, unsigned status, const char *why)
{
    struct MHD_Response *response = response_new("text/plain; charset=utf-8", why);
    if (status == MHD_HTTP_UNAUTHORIZED)
        MHD_add_response_header(response, MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Basic realm=\"Squall\"");
    if (status == MHD_HTTP_METHOD_NOT_ALLOWED)
        MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
    return send_once(connection, status, response);
}

static struct MHD_Response *render(struct http_view *view, bool metrics, uint64_t sweep)
{
    g_autoptr(Arena) arena = arena_new();
    pthread_mutex_lock(&view->lock);
    struct fleet_view fleet = view->fleet;
    fleet.status = message_copy(arena, fleet.status);
    pthread_mutex_unlock(&view->lock);

    g_autofree char *body = NULL;
    size_t length;
    FILE *out = open_memstream(&body, &length);
    if (metrics)
        write_metrics(fleet.status, out);
    else
        write_live_page(view->dir, &fleet, sweep, out);
    fclose(out);
    return response_new(metrics ? "text/plain; version=0.0.4; charset=utf-8" : "text/html; charset=utf-8", body);
}

static enum MHD_Result send_page(struct http_view *view, struct MHD_Connection *connection)
{
    const char *asked = MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, "sweep");
    guint64 sweep = 0;
    if (asked && !g_ascii_string_to_unsigned(asked, 10, 1, INT64_MAX, &sweep, NULL))
        return refuse(connection, MHD_HTTP_BAD_REQUEST, "sweep takes a number.\n");
    if (!view->page || view->page_sweep != sweep || g_get_monotonic_time() > view->page_expiry) {
        g_clear_pointer(&view->page, MHD_destroy_response);
        view->page = render(view, false, sweep);
        view->page_sweep = sweep;
        view->page_expiry = g_get_monotonic_time() + PAGE_LIFE_US;
    }
    return MHD_queue_response(connection, MHD_HTTP_OK, view->page);
}

static enum MHD_Result answer(void *data, struct MHD_Connection *connection, const char *path, const char *method,
                              const char *version G_GNUC_UNUSED, const char *body G_GNUC_UNUSED,
                              size_t *body_size G_GNUC_UNUSED, void **state G_GNUC_UNUSED)
{
    struct http_view *view = data;
    if (!(view->loopback && names_loopback(connection)) && !has_token(view, connection))
        return refuse(
            connection, MHD_HTTP_UNAUTHORIZED,
            "Give the token from http.token in the coordinator's folder, as the password or a bearer token.\n");
    if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0)
        return refuse(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "This view is read-only.\n");
    if (strcmp(path, "/") == 0)
        return send_page(view, connection);
    if (strcmp(path, "/metrics") == 0)
        return send_once(connection, MHD_HTTP_OK, render(view, true, 0));
    if (strcmp(path, "/live.js") == 0)
        return send_once(
            connection, MHD_HTTP_OK,
            response_new("text/javascript; charset=utf-8", embedded_text(coordinator_files, "http/live.js")));
    return refuse(connection, MHD_HTTP_NOT_FOUND, "There is no such page; try / or /metrics.\n");
}

static bool load_token(struct http_view *view, const char *path, struct error *err)
{
    if (access(path, F_OK) != 0) {
        unsigned char bytes[TOKEN_BYTES];
        if (getentropy(bytes, sizeof bytes) != 0)
            return error_errno(err, "cannot draw a token");
        g_autofree char *encoded = g_base64_encode(bytes, sizeof bytes);
        g_autofree char *line = g_strconcat(g_strdelimit(encoded, "+/", '_'), "\n", NULL);
        if (!file_write(path, line, -1, 0600, err))
            return false;
    }
    char *token = file_read(path, NULL, view->status_arena, err);
    if (!token)
        return false;
    view->token_digest = digest_of(g_strstrip(token));
    return strlen(token) >= SHORTEST_TOKEN ||
           error_set(err, "%s: a token has at least %d characters; delete the file to get a new one", path,
                     SHORTEST_TOKEN);
}

static bool is_loopback(const struct sockaddr *address)
{
    if (address->sa_family == AF_INET6)
        return IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)address)->sin6_addr);
    return ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
}

/* A listening socket, or -1. */
static int listen_on(const char *host, const char *port, bool *loopback, struct error *err)
{
    g_autofree char *name = g_strstrip(g_strdelimit(g_strdup(host), "[]", ' '));
    struct addrinfo *found, hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    int problem = getaddrinfo(strcmp(name, "*") == 0 ? "0.0.0.0" : name, port, &hints, &found);
    if (problem) {
        error_set(err, "%s", gai_strerror(problem));
        return -1;
    }
    *loopback = is_loopback(found->ai_addr);
    int listener = socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (listener < 0 || setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        bind(listener, found->ai_addr, found->ai_addrlen) != 0 || listen(listener, SOMAXCONN) != 0) {
        error_errno(err, "cannot listen");
        if (listener >= 0)
            close(listener);
        listener = -1;
    }
    freeaddrinfo(found);
    return listener;
}

static bool serve(struct http_view *view, const char *address, struct error *err)
{
    const char *colon = strrchr(address, ':');
    if (!colon || colon == address || strchr(address, '/') ||
        !g_ascii_string_to_unsigned(colon + 1, 10, 0, UINT16_MAX, NULL, NULL))
        return error_set(err, "not an address such as 127.0.0.1:8080");
    g_autofree char *host = g_strndup(address, (size_t)(colon - address));
    g_autofree char *token_path = g_build_filename(view->dir, "http.token", NULL);
    int listener = load_token(view, token_path, err) ? listen_on(host, colon + 1, &view->loopback, err) : -1;
    if (listener < 0)
        return false;
    view->daemon = MHD_start_daemon(MHD_USE_AUTO_INTERNAL_THREAD | MHD_USE_ITC, 0, NULL, NULL, answer, view,
                                    MHD_OPTION_LISTEN_SOCKET, listener, MHD_OPTION_CONNECTION_LIMIT, MAX_CONNECTIONS,
                                    MHD_OPTION_PER_IP_CONNECTION_LIMIT, MAX_CONNECTIONS_PER_PEER,
                                    MHD_OPTION_CONNECTION_TIMEOUT, IDLE_TIMEOUT_S, MHD_OPTION_END);
    if (!view->daemon)
        return error_errno(err, "cannot start the server");
    view->greeting = g_strdup_printf("live view at http://%s:%u/%s%s", host,
                                     MHD_get_daemon_info(view->daemon, MHD_DAEMON_INFO_BIND_PORT)->port,
                                     view->loopback ? "" : " with the password in ", view->loopback ? "" : token_path);
    return true;
}

struct http_view *http_start(const char *dir, const char *address, struct error *err)
{
    struct http_view *view = g_new0(struct http_view, 1);
    view->dir = g_strdup(dir);
    view->status_arena = arena_new();
    view->fleet.status = MESSAGE_NEW(view->status_arena, status);
    pthread_mutex_init(&view->lock, NULL);
    if (serve(view, address, err))
        return view;
    error_wrap(err, "--http %s", address);
    http_stop(view);
    return NULL;
}

const char *http_greeting(const struct http_view *view)
{
    return view->greeting;
}

void http_publish(struct http_view *view, const Status *status)
{
    pthread_mutex_lock(&view->lock);
    arena_reset(view->status_arena);
    view->fleet.status = message_copy(view->status_arena, status);
    struct counters start = view->window_start;
    if (status->uptime_ms >= start.uptime_ms + RATE_WINDOW_MS) {
        uint64_t ms = status->uptime_ms - start.uptime_ms;
        view->fleet.events_per_s = (MAX(status->events, start.events) - start.events) * 1000 / ms;
        view->fleet.statements_per_s = (MAX(status->statements, start.statements) - start.statements) * 1000 / ms;
        view->window_start = (struct counters){status->uptime_ms, status->events, status->statements};
    }
    pthread_mutex_unlock(&view->lock);
}

void http_stop(struct http_view *view)
{
    if (!view)
        return;
    g_clear_pointer(&view->daemon, MHD_stop_daemon);
    g_clear_pointer(&view->page, MHD_destroy_response);
    pthread_mutex_destroy(&view->lock);
    arena_free(view->status_arena);
    g_free(view->dir);
    g_free(view->greeting);
    g_free(view->token_digest);
    g_free(view);
}
