#include "common/fields.h"

#include <string.h>

size_t field_size(const ProtobufCFieldDescriptor *field)
{
    switch (field->type) {
    case PROTOBUF_C_TYPE_STRING:
    case PROTOBUF_C_TYPE_MESSAGE:
        return sizeof(void *);
    case PROTOBUF_C_TYPE_BYTES:
        return sizeof(ProtobufCBinaryData);
    case PROTOBUF_C_TYPE_INT64:
    case PROTOBUF_C_TYPE_SINT64:
    case PROTOBUF_C_TYPE_SFIXED64:
    case PROTOBUF_C_TYPE_UINT64:
    case PROTOBUF_C_TYPE_FIXED64:
    case PROTOBUF_C_TYPE_DOUBLE:
        return sizeof(uint64_t);
    default:
        return sizeof(uint32_t);
    }
}

size_t field_count(const void *message, const ProtobufCFieldDescriptor *field)
{
    static const uint64_t zero;
    if (field->label == PROTOBUF_C_LABEL_REPEATED)
        return G_STRUCT_MEMBER(size_t, message, field->quantifier_offset);
    if (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF)
        return G_STRUCT_MEMBER(uint32_t, message, field->quantifier_offset) == field->id;
    const void *value = field_value(message, field, 0);
    if (field->type == PROTOBUF_C_TYPE_STRING)
        return **(char *const *)value != '\0';
    return memcmp(value, &zero, MIN(field_size(field), sizeof zero)) != 0;
}

void *field_value(const void *message, const ProtobufCFieldDescriptor *field, size_t index)
{
    if (field->label != PROTOBUF_C_LABEL_REPEATED)
        return G_STRUCT_MEMBER_P(message, field->offset);
    return G_STRUCT_MEMBER(char *, message, field->offset) + index * field_size(field);
}

void *field_add(struct arena *arena, void *message, const ProtobufCFieldDescriptor *field)
{
    if (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF)
        G_STRUCT_MEMBER(uint32_t, message, field->quantifier_offset) = field->id;
    if (field->label != PROTOBUF_C_LABEL_REPEATED)
        return field_value(message, field, 0);
    size_t index = G_STRUCT_MEMBER(size_t, message, field->quantifier_offset)++;
    void **items = G_STRUCT_MEMBER_P(message, field->offset);
    *items = arena_grow(arena, *items, (index + 1) * field_size(field));
    return field_value(message, field, index);
}

bool field_holds_named(const ProtobufCFieldDescriptor *field)
{
    const ProtobufCMessageDescriptor *type = field->descriptor;
    return field->label == PROTOBUF_C_LABEL_REPEATED && field->type == PROTOBUF_C_TYPE_MESSAGE && type->n_fields > 0 &&
           strcmp(type->fields[0].name, "name") == 0;
}
