/* A server that died, or could not start, as a finding. */
#pragma once

#include "agent/check/server_log.h"

/* What was seen of a server's end. Texts are NULL where nothing was. */
struct death {
    bool starting;   /* it had not become ready */
    char *cause;     /* an assertion, a PANIC or a sanitizer's report */
    char *notice;    /* its own word that a process has died */
    char *error;     /* the error most likely to explain an exit */
    uint64_t offset; /* in the log, of the cause or else the notice */
    int pid;         /* the process or session that died, if the server named one */
    int signal;
    bool exited; /* the server itself */
    int status;  /* its wait status */
};

/* Takes in a line of the log. Returns whether it tells of a crash. */
bool death_note(struct death *death, const struct log_line *line);
void death_clear(struct death *death);
/* Why the host, and not the server, is to blame for it; or NULL. */
const char *death_outside_cause(const struct death *death);
/* The name of the setting that kept it from starting, if it named one; or NULL. */
char *death_refused_setting(const struct death *death, struct arena *arena);

struct death_scene {
    const char *node;
    const char *program;
    const char *data_folder; /* where a core file would be */
    const char *maps;        /* of the server while it ran; may be NULL */
    const struct server_log *log;
};

/* The files that a core file needs go to `modules`, as paths that the caller frees. */
Finding *death_finding(const struct death *death, const struct death_scene *scene, GPtrArray *modules,
                       struct arena *arena);
