/* The compiled-in catalogs, from the files in catalog/. Each is read once, and lasts as long as the process. */
#pragma once

#include "common/arena.h"
#include "proto/variables.pb-c.h"

struct catalog {
    const Catalog *file;
    VariableSpec **specs; /* of all sections, as `spec_normalize` leaves them */
    size_t n_specs;
};

const struct catalog *catalog_of(Flavor flavor);
const char *catalog_text(Flavor flavor);
