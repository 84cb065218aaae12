/* The logs, cores and data of ended trials that an agent keeps, within a quota. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct shelf *shelf_new(uint64_t quota_bytes);
void shelf_free(struct shelf *shelf);

/* Takes charge of what an earlier agent kept below `folder`. */
void shelf_adopt(struct shelf *shelf, const char *folder);
/* A `precious` trial is one that a report points to: it goes only after all others. */
void shelf_put(struct shelf *shelf, const char *trial_folder, bool precious);
/* Removes the oldest. False if the shelf is empty. */
bool shelf_evict(struct shelf *shelf);

/* Removes logs and kept/ from a trial's folder, and the folder if that leaves it empty. */
void shelf_clear_trial(const char *trial_folder);
