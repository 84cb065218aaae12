/* An operator's link to a coordinator. */
#pragma once

#include <stdio.h>

#include "cli/command.h"
#include "proto/fleet.pb-c.h"

struct remote_options {
    char *url;
    char *key_file;
};

/* Entries for a command's own table. */
#define REMOTE_ENTRIES(options)                                                                                        \
    TEXT_OPTION("connect", &(options)->url, "The coordinator", "tcp://HOST:PORT"),                                     \
        TEXT_OPTION("key", &(options)->key_file, "A key file from `squall grant`", "FILE")

struct key;
typedef struct remote Remote;

/* Checks the options, and reads the key that they name. */
bool remote_read_key(struct invocation *call, const struct remote_options *options, struct key *key);
/* NULL for options that are missing or wrong, which is STATUS_USAGE. Sends nothing yet. */
struct remote *remote_open(struct invocation *call, const struct remote_options *options);
struct remote *remote_connect(const char *url, const struct key *key, struct error *err);
void remote_close(struct remote *remote);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Remote, remote_close)

/* From now on, a request fails as soon as `descriptor` is readable. */
void remote_interrupt_on(struct remote *remote, int descriptor);
/* The answer, which lives until the next call. NULL if the request was refused, or nobody answers. */
const Answer *remote_ask(struct remote *remote, Request *request, struct error *err);
/* Asks for a report or a bundle, and writes it to `out`. Returns the last answer. */
const Answer *remote_fetch(struct remote *remote, Request *request, FILE *out, struct error *err);
/* The exit status for the call that has just failed, which may be `remote_open`. */
enum exit_status remote_failure(const struct remote *remote);
