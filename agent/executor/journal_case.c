/* Writes the journal as a Case, an operation at a time: packed messages that follow one another read as one. */
#include <stdio.h>
#include <string.h>

#include "agent/executor/journal_state.h"
#include "agent/executor/transcript.h"
#include "common/bundle.h"
#include "common/message.h"

/* Past these sizes a case gives up older operations, and then the means to shrink statements. */
enum { OLDER_BYTES = BUNDLE_CASE_LIMIT / 4, PARTS_BYTES = BUNDLE_CASE_LIMIT / 2 };

/* How far one worker's plan has been generated again. */
struct cursor {
    size_t worker;
    struct lane lane;
    uint64_t next;        /* entry */
    uint32_t first_whole; /* action; those before it have left the ring, in whole or in part */
    uint32_t generated;
    struct arena *arena;
    struct script action;
    bool opened;
    const Operation *begin;
};

struct writer {
    const struct workload *workload;
    struct journal_pages pages;
    struct epoch *epoch;
    struct cursor *cursors;
    size_t next_kept, next_carried;
    FILE *file;
    uint64_t bytes;
    struct arena *scratch;
};

static void drop_parts(Operation *operation, struct arena *arena)
{
    if (!operation->statement)
        return;
    Statement *bare = MESSAGE_NEW(arena, statement);
    bare->sql = operation->statement->sql;
    operation->statement = bare;
}

static void write_operation(struct writer *writer, Operation operation)
{
    if (writer->bytes > PARTS_BYTES && g_strcmp0(operation.result, "ok") == 0)
        drop_parts(&operation, writer->scratch);
    Case piece = CASE__INIT;
    piece.operations = (Operation *[]){&operation};
    piece.n_operations = 1;
    ProtobufCBinaryData packed = message_pack(writer->scratch, &piece);
    writer->bytes += fwrite(packed.data, 1, packed.len, writer->file);
    arena_reset(writer->scratch);
}

static void write_planned(struct writer *writer, struct cursor *cursor, Operation operation, const struct entry *entry)
{
    const struct workload_worker *worker = &writer->workload->workers[cursor->worker];
    operation.worker = (char *)worker->name;
    operation.node = worker->group->node;
    operation.opens_action = !cursor->opened;
    cursor->opened = true;
    if (entry) {
        operation.started = entry->started;
        operation.ended = entry->ended;
        operation.result = (char *)entry->result;
    }
    write_operation(writer, operation);
}

static bool leaves_a_mark(struct script action)
{
    for (size_t i = 0; i < action.n_operations; i++)
        if (action.operations[i]->n_makes || action.operations[i]->n_drops || action.operations[i]->toggle)
            return true;
    return false;
}

static void generate_up_to(struct writer *writer, struct cursor *cursor, uint32_t action)
{
    while (cursor->generated < action) {
        arena_reset(cursor->arena);
        cursor->action = epoch_next_action(writer->epoch, cursor->worker, cursor->arena);
        cursor->opened = false;
        cursor->begin = NULL;
        if (++cursor->generated < cursor->first_whole && writer->bytes < OLDER_BYTES && leaves_a_mark(cursor->action))
            for (size_t i = 0; i < cursor->action.n_operations; i++)
                write_planned(writer, cursor, *cursor->action.operations[i], NULL);
    }
}

static void write_rollback(struct writer *writer, struct cursor *cursor, const struct entry *entry)
{
    struct lines lines = transcript_rollback(phrases_of(writer->workload->server), cursor->begin, cursor->arena);
    for (size_t i = 0; i < lines.n_items; i++) {
        Statement statement = STATEMENT__INIT;
        statement.sql = (char *)lines.items[i].sql;
        Operation operation = OPERATION__INIT;
        operation.action = cursor->action.operations[0]->action;
        operation.epoch = writer->pages.epoch;
        operation.statement = &statement;
        operation.control = i + 1 < lines.n_items ? CONTROL__FRAMING : CONTROL__ROLLBACK;
        write_planned(writer, cursor, operation, entry);
    }
}

static const struct entry *next_entry(const struct writer *writer, const struct cursor *cursor)
{
    return cursor->next < cursor->lane.count ? &cursor->lane.ring[cursor->next % writer->pages.ring_size] : NULL;
}

static void write_entry(struct writer *writer, struct cursor *cursor)
{
    const struct entry *entry = next_entry(writer, cursor);
    cursor->next++;
    generate_up_to(writer, cursor, entry->action);
    if (entry->action < cursor->first_whole || !cursor->action.n_operations)
        return;
    if (entry->index == JOURNAL_ROLLBACK) {
        write_rollback(writer, cursor, entry);
    } else if ((size_t)entry->index < cursor->action.n_operations) {
        const Operation *operation = cursor->action.operations[entry->index];
        if (operation->control == CONTROL__BEGIN)
            cursor->begin = operation;
        write_planned(writer, cursor, *operation, entry);
    }
}

