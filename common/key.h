/* CURVE keys, and the key files that `squall grant` prints. */
#pragma once

#include "common/error.h"

/* In Z85, with a NUL. */
enum { KEY_TEXT_SIZE = 41, KEY_NAME_SIZE = 65 };

struct key {
    char name[KEY_NAME_SIZE];
    char role[16];
    char public_key[KEY_TEXT_SIZE];
    char secret_key[KEY_TEXT_SIZE];
    char coordinator_key[KEY_TEXT_SIZE]; /* public */
};

#define ROLE_AGENT "agent"
#define ROLE_OPERATOR "operator"

/* A fresh pair. A NULL `coordinator` makes a coordinator's own key. */
struct key key_new(const char *name, const char *role, const struct key *coordinator);
/* The text of its file. The caller frees it. */
char *key_format(const struct key *key);
bool key_parse(const char *text, struct key *key, struct error *err);
/* Warns on standard error if other users can read the file. */
bool key_read(const char *path, struct key *key, struct error *err);
/* Names of keys and agents: letters, digits and _.@- */
bool key_name_valid(const char *name);
