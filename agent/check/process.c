#include "agent/check/process.h"

#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#include "agent/check/stack.h"

enum { CONTEXT_BYTES = 1024, REPORT_BYTES = 12 * 1024, SHELL_SIGNAL_BASE = 128 };

/* InnoDB in MariaDB names the file on one line and the condition on the next. */
static bool says_more(const char *message)
{
    return strstr(message, "Failing assertion") != NULL;
}

static void add_place(char **message, const char *record)
{
    static const char words[] = ", in the redo of ";
    if (!*message || strstr(*message, words))
        return;
    g_autofree char *plain = *message;
    *message = g_strconcat(plain, words, record, NULL);
}

bool death_note(struct death *death, const struct log_line *line)
{
    if (line->sign == LOG_PLACE)
        add_place(death->cause ? &death->cause : &death->error, line->message);
    if (line->sign == LOG_ERROR && !(death->starting && death->error)) {
        g_free(death->error);
        death->error = g_strdup(line->message);
    }
    if (line->sign == LOG_CULPRIT && !death->pid)
        death->pid = line->pid;
    if (line->sign != LOG_DOOM && line->sign != LOG_DEATH)
        return false;
    if (!death->cause && !death->notice)
        death->offset = line->offset;
    if (line->sign == LOG_DOOM && (!death->cause || says_more(line->message))) {
        g_free(death->cause);
        death->cause = g_strdup(line->message);
    }
    if (line->sign == LOG_DEATH && !death->notice) {
        death->notice = g_strdup(line->message);
        death->pid = line->pid;
    }
    if (!death->signal)
        death->signal = line->signal;
    return true;
}

void death_clear(struct death *death)
{
    g_free(death->cause);
    g_free(death->notice);
    g_free(death->error);
    *death = (struct death){0};
}

static int fatal_signal(const struct death *death)
{
    if (death->signal || death->notice || !death->exited)
        return death->signal;
    if (WIFSIGNALED(death->status))
        return WTERMSIG(death->status);
    int wrapped = WEXITSTATUS(death->status) - SHELL_SIGNAL_BASE;
    return wrapped > 0 && wrapped < NSIG ? wrapped : 0;
}

const char *death_outside_cause(const struct death *death)
{
    if (death->cause)
        return NULL;
    if (fatal_signal(death) == SIGKILL)
        return "was killed from outside, as when the host runs out of memory";
    if (fatal_signal(death) == SIGXFSZ)
        return "passed the host's limit on the size of a file";
    if (death->exited && death->status == 0 && !death->notice && !death->starting)
        return "was shut down from outside";
    return NULL;
}

char *death_refused_setting(const struct death *death, struct arena *arena)
{
    if (!death->starting || !death->error || death->cause || death->notice || fatal_signal(death))
        return NULL;
    if (g_regex_match_simple("^could not (access file|load library) ", death->error, G_REGEX_RAW, 0))
        return arena_strdup(arena, "shared_preload_libraries");
    char *name =
        text_capture(death->error, "(?:variable|option|parameter|setting value '.*' to) ['\"]-*([\\w.-]+)", arena);
    return name ? g_strdelimit(name, "-", '_') : NULL;
}

/* The host's pattern may add the process id and more to the name. */
static char *find_core(const struct death_scene *scene, int pid, struct arena *arena)
{
    char *core = NULL;
    const char *id = arena_printf(arena, "%d", pid);
    g_autoptr(GDir) folder = g_dir_open(scene->data_folder, 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));)
        if (g_regex_match_simple("^(vg)?core\\b|\\.core$", name, G_REGEX_RAW, 0) && (!core || strstr(name, id)))
            core = arena_printf(arena, "%s/%s", scene->data_folder, name);
    return core;
}

static void add_stack(Finding *finding, const struct death *death, const struct death_scene *scene, GPtrArray *modules,
                      struct arena *arena)
{
    const char *report = server_log_read(scene->log, death->offset, 4 * REPORT_BYTES, arena);
    const char *core = find_core(scene, death->pid, arena);
    if (!stack_from_report(report, finding, arena) &&
        !(core && stack_from_core(core, scene->program, finding, modules, arena)))
        stack_from_trace(report, scene->maps, finding, arena);
}

static const char *log_around(const struct death *death, const struct server_log *log, struct arena *arena)
{
    uint64_t from = death->offset - MIN(death->offset, CONTEXT_BYTES);
    const char *text = server_log_read(log, from, REPORT_BYTES, arena);
    const char *whole_line = from ? strchr(text, '\n') : NULL;
    return whole_line ? whole_line + 1 : text;
}

Finding *death_finding(const struct death *death, const struct death_scene *scene, GPtrArray *modules,
                       struct arena *arena)
{
    int signal = fatal_signal(death);
    bool announced = death->cause || death->notice;
    /* A notice that names no process follows one that left with an error. */
    const char *message = death->cause;
    if (!message)
        message = death->error && !signal && !death->pid ? death->error : death->notice;
    if (!message)
        message = signal ? "the server died" : "the server exited and gave no reason";

    FindingKind kind = death->starting && !announced && !signal ? FINDING_KIND__START_FAILURE : FINDING_KIND__CRASH;
    Finding *finding = finding_new(arena, kind, "process", scene->node, "%s", message);
    if (signal && sigabbrev_np(signal))
        finding->code = arena_printf(arena, "SIG%s", sigabbrev_np(signal));
    /* A signature masks what is quoted, and a refused setting is a failure of its own. */
    char *setting = death_refused_setting(death, arena);
    if (setting)
        finding->code = setting;
    finding_add(arena, finding, "log",
                announced ? log_around(death, scene->log, arena) : server_log_tail(scene->log, arena));
    if (announced || signal)
        add_stack(finding, death, scene, modules, arena);
    return finding;
}
