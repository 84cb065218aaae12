/* Bytes from the wire. What is accepted can be sent on. */
#include "common/envelope.h"
#include "fuzz.h"

void fuzz_one(const char *text, size_t size, struct arena *arena)
{
    struct error err;
    Envelope *envelope = envelope_unpack(text, size, arena, &err);
    if (envelope)
        g_bytes_unref(envelope_pack(envelope));
}
