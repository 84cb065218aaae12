#include "agent/reduce/stage.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>
#include <xxhash.h>

#include "agent/keeper.h"
#include "agent/reduce/draft.h"
#include "agent/reduce/tree.h"
#include "agent/trial/trial.h"
#include "common/message.h"

struct stage {
    struct player player;
    const struct trial_host *host;
    struct keeper keeper;
    int line; /* to the child; negative while there is none */
    int childs_line;
    const Case *booted; /* for the child */

    uint64_t servers;  /* a hash of what the running servers are; 0 if they can play no other draft */
    uint64_t contents; /* a hash of what made their data, if a query was all that came after it; else 0 */
};

static bool await(int line, short event, int64_t deadline)
{
    for (int64_t left; (left = deadline - g_get_monotonic_time()) > 0;)
        if (poll(&(struct pollfd){line, event, 0}, 1, (int)MIN(left / 1000 + 1, G_MAXINT)) > 0)
            return true;
    return false;
}

static bool transfer(int line, short event, void *bytes, size_t length, int64_t deadline)
{
    for (size_t done = 0; done < length;) {
        if (!await(line, event, deadline))
            return false;
        char *rest = (char *)bytes + done;
        ssize_t moved = event == POLLIN ? recv(line, rest, length - done, MSG_DONTWAIT)
                                        : send(line, rest, length - done, MSG_DONTWAIT | MSG_NOSIGNAL);
        if (moved == 0 || (moved < 0 && errno != EAGAIN && errno != EINTR))
            return false;
        done += (size_t)MAX(moved, 0);
    }
    return true;
}

static bool send_message(int line, const void *message, int64_t deadline)
{
    size_t length = protobuf_c_message_get_packed_size(message);
    g_autofree uint8_t *bytes = g_malloc(length + 1);
    protobuf_c_message_pack(message, bytes);
    return transfer(line, POLLOUT, &length, sizeof length, deadline) &&
           transfer(line, POLLOUT, bytes, length, deadline);
}

static void *receive_message(int line, const ProtobufCMessageDescriptor *type, int64_t deadline, struct arena *arena)
{
    size_t length = 0;
    if (!transfer(line, POLLIN, &length, sizeof length, deadline))
        return NULL;
    g_autofree uint8_t *bytes = g_malloc(length + 1);
    return transfer(line, POLLIN, bytes, length, deadline) ? message_unpack(arena, type, bytes, length) : NULL;
}

/* The child's side. */

struct notes {
    pthread_mutex_t lock; /* a finding may come between two cues */
    struct arena *arena;
    Take take;
};

static void note_finding(const Record *record, void *data)
{
    struct notes *notes = data;
    pthread_mutex_lock(&notes->lock);
    if (record->finding)
        ARENA_PUSH(notes->arena, &notes->take, findings, message_copy(notes->arena, record->finding));
    pthread_mutex_unlock(&notes->lock);
}

static bool answer(int line, struct notes *notes, const Case *played, const char *trouble, int64_t began)
{
    pthread_mutex_lock(&notes->lock);
    notes->take.error = (char *)trouble;
    notes->take.played_us = (uint64_t)(g_get_monotonic_time() - began);
    for (size_t i = 0; played && i < played->n_operations; i++) {
        Operation *outcome = MESSAGE_NEW(notes->arena, operation);
        outcome->started = played->operations[i]->started;
        outcome->result = played->operations[i]->result;
        ARENA_PUSH(notes->arena, &notes->take, operations, outcome);
    }
    bool sent = send_message(line, &notes->take, G_MAXINT64);
    take__init(&notes->take);
    arena_reset(notes->arena);
    pthread_mutex_unlock(&notes->lock);
    return sent;
}

static void follow_cues(int line, struct trial *trial, struct notes *notes)
{
    /* The trial may keep pointers into what it has played, until it is reset. */
    g_autoptr(Arena) played = arena_new();
    for (Cue *cue; (cue = receive_message(line, &cue__descriptor, G_MAXINT64, played));) {
        struct error err = {0};
        int64_t began = g_get_monotonic_time();
        bool reset = cue->reset;
        if (reset && !trial_reset(trial))
            error_set(&err, "the server cannot be used again");
        else if (cue->play && trial_play(trial, cue->play, &err))
            err.message[0] = '\0';
        if (cue->close)
            trial_shut_down(trial);
        if (!answer(line, notes, cue->play, err.message, began))
            break;
        if (reset && !*err.message)
            arena_reset(played);
    }
    trial_close(trial);
}

