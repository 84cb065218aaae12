/* All that differs between PostgreSQL and MySQL, as far as nodes go. A function with no `err` that fails has halted the
 * trial. */
#pragma once

#include "agent/check/server_log.h"
#include "agent/node/demands.h"
#include "agent/node/node.h"

/* A command line in the making. */
struct words {
    const char **items;
    size_t n_items;
    struct arena *arena;
};

/* `items` ends with NULL, here and in the result. */
struct words words_of(struct arena *arena, const char *const *items);
#define WORDS(arena, ...) words_of(arena, (const char *const[]){__VA_ARGS__, NULL})
void words_add(struct words *words, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* One look at a replica that is to reach `position`. */
struct progress {
    const char *position;
    double idle_s;      /* for how long `token` has stayed the same */
    uint64_t log_start; /* where its log stood when `token` last changed */

    bool reached;
    const char *token; /* changes while the applier works */
    const char *stall; /* what to say if `token` stays the same */
    bool hopeless;     /* it is known to stay the same */
    const char *code;  /* with `error` */
    const char *error; /* why the applier has stopped for good, or NULL */
};

struct replication {
    /* After each start, before workers can connect. */
    bool (*prepare_source)(struct node *node);
    /* Lets a replica connect to its running source, and then makes the running replica do so. */
    bool (*offer_link)(struct node *replica);
    bool (*take_link)(struct node *replica);
    bool (*cut_link)(struct node *replica);
    /* Makes the node's commits wait for exactly these. */
    bool (*set_synchronous)(struct node *source, struct node *const *replicas, size_t count);

    /* A position at or past the primary's last commit, or NULL. */
    const char *(*position)(struct node *primary, struct arena *arena);
    /* May wait a moment for the position. */
    bool (*progress)(struct node *replica, struct progress *progress, struct arena *arena);

    /* Applies what the replica has received, and makes it take writes. */
    bool (*promote)(struct node *replica);
    /* The node has recovered and is ready, but is not linked. Stops it, and leaves data that can follow its source. */
    bool (*rewind)(struct node *node);
};

struct backups {
    /* Copies a running node's data to `folder`, in full unless there is a `previous` backup. */
    bool (*take)(struct node *node, const char *folder, const char *previous);
    /* A point that `restore` can stop at, or NULL. */
    const char *(*mark)(struct node *primary, unsigned number, struct arena *arena);
    /* Makes the node's data from a chain of backups, the full one first. */
    bool (*unpack)(struct node *node, const char *const *chain, size_t length);
    /* The node has started on such data, with a `restore_point`. Takes it the rest of the way there. */
    bool (*roll_forward)(struct node *node);
};

struct flavor {
    Flavor id;
    const char *name;

    const char *const *programs; /* the server's names; ends with NULL */
    const char *usual_folders;   /* a pattern for glob() */
    const char *build_files;     /* patterns below the install, with commas between them */
    const char *version_options[2];
    bool (*read_version)(const char *text, ServerInfo *server, struct arena *arena, struct error *err);
    bool (*supports)(const struct demands *demands, const ServerInfo *server, struct error *err);
    /* Whether a replica of one build can follow a source of another. */
    bool (*can_follow)(const ServerInfo *replica, const ServerInfo *source, const struct demands *demands,
                       struct error *err);
    bool replicas_share_template; /* a replica starts as a copy of its source, even from another install */

    const char *user;
    const char *socket_name;
    const char *pid_file;                   /* below the data folder */
    const char *auto_conf;                  /* the same; where the server keeps the settings that SQL made lasting */
    const char *housekeeping_sql;           /* for Squall's own session */
    const char *capabilities_query;         /* a name in each row */
    const char *configured_query;           /* the same, for those that come with a configuration; may be NULL */
    const char *processes_query;            /* the pid and the kind of each process; NULL where there is only one */
    const char *const *process_kinds;       /* those of a server with no extensions; ends with NULL */
    const char *const *torn_write_settings; /* when one is off, a kill may leave data that cannot recover */
    const struct log_rule *log_rules;
    unsigned recovery_ms; /* how long after LOG_RECOVERING a short recovery is still under way */

    /* Before anything else is done with a node: sets its address. */
    bool (*claim)(struct node *node, struct error *err);
    /* Makes its data folder, with the database `squall`. */
    bool (*initialize)(struct node *node, struct error *err);
    /* Takes out of copied data what belonged to the node that it came from. */
    bool (*disown)(struct node *node, struct error *err);

    /* Squall's own choices, which a roll may override; and what the scenario's steps cannot do without. */
    struct settings (*defaults)(const struct node *node, struct arena *arena);
    struct settings (*needs)(const struct node *node, struct arena *arena);
    bool (*write_config)(struct node *node, struct error *err);
    void (*arguments)(const struct node *node, struct words *command);
    /* Makes a running node take a setting that has been written to its configuration. */
    bool (*apply)(struct node *node, const Setting *setting);

    /* Where the server cannot go on once this kind of process has had a polite `signal`: what to send. Else 0. */
    int (*fatal_signal)(const ServerInfo *server, const char *kind, int signal);

    /* At the end of a trial, replicas first: whatever makes the stop quick. May be NULL. */
    bool (*wind_down)(struct node *node);
    bool (*ask_to_stop)(struct node *node, StopStep__Mode mode);
    /* Frees what a dead server leaves outside its folder. May be NULL. */
    void (*clean_up)(const struct node *node);
    /* Ends other sessions, and leaves `squall` as it was made. */
    bool (*empty_database)(struct node *node);

    const struct replication *replication;
    const struct backups *backups;
};

extern const struct flavor postgres_flavor, mysql_flavor;
extern const struct replication postgres_replication, mysql_replication;
extern const struct backups postgres_backups, mysql_backups;

const struct flavor *flavor_of(const ServerInfo *server);
/* Whether `kind` is "any" or one of its `process_kinds`. */
bool flavor_knows_process(const struct flavor *flavor, const char *kind);

/* What one flavor's files share. */
struct settings postgres_role_settings(const struct node *node, struct arena *arena);
/* Writes the config file again, and waits until the server has read it. */
bool postgres_reload(struct node *node);
/* Text with "master" and "slave", in the words that this server takes. */
const char *mysql_words(const struct node *node, struct arena *arena, const char *text);

/* Logical replication, which only PostgreSQL has. */
bool postgres_subscribe(struct node *subscriber);
bool postgres_unsubscribe(struct node *subscriber);
