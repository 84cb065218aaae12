/* Each build is initialized and probed once, into a folder that nodes are copied from. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>
#include <xxhash.h>

#include "agent/node/internal.h"
#include "agent/vars/probe.h"
#include "common/files.h"
#include "common/message.h"

/* Goes up when templates are made in another way. */
enum { TEMPLATE_FORMAT = 2 };
enum { UNUSED_LIMIT_S = 7 * 24 * 3600 };

/* NAME is <install>-<build>-<recipe>. NAME/ holds data/, files/, the probe and the capabilities. NAME.use is locked
 * shared by those who use it, and NAME.make by the one who makes it. */
static const char *template_name(const struct node *node, struct arena *arena)
{
    NodeSpec recipe = *node->spec;
    recipe.name = recipe.replicates = recipe.install = "";
    recipe.logical = recipe.synchronous = false;
    recipe.n_config = recipe.n_setup = recipe.n_setup_config = 0;
    ProtobufCBinaryData packed = message_pack(arena, &recipe);
    const char *program = node->install->program;
    return arena_printf(arena, "%08x-%s-%016" G_GINT64_MODIFIER "x", XXH32(program, strlen(program), 0),
                        node->server->build_id, XXH64(packed.data, packed.len, TEMPLATE_FORMAT));
}

/* A descriptor, or -1. */
static int take_lock(const char *template, const char *suffix, int how)
{
    g_autofree char *path = g_strconcat(template, suffix, NULL);
    for (;;) {
        int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
        if (file < 0)
            return -1;
        struct stat status;
        bool locked = TEMP_FAILURE_RETRY(flock(file, how)) == 0 && fstat(file, &status) == 0;
        if (locked && status.st_nlink > 0)
            return file;
        close(file);
        if (!locked)
            return -1;
    }
}

static void remove_template(const char *template)
{
    int lock = take_lock(template, ".use", LOCK_EX | LOCK_NB);
    if (lock < 0)
        return;
    /* What says that it is whole goes first. */
    static const char *const parts[] = {"/capabilities", "", ".make", ".use"};
    struct error ignored;
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        g_autofree char *path = g_strconcat(template, parts[i], NULL);
        tree_remove(path, &ignored);
    }
    close(lock);
}

/* Removes the templates of earlier builds in the same place, and those that nobody has used for long. */
static void prune_templates(const char *folder, const char *newest)
{
    size_t install = strcspn(newest, "-"), build = (size_t)(strrchr(newest, '-') - newest);
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        struct stat status;
        if (!g_regex_match_simple("^[0-9a-f]{8}(-[0-9a-f]{16}){2}\\.use$", name, G_REGEX_RAW, 0) ||
            stat(path, &status) != 0)
            continue;
        bool superseded = strncmp(name, newest, install) == 0 && strncmp(name, newest, build) != 0;
        *strrchr(path, '.') = '\0';
        if (superseded || time(NULL) - status.st_mtime > UNUSED_LIMIT_S)
            remove_template(path);
    }
}

static bool initialize(struct node *model, const char *template, struct arena *arena)
{
    struct error err;
    return (node_write_files(model, false, &err) && model->flavor->initialize(model, &err) &&
            tree_remove(template, &err) && folder_make(template, 0700, &err) &&
            tree_copy(model->data, arena_printf(arena, "%s/data", template), &err) &&
            tree_copy(model->files, arena_printf(arena, "%s/files", template), &err)) ||
           recorder_error(model->cluster->recorder, "%s", err.message);
}

static bool probe(struct node *model, const char *template, struct arena *arena)
{
    /* MySQL lists the ranges of its variables there. */
    model->config = model->flavor->defaults(model, arena);
    if (model->flavor->id == FLAVOR__MYSQL)
        settings_add(&model->config, arena, "performance_schema", "ON");
    if (!node_clone(model, template) || !node_launch(model) || !node_await_ready(model, 1) ||
        !node_add_capabilities(model, model->flavor->capabilities_query))
        return false;
    struct error err;
    g_autoptr(Db) db = node_connect(model, &err);
    const Probe *found = db ? probe_run(db, model->server, arena, &err) : NULL;
    ProtobufCBinaryData server = message_pack(arena, model->server);
    return (found && probe_save(found, arena_printf(arena, "%s/probe", template), &err) &&
            file_write(arena_printf(arena, "%s/capabilities", template), server.data, (ssize_t)server.len, 0600,
                       &err)) ||
           recorder_error(model->cluster->recorder, "%s", err.message);
}

/* The work is done on a node of a cluster of its own, whose records go nowhere. */
static bool make_template(const struct node *node, struct error *err)
{
    g_autoptr(Arena) arena = arena_new();
    struct trial_host host = *node->cluster->host;
    host.sink = NULL;
    host.wrapper = NULL;
    TrialSpec plain = TRIAL_SPEC__INIT;
    plain.scenario = MESSAGE_NEW(arena, scenario);
    struct cluster workshop = {.spec = &plain, .host = &host, .recorder = recorder_new(&host), .arena = arena};
    NodeSpec spec = *node->spec;
    spec.name = ".template";

    struct node *model = node_new(&workshop, &spec, node->install, host.scratch_folder, err);
    bool made = false;
    if (model) {
        bool whole = g_file_test(arena_printf(arena, "%s/capabilities", node->template), G_FILE_TEST_EXISTS);
        made = (whole || initialize(model, node->template, arena)) && probe(model, node->template, arena);
        node_report(model);
        const char *reason = NULL;
        recorder_verdict(workshop.recorder, &reason);
        node_free(model);
        made = made ? tree_remove(model->folder, err) : error_set(err, "%s", reason);
    }
    recorder_free(workshop.recorder);
    return made || error_wrap(err, "cannot initialize %s", node->install->folder);
}

static bool load_template(struct node *node)
{
    struct arena *arena = node->cluster->arena;
    struct error ignored;
    size_t length = 0;
    const char *bytes = file_read(arena_printf(arena, "%s/capabilities", node->template), &length, arena, &ignored);
    ServerInfo *server = bytes ? message_unpack(arena, &server_info__descriptor, bytes, length) : NULL;
    node->probe = server ? probe_load(arena_printf(arena, "%s/probe", node->template), arena) : NULL;
    if (node->probe)
        node->server = server;
    return node->probe != NULL;
}

bool node_use_template(struct node *node, struct error *err)
{
    struct arena *arena = node->cluster->arena;
    const char *folder = node->cluster->host->template_folder;
    const char *name = template_name(node, arena);
    node->template = arena_printf(arena, "%s/%s", folder, name);
    node->template_lock = take_lock(node->template, ".use", LOCK_SH);
    if (node->template_lock < 0)
        return error_errno(err, "cannot use the template folder %s", folder);
    futimens(node->template_lock, NULL);
    if (load_template(node))
        return true;

    int lock = take_lock(node->template, ".make", LOCK_EX);
    if (lock < 0)
        return error_errno(err, "cannot use the template folder %s", folder);
    prune_templates(folder, name);
    bool ready = load_template(node) ||
                 (make_template(node, err) && (load_template(node) || error_set(err, "%s is damaged", node->template)));
    close(lock);
    return ready;
}
