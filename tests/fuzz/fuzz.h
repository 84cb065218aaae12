/* What the fuzz targets share. */
#pragma once

#include <stdint.h>

#include "common/arena.h"

/* Each target defines it. `text` has a NUL after its `size` bytes. A fault is anything that aborts. */
void fuzz_one(const char *text, size_t size, struct arena *arena);

/* An empty folder, which is removed after this input. */
const char *fuzz_folder(void);
/* A file in that folder. */
const char *fuzz_file(const char *text, size_t size, struct arena *arena);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);
