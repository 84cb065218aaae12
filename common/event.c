#include "common/event.h"

#include <stdbool.h>

#include "common/message.h"

void event_add(struct arena *arena, Event *event, const char *name, const char *value)
{
    Field *field = MESSAGE_NEW(arena, field);
    field->name = (char *)name;
    field->value = (char *)value;
    ARENA_PUSH(arena, event, fields, field);
}

Event *event_new(struct arena *arena, const char *kind, ...)
{
    Event *event = MESSAGE_NEW(arena, event);
    event->kind = (char *)kind;
    va_list args;
    va_start(args, kind);
    for (const char *name; (name = va_arg(args, const char *));)
        event_add(arena, event, name, va_arg(args, const char *));
    va_end(args);
    return event;
}

static bool is_bare(char c)
{
    return g_ascii_isalnum(c) || c == '_' || c == '.' || c == '/' || c == ':' || c == '-';
}

static void print_word(GString *out, const char *word)
{
    for (; *word; word++)
        g_string_append_c(out, is_bare(*word) ? *word : '_');
}

static void print_quoted(GString *out, const char *value)
{
    g_string_append_c(out, '"');
    for (; *value; value++) {
        if (*value == '\n' || *value == '\r')
            g_string_append(out, *value == '\n' ? "\\n" : "\\r");
        else if (*value == '"' || *value == '\\')
            g_string_append_c(g_string_append_c(out, '\\'), *value);
        else /* a server's text must not steer the terminal */
            g_string_append_c(out, g_ascii_iscntrl(*value) && *value != '\t' ? '?' : *value);
    }
    g_string_append_c(out, '"');
}

void event_print_field(GString *out, const char *name, const char *value)
{
    g_string_append_c(out, ' ');
    print_word(out, name);
    g_string_append_c(out, '=');
    size_t bare = 0;
    while (is_bare(value[bare]))
        bare++;
    if (bare > 0 && !value[bare])
        g_string_append_len(out, value, (gssize)bare);
    else
        print_quoted(out, value);
}

void event_print(GString *out, const Event *event)
{
    print_word(out, event->kind);
    for (size_t i = 0; i < event->n_fields; i++)
        event_print_field(out, event->fields[i]->name, event->fields[i]->value);
    g_string_append_c(out, '\n');
}
