/* What this machine has room for. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A slot for each core that memory allows, within this process's affinity and control group. */
uint32_t capacity_slots(void);
/* Whether the disk of `folder` has `floor_bytes` free. With 0: a gigabyte, or a tenth of a small disk. */
bool capacity_has_disk(const char *folder, uint64_t floor_bytes);
