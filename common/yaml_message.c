#include "common/yaml_message.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "common/duration.h"
#include "common/fields.h"
#include "common/message.h"
#include "common/suggest.h"
#include "common/words.h"
#include "common/yaml_tree.h"

struct origins {
    struct arena *arena;
    GHashTable *places; /* a message or a string -> its struct place */
};

struct place {
    const char *name;
    unsigned line;
};

struct reader {
    struct arena *arena, *scratch;
    const char *name;
    struct origins *origins;
    struct error *err;
};

struct origins *origins_new(void)
{
    struct origins *origins = g_new(struct origins, 1);
    *origins = (struct origins){arena_new(), g_hash_table_new(NULL, NULL)};
    return origins;
}

void origins_free(struct origins *origins)
{
    if (!origins)
        return;
    g_hash_table_unref(origins->places);
    arena_free(origins->arena);
    g_free(origins);
}

bool origins_locate(const struct origins *origins, const char *fallback, struct error *err)
{
    const struct place *place = g_hash_table_lookup(origins->places, err->subject);
    if (place)
        return error_wrap(err, "%s:%u", place->name, place->line);
    return fallback && error_wrap(err, "%s", fallback);
}

static void *remember(struct reader *reader, void *subject, const struct yaml_value *value)
{
    if (reader->origins) {
        struct place *place = ARENA_NEW(reader->origins->arena, struct place);
        *place = (struct place){reader->name, value->line};
        g_hash_table_insert(reader->origins->places, subject, place);
    }
    return subject;
}

static bool locate(struct reader *reader, const struct yaml_value *value)
{
    return error_wrap(reader->err, "%s:%u", reader->name, value->line);
}

static bool is_time(const ProtobufCFieldDescriptor *field)
{
    return g_str_has_suffix(field->name, "_ms");
}

static const char *key_of(struct reader *reader, const ProtobufCFieldDescriptor *field)
{
    return is_time(field) ? arena_strndup(reader->scratch, field->name, strlen(field->name) - 3) : field->name;
}

static bool expected(struct reader *reader, const ProtobufCFieldDescriptor *field, const char *what,
                     const struct yaml_value *value)
{
    const char *given = value->shape == YAML_MAP ? "a map (put text with \": \" or \"{\" in quotes)" : "a list";
    if (value->shape == YAML_SCALAR)
        given = arena_printf(reader->scratch, "\"%.*s\"", (int)MIN(strcspn(value->text, "\r\n"), 60), value->text);
    error_set(reader->err, "\"%s\" takes %s, not %s", key_of(reader, field), what, given);
    return locate(reader, value);
}

static bool is_one_of(const char *word, const char *const *words)
{
    while (*words && !words_equal(word, *words))
        words++;
    return *words != NULL;
}

static const char *const true_words[] = {"true", "on", "yes", "y", "1", NULL};
static const char *const false_words[] = {"false", "off", "no", "n", "0", NULL};

/* Text fields keep a bare NULL, which is also a word of SQL. */
static bool is_nothing(const struct yaml_value *value, const ProtobufCFieldDescriptor *field)
{
    return value->bare && (!*value->text || strcmp(value->text, "~") == 0 ||
                           (field->type != PROTOBUF_C_TYPE_STRING && words_equal(value->text, "null")));
}

static bool read_integer(struct reader *reader, const ProtobufCFieldDescriptor *field, const struct yaml_value *value,
                         const char *word, void *slot)
{
    bool wide = field_size(field) == sizeof(int64_t);
    bool has_sign = field->type != PROTOBUF_C_TYPE_UINT32 && field->type != PROTOBUF_C_TYPE_UINT64;
    int64_t high = wide ? INT64_MAX : has_sign ? INT32_MAX : UINT32_MAX, low = has_sign ? -high - 1 : 0, number;
    if (is_time(field)) {
        uint64_t ms;
        if (!duration_parse(word, &ms, reader->err))
            return locate(reader, value);
        if ((number = (int64_t)ms) > high)
            return expected(reader, field, "a shorter time", value);
    } else {
        g_autoptr(GString) digits = g_string_new(word);
        g_string_replace(digits, "_", "", 0);
        if (!g_ascii_string_to_signed(digits->str, 10, low, high, &number, NULL))
            return expected(reader, field, has_sign ? "a whole number" : "a whole number, 0 or more", value);
    }
    if (wide)
        *(int64_t *)slot = number;
    else
        *(uint32_t *)slot = (uint32_t)number;
    return true;
}

