/* Backups, marks, and restores that are compared with what was recorded. */
#include <string.h>
#include <unistd.h>

#include "agent/check/contents.h"
#include "agent/node/internal.h"
#include "common/files.h"

enum { CONTENTS_LIMIT_S = 120 };

/* A backup or a mark. */
struct saved_point {
    const char *name;
    const char *folder;               /* a backup's: holds data/ and files/ */
    const struct saved_point *parent; /* of an incremental backup */
    const char *position;             /* a mark's */
    const struct contents *contents;  /* NULL if writers ran */
};

static struct contents *read_contents(struct node *node)
{
    struct cluster *cluster = node->cluster;
    struct contents *contents = ARENA_NEW(cluster->arena, struct contents);
    struct error err;
    g_autoptr(Db) db = node_connect(node, &err);
    if (db && contents_read(db, (uint32_t)(1000 * cluster_seconds(cluster, CONTENTS_LIMIT_S)), cluster->arena, contents,
                            &err))
        return contents;
    if (db && db_alive(db))
        recorder_fatal(cluster->recorder, finding_new(cluster->arena, FINDING_KIND__CORRUPTION, "restore",
                                                      node_name(node), "cannot read the tables: %s", err.message));
    else if (!node_await_crash(node))
        node_fail(node, &err);
    return NULL;
}

/* The newest backup or mark before `end`; of that name, unless it is empty. `n_saved` if there is none. */
static size_t find_saved(const struct cluster *cluster, size_t end, bool backup, const char *name)
{
    while (end-- > 0) {
        const struct saved_point *point = cluster->saved[end];
        if ((point->folder != NULL) == backup && (!*name || strcmp(point->name, name) == 0))
            return end;
    }
    return cluster->n_saved;
}

static struct saved_point *new_point(struct cluster *cluster, const char *name)
{
    struct saved_point *point = ARENA_NEW(cluster->arena, struct saved_point);
    point->name =
        *name ? arena_strdup(cluster->arena, name) : arena_printf(cluster->arena, "%zu", cluster->n_saved + 1);
    return point;
}

/* Tools and people find a backup by its name. */
static bool make_backup_folder(struct node *node, struct saved_point *backup, struct error *err)
{
    struct arena *arena = node->cluster->arena;
    const char *backups = node_expand(node, "{backups_dir}", arena);
    const char *alias = arena_printf(arena, "%s/%s", backups, backup->name);
    backup->folder = arena_printf(arena, "%s/.%zu", backups, node->cluster->n_saved + 1);
    return tree_remove(backup->folder, err) && folder_make(backup->folder, 0700, err) && tree_remove(alias, err) &&
           (symlink(backup->folder, alias) == 0 || error_errno(err, "cannot make %s", alias));
}

bool control_backup(struct node *node, const BackupStep *step)
{
    struct cluster *cluster = node->cluster;
    if (node->state != NODE_RUNNING)
        return cluster->replayed || recorder_error(cluster->recorder, "backup: %s is not running", node_name(node));
    struct saved_point *backup = new_point(cluster, step->name);
    size_t previous = find_saved(cluster, cluster->n_saved, true, "");
    if (step->incremental && previous < cluster->n_saved)
        backup->parent = cluster->saved[previous];
    struct error err;
    if (!make_backup_folder(node, backup, &err))
        return node_fail(node, &err);
    if ((!step->under_load && !(cluster_catch_up(cluster, node) && (backup->contents = read_contents(node)))) ||
        !node->flavor->backups->take(node, backup->folder, backup->parent ? backup->parent->folder : NULL))
        return false;
    ARENA_PUSH(cluster->arena, cluster, saved, backup);
    return true;
}

bool control_mark(struct cluster *cluster, const char *name)
{
    struct node *primary = cluster_node(cluster, "");
    if (primary->state != NODE_RUNNING)
        return cluster->replayed || recorder_error(cluster->recorder, "mark: the primary is not running");
    struct saved_point *mark = new_point(cluster, name);
    if (!(mark->contents = read_contents(primary)) ||
        !(mark->position = primary->flavor->backups->mark(primary, (unsigned)cluster->n_saved, cluster->arena)))
        return false;
    ARENA_PUSH(cluster->arena, cluster, saved, mark);
    return true;
}

static void add_chain(struct words *chain, const struct saved_point *backup)
{
    if (backup->parent)
        add_chain(chain, backup->parent);
    words_add(chain, "%s", backup->folder);
}

static bool compare(struct node *node, const struct saved_point *backup, const struct saved_point *target,
                    struct arena *arena)
{
    struct recorder *recorder = node->cluster->recorder;
    const struct contents *actual = read_contents(node);
    if (!actual)
        return false;
    const char *difference = target->contents ? contents_difference(target->contents, actual, arena) : NULL;
    recorder_event(recorder, "ASSERT", "step", "restore", "backup", backup->name, "to",
                   target->position ? target->name : NULL, "result", difference ? "fail" : "pass", NULL);
    if (!difference)
        return true;
    Finding *finding = finding_new(arena, FINDING_KIND__CORRUPTION, "restore", node_name(node),
                                   "a restored backup differs from what was recorded");
    finding_add(arena, finding, "actual", difference);
    finding_add(arena, finding, "backup", backup->name);
    finding_add(arena, finding, "point", target->name);
    finding_add(arena, finding, "log", node_log_tail(node, arena));
    return recorder_fatal(recorder, finding);
}

static bool restore(struct node *node, const struct saved_point *backup, const struct saved_point *target)
{
    g_autoptr(Arena) arena = arena_new();
    struct words chain = {.arena = arena};
    add_chain(&chain, backup);
    node->restore_point = target->position;
    if (!node->flavor->backups->unpack(node, chain.items, chain.n_items) || !node_configure_and_launch(node) ||
        !node_await_ready(node, 1))
        return false;
    node_set_state(node, NODE_RUNNING);
    if ((target->position && !node->flavor->backups->roll_forward(node)) || !compare(node, backup, target, arena))
        return false;
    node_kill(node, SIGKILL);
    return true;
}

/* `target` indexes a backup, or a mark that is reached from the newest backup of that name before it. */
static bool restore_point(struct node *node, size_t target, const char *backup_name)
{
    struct cluster *cluster = node->cluster;
    size_t backup = target < cluster->n_saved ? find_saved(cluster, target + 1, true, backup_name) : target;
    if (backup < cluster->n_saved)
        return restore(node, cluster->saved[backup], cluster->saved[target]);
    return cluster->replayed || recorder_error(cluster->recorder, "restore: no such backup or mark has been taken");
}

bool control_restore(struct cluster *cluster, const RestoreStep *step)
{
    if (!cluster->demands.restores)
        return true;
    struct node *node = cluster->nodes[cluster->n_nodes - 1];
    if (!node->roll)
        recorder_add_history(cluster->recorder, node->history);
    node_roll(node);
    if (*step->to)
        return restore_point(node, find_saved(cluster, cluster->n_saved, false, step->to), step->backup);
    if (*step->backup && strcmp(step->backup, "all") != 0)
        return restore_point(node, find_saved(cluster, cluster->n_saved, true, step->backup), "");
    size_t first_backup = 0;
    while (first_backup < cluster->n_saved && !cluster->saved[first_backup]->folder)
        first_backup++;
    bool restored = restore_point(node, first_backup, "");
    for (size_t i = first_backup + 1; restored && i < cluster->n_saved; i++)
        restored = restore_point(node, i, "");
    return restored;
}