static int hold_servers(const struct keeper_folders *folders, void *data)
{
    const struct stage *stage = data;
    close(stage->line);
    g_autoptr(Arena) arena = arena_new();
    struct notes notes = {PTHREAD_MUTEX_INITIALIZER, arena, TAKE__INIT};
    struct trial_host host = *stage->host;
    host.scratch_folder = folders->scratch;
    host.trial_folder = folders->output;
    host.template_folder = folders->templates;
    host.sink = note_finding;
    host.sink_data = &notes;

    struct error err = {0};
    struct trial *trial = trial_open(stage->booted, &host, &err);
    answer(stage->childs_line, &notes, NULL, trial ? "" : err.message, g_get_monotonic_time());
    if (trial)
        follow_cues(stage->childs_line, trial, &notes);
    return 0;
}

/* The parent's side. */

static void strike(struct stage *stage)
{
    if (stage->line >= 0) {
        keeper_finish(&stage->keeper, 0);
        close(stage->line);
    }
    stage->line = -1;
    stage->servers = stage->contents = 0;
}

static Take *trouble(const char *reason, struct arena *arena)
{
    Take *take = MESSAGE_NEW(arena, take);
    take->error = arena_strdup(arena, reason);
    return take;
}

static Take *exchange(struct stage *stage, const Cue *cue, int64_t deadline, struct arena *arena)
{
    Take *take = NULL;
    if (!cue || send_message(stage->line, cue, deadline))
        take = receive_message(stage->line, &take__descriptor, deadline, arena);
    if (take)
        return take;
    return trouble(g_get_monotonic_time() >= deadline ? "the time ran out" : "the replay's process died", arena);
}

static Take *boot(struct stage *stage, const Case *draft, int64_t deadline, struct arena *arena)
{
    strike(stage);
    struct error err;
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
        error_errno(&err, "cannot make a socket");
        return trouble(err.message, arena);
    }
    stage->line = ends[0];
    stage->childs_line = ends[1];
    stage->booted = draft;
    bool started = keeper_start(&(struct keeper_job){.run = hold_servers, .data = stage}, &stage->keeper, &err);
    close(ends[1]);
    if (started)
        return exchange(stage, NULL, deadline, arena);
    close(ends[0]);
    stage->line = -1;
    return trouble(err.message, arena);
}

static uint64_t hash_message(const void *message, uint64_t seed, struct arena *arena)
{
    ProtobufCBinaryData packed = message_pack(arena, message);
    return XXH3_64bits_withSeed(packed.data, packed.len, seed);
}

/* Server-wide toggles stay in force, so only a draft with the same ones can follow. */
static uint64_t hash_servers(const Case *draft, struct arena *arena)
{
    if (draft->spec->scenario->n_nodes > 1 || draft_has_steps(draft))
        return 0;
    uint64_t hash = hash_message(draft->spec, 0, arena);
    for (size_t i = 0; i < draft->n_rolls; i++)
        hash = hash_message(draft->rolls[i], hash, arena);
    for (size_t i = 0; i < draft->n_operations; i++)
        if (operation_is_server_wide(draft->operations[i]))
            hash = hash_message(draft->operations[i]->toggle, hash, arena);
    return hash;
}

static uint64_t hash_contents(const Case *draft, struct arena *arena)
{
    const Operation *last = draft->n_operations ? draft->operations[draft->n_operations - 1] : NULL;
    if (!last || !operation_reads(last) || !last->opens_action || draft_connections(draft) != 1)
        return 0;
    uint64_t hash = XXH3_64bits(last->worker, strlen(last->worker));
    for (size_t i = 0; i + 1 < draft->n_operations; i++) {
        struct statements list = tree_statements(draft->operations[i], arena);
        for (size_t j = 0; j < list.n_items; j++)
            hash = XXH3_64bits_withSeed(list.items[j]->sql, strlen(list.items[j]->sql), hash);
    }
    return hash;
}

