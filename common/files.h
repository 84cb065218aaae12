/* Files and folder trees. Nothing here follows a symbolic link inside a tree. */
#pragma once

#include <stdint.h>
#include <sys/stat.h>

#include "common/arena.h"
#include "common/error.h"

/* With its parents. It may exist already. */
bool folder_make(const char *path, mode_t mode, struct error *err);
/* Copies a file, or a folder with all below it, keeping modes. `to` may be an existing folder. */
bool tree_copy(const char *from, const char *to, struct error *err);
/* Removes a file, or a folder with all below it. A missing one is no error. */
bool tree_remove(const char *path, struct error *err);
/* Calls `visit` for each regular file at or below `path`, in order of name. */
void tree_walk(const char *path, void (*visit)(const char *file, const struct stat *status, void *data), void *data);
/* The bytes that the files at or below `path` take on disk. */
uint64_t tree_size(const char *path);

/* The whole file, with a NUL after it. `length` may be NULL. */
char *file_read(const char *path, size_t *length, struct arena *arena, struct error *err);
/* Replaces the file by a rename, so that a reader sees all of it or none. A negative `length` means a string. */
bool file_write(const char *path, const void *bytes, ssize_t length, mode_t mode, struct error *err);
