#include "common/arena.h"

#include <obstack.h>
#include <stdio.h>
#include <string.h>

/* Each worker has several arenas, and most of them hold little. */
enum { FIRST_CHUNK_SIZE = 1024, CHUNK_SIZE = 8 * 1024 };

struct arena {
    struct obstack stack;
    void *bottom;
};

struct arena *arena_with_room(int bytes)
{
    struct arena *arena = g_new(struct arena, 1);
    obstack_specify_allocation(&arena->stack, bytes, sizeof(size_t), g_malloc, g_free);
    obstack_chunk_size(&arena->stack) = CHUNK_SIZE;
    arena->bottom = obstack_alloc(&arena->stack, 0);
    return arena;
}

struct arena *arena_new(void)
{
    return arena_with_room(FIRST_CHUNK_SIZE);
}

void arena_free(struct arena *arena)
{
    if (arena)
        (obstack_free)(&arena->stack, NULL);
    g_free(arena);
}

void arena_reset(struct arena *arena)
{
    (obstack_free)(&arena->stack, arena->bottom);
}

/* Each block follows its size, so that an array can grow without a capacity field. */
void *arena_alloc(struct arena *arena, size_t size)
{
    if (size > G_MAXINT / 2)
        g_error("an allocation of %zu bytes is past the arena's limit", size);
    size_t *header = obstack_alloc(&arena->stack, (int)(sizeof *header + size));
    *header = size;
    return memset(header + 1, 0, size);
}

void *arena_grow(struct arena *arena, void *block, size_t size)
{
    if (!block)
        return arena_alloc(arena, size);
    size_t held = ((size_t *)block)[-1];
    return size <= held ? block : memcpy(arena_alloc(arena, MAX(size, 2 * held)), block, held);
}

char *arena_strndup(struct arena *arena, const char *text, size_t length)
{
    return memcpy(arena_alloc(arena, length + 1), text, length);
}

char *arena_strdup(struct arena *arena, const char *text)
{
    return arena_strndup(arena, text, strlen(text));
}

char *arena_vprintf(struct arena *arena, const char *format, va_list args)
{
    obstack_vprintf(&arena->stack, format, args);
    obstack_1grow(&arena->stack, '\0');
    return obstack_finish(&arena->stack);
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = arena_vprintf(arena, format, args);
    va_end(args);
    return text;
}
