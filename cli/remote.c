#include "cli/remote.h"

#include <sys/random.h>

#include "common/link.h"
#include "common/message.h"

enum {
    ASK_AGAIN_US = 3 * G_USEC_PER_SEC,
    BUSY_US = 20000,
    PATIENCE_US = 15 * G_USEC_PER_SEC,
    STRANGER_US = 2 * G_USEC_PER_SEC, /* a handshake also fails if the coordinator restarts in the middle of it */
};

struct remote {
    struct link *link;
    char *url;
    struct arena *arena; /* of the latest answer */
    enum exit_status failure;
    int interrupt;
};

struct remote *remote_connect(const char *url, const struct key *key, struct error *err)
{
    struct link *link = link_connect(url, key, err);
    if (!link)
        return NULL;
    struct remote *remote = g_new(struct remote, 1);
    *remote = (struct remote){link, g_strdup(url), arena_new(), STATUS_UNABLE, -1};
    return remote;
}

bool remote_read_key(struct invocation *call, const struct remote_options *options, struct key *key)
{
    return command_require(call, "--connect", options->url) && command_require(call, "--key", options->key_file) &&
           (link_check_url(options->url, call->err) || error_wrap(call->err, "--connect")) &&
           key_read(options->key_file, key, call->err);
}

struct remote *remote_open(struct invocation *call, const struct remote_options *options)
{
    struct key key;
    return remote_read_key(call, options, &key) ? remote_connect(options->url, &key, call->err) : NULL;
}

void remote_close(struct remote *remote)
{
    if (!remote)
        return;
    link_close(remote->link);
    arena_free(remote->arena);
    g_free(remote->url);
    g_free(remote);
}

void remote_interrupt_on(struct remote *remote, int descriptor)
{
    remote->interrupt = descriptor;
}

enum exit_status remote_failure(const struct remote *remote)
{
    return remote ? remote->failure : STATUS_USAGE;
}

/* The answer to `request` if it has come, or one that holds the coordinator's refusal of this peer. */
static const Answer *receive(struct remote *remote, const Request *request)
{
    arena_reset(remote->arena);
    for (const Envelope *envelope; (envelope = link_receive(remote->link, remote->arena));) {
        if (envelope->answer && envelope->answer->id == request->id)
            return envelope->answer;
        if (*envelope->refusal) {
            Answer *answer = MESSAGE_NEW(remote->arena, answer);
            answer->refusal = arena_printf(remote->arena, "%s refuses: %s", remote->url, envelope->refusal);
            return answer;
        }
    }
    return NULL;
}

static const Answer *fail(struct remote *remote, enum exit_status status)
{
    remote->failure = status;
    return NULL;
}

static const Answer *await(struct remote *remote, Envelope *envelope, struct error *err)
{
    int64_t heard = g_get_monotonic_time(), due = 0;
    struct pollfd interrupt = {.fd = remote->interrupt};
    while (!interrupt.revents) {
        enum link_state state = link_state(remote->link);
        int64_t now = g_get_monotonic_time();
        if (state == LINK_DENIED || now - heard > (state == LINK_STRANGER ? STRANGER_US : PATIENCE_US)) {
            error_set(err, "%s: %s", remote->url, link_complaint(state));
            return fail(remote, state == LINK_DENIED ? STATUS_USAGE : STATUS_UNABLE);
        }
        if (state != LINK_UP)
            due = 0;
        else if (now >= due && link_send(remote->link, envelope))
            due = now + ASK_AGAIN_US;
        link_wait(remote->link, &interrupt, 1, due > now ? (int)MIN((due - now) / 1000 + 1, 500) : 500);
        const Answer *answer = receive(remote, envelope->request);
        if (answer && !answer->busy)
            return answer;
        if (answer)
            due = (heard = g_get_monotonic_time()) + BUSY_US;
    }
    error_set(err, "interrupted");
    return fail(remote, STATUS_UNABLE);
}

const Answer *remote_ask(struct remote *remote, Request *request, struct error *err)
{
    if (getrandom(&request->id, sizeof request->id, 0) != sizeof request->id)
        g_error("the system gives no random bytes");
    Envelope envelope = ENVELOPE__INIT;
    envelope.request = request;
    if (envelope__get_packed_size(&envelope) > ENVELOPE_LIMIT / 2) {
        error_set(err, "a request, with its scenarios and rules, takes at most %d MB", ENVELOPE_LIMIT >> 21);
        return fail(remote, STATUS_USAGE);
    }
    const Answer *answer = await(remote, &envelope, err);
    if (!answer || !*answer->refusal)
        return answer;
    error_set(err, "%s", answer->refusal);
    return fail(remote, answer->unable ? STATUS_UNABLE : STATUS_USAGE);
}

const Answer *remote_fetch(struct remote *remote, Request *request, FILE *out, struct error *err)
{
    const Answer *answer = remote_ask(remote, request, err);
    FileRequest position = FILE_REQUEST__INIT;
    position.request = request->id;
    Request more = REQUEST__INIT;
    more.more = &position;
    for (; answer; answer = remote_ask(remote, &more, err)) {
        const Chunk *chunk = answer->chunk;
        if (!chunk || *chunk->trouble) {
            error_set(err, "the coordinator cannot read the file: %s", chunk ? chunk->trouble : "it sent none");
            return fail(remote, STATUS_UNABLE);
        }
        if (chunk->data.len && fwrite(chunk->data.data, chunk->data.len, 1, out) != 1) {
            error_errno(err, "cannot write what was fetched");
            return fail(remote, STATUS_UNABLE);
        }
        if (chunk->last)
            break;
        position.offset += chunk->data.len;
    }
    return answer;
}
