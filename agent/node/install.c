#include "agent/node/install.h"

#include <errno.h>
#include <glob.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

#include "agent/node/flavor.h"
#include "common/files.h"
#include "common/message.h"
#include "common/subprocess.h"

enum { VERSION_LIMIT_S = 60 };

static const struct flavor *const flavors[] = {&postgres_flavor, &mysql_flavor};

const struct flavor *flavor_of(const ServerInfo *server)
{
    return server->flavor == FLAVOR__POSTGRES ? &postgres_flavor : &mysql_flavor;
}

static const char *find_program(const char *folder, const char *name, struct arena *arena)
{
    static const char *const places[] = {"bin", "sbin", "libexec", "scripts"};
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        const char *path = arena_printf(arena, "%s/%s/%s", folder, places[i], name);
        if (g_file_test(path, G_FILE_TEST_IS_REGULAR) && access(path, X_OK) == 0)
            return path;
    }
    return NULL;
}

const char *install_tool(const struct install *install, const char *name, struct arena *arena)
{
    return find_program(install->folder, name, arena);
}

static const char *find_server(const char *folder, Flavor wanted, Flavor *found, struct arena *arena)
{
    for (size_t i = 0; i < G_N_ELEMENTS(flavors); i++)
        for (const char *const *name = flavors[i]->programs; *name; name++) {
            const char *program = find_program(folder, *name, arena);
            *found = flavors[i]->id;
            if (program && (wanted == FLAVOR__ANY_FLAVOR || wanted == *found))
                return program;
        }
    return NULL;
}

bool install_exists(const char *folder)
{
    g_autoptr(Arena) arena = arena_new();
    Flavor found;
    return find_server(folder, FLAVOR__ANY_FLAVOR, &found, arena) != NULL;
}

static void hash_status(const char *file, const struct stat *status, void *hash)
{
    const int64_t facts[] = {status->st_size, status->st_ctim.tv_sec, status->st_ctim.tv_nsec};
    XXH3_64bits_update(hash, file, strlen(file));
    XXH3_64bits_update(hash, facts, sizeof facts);
}

static void hash_content(const char *file, G_GNUC_UNUSED const struct stat *status, void *hash)
{
    g_autoptr(GMappedFile) mapped = g_mapped_file_new(file, false, NULL);
    if (mapped)
        XXH3_64bits_update(hash, g_mapped_file_get_contents(mapped), g_mapped_file_get_length(mapped));
}

static uint64_t hash_build(const struct install *install, void (*add)(const char *, const struct stat *, void *))
{
    XXH3_state_t *hash = XXH3_createState();
    XXH3_64bits_reset(hash);
    tree_walk(install->program, add, hash);

    g_autoptr(GRegex) special = g_regex_new("[][*?{},\\\\]", G_REGEX_RAW, 0, NULL);
    g_autofree char *folder = g_regex_replace(special, install->folder, -1, 0, "\\\\\\0", 0, NULL);
    g_autofree char *pattern = g_strdup_printf("%s/{%s}", folder, flavor_of(install->server)->build_files);
    glob_t found = {0};
    glob(pattern, GLOB_BRACE, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        if (!g_file_test(found.gl_pathv[i], G_FILE_TEST_IS_SYMLINK))
            tree_walk(found.gl_pathv[i], add, hash);
    globfree(&found);

    uint64_t digest = XXH3_64bits_digest(hash);
    XXH3_freeState(hash);
    return digest;
}

bool install_refresh(struct install *install, struct arena *arena, struct error *err)
{
    uint64_t stamp = hash_build(install, hash_status);
    if (stamp == install->stamp)
        return true;
    const struct flavor *flavor = flavor_of(install->server);
    /* A server frees nothing before it exits, which fails a sanitizer build's leak check. */
    g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "LSAN_OPTIONS", "detect_leaks=0", true);
    const struct subprocess_options options = {
        .argv = (const char *[]){install->program, flavor->version_options[0], flavor->version_options[1], NULL},
        .environment = (const char *const *)environment,
        .folder = "/",
        .timeout_s = VERSION_LIMIT_S};
    char *text = subprocess_output(&options, arena, err);
    if (!text)
        return false;
    ServerInfo *server = MESSAGE_NEW(arena, server_info);
    server->flavor = flavor->id;
    if (!flavor->read_version(g_strchomp(text), server, arena, err))
        return error_wrap(err, "%s", install->program);
    server->build_id = arena_printf(arena, "%016" G_GINT64_MODIFIER "x", hash_build(install, hash_content));
    install->server = server;
    install->stamp = stamp;
    return true;
}

