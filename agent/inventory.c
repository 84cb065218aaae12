#include "agent/inventory.h"

#include <stdio.h>

#include "agent/holding.h"
#include "agent/trial/trial.h"
#include "common/files.h"
#include "common/message.h"

enum { SCAN_US = 5 * G_USEC_PER_SEC, RETRY_US = 60 * G_USEC_PER_SEC };

#define UNTRIED "it is being tried"

struct stock {
    struct arena *arena;
    struct install install;
    bool from_folder;
    char *trouble;  /* NULL if it works */
    int64_t try_us; /* when to try it, or 0 */
};

struct inventory {
    struct inventory_options options;
    GPtrArray *stocks;
    GPtrArray *working;   /* of struct install, for the host */
    GHashTable *unopened; /* names in the folder that were complained of */
    uint64_t stamp;
    int64_t scanned_us;
    struct holding *trial;
    struct stock *on_trial;
};

static void stock_free(struct stock *stock)
{
    g_free(stock->trouble);
    arena_free(stock->arena);
}

static void note_change(struct inventory *inventory)
{
    inventory->stamp++;
    g_ptr_array_set_size(inventory->working, 0);
    for (guint i = 0; i < inventory->stocks->len; i++) {
        struct stock *stock = inventory->stocks->pdata[i];
        if (!stock->trouble)
            g_ptr_array_add(inventory->working, &stock->install);
    }
    inventory->options.host.installs =
        (struct installs){(struct install **)inventory->working->pdata, inventory->working->len};
}

static void set_trouble(struct inventory *inventory, struct stock *stock, const char *trouble)
{
    stock->try_us = trouble ? g_get_monotonic_time() + RETRY_US : 0;
    if (g_strcmp0(stock->trouble, trouble) == 0)
        return;
    if (trouble && !g_str_equal(trouble, UNTRIED))
        fprintf(stderr, "squall: install %s cannot be used: %s\n", stock->install.name, trouble);
    g_free(stock->trouble);
    stock->trouble = g_strdup(trouble);
    note_change(inventory);
}

static void mark_new_build(struct inventory *inventory, struct stock *stock)
{
    set_trouble(inventory, stock, inventory->options.try_folder ? UNTRIED : NULL);
    stock->try_us = inventory->options.try_folder ? 1 : 0;
    note_change(inventory);
}

/* Takes over `arena`. */
static void add(struct inventory *inventory, const struct install *install, bool from_folder, struct arena *arena)
{
    struct stock *stock = ARENA_NEW(arena, struct stock);
    *stock = (struct stock){.arena = arena, .install = *install, .from_folder = from_folder};
    g_ptr_array_add(inventory->stocks, stock);
    mark_new_build(inventory, stock);
}

struct inventory *inventory_new(const struct inventory_options *options)
{
    struct inventory *inventory = g_new0(struct inventory, 1);
    inventory->options = *options;
    inventory->stocks = g_ptr_array_new_with_free_func((GDestroyNotify)stock_free);
    inventory->working = g_ptr_array_new();
    inventory->unopened = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    inventory->stamp = (uint64_t)g_get_real_time();
    for (size_t i = 0; i < options->host.installs.n_items; i++)
        add(inventory, options->host.installs.items[i], false, arena_new());
    inventory_advance(inventory);
    return inventory;
}

static void end_trial(struct inventory *inventory)
{
    struct error err;
    g_clear_pointer(&inventory->trial, holding_free);
    inventory->on_trial = NULL;
    if (inventory->options.try_folder)
        tree_remove(inventory->options.try_folder, &err);
}

void inventory_free(struct inventory *inventory)
{
    end_trial(inventory);
    g_hash_table_destroy(inventory->unopened);
    g_ptr_array_unref(inventory->working);
    g_ptr_array_unref(inventory->stocks);
    g_free(inventory);
}

static struct stock *find(const struct inventory *inventory, const char *name)
{
    for (guint i = 0; i < inventory->stocks->len; i++) {
        struct stock *stock = inventory->stocks->pdata[i];
        if (g_str_equal(stock->install.name, name))
            return stock;
    }
    return NULL;
}

static void refresh(struct inventory *inventory, struct stock *stock)
{
    g_autoptr(Arena) scratch = arena_new();
    struct install now = stock->install;
    struct error err;
    if (!install_refresh(&now, scratch, &err)) {
        stock->install.stamp = 0;
        set_trouble(inventory, stock, err.message);
        stock->try_us = 0;
        return;
    }
    if (now.stamp == stock->install.stamp)
        return;
    stock->install.stamp = now.stamp;
    stock->install.server = message_copy(stock->arena, now.server);
    if (inventory->on_trial == stock)
        end_trial(inventory);
    mark_new_build(inventory, stock);
}

bool inventory_confirm(struct inventory *inventory, const char *install)
{
    struct stock *stock = find(inventory, install);
    uint64_t before = inventory->stamp;
    if (stock)
        refresh(inventory, stock);
    return stock && !stock->trouble && inventory->stamp == before;
}

/* With links resolved, so that turning one to the next build leaves running trials on theirs. NULL if it is gone. */
static char *folder_entry(const struct inventory *inventory, const char *name)
{
    g_autofree char *path = g_build_filename(inventory->options.folder, name, NULL);
    return realpath(path, NULL);
}

