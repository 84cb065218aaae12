#include <stdio.h>

#include "agent/reduce/reduce.h"
#include "cli/bundle_options.h"
#include "common/signature.h"

enum { MOST_TIMES = 100000, GIT_BISECT_SKIP = 125 };

static void print_replay(const struct bundle_options *options, const Replay *replay, struct arena *arena)
{
    printf("%s\n", signature_of(options->recorded->finding, arena).title);
    printf("The same failure showed %u of %u times on %s.\n", replay->shown, replay->runs,
           options->host.install->server->version_text);
    for (size_t i = 0; i < replay->n_others; i++)
        printf("A different failure showed: %s\n", signature_of(replay->others[i], arena).title);
    if (*replay->refusal && !replay->shown)
        printf("The case does not run as it was recorded: %s\n", replay->refusal);
}

static enum exit_status run(struct invocation *call)
{
    struct bundle_options options = {0};
    char *times_text = NULL;
    gboolean git_bisect = false;
    const GOptionEntry entries[] = {
        {"times", 0, 0, G_OPTION_ARG_FILENAME, &times_text, "How often to replay it (1)", "N"},
        {"original", 0, 0, G_OPTION_ARG_NONE, &options.original, "Replay what was recorded, not its reduction", NULL},
        {"git-bisect", 0, 0, G_OPTION_ARG_NONE, &git_bisect, "Exit with 125 when this build gives no answer", NULL},
        {0},
    };
    int64_t times = 1;
    if (!bundle_options_parse(call, &options, entries) ||
        !command_number(call, "--times", times_text, 1, MOST_TIMES, &times))
        return STATUS_USAGE;
    bool opened = bundle_options_open(call, &options, call->arguments[0], call->arena);
    /* A commit that left no server to run is skipped. */
    if (!opened && !(git_bisect && options.recorded))
        return STATUS_USAGE;
    const Replay *replay =
        opened ? replay_case(options.recorded, &options.host, (unsigned)times, false, call->arena, call->err) : NULL;
    if (replay)
        print_replay(&options, replay, call->arena);
    if (replay && replay->shown)
        return STATUS_FOUND;
    if (!git_bisect)
        return replay ? STATUS_CLEAN : STATUS_UNABLE;
    if (!replay)
        fprintf(stderr, "squall: %s\n", call->err->message);
    return replay && !replay->different && !*replay->refusal ? STATUS_CLEAN : (enum exit_status)GIT_BISECT_SKIP;
}

const struct command replay_command = {"BUNDLE [-i DIR] [--times N]", "Replay a failure; exit 1 if it shows again",
                                       COMMANDS_FAILURES, run};
