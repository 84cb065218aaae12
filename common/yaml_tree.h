/* A YAML document as a tree, with aliases and "<<" merges resolved and the limits of common/yaml_message.h enforced. */
#pragma once

#include "common/arena.h"
#include "common/error.h"

enum yaml_shape { YAML_SCALAR, YAML_LIST, YAML_MAP };

struct yaml_value {
    enum yaml_shape shape;
    unsigned line;
    const char *text; /* a scalar's */
    bool bare;        /* a scalar without quotes */
    /* A list's items, or a map's keys and values in turn. Keys are scalars, and distinct. Aliases share values. */
    const struct yaml_value **items;
    size_t n_items;
    size_t height, values, bytes; /* with every alias expanded */
};

/* An empty document is an empty bare scalar. Errors start with `name` and the line. */
const struct yaml_value *yaml_tree_parse(struct arena *arena, const char *name, const char *bytes, size_t length,
                                         struct error *err);
