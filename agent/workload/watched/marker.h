/* Tables with this prefix are meant to be encrypted, and only they hold the marker. */
#pragma once

#define MARKED_PREFIX "sealed"
#define PLAINTEXT_MARKER "squall-plaintext-marker"