/* Bad data goes with a reset. */
static bool spoils_servers(const Take *take)
{
    for (size_t i = 0; i < take->n_findings; i++) {
        FindingKind kind = take->findings[i]->kind;
        if (kind == FINDING_KIND__CRASH || kind == FINDING_KIND__HANG || kind == FINDING_KIND__START_FAILURE ||
            kind == FINDING_KIND__SERVER_LOG || kind == FINDING_KIND__VARIABLE)
            return true;
    }
    return *take->error;
}

/* Plays the operations from `first` on, and takes the results of the others from the draft. */
static Take *play_from(struct stage *stage, const Case *draft, size_t first, bool close, int64_t deadline,
                       struct arena *arena)
{
    Case rest = CASE__INIT;
    rest.operations = first ? draft->operations + first : draft->operations;
    rest.n_operations = draft->n_operations - first;
    rest.racing = draft->racing;
    Cue cue = CUE__INIT;
    cue.play = &rest;
    cue.close = close;
    Take *take = exchange(stage, &cue, deadline, arena);
    if (first == 0 || take->n_operations != rest.n_operations)
        return take;
    Operation **outcomes = ARENA_ARRAY(arena, Operation *, draft->n_operations);
    for (size_t i = 0; i < draft->n_operations; i++) {
        outcomes[i] = i < first ? MESSAGE_NEW(arena, operation) : take->operations[i - first];
        outcomes[i]->result = i < first ? draft->operations[i]->result : outcomes[i]->result;
    }
    take->operations = outcomes;
    take->n_operations = draft->n_operations;
    take->played_us = 0;
    return take;
}

static int64_t limit_of(struct terms terms)
{
    int64_t now = g_get_monotonic_time();
    return now + MIN(terms.limit_us, terms.deadline - now);
}

static bool reset(struct stage *stage, struct terms terms, struct arena *arena)
{
    Cue cue = CUE__INIT;
    cue.reset = true;
    return !spoils_servers(exchange(stage, &cue, limit_of(terms), arena));
}

static bool start_failed(const Take *take)
{
    for (size_t i = 0; i < take->n_findings; i++)
        if (take->findings[i]->kind == FINDING_KIND__START_FAILURE)
            return true;
    return *take->error;
}

static Take *play(struct player *player, const Case *draft, struct terms terms, struct arena *arena)
{
    struct stage *stage = (struct stage *)player;
    g_autoptr(Arena) scratch = arena_new();
    /* A failure that no operation saw may have come at shutdown. */
    FindingKind kind = draft->finding->kind;
    bool close = draft_fault(draft) == draft->n_operations &&
                 (kind == FINDING_KIND__CRASH || kind == FINDING_KIND__HANG || kind == FINDING_KIND__SERVER_LOG);
    uint64_t servers = close ? 0 : hash_servers(draft, scratch), contents = hash_contents(draft, scratch);
    bool warm = !terms.fresh && servers && servers == stage->servers;
    bool loaded = warm && contents && contents == stage->contents;

    Take *booted = loaded || (warm && reset(stage, terms, arena)) ? NULL : boot(stage, draft, terms.deadline, arena);
    Take *take = booted;
    if (!booted || !start_failed(booted)) {
        take = play_from(stage, draft, loaded ? draft->n_operations - 1 : 0, close, limit_of(terms), arena);
        for (size_t i = 0; booted && i < booted->n_findings; i++)
            ARENA_PUSH(arena, take, findings, booted->findings[i]);
    }
    take->fresh = booted != NULL;
    stage->servers = servers;
    stage->contents = contents;
    if (!servers || spoils_servers(take))
        strike(stage);
    return take;
}

static void stage_free(struct player *player)
{
    strike((struct stage *)player);
    g_free(player);
}

struct player *stage_new(const struct trial_host *host)
{
    struct stage *stage = g_new(struct stage, 1);
    *stage = (struct stage){.player = {play, stage_free}, .host = host, .line = -1};
    return &stage->player;
}
