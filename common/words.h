/* Enum values as users see them: START_FAILURE is "start-failure". */
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "common/error.h"

/* `ENUM_WORD(verdict, outcome->verdict)`. The text is never freed. A value outside the enum is "unknown". */
#define ENUM_WORD(name, value) enum_word(&name##__descriptor, (int)(value))

const char *enum_word(const ProtobufCEnumDescriptor *type, int value);
/* `what` names the thing in the error, which suggests the near miss. */
bool enum_parse(const ProtobufCEnumDescriptor *type, const char *what, const char *word, int *value, struct error *err);
/* Whether two words are equal but for letter case, and "-" or " " for "_". */
bool words_equal(const char *a, const char *b);
/* What `words_equal` compares. */
int letter_folded(char c);
/* To lower case, in place, so that a word that was read from a file keeps its origin. */
void words_lower(char *const *words, size_t count);