static bool read_scalar(struct reader *reader, const ProtobufCFieldDescriptor *field, const struct yaml_value *value,
                        void *slot)
{
    if (value->shape != YAML_SCALAR)
        return expected(reader, field, "a single value", value);
    char *word = g_strstrip(arena_strdup(reader->scratch, value->text)), *end;
    switch (field->type) {
    case PROTOBUF_C_TYPE_STRING:
        *(char **)slot = remember(reader, arena_strdup(reader->arena, value->text), value);
        return true;
    case PROTOBUF_C_TYPE_BYTES:
        *(ProtobufCBinaryData *)slot =
            (ProtobufCBinaryData){value->bytes, (uint8_t *)arena_strdup(reader->arena, value->text)};
        return true;
    case PROTOBUF_C_TYPE_BOOL:
        *(protobuf_c_boolean *)slot = is_one_of(word, true_words);
        return is_one_of(word, true_words) || is_one_of(word, false_words) ||
               expected(reader, field, "true or false", value);
    case PROTOBUF_C_TYPE_ENUM: {
        bool off =
            is_one_of(word, false_words) && protobuf_c_enum_descriptor_get_value_by_name(field->descriptor, "OFF");
        return enum_parse(field->descriptor, field->name, off ? "off" : word, slot, reader->err) ||
               locate(reader, value);
    }
    case PROTOBUF_C_TYPE_DOUBLE:
        *(double *)slot = g_ascii_strtod(word, &end);
        return (*word && !*end && isfinite(*(double *)slot)) || expected(reader, field, "a number", value);
    default:
        return read_integer(reader, field, value, word, slot);
    }
}

static bool read_field(struct reader *reader, void *message, const ProtobufCFieldDescriptor *field,
                       const struct yaml_value *value);

static const ProtobufCFieldDescriptor *find_field(struct reader *reader, const ProtobufCMessageDescriptor *type,
                                                  const char *key)
{
    for (unsigned i = 0; i < type->n_fields; i++)
        if (words_equal(key, key_of(reader, &type->fields[i])))
            return &type->fields[i];
    return NULL;
}

static bool refuse_key(struct reader *reader, const ProtobufCMessageDescriptor *type, const struct yaml_value *key)
{
    const char **known = ARENA_ARRAY(reader->scratch, const char *, type->n_fields);
    for (unsigned i = 0; i < type->n_fields; i++)
        known[i] = key_of(reader, &type->fields[i]);
    suggest_refuse(reader->err, "key", key->text, known, type->n_fields);
    return locate(reader, key);
}

static bool read_entry(struct reader *reader, ProtobufCMessage *message, const struct yaml_value *key,
                       const struct yaml_value *value)
{
    const ProtobufCFieldDescriptor *field = find_field(reader, message->descriptor, key->text);
    if (!field)
        return refuse_key(reader, message->descriptor, key);
    bool rival = (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF) &&
                 G_STRUCT_MEMBER(uint32_t, message, field->quantifier_offset) != 0;
    if (rival || field_count(message, field) > 0) {
        error_set(reader->err, rival ? "\"%s\" cannot go with the key before it" : "\"%s\" is given twice", key->text);
        return locate(reader, key);
    }
    return read_field(reader, message, field, value);
}

/* A value that is no map fills the field numbered `shorthand`. */
static bool read_message(struct reader *reader, ProtobufCMessage *message, const struct yaml_value *value,
                         unsigned shorthand)
{
    const ProtobufCMessageDescriptor *type = message->descriptor;
    if (value->shape == YAML_MAP) {
        for (size_t i = 0; i < value->n_items; i += 2)
            if (!read_entry(reader, message, value->items[i], value->items[i + 1]))
                return false;
        return true;
    }
    if (shorthand >= type->n_fields) {
        error_set(reader->err, "no value belongs here");
        return locate(reader, value);
    }
    /* A lone word where a message is wanted, such as the step "- backup", is a key with no value. */
    const ProtobufCFieldDescriptor *field = &type->fields[shorthand];
    if (shorthand == 0 && field->type == PROTOBUF_C_TYPE_MESSAGE && field->label != PROTOBUF_C_LABEL_REPEATED &&
        value->shape == YAML_SCALAR)
        return read_entry(reader, message, value, &(struct yaml_value){.line = value->line, .text = "", .bare = true});
    return read_field(reader, message, field, value);
}

