/* Reports and bundles for operators. Each is made by a thread of its own, and then handed out in chunks. */
#pragma once

#include "common/envelope.h"

struct exports *exports_new(const char *dir);
void exports_free(struct exports *exports);

/* Starts on the report that `request` asks for, or with a `bundle_folder` on that, unless it has already. */
void exports_start(struct exports *exports, const Request *request, const char *bundle_folder);
void exports_read(struct exports *exports, uint64_t request, uint64_t offset, Answer *answer, struct arena *arena);
/* Drops those that nobody has asked for lately. */
void exports_expire(struct exports *exports);
