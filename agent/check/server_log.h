/* A server's output: kept in a file, and read line by line for what it says of the server. One thread feeds it. */
#pragma once

#include "agent/trial/recorder.h"
#include "proto/step.pb-c.h"

enum log_sign {
    LOG_READY,
    LOG_RECOVERING,
    LOG_RESTARTING, /* it has lost a process, and starts again by itself */
    LOG_DOOM,       /* it is about to die: an assertion, a PANIC */
    LOG_DEATH,      /* one of its processes has died */
    LOG_CULPRIT,    /* names, as `pid`, the session that it crashed in */
    LOG_PLACE,      /* names the log record that the last error or PANIC came in */
    LOG_ERROR,      /* may explain an exit */
    LOG_FAULT,      /* a finding, though it lives on */
    LOG_DAMAGE,     /* the same, for damaged data */
    LOG_HOST,       /* the host is out of disk or memory */
};

/* The pattern may name the groups `message`, `pid` and `signal`. The first rule that matches a line counts. */
struct log_rule {
    enum log_sign sign;
    const char *pattern;
};

struct log_line {
    enum log_sign sign;
    const char *message;
    int pid;         /* 0 if it names none */
    int signal;      /* the same */
    uint64_t offset; /* of its start in the file */
};

struct server_log_setup {
    const char *path;
    const char *node;
    const struct log_rule *rules; /* ends with a NULL pattern */
    const LogPatterns *patterns;  /* may be NULL */
    struct recorder *recorder;
    /* Hears of every sign but FAULT and HOST, which are reported here. */
    void (*heard)(const struct log_line *line, void *data);
    void *data;
};

struct server_log *server_log_open(const struct server_log_setup *setup, struct error *err);
void server_log_close(struct server_log *log);

void server_log_feed(struct server_log *log, const char *bytes, size_t length);
/* A fault's report goes on for some lines, so its finding waits for `server_log_report`. This is when that is due, in
 * the microseconds of g_get_monotonic_time, or 0. */
int64_t server_log_due(const struct server_log *log);
void server_log_report(struct server_log *log);

/* Any thread may call these. They give whole lines. */
uint64_t server_log_size(const struct server_log *log);
char *server_log_read(const struct server_log *log, uint64_t from, size_t limit, struct arena *arena);
char *server_log_tail(const struct server_log *log, struct arena *arena);

/* A user's pattern, which matches within a line. */
GRegex *log_pattern_compile(const char *pattern, struct error *err);
/* The first group of the first match in `text`, or NULL. */
char *text_capture(const char *text, const char *pattern, struct arena *arena);