static void scan_folder(struct inventory *inventory)
{
    g_autoptr(GDir) entries = g_dir_open(inventory->options.folder, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *path = folder_entry(inventory, name);
        if (!path || *name == '.' || find(inventory, name) || !install_exists(path))
            continue;
        struct arena *arena = arena_new();
        struct error err;
        const struct install *install =
            install_open(arena_printf(arena, "%s=%s", name, path), FLAVOR__ANY_FLAVOR, arena, &err);
        if (install && g_str_equal(install->name, name)) {
            add(inventory, install, true, arena);
            continue;
        }
        if (g_hash_table_add(inventory->unopened, g_strdup(name)))
            fprintf(stderr, "squall: %s cannot be used yet: %s\n", path, install ? "its name is no good" : err.message);
        arena_free(arena);
    }
}

/* A link in the folder may have been turned to another build, or a build removed. */
static bool has_left_folder(const struct inventory *inventory, const struct stock *stock)
{
    g_autofree char *now = folder_entry(inventory, stock->install.name);
    return g_strcmp0(now, stock->install.folder) != 0;
}

static void scan(struct inventory *inventory)
{
    for (guint i = inventory->stocks->len; i-- > 0;) {
        struct stock *stock = inventory->stocks->pdata[i];
        if (!stock->from_folder || !has_left_folder(inventory, stock)) {
            refresh(inventory, stock);
            continue;
        }
        if (inventory->on_trial == stock)
            end_trial(inventory);
        g_ptr_array_remove_index(inventory->stocks, i);
        note_change(inventory);
    }
    if (inventory->options.folder)
        scan_folder(inventory);
}

static void judge_trial(struct inventory *inventory)
{
    const Result *result = inventory->trial->result;
    if (!result)
        return;
    const Outcome *outcome = result->outcome;
    bool works = outcome && outcome->verdict != VERDICT__ERROR && outcome->verdict != VERDICT__FAIL;
    const char *why = outcome ? outcome->reason : result->trouble;
    set_trouble(inventory, inventory->on_trial, works ? NULL : *why ? why : "its server does not start");
    end_trial(inventory);
}

/* A trial of one node and no steps, which also makes the build's template. */
static void start_trial(struct inventory *inventory, struct stock *stock)
{
    g_autoptr(Arena) arena = arena_new();
    Lease *lease = MESSAGE_NEW(arena, lease);
    lease->install = (char *)stock->install.name;
    lease->spec = MESSAGE_NEW(arena, trial_spec);
    lease->spec->seed = 1;
    Scenario *scenario = lease->spec->scenario = MESSAGE_NEW(arena, scenario);
    ARENA_PUSH(arena, scenario, nodes, MESSAGE_NEW(arena, node_spec));
    scenario->nodes[0]->name = "primary";

    struct trial_host host = inventory->options.host;
    host.installs = (struct installs){(struct install *[]){&stock->install}, 1};
    Assignment *assignment = slot_assignment(lease, &host, arena);
    assignment->folder = arena_printf(arena, "%s/trial", inventory->options.try_folder);
    end_trial(inventory);
    inventory->on_trial = stock;
    inventory->trial = holding_start(assignment, inventory->options.try_folder, false);
    judge_trial(inventory);
}

void inventory_advance(struct inventory *inventory)
{
    int64_t now = g_get_monotonic_time();
    if (!inventory->scanned_us || now - inventory->scanned_us >= SCAN_US) {
        inventory->scanned_us = now;
        scan(inventory);
    }
    for (guint i = 0; !inventory->trial && i < inventory->stocks->len; i++) {
        struct stock *stock = inventory->stocks->pdata[i];
        if (stock->try_us && now >= stock->try_us)
            start_trial(inventory, stock);
    }
}

int inventory_fd(const struct inventory *inventory)
{
    return inventory->trial ? inventory->trial->keeper.lifeline : -1;
}

void inventory_attend(struct inventory *inventory)
{
    holding_attend(inventory->trial);
    judge_trial(inventory);
}

bool inventory_settled(const struct inventory *inventory)
{
    for (guint i = 0; i < inventory->stocks->len; i++)
        if (g_strcmp0(((struct stock *)inventory->stocks->pdata[i])->trouble, UNTRIED) == 0)
            return false;
    return true;
}

const struct trial_host *inventory_host(const struct inventory *inventory)
{
    return &inventory->options.host;
}

uint64_t inventory_stamp(const struct inventory *inventory)
{
    return inventory->stamp;
}

Host *inventory_describe(const struct inventory *inventory, struct arena *arena)
{
    Host *host = MESSAGE_NEW(arena, host);
    host->name = (char *)inventory->options.name;
    for (guint i = 0; i < inventory->stocks->len; i++) {
        const struct stock *stock = inventory->stocks->pdata[i];
        HostInstall *install = MESSAGE_NEW(arena, host_install);
        install->name = (char *)stock->install.name;
        install->server = stock->install.server;
        install->trouble = stock->trouble ? stock->trouble : "";
        ARENA_PUSH(arena, host, installs, install);
    }
    return host;
}

Fit *inventory_fit(const struct inventory *inventory, const Offer *offer, struct arena *arena)
{
    Fit *fit = MESSAGE_NEW(arena, fit);
    fit->sweep = offer->sweep;
    struct trial_host host = inventory->options.host;
    for (guint i = 0; i < inventory->stocks->len; i++) {
        const struct stock *stock = inventory->stocks->pdata[i];
        InstallFit *install = MESSAGE_NEW(arena, install_fit);
        install->install = arena_strdup(arena, stock->install.name);
        host.install = &stock->install;
        struct error err = {0};
        for (uint32_t s = 0; !stock->trouble && s < offer->n_scenarios; s++)
            if (trial_runnable(offer->scenarios[s], &host, &err))
                ARENA_PUSH(arena, install, scenarios, s);
        if (!install->n_scenarios)
            install->reason = arena_strdup(arena, stock->trouble ? stock->trouble : err.message);
        ARENA_PUSH(arena, fit, installs, install);
    }
    return fit;
}
