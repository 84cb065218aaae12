#include "agent/trial/trial.h"
#include "agent/vars/node_pool.h"
#include "cli/inquiry.h"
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

struct question {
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

static bool read_roll(struct question *question, struct invocation *call)
{
    const struct words *words = &question->words;
    if (!!words->seed + words->verify + words->unclassified > 1)
        return error_set(call->err, "give only one of --seed, --verify and --unclassified");
    if (words->run && !words->seed)
        return error_set(call->err, "--run needs --seed");
    int64_t seed = 0, run = 0;
    bool ok = command_number(call, "--seed", words->seed, 0, SEED_LIMIT - 1, &seed) &&
              command_number(call, "--run", words->run, 0, UINT32_MAX, &run);
    question->spec.seed = (uint64_t)seed;
    question->spec.first_run = (uint32_t)run;
    return ok;
}

/* With no scenario, a roll is that of `squall run`, and all else is about the whole catalog. */
static bool read_scenario(struct question *question, const char *name, struct invocation *call)
{
    const struct words *words = &question->words;
    bool whole_catalog = !name && !words->seed;
    int tier = whole_catalog ? TIER__DISRUPTIVE : TIER__NO_TIER;
    struct scenarios scenarios = {0};
    if ((words->tier && !enum_parse(&tier__descriptor, "--var-fuzz tier", words->tier, &tier, call->err)) ||
        !scenarios_read(name ? name : "replica", words->overlays, &scenarios, question->origins, call->arena,
                        call->err))
        return false;
    if (scenarios.n_items != 1)
        return error_set(call->err, "name one scenario");
    Scenario *scenario = question->spec.scenario = scenarios.items[0];
    scenario->var_fuzz = tier ? (Tier)tier : scenario->var_fuzz;
    if (!scenario_validate(scenario, question->origins, call->err))
        return false;
    if (whole_catalog || words->verify) {
        scenario->n_nodes = 1;
        scenario->n_steps = scenario->n_workers = 0;
    }
    return true;
}

static bool read_installs(struct question *question, struct invocation *call)
{
    const struct words *words = &question->words;
    struct trial_host *host = &question->host;
    int flavor = FLAVOR__ANY_FLAVOR;
    if ((words->flavor && !enum_parse(&flavor__descriptor, "flavor", words->flavor, &flavor, call->err)) ||
        !installs_open(&host->installs, words->installs, (Flavor)flavor, call->arena, call->err))
        return false;
    question->output.install = host->install = host->installs.items[0];
    return trial_supported(question->spec.scenario, host->install->server, call->err);
}

/* The node that takes the run index in a sweep that starts at 0. */
static const struct node *node_of_run(const struct cluster *cluster, const TrialSpec *spec)
{
    size_t place = spec->first_run % trial_run_count(spec->scenario);
    return cluster_node_at(cluster, place < cluster_size(cluster) ? place : 0);
}

static void print_roll(const struct question *question, const struct node *node)
{
    struct settings startup = pool_roll_node(node_pool(node), question->spec.first_run, question->output.arena);
    NodeSettings roll = NODE_SETTINGS__INIT;
    roll.node = (char *)node_name(node);
    roll.run = question->spec.first_run;
    roll.startup = startup.items;
    roll.n_startup = startup.n_items;
    vars_print_roll(&question->output, question->spec.seed, &roll);
}

static enum exit_status verify(const struct inquiry *inquiry, const struct pool *pool, struct error *err)
{
    const struct question *question = inquiry->data;
    struct verification result;
    if (pool_size(pool) == 0) {
        error_set(err, "the pool is empty, so there is nothing to verify; see --var-fuzz");
        return STATUS_USAGE;
    }
    if (!verify_variables(inquiry->spec, &inquiry->host, pool, &result, question->output.arena, err))
        return STATUS_UNABLE;
    vars_print_verification(&question->output, &result);
    return result.n_misfits ? STATUS_FOUND : STATUS_CLEAN;
}

static enum exit_status answer(const struct inquiry *inquiry, const struct cluster *cluster, struct error *err)
{
    const struct question *question = inquiry->data;
    const struct node *node = node_of_run(cluster, inquiry->spec);
    const struct vars_output *output = &question->output;
    if (question->words.verify)
        return verify(inquiry, node_pool(node), err);
    if (question->words.unclassified)
        vars_print_strangers(output,
                             find_strangers(node_probe(node), question->spec.scenario->variables, output->arena));
    else if (question->words.seed)
        print_roll(question, node);
    else
        vars_print_pool(output, node_pool(node));
    return STATUS_CLEAN;
}

static enum exit_status run(struct invocation *call)
{
    g_autoptr(Origins) origins = origins_new();
    struct question question = {
        .words.format = "text", .spec = TRIAL_SPEC__INIT, .origins = origins, .output.arena = call->arena};
    struct words *words = &question.words;
    const GOptionEntry entries[] = {
        LIST_OPTION("install", 'i', &words->installs,
                    "A server build: the folder above its bin/. Default: the one that is installed", "[NAME=]DIR"),
        TEXT_OPTION("flavor", &words->flavor, "Which installed server to look for", "postgres|mysql"),
        TEXT_OPTION("var-fuzz", &words->tier, "The highest tier: safe, semantics or disruptive", "TIER"),
        LIST_OPTION("with", 0, &words->overlays, "Merge a partial scenario", "FILE"),
        TEXT_OPTION("seed", &words->seed, "Print this seed's roll", "N"),
        TEXT_OPTION("run", &words->run, "The roll's run index. Default: 0", "R"),
        {"verify", 0, 0, G_OPTION_ARG_NONE, &words->verify, "Try every value under every mechanism", NULL},
        {"unclassified", 0, 0, G_OPTION_ARG_NONE, &words->unclassified,
         "List what the server has and the catalog lacks", NULL},
        TEXT_OPTION("format", &words->format, "text or json", "FORMAT"),
        {0},
    };
    g_option_context_add_group(call->options, host_options(&question.host));
    if (!command_parse(call, entries, 0, 1) || !read_format(words->format, &question.output.json, call->err) ||
        !read_roll(&question, call) || !read_scenario(&question, call->arguments[0], call) ||
        !read_installs(&question, call))
        return STATUS_USAGE;
    return inquiry_run(&(struct inquiry){&question.spec, question.host, origins, answer, &question}, -1, call->err);
}

const struct command vars_command = {"[SCENARIO] [-i DIR] [--seed N [--run R] | --verify | --unclassified]",
                                     "List a build's variables, print a roll, or try every value", COMMANDS_TESTING,
                                     run};