/* `name` is the key that `value` stands under in a map of named messages, or NULL. */
static bool add_value(struct reader *reader, void *owner, const ProtobufCFieldDescriptor *field,
                      const struct yaml_value *name, const struct yaml_value *value)
{
    void *slot = field_add(reader->arena, owner, field);
    if (field->type != PROTOBUF_C_TYPE_MESSAGE)
        return read_scalar(reader, field, value, slot);
    ProtobufCMessage *message = remember(reader, message_new(reader->arena, field->descriptor), name ? name : value);
    *(ProtobufCMessage **)slot = message;
    if (name && !add_value(reader, message, &message->descriptor->fields[0], NULL, name))
        return false;
    return is_nothing(value, field) || read_message(reader, message, value, name ? 1 : 0);
}

/* Tells {work_mem: 1MB} from {name: work_mem, value: 1MB}. In a list, only a map of one entry is keyed by name. */
static bool keyed_by_name(struct reader *reader, const ProtobufCFieldDescriptor *field, const struct yaml_value *value,
                          bool in_list)
{
    if (value->shape != YAML_MAP || !field_holds_named(field))
        return false;
    if (in_list)
        return value->n_items == 2 && !find_field(reader, field->descriptor, value->items[0]->text);
    for (size_t i = 0; i < value->n_items; i += 2)
        if (words_equal(value->items[i]->text, "name") && value->items[i + 1]->shape == YAML_SCALAR)
            return false;
    return true;
}

static bool add_items(struct reader *reader, void *owner, const ProtobufCFieldDescriptor *field,
                      const struct yaml_value *value, bool in_list)
{
    if (!keyed_by_name(reader, field, value, in_list))
        return add_value(reader, owner, field, NULL, value);
    for (size_t i = 0; i < value->n_items; i += 2)
        if (!add_value(reader, owner, field, value->items[i], value->items[i + 1]))
            return false;
    return true;
}

static bool read_field(struct reader *reader, void *message, const ProtobufCFieldDescriptor *field,
                       const struct yaml_value *value)
{
    bool repeated = field->label == PROTOBUF_C_LABEL_REPEATED;
    if (is_nothing(value, field) && (repeated || field->type == PROTOBUF_C_TYPE_STRING))
        return true;
    if (!repeated)
        return add_value(reader, message, field, NULL, value);
    if (value->shape != YAML_LIST)
        return add_items(reader, message, field, value, false);
    for (size_t i = 0; i < value->n_items; i++)
        if (!add_items(reader, message, field, value->items[i], true))
            return false;
    return true;
}

static void *parse(struct arena *arena, const ProtobufCMessageDescriptor *type, const char *name, const char *bytes,
                   size_t length, struct origins *origins, struct error *err)
{
    g_autoptr(Arena) scratch = arena_new();
    const struct yaml_value *root = yaml_tree_parse(scratch, name, bytes, length, err);
    if (!root)
        return NULL;
    struct reader reader = {arena, scratch, origins ? arena_strdup(origins->arena, name) : name, origins, err};
    ProtobufCMessage *message = remember(&reader, message_new(arena, type), root);
    if (root->bare && !*root->text)
        return message;
    if (root->shape == YAML_MAP || (root->shape == YAML_LIST && type->fields[0].label == PROTOBUF_C_LABEL_REPEATED))
        return read_message(&reader, message, root, 0) ? message : NULL;
    error_set(err, "expected keys with values, such as \"%s: ...\"", key_of(&reader, &type->fields[0]));
    locate(&reader, root);
    return NULL;
}

void *yaml_message_parse(struct arena *arena, const ProtobufCMessageDescriptor *type, const char *name,
                         const char *text, struct origins *origins, struct error *err)
{
    return parse(arena, type, name, text, strlen(text), origins, err);
}

GString *typed_file_read(const char *path, struct error *err)
{
    FILE *file = fopen(path, "rbe");
    if (!file) {
        error_errno(err, "%s", path);
        return NULL;
    }
    g_autoptr(GString) bytes = g_string_new(NULL);
    char block[16384];
    for (size_t got; bytes->len <= YAML_MAX_BYTES && (got = fread(block, 1, sizeof block, file)) > 0;)
        g_string_append_len(bytes, block, (gssize)got);
    bool ok = !ferror(file) || error_errno(err, "%s", path);
    fclose(file);
    if (bytes->len > YAML_MAX_BYTES)
        ok = error_set(err, "%s: larger than the limit of %d MB", path, YAML_MAX_BYTES >> 20);
    return ok ? g_steal_pointer(&bytes) : NULL;
}

void *yaml_message_load(struct arena *arena, const ProtobufCMessageDescriptor *type, const char *path,
                        struct origins *origins, struct error *err)
{
    g_autoptr(GString) bytes = typed_file_read(path, err);
    return bytes ? parse(arena, type, path, bytes->str, bytes->len, origins, err) : NULL;
}
