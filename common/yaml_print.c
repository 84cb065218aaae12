#include "common/yaml_print.h"

#include <glib.h>
#include <inttypes.h>
#include <stdbool.h>
#include <string.h>
#include <yaml.h>

static int add_message(yaml_document_t *document, const ProtobufCMessage *message);

static int add_text(yaml_document_t *document, const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    yaml_scalar_style_t style = YAML_ANY_SCALAR_STYLE;
    if (strchr(valid, '\n'))
        style = YAML_LITERAL_SCALAR_STYLE;
    else if (!*valid || g_str_equal(valid, "~") || g_ascii_strcasecmp(valid, "null") == 0)
        style = YAML_SINGLE_QUOTED_SCALAR_STYLE;
    return yaml_document_add_scalar(document, NULL, (yaml_char_t *)valid, -1, style);
}

static size_t size_of(ProtobufCType type)
{
    switch (type) {
    case PROTOBUF_C_TYPE_MESSAGE:
    case PROTOBUF_C_TYPE_STRING:
        return sizeof(void *);
    case PROTOBUF_C_TYPE_BYTES:
        return sizeof(ProtobufCBinaryData);
    case PROTOBUF_C_TYPE_INT64:
    case PROTOBUF_C_TYPE_UINT64:
    case PROTOBUF_C_TYPE_DOUBLE:
        return sizeof(uint64_t);
    default:
        return sizeof(uint32_t);
    }
}

static char *enum_text(const ProtobufCEnumDescriptor *type, int number)
{
    const ProtobufCEnumValue *value = protobuf_c_enum_descriptor_get_value(type, number);
    return value ? g_strdelimit(g_ascii_strdown(value->name, -1), "_", '-') : g_strdup_printf("%d", number);
}

static char *scalar_text(const ProtobufCFieldDescriptor *field, const void *value)
{
    const char *unit = g_str_has_suffix(field->name, "_ms") ? "ms" : "";
    switch (field->type) {
    case PROTOBUF_C_TYPE_STRING:
        return g_strdup(*(char *const *)value);
    case PROTOBUF_C_TYPE_BYTES:
        return g_base64_encode(((const ProtobufCBinaryData *)value)->data, ((const ProtobufCBinaryData *)value)->len);
    case PROTOBUF_C_TYPE_BOOL:
        return g_strdup(*(const protobuf_c_boolean *)value ? "true" : "false");
    case PROTOBUF_C_TYPE_ENUM:
        return enum_text(field->descriptor, *(const int *)value);
    case PROTOBUF_C_TYPE_DOUBLE:
        return g_strdup_printf("%g", *(const double *)value);
    case PROTOBUF_C_TYPE_INT64:
        return g_strdup_printf("%" PRId64 "%s", *(const int64_t *)value, unit);
    case PROTOBUF_C_TYPE_UINT64:
        return g_strdup_printf("%" PRIu64 "%s", *(const uint64_t *)value, unit);
    case PROTOBUF_C_TYPE_INT32:
        return g_strdup_printf("%" PRId32 "%s", *(const int32_t *)value, unit);
    default:
        return g_strdup_printf("%" PRIu32 "%s", *(const uint32_t *)value, unit);
    }
}

static int add_value(yaml_document_t *document, const ProtobufCFieldDescriptor *field, const void *value)
{
    if (field->type == PROTOBUF_C_TYPE_MESSAGE)
        return add_message(document, *(ProtobufCMessage *const *)value);
    g_autofree char *text = scalar_text(field, value);
    return add_text(document, text);
}

static bool is_default(const ProtobufCFieldDescriptor *field, const void *value)
{
    static const ProtobufCBinaryData zeros;
    if (field->type == PROTOBUF_C_TYPE_STRING)
        return !*(char *const *)value || !**(char *const *)value;
    return memcmp(value, &zeros, size_of(field->type)) == 0;
}

/* The node of a field's value, or 0 if it has none. */
static int add_field(yaml_document_t *document, const ProtobufCMessage *message, const ProtobufCFieldDescriptor *field)
{
    const void *value = G_STRUCT_MEMBER_P(message, field->offset);
    if (field->label != PROTOBUF_C_LABEL_REPEATED)
        return is_default(field, value) ? 0 : add_value(document, field, value);
    size_t count = G_STRUCT_MEMBER(size_t, message, field->quantifier_offset);
    if (count == 0)
        return 0;
    int list = yaml_document_add_sequence(document, NULL, YAML_BLOCK_SEQUENCE_STYLE);
    for (size_t i = 0; i < count; i++) {
        int item = add_value(document, field, *(char *const *)value + i * size_of(field->type));
        yaml_document_append_sequence_item(document, list, item);
    }
    return list;
}

static int add_message(yaml_document_t *document, const ProtobufCMessage *message)
{
    int map = yaml_document_add_mapping(document, NULL, YAML_BLOCK_MAPPING_STYLE);
    for (unsigned i = 0; i < message->descriptor->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &message->descriptor->fields[i];
        int value = add_field(document, message, field);
        if (!value)
            continue;
        size_t unit = g_str_has_suffix(field->name, "_ms") ? strlen("_ms") : 0;
        g_autofree char *key = g_strndup(field->name, strlen(field->name) - unit);
        yaml_document_append_mapping_pair(document, map, add_text(document, key), value);
    }
    return map;
}

static int append(void *text, unsigned char *bytes, size_t length)
{
    g_string_append_len(text, (char *)bytes, (gssize)length);
    return 1;
}

char *yaml_print(const void *message)
{
    yaml_document_t document;
    yaml_document_initialize(&document, NULL, NULL, NULL, true, true);
    add_message(&document, message);

    GString *text = g_string_new(NULL);
    yaml_emitter_t emitter;
    yaml_emitter_initialize(&emitter);
    yaml_emitter_set_output(&emitter, append, text);
    yaml_emitter_set_unicode(&emitter, true);
    yaml_emitter_set_width(&emitter, -1);
    yaml_emitter_dump(&emitter, &document); /* frees the document */
    yaml_emitter_delete(&emitter);
    return g_string_free(text, false);
}
