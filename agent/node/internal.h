/* What the files of this folder share. Only the thread that runs a step, or turns an epoch over, changes a cluster.
 * A function with no `err` that fails has halted the trial. */
#pragma once

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>

#include "agent/check/process.h"
#include "agent/db/db.h"
#include "agent/node/control.h"
#include "agent/node/flavor.h"
#include "common/random.h"
#include "common/subprocess.h"

#define DATABASE "squall"

enum { START_LIMIT_S = 180 };

struct cluster {
    const TrialSpec *spec;
    const Case *replayed;
    const struct trial_host *host;
    struct recorder *recorder;
    struct arena *arena;
    struct demands demands;
    struct cluster_hooks hooks;
    struct rng rng;
    const char *secret; /* the password for replication over TCP */

    struct node **nodes; /* the scenario's, then the one that restores use */
    size_t n_nodes;
    _Atomic(struct node *) *places; /* who has the place of each of the scenario's nodes */
    size_t primary_place;
    struct node *deposed; /* the last primary to lose its place, until it rejoins */
    bool subscribed;

    pthread_mutex_t lock; /* guards the rolls */
    GPtrArray *rolls;
    uint32_t next_run;

    struct saved_point **saved; /* backups and marks, oldest first */
    size_t n_saved;
};

/* One run of a server, from its launch to its exit. */
struct life {
    struct subprocess child;
    pthread_t watcher;
    int poke; /* an eventfd that makes the watcher read all that has been logged */
    char *maps;

    /* Guarded by the node's lock. */
    pid_t pid;                     /* the server, which may be below a wrapper */
    unsigned signs[LOG_ERROR + 1]; /* how often each was logged */
    unsigned drains;               /* pokes that were answered */
    bool ending;                   /* Squall has told it to stop, or killed it */
    pid_t victim;                  /* a process that a step has signalled, whose death is no crash; or -1 */
    struct death death;
};

struct node {
    struct cluster *cluster;
    const NodeSpec *spec; /* with what it inherits */
    size_t index;
    const struct install *install;
    const struct flavor *flavor;
    ServerInfo *server;
    const char *folder; /* holds its socket, data/ and files/ */
    const char *data;
    const char *files;
    struct db_address address;
    uint16_t port;   /* on loopback, or 0 */
    int port_holder; /* a socket that keeps the port free for it */

    const char *template;
    int template_lock;
    const Probe *probe;
    const struct pool *pool;
    struct history *history;
    NodeSettings *roll;
    bool roll_announced;
    struct settings overrides; /* from `set` steps */
    struct settings config;    /* all that its config file holds */

    _Atomic(enum node_role) role;
    _Atomic(struct node *) source;
    bool standby;        /* its data follows a source; a deposed primary's does not until it is rewound */
    bool link_made;      /* its data knows where its source is */
    bool takes_replicas; /* its data has their account */
    atomic_bool cut;
    bool wants_synchronous;
    atomic_bool synchronous;
    const char *waits_for;     /* its synchronous replicas, as its config file names them; or NULL */
    bool is_deposed;           /* it has lost its place as the primary, and has not rejoined */
    size_t vacancy;            /* deposed: the place that it takes when it rejoins */
    const char *restore_point; /* where its recovery stops, or NULL */

    pthread_mutex_t lock;
    pthread_cond_t changed; /* its state, its life or its log */
    _Atomic(enum node_state) state;
    _Atomic uint32_t disturbances;
    struct life *life;         /* NULL while it is stopped */
    struct life *crashed_life; /* until it is reported */
    unsigned lives;
    uint64_t killed_at; /* the sequence number of the last kill, or 0 */
    struct server_log *log;
    uint64_t log_seen; /* `wait_log` looks from here */
    struct db *admin;
    GPtrArray *core_modules;
};

/* node.c */
struct node *node_new(struct cluster *cluster, const NodeSpec *spec, const struct install *install,
                      const char *log_folder, struct error *err);
void node_free(struct node *node);
/* Halts the trial with an `error`. */
bool node_fail(struct node *node, const struct error *err);
struct db *node_connect_unpinned(struct node *node, struct error *err);
/* Housekeeping SQL. `node_ask` gives the first cell, or "" if that is NULL or missing. */
const struct db_result *node_sql(struct node *node, const char *format, ...) G_GNUC_PRINTF(2, 3);
char *node_ask(struct node *node, struct arena *arena, const char *format, ...) G_GNUC_PRINTF(3, 4);
/* Sends each statement that `query` gives as a row. */
bool node_send_results(struct node *node, const char *query);
void node_hang_up(struct node *node);
bool node_add_capabilities(struct node *node, const char *query);
/* Reports that it did not do `what` in time, with its stacks. */
bool node_report_hang(struct node *node, FindingKind kind, const char *check, const char *what);

