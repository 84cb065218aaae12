#include "common/yaml_tree.h"

#include <yaml.h>

#include "common/yaml_message.h"

struct builder {
    struct arena *arena;
    const char *name, *bytes;
    size_t length, values;
    yaml_parser_t parser;
    yaml_event_t event;
    GHashTable *anchors;
    struct error *err;
};

G_GNUC_PRINTF(3, 4) static bool refuse(struct builder *builder, size_t line, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    error_set(builder->err, "%s:%zu: %s", builder->name, line, arena_vprintf(builder->arena, format, args));
    va_end(args);
    return false;
}

static bool refuse_encoding(struct builder *builder)
{
    size_t line = 1;
    for (size_t i = 0; i < MIN(builder->parser.problem_offset, builder->length); i++)
        line += builder->bytes[i] == '\n';
    return refuse(builder, line, "%s; save the file as UTF-8 text", builder->parser.problem);
}

static const char *syntax_hint(const struct builder *builder)
{
    const yaml_parser_t *parser = &builder->parser;
    g_autofree char *text = g_strndup(builder->bytes, builder->length);
    if (g_regex_match_simple("(^ *|[:-])\xc2\xa0", text, G_REGEX_RAW | G_REGEX_MULTILINE, 0))
        return "; the file has no-break spaces, as text copied from a web page does";
    if (g_regex_match_simple("^```", text, G_REGEX_RAW | G_REGEX_MULTILINE, 0))
        return "; remove the ``` lines";
    if (parser->buffer.pointer && *parser->buffer.pointer == '\t')
        return "; indent with spaces, not tabs";
    if (strstr(parser->problem, "mapping values are not allowed"))
        return "; check the indentation, and quote a value that holds \": \"";
    if (strstr(parser->problem, "cannot start any token") || strstr(parser->problem, "alphabetic or numeric"))
        return "; put the value in quotes";
    return "";
}

static bool advance(struct builder *builder)
{
    yaml_event_delete(&builder->event);
    if (yaml_parser_parse(&builder->parser, &builder->event))
        return true;
    const yaml_parser_t *parser = &builder->parser;
    if (parser->error == YAML_READER_ERROR)
        return refuse_encoding(builder);
    const char *context = "";
    if (parser->context && parser->context_mark.line != parser->problem_mark.line)
        context = arena_printf(builder->arena, " %s from line %zu", parser->context, parser->context_mark.line + 1);
    return refuse(builder, parser->problem_mark.line + 1, "not valid YAML: %s%s%s", parser->problem, context,
                  syntax_hint(builder));
}

static bool is_merge(const struct yaml_value *key)
{
    return key->bare && strcmp(key->text, "<<") == 0;
}

static bool merge_from(struct builder *builder, struct yaml_value *map, const struct yaml_value *source,
                       GHashTable *keys)
{
    if (source->shape == YAML_SCALAR)
        return refuse(builder, source->line, "\"<<\" takes a map, or a list of maps");
    for (size_t i = 0; i < source->n_items; i += source->shape == YAML_MAP ? 2 : 1) {
        if (source->shape == YAML_LIST) {
            if (!merge_from(builder, map, source->items[i], keys))
                return false;
        } else if (g_hash_table_add(keys, (char *)source->items[i]->text)) {
            ARENA_PUSH(builder->arena, map, items, source->items[i]);
            ARENA_PUSH(builder->arena, map, items, source->items[i + 1]);
        }
    }
    return true;
}

/* Checks the keys, and replaces "<<" with the entries that the map lacks. */
static bool finish_map(struct builder *builder, struct yaml_value *map)
{
    g_autoptr(GHashTable) keys = g_hash_table_new(g_str_hash, g_str_equal);
    const struct yaml_value *merged = NULL;
    size_t kept = 0;
    for (size_t i = 0; i + 1 < map->n_items; i += 2) {
        const struct yaml_value *key = map->items[i], *value = map->items[i + 1];
        if (key->shape != YAML_SCALAR)
            return refuse(builder, key->line, "a key must be a word; quote a value that starts with \"{\" or \"[\"");
        if (!g_hash_table_add(keys, (char *)key->text))
            return refuse(builder, key->line, "\"%.80s\" is given twice", key->text);
        if (is_merge(key)) {
            merged = value;
            continue;
        }
        map->items[kept++] = key;
        map->items[kept++] = value;
    }
    map->n_items = kept;
    return !merged || merge_from(builder, map, merged, keys);
}

static const struct yaml_value *read_value(struct builder *builder, size_t depth);

