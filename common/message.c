#include "common/message.h"

void *message_new(struct arena *arena, const ProtobufCMessageDescriptor *type)
{
    void *message = arena_alloc(arena, type->sizeof_message);
    protobuf_c_message_init(type, message);
    return message;
}

ProtobufCBinaryData message_pack(struct arena *arena, const void *message)
{
    uint8_t *bytes = arena_alloc(arena, protobuf_c_message_get_packed_size(message));
    return (ProtobufCBinaryData){.len = protobuf_c_message_pack(message, bytes), .data = bytes};
}

static void *allocate(void *arena, size_t size)
{
    return arena_alloc(arena, size);
}

static void keep(void *arena G_GNUC_UNUSED, void *block G_GNUC_UNUSED)
{
}

void *message_unpack(struct arena *arena, const ProtobufCMessageDescriptor *type, const void *bytes, size_t length)
{
    ProtobufCAllocator allocator = {.alloc = allocate, .free = keep, .allocator_data = arena};
    return protobuf_c_message_unpack(type, &allocator, length, bytes);
}

void *message_copy(struct arena *arena, const void *message)
{
    g_autofree uint8_t *bytes = g_malloc(protobuf_c_message_get_packed_size(message));
    size_t length = protobuf_c_message_pack(message, bytes);
    return message_unpack(arena, ((const ProtobufCMessage *)message)->descriptor, bytes, length);
}