static void write_carried_before(struct writer *writer, uint64_t sequence)
{
    for (const GPtrArray *carried = writer->pages.carried; writer->next_carried < carried->len;
         writer->next_carried++) {
        const struct toggle_in_force *held = carried->pdata[writer->next_carried];
        if (held->sequence >= sequence)
            return;
        g_autoptr(Arena) arena = arena_new();
        struct script script = {0};
        script_add_in_force(&script, writer->workload->server->flavor, held, arena);
        for (size_t i = 0; i < script.n_operations; i++)
            write_operation(writer, *script.operations[i]);
    }
}

static void write_kept_before(struct writer *writer, uint64_t sequence)
{
    const struct journal_pages *pages = &writer->pages;
    while (writer->next_kept < pages->n_kept && pages->kept[writer->next_kept]->started < sequence) {
        write_carried_before(writer, pages->kept[writer->next_kept]->started);
        write_operation(writer, *pages->kept[writer->next_kept++]);
    }
    write_carried_before(writer, sequence);
}

/* `ends` has each worker's last action in the stretch, and is NULL for the last stretch. */
static void write_stretch(struct writer *writer, const uint32_t *ends)
{
    for (;;) {
        struct cursor *earliest = NULL;
        uint64_t started = UINT64_MAX;
        for (size_t i = 0; i < writer->workload->n_workers; i++) {
            const struct entry *entry = next_entry(writer, &writer->cursors[i]);
            if (entry && entry->started < started && (!ends || entry->action <= ends[i])) {
                earliest = &writer->cursors[i];
                started = entry->started;
            }
        }
        if (!earliest)
            break;
        write_kept_before(writer, started);
        write_entry(writer, earliest);
    }
    for (size_t i = 0; ends && i < writer->workload->n_workers; i++)
        generate_up_to(writer, &writer->cursors[i], ends[i]);
}

/* The workers go on while the case is written from this copy. */
static void copy_pages(struct writer *writer, struct journal *journal, struct arena *arena)
{
    pthread_mutex_lock(&journal->lock);
    struct journal_pages *pages = &writer->pages;
    *pages = journal->pages;
    pages->kept = ARENA_ARRAY(arena, Operation *, pages->n_kept);
    for (size_t i = 0; i < pages->n_kept; i++) {
        pages->kept[i] = ARENA_NEW(arena, Operation);
        *pages->kept[i] = *journal->pages.kept[i];
    }
    writer->cursors = ARENA_ARRAY(arena, struct cursor, writer->workload->n_workers);
    for (size_t i = 0; i < writer->workload->n_workers; i++) {
        struct cursor *cursor = &writer->cursors[i];
        *cursor = (struct cursor){.worker = i, .lane = pages->lanes[i], .arena = arena_new()};
        size_t size = MIN(cursor->lane.count, pages->ring_size) * sizeof *cursor->lane.ring;
        cursor->lane.ring = memcpy(arena_alloc(arena, size), cursor->lane.ring, size);
        if (cursor->lane.count > pages->ring_size) {
            cursor->next = cursor->lane.count - pages->ring_size;
            cursor->first_whole = next_entry(writer, cursor)->action + 1;
        }
    }
    pthread_mutex_unlock(&journal->lock);
}

static void write_epoch(struct writer *writer)
{
    const struct journal_pages *pages = &writer->pages;
    writer->epoch = epoch_new(writer->workload, pages->epoch);
    /* The actions rely on what these draw. */
    epoch_schema(writer->epoch, writer->scratch);
    epoch_load(writer->epoch, writer->scratch);
    arena_reset(writer->scratch);
    for (size_t i = 0; i < pages->n_stretches; i++) {
        const WorkloadStep *step = pages->stretches[i].step;
        epoch_set_weights(writer->epoch, step->weights, step->n_weights);
        write_stretch(writer, i + 1 < pages->n_stretches ? pages->stretches[i + 1].actions_before : NULL);
    }
    epoch_free(writer->epoch);
}

bool journal_write(struct journal *journal, const char *path, struct error *err)
{
    g_autoptr(Arena) arena = arena_new();
    g_autoptr(Arena) scratch = arena_new();
    struct writer writer = {.workload = journal->workload, .file = fopen(path, "we"), .scratch = scratch};
    if (!writer.file)
        return error_errno(err, "cannot write %s", path);

    pthread_mutex_lock(&journal->turning);
    copy_pages(&writer, journal, arena);
    if (writer.pages.n_stretches)
        write_epoch(&writer);
    write_kept_before(&writer, UINT64_MAX);
    pthread_mutex_unlock(&journal->turning);

    for (size_t i = 0; i < writer.workload->n_workers; i++)
        arena_free(writer.cursors[i].arena);
    bool failed = ferror(writer.file);
    return (fclose(writer.file) == 0 && !failed) || error_errno(err, "cannot write %s", path);
}
