/* protobuf-c messages that live in arenas. */
#pragma once

#include <protobuf-c/protobuf-c.h>
#include <stdint.h>

#include "common/arena.h"

/* An empty message: `Step *step = MESSAGE_NEW(arena, step);` */
#define MESSAGE_NEW(arena, name) message_new(arena, &name##__descriptor)

void *message_new(struct arena *arena, const ProtobufCMessageDescriptor *type) __attribute__((returns_nonnull));
/* A deep copy. */
void *message_copy(struct arena *arena, const void *message);
ProtobufCBinaryData message_pack(struct arena *arena, const void *message);
/* NULL if the bytes are no such message. */
void *message_unpack(struct arena *arena, const ProtobufCMessageDescriptor *type, const void *bytes, size_t length);
