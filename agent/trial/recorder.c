#include "agent/trial/recorder.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "agent/vars/history.h"
#include "common/event.h"
#include "common/message.h"
#include "common/signature.h"
#include "common/words.h"

enum { FINDINGS_PER_SIGNATURE = 3 };

struct recorder {
    const struct trial_host *host;
    _Atomic uint64_t sequence;
    atomic_bool halted;
    int halt_fd;

    pthread_mutex_t finding_lock; /* held while one finding is bundled and sent; guards the next five */
    GHashTable *repeats;          /* by signature */
    unsigned kinds;               /* a bit for each kind of finding that failed the trial */
    GPtrArray *histories;
    void (*bundle)(Finding *finding, struct arena *arena, void *data);
    void *bundle_data;

    pthread_mutex_t lock;              /* guards the sink and the reasons */
    char *reasons[VERDICT__ERROR + 1]; /* the first for each verdict */
};

struct recorder *recorder_new(const struct trial_host *host)
{
    struct recorder *recorder = g_new0(struct recorder, 1);
    recorder->host = host;
    recorder->halt_fd = eventfd(0, EFD_CLOEXEC);
    recorder->repeats = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    recorder->histories = g_ptr_array_new();
    pthread_mutex_init(&recorder->finding_lock, NULL);
    pthread_mutex_init(&recorder->lock, NULL);
    return recorder;
}

void recorder_free(struct recorder *recorder)
{
    for (size_t i = 0; i < G_N_ELEMENTS(recorder->reasons); i++)
        g_free(recorder->reasons[i]);
    g_hash_table_unref(recorder->repeats);
    g_ptr_array_unref(recorder->histories);
    close(recorder->halt_fd);
    g_free(recorder);
}

uint64_t recorder_sequence(struct recorder *recorder)
{
    return ++recorder->sequence;
}

void recorder_send(struct recorder *recorder, const Record *record)
{
    pthread_mutex_lock(&recorder->lock);
    if (recorder->host->sink)
        recorder->host->sink(record, recorder->host->sink_data);
    pthread_mutex_unlock(&recorder->lock);
}

void recorder_event(struct recorder *recorder, const char *kind, ...)
{
    g_autoptr(Arena) arena = arena_new();
    Record record = RECORD__INIT;
    record.event = event_new(arena, kind, NULL);
    va_list args;
    va_start(args, kind);
    for (const char *name; (name = va_arg(args, const char *));) {
        const char *value = va_arg(args, const char *);
        if (value)
            event_add(arena, record.event, name, value);
    }
    va_end(args);
    recorder_send(recorder, &record);
}

Finding *finding_new(struct arena *arena, FindingKind kind, const char *check, const char *node, const char *format,
                     ...)
{
    Finding *finding = MESSAGE_NEW(arena, finding);
    finding->kind = kind;
    finding->check = arena_strdup(arena, check);
    finding->node = arena_strdup(arena, node ? node : "");
    va_list args;
    va_start(args, format);
    finding->message = g_strdelimit(arena_vprintf(arena, format, args), "\r\n", ' ');
    va_end(args);
    return finding;
}

void finding_add(struct arena *arena, Finding *finding, const char *name, const char *value)
{
    Field *field = MESSAGE_NEW(arena, field);
    field->name = arena_strdup(arena, name);
    field->value = arena_strdup(arena, value);
    ARENA_PUSH(arena, finding, evidence, field);
}

static void note_reason(struct recorder *recorder, Verdict verdict, const char *reason)
{
    pthread_mutex_lock(&recorder->lock);
    if (!recorder->reasons[verdict])
        recorder->reasons[verdict] = g_strdup(reason);
    pthread_mutex_unlock(&recorder->lock);
}

static bool has_reason(struct recorder *recorder, Verdict verdict)
{
    pthread_mutex_lock(&recorder->lock);
    bool has = recorder->reasons[verdict] != NULL;
    pthread_mutex_unlock(&recorder->lock);
    return has;
}

/* Expected findings are counted apart, so that they cannot use up the share of one that is not. */
static bool is_capped(struct recorder *recorder, const struct signature *signature, bool expected)
{
    char *key = g_strconcat(signature->id, expected ? " expected" : "", NULL);
    size_t repeats = GPOINTER_TO_SIZE(g_hash_table_lookup(recorder->repeats, key)) + 1;
    g_hash_table_replace(recorder->repeats, key, GSIZE_TO_POINTER(repeats));
    return recorder->bundle && repeats > FINDINGS_PER_SIGNATURE;
}

