#include <stdio.h>

#include "agent/keeper.h"
#include "agent/node/cluster.h"
#include "agent/trial/recorder.h"
#include "agent/trial/trial.h"
#include "agent/vars/node_pool.h"
#include "cli/command.h"
#include "cli/scenario_reader.h"
#include "cli/vars_output.h"
#include "common/message.h"
#include "common/suggest.h"
#include "common/words.h"
#include "coordinator/sweep.h"

struct words {
    char **installs, **overlays;
    char *flavor, *tier, *seed, *run, *format;
    gboolean verify, unclassified;
};

struct inquiry {
    struct words words;
    TrialSpec spec;
    struct origins *origins;
    struct trial_host host;
    struct vars_output output;
};

static bool read_format(const char *text, bool *json, struct error *err)
{
    static const char *const formats[] = {"text", "json"};
    *json = words_equal(text, "json");
    return *json || words_equal(text, "text") || suggest_refuse(err, "--format", text, formats, G_N_ELEMENTS(formats));
}

static bool read_roll(struct inquiry *inquiry, struct invocation *call)
{
    const struct words *words = &inquiry->words;
    if (!!words->seed + words->verify + words->unclassified > 1)
        return error_set(call->err, "give only one of --seed, --verify and --unclassified");
    if (words->run && !words->seed)
        return error_set(call->err, "--run needs --seed");
    int64_t seed = 0, run = 0;
    bool ok = command_number(call, "--seed", words->seed, 0, SEED_LIMIT - 1, &seed) &&
              command_number(call, "--run", words->run, 0, UINT32_MAX, &run);
    inquiry->spec.seed = (uint64_t)seed;
    inquiry->spec.first_run = (uint32_t)run;
    return ok;
}

/* With no scenario, a roll is that of `squall run`, and all else is about the whole catalog. */
static bool read_scenario(struct inquiry *inquiry, const char *name, struct invocation *call)
{
    const struct words *words = &inquiry->words;
    bool whole_catalog = !name && !words->seed;
    int tier = whole_catalog ? TIER__DISRUPTIVE : TIER__NO_TIER;
    struct scenarios scenarios = {0};
    if ((words->tier && !enum_parse(&tier__descriptor, "--var-fuzz tier", words->tier, &tier, call->err)) ||
        !scenarios_read(name ? name : "replica", words->overlays, &scenarios, inquiry->origins, call->arena, call->err))
        return false;
    if (scenarios.n_items != 1)
        return error_set(call->err, "name one scenario");
    Scenario *scenario = inquiry->spec.scenario = scenarios.items[0];
    scenario->var_fuzz = tier ? (Tier)tier : scenario->var_fuzz;
    if (!scenario_validate(scenario, inquiry->origins, call->err))
        return false;
    if (whole_catalog || words->verify) {
        scenario->n_nodes = 1;
        scenario->n_steps = scenario->n_workers = 0;
    }
    return true;
}

static bool read_installs(struct inquiry *inquiry, struct invocation *call)
{
    const struct words *words = &inquiry->words;
    struct trial_host *host = &inquiry->host;
    int flavor = FLAVOR__ANY_FLAVOR;
    if ((words->flavor && !enum_parse(&flavor__descriptor, "flavor", words->flavor, &flavor, call->err)) ||
        !installs_open(&host->installs, words->installs, (Flavor)flavor, call->arena, call->err))
        return false;
    inquiry->output.install = host->install = host->installs.items[0];
    return trial_supported(inquiry->spec.scenario, host->install->server, call->err);
}

/* The node that takes the run index in a sweep that starts at 0. */
static const struct node *node_of_run(const struct cluster *cluster, const TrialSpec *spec)
{
    size_t place = spec->first_run % trial_run_count(spec->scenario);
    return cluster_node_at(cluster, place < cluster_size(cluster) ? place : 0);
}

static void print_roll(const struct inquiry *inquiry, const struct node *node)
{
    struct settings startup = pool_roll_node(node_pool(node), inquiry->spec.first_run, inquiry->output.arena);
    NodeSettings roll = NODE_SETTINGS__INIT;
    roll.node = (char *)node_name(node);
    roll.run = inquiry->spec.first_run;
    roll.startup = startup.items;
    roll.n_startup = startup.n_items;
    vars_print_roll(&inquiry->output, inquiry->spec.seed, &roll);
}

