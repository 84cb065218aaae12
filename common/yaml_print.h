/* Prints a message as YAML that common/yaml_message.h reads back. */
#pragma once

#include <protobuf-c/protobuf-c.h>

/* Fields that hold their default are left out. Bytes that are not UTF-8 are replaced. Free the text with g_free. */
char *yaml_print(const void *message);