static bool read_items(struct builder *builder, struct yaml_value *owner, size_t depth)
{
    while (advance(builder)) {
        if (builder->event.type == YAML_SEQUENCE_END_EVENT)
            return true;
        if (builder->event.type == YAML_MAPPING_END_EVENT)
            return finish_map(builder, owner);
        const struct yaml_value *item = read_value(builder, depth + 1);
        if (!item)
            return false;
        ARENA_PUSH(builder->arena, owner, items, item);
        owner->height = MAX(owner->height, item->height + 1);
        owner->values += item->values;
        owner->bytes += item->bytes;
        if (owner->bytes > YAML_MAX_BYTES)
            return refuse(builder, owner->line, "aliases expand to more than %d MB", YAML_MAX_BYTES >> 20);
    }
    return false;
}

static bool read_scalar(struct builder *builder, struct yaml_value *value)
{
    value->bytes = builder->event.data.scalar.length;
    value->text = arena_strndup(builder->arena, (const char *)builder->event.data.scalar.value, value->bytes);
    value->bare = builder->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
    return strlen(value->text) == value->bytes || refuse(builder, value->line, "a value holds a NUL character");
}

static bool within_limits(struct builder *builder, size_t depth, size_t more_values)
{
    size_t line = builder->event.start_mark.line + 1;
    builder->values += more_values;
    if (depth > YAML_MAX_DEPTH)
        return refuse(builder, line, "nested more than %d deep", YAML_MAX_DEPTH);
    if (builder->values > YAML_MAX_VALUES)
        return refuse(builder, line, "more than %d values, with aliases expanded", YAML_MAX_VALUES);
    return true;
}

static const struct yaml_value *read_alias(struct builder *builder, size_t depth)
{
    const char *anchor = (const char *)builder->event.data.alias.anchor;
    const struct yaml_value *value = g_hash_table_lookup(builder->anchors, anchor);
    if (!value)
        refuse(builder, builder->event.start_mark.line + 1, "no finished anchor &%.80s comes before this alias",
               anchor);
    return value && within_limits(builder, depth + value->height, value->values) ? value : NULL;
}

static const struct yaml_value *read_value(struct builder *builder, size_t depth)
{
    const yaml_event_t *event = &builder->event;
    if (event->type == YAML_ALIAS_EVENT)
        return read_alias(builder, depth);
    if (!within_limits(builder, depth, 1))
        return NULL;
    struct yaml_value *value = ARENA_NEW(builder->arena, struct yaml_value);
    value->line = (unsigned)event->start_mark.line + 1;
    value->values = 1;
    const yaml_char_t *label = event->data.scalar.anchor;
    if (event->type != YAML_SCALAR_EVENT) {
        value->shape = event->type == YAML_MAPPING_START_EVENT ? YAML_MAP : YAML_LIST;
        label = value->shape == YAML_MAP ? event->data.mapping_start.anchor : event->data.sequence_start.anchor;
    }
    char *anchor = label ? arena_strdup(builder->arena, (const char *)label) : NULL;
    if (!(value->shape == YAML_SCALAR ? read_scalar(builder, value) : read_items(builder, value, depth)))
        return NULL;
    if (anchor)
        g_hash_table_insert(builder->anchors, anchor, value);
    return value;
}

/* Empty documents, as a stray "---" makes, do not count. */
static const struct yaml_value *read_stream(struct builder *builder)
{
    static const struct yaml_value nothing = {.line = 1, .text = "", .bare = true};
    const struct yaml_value *root = &nothing;
    while (advance(builder)) {
        if (builder->event.type == YAML_STREAM_END_EVENT)
            return root;
        if (builder->event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        const struct yaml_value *document = advance(builder) ? read_value(builder, 0) : NULL;
        if (!document)
            break;
        if (document->bare && !*document->text)
            continue;
        if (root != &nothing) {
            refuse(builder, document->line, "a second YAML document starts here; a file holds one");
            break;
        }
        root = document;
    }
    return NULL;
}

const struct yaml_value *yaml_tree_parse(struct arena *arena, const char *name, const char *bytes, size_t length,
                                         struct error *err)
{
    g_autoptr(GHashTable) anchors = g_hash_table_new(g_str_hash, g_str_equal);
    struct builder builder = {
        .arena = arena, .name = name, .bytes = bytes, .length = length, .anchors = anchors, .err = err};
    yaml_parser_initialize(&builder.parser);
    yaml_parser_set_input_string(&builder.parser, (const unsigned char *)bytes, length);
    const struct yaml_value *root = read_stream(&builder);
    yaml_event_delete(&builder.event);
    yaml_parser_delete(&builder.parser);
    return root;
}
