/* Memory that is freed all at once. An arena belongs to one thread at a time. Running out of memory aborts. */
#pragma once

#include <glib.h>
#include <stddef.h>

struct arena;
typedef struct arena Arena; /* for g_autoptr(Arena) */

struct arena *arena_new(void);
/* For one that is reset often: it keeps this much across resets. */
struct arena *arena_with_room(int bytes);
void arena_free(struct arena *arena);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Arena, arena_free)
/* Frees what was allocated, and keeps the arena. */
void arena_reset(struct arena *arena);

/* Zeroed, and aligned to 8 bytes. */
void *arena_alloc(struct arena *arena, size_t size) G_GNUC_MALLOC __attribute__((returns_nonnull));
/* `block` itself if it holds `size` bytes, else a larger copy. `block` is NULL or came from `arena_alloc`. */
void *arena_grow(struct arena *arena, void *block, size_t size) __attribute__((returns_nonnull));
char *arena_strdup(struct arena *arena, const char *text);
char *arena_strndup(struct arena *arena, const char *text, size_t length);
char *arena_printf(struct arena *arena, const char *format, ...) G_GNUC_PRINTF(2, 3);
char *arena_vprintf(struct arena *arena, const char *format, va_list args) G_GNUC_PRINTF(2, 0);

#define ARENA_NEW(arena, type) ((type *)arena_alloc(arena, sizeof(type)))
#define ARENA_ARRAY(arena, type, count) ((type *)arena_alloc(arena, sizeof(type) * (count)))

/* Appends to `owner->field`, whose length is `owner->n_field`, as in a protobuf-c message.
 * The array is NULL or came from an arena. */
#define ARENA_PUSH(arena, owner, field, item)                                                                          \
    do {                                                                                                               \
        __typeof__(*(owner)->field) pushed_ = (item);                                                                  \
        (owner)->field = arena_grow(arena, (void *)(owner)->field, ((owner)->n_##field + 1) * sizeof pushed_);         \
        (owner)->field[(owner)->n_##field++] = pushed_;                                                                \
    } while (0)
