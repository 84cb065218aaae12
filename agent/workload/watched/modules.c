#include "agent/workload/module.h"

const struct module *const watched_modules[] = {NULL};
