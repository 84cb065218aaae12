/* A file cli/commands/NAME.c that defines `const struct command NAME_command` is the command `squall NAME`. */
#pragma once

#include <glib.h>
#include <stdint.h>

#include "common/arena.h"
#include "common/error.h"

enum exit_status {
    STATUS_CLEAN = 0, /* nothing new was found */
    STATUS_FOUND = 1,
    STATUS_USAGE = 2,  /* wrong usage, or a bad file */
    STATUS_UNABLE = 3, /* Squall could not do the job */
};

/* The headings of `squall help`. */
enum command_group { COMMANDS_TESTING, COMMANDS_FAILURES, COMMANDS_FLEET, COMMANDS_INTERNAL };

struct invocation {
    GOptionContext *options; /* add entries and groups, then call `command_parse` */
    char **arguments;        /* after that, the words that are no options; ends with NULL */
    size_t n_arguments;
    struct arena *arena; /* lives as long as the command */
    struct error *err;   /* if it holds a message at STATUS_USAGE or STATUS_UNABLE, that is printed */
};

struct command {
    const char *synopsis; /* such as "BUNDLE [-i DIR] [--times N]" */
    const char *summary;
    enum command_group group;
    enum exit_status (*run)(struct invocation *call);
};

#define TEXT_OPTION(name, text, help, word) ((GOptionEntry){name, 0, 0, G_OPTION_ARG_FILENAME, text, help, word})
#define LIST_OPTION(name, letter, list, help, word)                                                                    \
    ((GOptionEntry){name, letter, 0, G_OPTION_ARG_FILENAME_ARRAY, list, help, word})

/* Parses the command line with `entries` (or NULL), and wants from `min` to `max` arguments. Prints --help and exits.
 * Give text options the type G_OPTION_ARG_FILENAME or _FILENAME_ARRAY, which takes any bytes in any locale.
 * What those and G_OPTION_ARG_STRING[_ARRAY] entries receive moves to the arena, so the command frees nothing. */
bool command_parse(struct invocation *call, const GOptionEntry *entries, size_t min, size_t max);
/* Refuses an option, such as "--dir", that was not given. */
bool command_require(struct invocation *call, const char *option, const char *value);
/* Reads an option's whole number from `low` to `high`. A NULL `text` leaves `*value` alone. */
bool command_number(struct invocation *call, const char *option, const char *text, int64_t low, int64_t high,
                    int64_t *value);
/* The same for a TIME. */
bool command_time(struct invocation *call, const char *option, const char *text, uint64_t *ms);