static const char *default_name(const struct install *install, struct arena *arena)
{
    const char *last = strrchr(install->folder, '/') + 1;
    const char *kind = install->server->mariadb ? "mariadb" : flavor_of(install->server)->name;
    if (g_ascii_isdigit(*last))
        return arena_printf(arena, "%s%s", kind, last);
    return !*last || strcmp(last, "usr") == 0 || strcmp(last, "local") == 0 ? kind : last;
}

static bool refuse_folder(const char *folder, Flavor flavor, struct error *err)
{
    if (access(folder, X_OK) != 0 && errno != EACCES)
        return error_errno(err, "%s", folder);
    g_autofree char *parent = g_path_get_dirname(folder);
    g_autofree char *above = g_path_get_dirname(parent);
    const char *meant = g_file_test(folder, G_FILE_TEST_IS_DIR) ? parent : above;
    if (flavor != FLAVOR__ANY_FLAVOR && install_exists(folder))
        return error_set(err, "%s holds no %s server", folder, flavors[flavor == FLAVOR__MYSQL]->name);
    if (strstr(folder + strlen(meant), "bin") && install_exists(meant))
        return error_set(err, "%s is not an install; give the folder above bin/, %s", folder, meant);
    return error_set(err, "%s is not an install: no postgres, mysqld or mariadbd can be run from its bin/ or sbin/",
                     folder);
}

struct install *install_open(const char *argument, Flavor flavor, struct arena *arena, struct error *err)
{
    struct install *install = ARENA_NEW(arena, struct install);
    size_t named = strcspn(argument, "=/");
    if (argument[named] == '=' && named > 0 && !g_file_test(argument, G_FILE_TEST_IS_DIR)) {
        install->name = arena_strndup(arena, argument, named);
        argument += named + 1;
    }
    /* A shell leaves the tilde of NAME=~/DIR alone. */
    if (g_str_has_prefix(argument, "~/"))
        argument = arena_printf(arena, "%s%s", g_get_home_dir(), argument + 1);
    g_autofree char *folder = g_canonicalize_filename(argument, NULL);
    install->folder = arena_strdup(arena, folder);
    install->server = MESSAGE_NEW(arena, server_info);
    install->program = find_server(folder, flavor, &install->server->flavor, arena);
    if (!(install->program ? install_refresh(install, arena, err) : refuse_folder(folder, flavor, err)))
        return NULL;
    if (!install->name)
        install->name = default_name(install, arena);
    return install;
}

static const char *find_installed(const struct flavor *flavor, struct arena *arena)
{
    const char *newest = NULL;
    Flavor found;
    glob_t folders = {0};
    glob(flavor->usual_folders, GLOB_BRACE, NULL, &folders);
    for (size_t i = 0; i < folders.gl_pathc; i++) {
        const char *folder = folders.gl_pathv[i];
        if (find_server(folder, flavor->id, &found, arena) && (!newest || strverscmp(folder, newest) > 0))
            newest = arena_strdup(arena, folder);
    }
    globfree(&folders);
    for (const char *const *name = flavor->programs; *name && !newest; name++) {
        g_autofree char *on_path = g_find_program_in_path(*name);
        g_autofree char *real = on_path ? realpath(on_path, NULL) : NULL;
        if (real)
            newest = arena_printf(arena, "%s/../..", real);
    }
    return newest;
}

static bool add_install(struct installs *installs, const char *argument, Flavor flavor, struct arena *arena,
                        struct error *err)
{
    struct install *install = install_open(argument, flavor, arena, err);
    if (!install)
        return false;
    if (installs_find(installs, install->name))
        return error_set(err, "two installs are named \"%s\"; name them with -i NAME=DIR", install->name);
    ARENA_PUSH(arena, installs, items, install);
    return true;
}

bool installs_open(struct installs *installs, char *const *arguments, Flavor flavor, struct arena *arena,
                   struct error *err)
{
    *installs = (struct installs){0};
    for (; arguments && *arguments; arguments++)
        if (!add_install(installs, *arguments, flavor, arena, err))
            return false;
    for (size_t i = 0; i < G_N_ELEMENTS(flavors) && installs->n_items == 0; i++) {
        bool wanted = flavor == FLAVOR__ANY_FLAVOR || flavor == flavors[i]->id;
        const char *folder = wanted ? find_installed(flavors[i], arena) : NULL;
        if (folder)
            return add_install(installs, folder, flavors[i]->id, arena, err);
    }
    return installs->n_items > 0 || error_set(err, "found no server installed; name one with -i DIR");
}

struct install *installs_find(const struct installs *installs, const char *name)
{
    for (size_t i = 0; i < installs->n_items; i++)
        if (strcmp(installs->items[i]->name, name) == 0)
            return installs->items[i];
    return NULL;
}
