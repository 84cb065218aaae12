/* A message's fields, reached through their descriptors. */
#pragma once

#include <protobuf-c/protobuf-c.h>
#include <stdbool.h>

#include "common/arena.h"

/* The size of one value of `field`. */
size_t field_size(const ProtobufCFieldDescriptor *field);
/* How many values it holds: for a single one, 0 while it has its default. */
size_t field_count(const void *message, const ProtobufCFieldDescriptor *field);
void *field_value(const void *message, const ProtobufCFieldDescriptor *field, size_t index);
/* Room for a value: a new item of a list, or else the field itself. */
void *field_add(struct arena *arena, void *message, const ProtobufCFieldDescriptor *field);
/* Whether it is a list of messages whose first field is `name`. */
bool field_holds_named(const ProtobufCFieldDescriptor *field);