static enum exit_status verify(const struct inquiry *inquiry, const struct pool *pool, struct error *err)
{
    struct verification result;
    if (pool_size(pool) == 0) {
        error_set(err, "the pool is empty, so there is nothing to verify; see --var-fuzz");
        return STATUS_USAGE;
    }
    if (!verify_variables(&inquiry->spec, &inquiry->host, pool, &result, inquiry->output.arena, err))
        return STATUS_UNABLE;
    vars_print_verification(&inquiry->output, &result);
    return result.n_misfits ? STATUS_FOUND : STATUS_CLEAN;
}

static enum exit_status answer(const struct inquiry *inquiry, const struct node *node, struct error *err)
{
    const struct vars_output *output = &inquiry->output;
    if (inquiry->words.verify)
        return verify(inquiry, node_pool(node), err);
    if (inquiry->words.unclassified)
        vars_print_strangers(output,
                             find_strangers(node_probe(node), inquiry->spec.scenario->variables, output->arena));
    else if (inquiry->words.seed)
        print_roll(inquiry, node);
    else
        vars_print_pool(output, node_pool(node));
    return STATUS_CLEAN;
}

/* Under a keeper, since probing a new build starts it. */
static int inquire(const struct keeper_folders *folders, void *data)
{
    struct inquiry *inquiry = data;
    inquiry->host.scratch_folder = folders->scratch;
    inquiry->host.trial_folder = folders->output;
    inquiry->host.template_folder = folders->templates;

    struct error err = {0};
    enum exit_status status = STATUS_UNABLE;
    struct recorder *recorder = recorder_new(&inquiry->host);
    struct cluster *cluster = cluster_new(&inquiry->spec, NULL, &inquiry->host, recorder, &err);
    if (cluster) {
        status = answer(inquiry, node_of_run(cluster, &inquiry->spec), &err);
        cluster_free(cluster);
    } else if (err.subject) {
        origins_locate(inquiry->origins, inquiry->spec.scenario->name, &err);
        status = STATUS_USAGE;
    }
    recorder_free(recorder);
    if (status < STATUS_USAGE && (fflush(stdout) != 0 || ferror(stdout)))
        return STATUS_UNABLE;
    if (status >= STATUS_USAGE)
        fprintf(stderr, "squall: %s\n", err.message);
    return (int)status;
}

static enum exit_status run(struct invocation *call)
{
    g_autoptr(Origins) origins = origins_new();
    struct inquiry inquiry = {
        .words.format = "text", .spec = TRIAL_SPEC__INIT, .origins = origins, .output.arena = call->arena};
    struct words *words = &inquiry.words;
    const GOptionEntry entries[] = {
        {"install", 'i', 0, G_OPTION_ARG_FILENAME_ARRAY, &words->installs,
         "A server build: the folder above its bin/. Default: the one that is installed", "[NAME=]DIR"},
        {"flavor", 0, 0, G_OPTION_ARG_FILENAME, &words->flavor, "Which installed server to look for", "postgres|mysql"},
        {"var-fuzz", 0, 0, G_OPTION_ARG_FILENAME, &words->tier, "The highest tier: safe, semantics or disruptive",
         "TIER"},
        {"with", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &words->overlays, "Merge a partial scenario", "FILE"},
        {"seed", 0, 0, G_OPTION_ARG_FILENAME, &words->seed, "Print this seed's roll", "N"},
        {"run", 0, 0, G_OPTION_ARG_FILENAME, &words->run, "The roll's run index. Default: 0", "R"},
        {"verify", 0, 0, G_OPTION_ARG_NONE, &words->verify, "Try every value under every mechanism", NULL},
        {"unclassified", 0, 0, G_OPTION_ARG_NONE, &words->unclassified,
         "List what the server has and the catalog lacks", NULL},
        {"format", 0, 0, G_OPTION_ARG_FILENAME, &words->format, "text or json", "FORMAT"},
        {0},
    };
    g_option_context_add_group(call->options, host_options(&inquiry.host));
    if (!command_parse(call, entries, 0, 1) || !read_format(words->format, &inquiry.output.json, call->err) ||
        !read_roll(&inquiry, call) || !read_scenario(&inquiry, call->arguments[0], call) ||
        !read_installs(&inquiry, call))
        return STATUS_USAGE;

    *call->err = (struct error){0}; /* the job prints its own */
    int status = keeper_run(&(struct keeper_job){.run = inquire, .data = &inquiry}, call->err);
    if (status > STATUS_UNABLE)
        error_set(call->err, "Squall's own process ended with status %d", status);
    return status < 0 || status > STATUS_UNABLE ? STATUS_UNABLE : (enum exit_status)status;
}

const struct command vars_command = {"[SCENARIO] [-i DIR] [--seed N [--run R] | --verify | --unclassified]",
                                     "List a build's variables, print a roll, or try every value", COMMANDS_TESTING,
                                     run};
