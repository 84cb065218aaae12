#include "coordinator/scheduler/state.h"

enum { SILENCE_CHECK_MS = 250 };

void *message_keep(const void *message)
{
    g_autofree uint8_t *bytes = g_malloc(protobuf_c_message_get_packed_size(message) + 1);
    size_t length = protobuf_c_message_pack(message, bytes);
    return protobuf_c_message_unpack(((const ProtobufCMessage *)message)->descriptor, NULL, length, bytes);
}

void message_drop(void *message)
{
    protobuf_c_message_free_unpacked(message, NULL);
}

char *tame_text(const char *text, size_t limit)
{
    char *tame = g_utf8_make_valid(text, (gssize)strnlen(text, limit));
    for (char *c = tame; *c; c++)
        if (g_ascii_iscntrl(*c))
            *c = ' ';
    return tame;
}

struct scheduler *scheduler_open(const struct scheduler_options *options, uint64_t now_ms)
{
    struct scheduler *scheduler = g_new(struct scheduler, 1);
    *scheduler = (struct scheduler){
        .options = *options,
        .store = options->store,
        .triage = triage_open(options->store, options->dir),
        .scratch = arena_new(),
        .now_ms = now_ms,
        .checked_ms = now_ms,
        .opened_ms = now_ms,
        .newest_lease = STORE_RUN(options->store, "SELECT seq FROM sqlite_sequence WHERE name = 'leases'"),
        .sweeps = g_ptr_array_new_with_free_func((GDestroyNotify)sweep_free),
        .agents = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)member_free),
        .leases = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, (GDestroyNotify)lease_free),
        .hungry = g_ptr_array_new(),
        .totals = STATUS__INIT,
    };
    bundles_open(scheduler);
    sweeps_load(scheduler);
    jobs_load(scheduler);
    return scheduler;
}

void scheduler_close(struct scheduler *scheduler)
{
    if (!scheduler)
        return;
    bundles_close(scheduler);
    g_ptr_array_unref(scheduler->hungry);
    g_hash_table_destroy(scheduler->leases);
    g_hash_table_destroy(scheduler->agents);
    g_ptr_array_unref(scheduler->sweeps);
    arena_free(scheduler->scratch);
    triage_close(scheduler->triage);
    g_free(scheduler);
}

struct triage *scheduler_triage(struct scheduler *scheduler)
{
    return scheduler->triage;
}

void scheduler_advance(struct scheduler *scheduler, uint64_t now_ms)
{
    arena_reset(scheduler->scratch);
    /* After a stall of our own, such as a suspend, nobody's silence means anything. */
    if (now_ms - scheduler->now_ms > scheduler->options.lease_timeout_ms / 3)
        scheduler->checked_ms = now_ms + scheduler->options.lease_timeout_ms / 2;
    scheduler->now_ms = now_ms;
    if (now_ms >= scheduler->checked_ms + SILENCE_CHECK_MS) {
        scheduler->checked_ms = now_ms;
        agents_expire(scheduler);
    }
    bundles_advance(scheduler);
    sweeps_enforce(scheduler);
    dispatch_leases(scheduler);
    sweeps_finish(scheduler);
}