/* tools.c */
const char *node_path(const struct node *node, struct arena *arena, const char *name);
/* The caller frees it with g_strfreev. */
char **node_environment(const struct node *node);
/* Runs the tool that is the first of `command`. `input` is the text for its standard input, or NULL. */
bool node_run_tool(struct node *node, struct words *command, const char *input, struct error *err);
/* The same for a tool whose failure is a finding of this kind. */
bool node_test_tool(struct node *node, struct words *command, FindingKind kind);
bool node_write_files(struct node *node, bool in_data, struct error *err);
/* Makes the node's data and files its own, after they were copied from elsewhere. */
bool node_adopt_data(struct node *node);
/* These replace its data, or its files, with those below `folder`. */
bool node_copy_data(struct node *node, const char *folder);
bool node_copy_files(struct node *node, const char *folder);
/* Both, and adopts them. */
bool node_clone(struct node *node, const char *folder);

/* life.c */
void life_free(struct life *life);
void node_hear(const struct log_line *line, void *data);
void node_set_state(struct node *node, enum node_state state);
/* Writes `config`, and starts the server. */
bool node_launch(struct node *node);
/* Waits until the log has shown `sign` `count` times. False if the time ran out, or the server has ended. */
bool node_await_sign(struct node *node, enum log_sign sign, unsigned count, double timeout_s);
bool node_await_ready(struct node *node, unsigned count);
/* True if it has ended and Squall has cleaned up after it. */
bool node_await_exit(struct node *node, double timeout_s);
bool node_begin_stop(struct node *node, StopStep__Mode mode);
bool node_finish_stop(struct node *node);
bool node_stop(struct node *node, StopStep__Mode mode);
void node_signal(struct node *node, int signal);
/* Ends every process of the server, with `signal` first. */
void node_kill(struct node *node, int signal);
/* Returns once every process has stopped, or runs again. */
void node_freeze(struct node *node);
void node_thaw(struct node *node);
/* Stops one of its processes. False if that has ended first. */
bool node_freeze_process(struct node *node, pid_t pid);
/* Gives its threads a moment to finish what they are doing. */
void node_await_lull(struct node *node);
/* Reports all that the log has shown so far, and a crash. */
void node_report(struct node *node);

/* template.c */
/* Sets the node's template, probe and capabilities, and makes them first if need be. */
bool node_use_template(struct node *node, struct error *err);

/* configure.c */
/* From names and values in turn. */
struct settings settings_of(struct arena *arena, const char *const *pairs);
#define SETTINGS(arena, ...) settings_of(arena, (const char *const[]){__VA_ARGS__, NULL})
/* Appends a setting to a list in the arena. */
void settings_add(struct settings *settings, struct arena *arena, const char *name, const char *format, ...)
    G_GNUC_PRINTF(4, 5);
/* Writes `header`, then a line for each setting. */
bool node_write_settings(const struct node *node, const char *path, const char *header, struct settings settings,
                         struct error *err);
bool node_make_pool(struct node *node, struct error *err);
/* Gives it the roll of the next run index. */
void node_roll(struct node *node);
/* Where the user gave this setting a value, in words; or NULL. */
const char *node_setting_giver(const struct node *node, const char *name);
/* Works out its configuration, and launches it. */
bool node_configure_and_launch(struct node *node);
/* For a node that has just started: sets what its config file cannot, and compares its settings with its config. */
bool node_check_settings(struct node *node);

/* links.c */
/* Starts these stopped nodes side by side, and links them to the nodes around them. */
bool nodes_start(struct node *const *nodes, size_t count);
/* Makes the primary's commits wait for the synchronous replicas that are linked, but for `leaving`. */
bool cluster_settle(struct cluster *cluster, struct node *leaving);
bool node_await_position(struct node *replica, const char *position);
size_t node_depth(const struct node *node);

/* cluster.c */
void cluster_upset(struct cluster *cluster, struct node *node, enum upset upset);
bool node_run_setup(struct node *node, char *const *statements, size_t count);