static void send_finding(struct recorder *recorder, const Finding *finding, struct arena *arena)
{
    Record record = RECORD__INIT;
    Finding *copy = record.finding = message_copy(arena, finding);
    for (guint i = 0; i < recorder->histories->len; i++)
        ARENA_PUSH(arena, copy, settings, history_snapshot(recorder->histories->pdata[i], arena));
    if (recorder->bundle)
        recorder->bundle(copy, arena, recorder->bundle_data);
    recorder_send(recorder, &record);
}

void recorder_finding(struct recorder *recorder, const Finding *finding)
{
    /* What a server does once its host has failed it is not its fault. */
    if (has_reason(recorder, VERDICT__ERROR))
        return;
    g_autoptr(Arena) arena = arena_new();
    struct signature signature = signature_of(finding, arena);
    bool expected = finding->excuse && *finding->excuse;
    note_reason(recorder, expected ? VERDICT__PASS : VERDICT__FAIL,
                expected ? arena_printf(arena, "expected: %s", signature.title) : signature.title);
    pthread_mutex_lock(&recorder->finding_lock);
    recorder->kinds |= expected ? 0 : 1U << finding->kind;
    if (!is_capped(recorder, &signature, expected)) {
        recorder_event(recorder, "FINDING", "kind", ENUM_WORD(finding_kind, finding->kind), "check", finding->check,
                       "node", *finding->node ? finding->node : NULL, "failure", signature.id, "title", signature.title,
                       "expected", expected ? finding->excuse : NULL, NULL);
        send_finding(recorder, finding, arena);
    }
    pthread_mutex_unlock(&recorder->finding_lock);
}

bool recorder_failed_with(struct recorder *recorder, FindingKind kind)
{
    pthread_mutex_lock(&recorder->finding_lock);
    bool failed = recorder->kinds & 1U << kind;
    pthread_mutex_unlock(&recorder->finding_lock);
    return failed;
}

void recorder_add_history(struct recorder *recorder, struct history *history)
{
    pthread_mutex_lock(&recorder->finding_lock);
    g_ptr_array_add(recorder->histories, history);
    pthread_mutex_unlock(&recorder->finding_lock);
}

void recorder_set_bundler(struct recorder *recorder, void (*bundle)(Finding *finding, struct arena *arena, void *data),
                          void *data)
{
    pthread_mutex_lock(&recorder->finding_lock);
    recorder->bundle = bundle;
    recorder->bundle_data = data;
    pthread_mutex_unlock(&recorder->finding_lock);
}

void recorder_halt(struct recorder *recorder)
{
    recorder->halted = true;
    eventfd_write(recorder->halt_fd, 1);
}

bool recorder_fatal(struct recorder *recorder, const Finding *finding)
{
    if (!recorder->halted)
        recorder_finding(recorder, finding);
    recorder_halt(recorder);
    return false;
}

bool recorder_error(struct recorder *recorder, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *reason = g_strdup_vprintf(format, args);
    va_end(args);
    if (!recorder->halted)
        note_reason(recorder, VERDICT__ERROR, reason);
    recorder_halt(recorder);
    return false;
}

void recorder_inconclusive(struct recorder *recorder, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *reason = g_strdup_vprintf(format, args);
    va_end(args);
    note_reason(recorder, VERDICT__INCONCLUSIVE, reason);
}

bool recorder_halted(struct recorder *recorder)
{
    return recorder->halted;
}

int recorder_halt_fd(const struct recorder *recorder)
{
    return recorder->halt_fd;
}

Verdict recorder_verdict(struct recorder *recorder, const char **reason)
{
    static const Verdict worst_first[] = {VERDICT__FAIL, VERDICT__ERROR, VERDICT__INCONCLUSIVE, VERDICT__PASS};
    for (size_t i = 0; i < G_N_ELEMENTS(worst_first); i++)
        if (has_reason(recorder, worst_first[i])) {
            *reason = recorder->reasons[worst_first[i]];
            return worst_first[i];
        }
    *reason = recorder->halted ? "the trial halted, and nothing said why" : "";
    return recorder->halted ? VERDICT__ERROR : VERDICT__PASS;
}

const char *recorder_fault(struct recorder *recorder)
{
    return has_reason(recorder, VERDICT__ERROR) ? recorder->reasons[VERDICT__ERROR] : NULL;
}
