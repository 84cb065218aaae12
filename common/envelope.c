#include "common/envelope.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/message.h"

GBytes *envelope_pack(Envelope *envelope)
{
    envelope->protocol = PROTOCOL_VERSION;
    envelope->squall_version = SQUALL_VERSION;
    uint8_t *bytes = g_malloc(envelope__get_packed_size(envelope));
    return g_bytes_new_take(bytes, envelope__pack(envelope, bytes));
}

static bool read_varint(const uint8_t **at, const uint8_t *end, uint64_t *value)
{
    *value = 0;
    for (unsigned shift = 0; *at < end && shift < 64; shift += 7) {
        *value |= (uint64_t)(**at & 0x7f) << shift;
        if (!(*(*at)++ & 0x80))
            return true;
    }
    return false;
}

/* protobuf-c recurses without a limit, and two bytes can make it allocate a whole message. It also merges a message
 * that comes twice, in time that grows with the square; no encoder sends one twice. */
static bool within_limits(const ProtobufCMessageDescriptor *type, const uint8_t *at, const uint8_t *end, unsigned depth,
                          size_t *parts)
{
    uint64_t seen = 0;
    while (at < end) {
        uint64_t tag = 0, length = 0;
        if (!read_varint(&at, end, &tag) || tag > UINT32_MAX || ++*parts > ENVELOPE_PART_LIMIT)
            return false;
        unsigned wire = tag & 7;
        if (wire == PROTOBUF_C_WIRE_TYPE_64BIT || wire == PROTOBUF_C_WIRE_TYPE_32BIT)
            length = wire == PROTOBUF_C_WIRE_TYPE_64BIT ? 8 : 4;
        else if (!read_varint(&at, end, &length))
            return false;
        if (wire == PROTOBUF_C_WIRE_TYPE_VARINT)
            continue;
        if (length > (uint64_t)(end - at))
            return false;
        const ProtobufCFieldDescriptor *field = protobuf_c_message_descriptor_get_field(type, (unsigned)(tag >> 3));
        if (field && field->type == PROTOBUF_C_TYPE_MESSAGE) {
            uint64_t once = field->label == PROTOBUF_C_LABEL_REPEATED ? 0 : 1ULL << (field - type->fields) % 64;
            if ((seen & once) || depth == ENVELOPE_DEPTH_LIMIT ||
                !within_limits(field->descriptor, at, at + length, depth + 1, parts))
                return false;
            seen |= once;
        }
        at += length;
    }
    return true;
}

static void *unpack(const ProtobufCMessageDescriptor *type, const uint8_t *bytes, size_t length, struct arena *arena)
{
    size_t parts = 0;
    return length <= ENVELOPE_LIMIT && within_limits(type, bytes, bytes + length, 0, &parts)
               ? message_unpack(arena, type, bytes, length)
               : NULL;
}

Envelope *envelope_unpack(const void *bytes, size_t length, struct arena *arena, struct error *err)
{
    Envelope *envelope = unpack(&envelope__descriptor, bytes, length, arena);
    if (envelope && envelope->protocol == PROTOCOL_VERSION)
        return envelope;
    const Versions *versions = unpack(&versions__descriptor, bytes, length, arena);
    if (!versions || versions->protocol == PROTOCOL_VERSION) {
        error_set(err, "a message is malformed, or has more than %d fields or %d levels", ENVELOPE_PART_LIMIT,
                  ENVELOPE_DEPTH_LIMIT);
        return NULL;
    }
    envelope = MESSAGE_NEW(arena, envelope);
    envelope->protocol = versions->protocol;
    envelope->generator = versions->generator;
    envelope->squall_version = versions->squall_version;
    envelope->refusal = versions->refusal;
    return envelope;
}

Chunk *chunk_read(const char *path, uint64_t offset, struct arena *arena)
{
    Chunk *chunk = MESSAGE_NEW(arena, chunk);
    chunk->offset = offset;
    chunk->data.data = arena_alloc(arena, CHUNK_SIZE);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = file < 0 ? -1 : pread(file, chunk->data.data, CHUNK_SIZE, (off_t)offset);
    if (length < 0)
        chunk->trouble = (char *)g_strerror(errno);
    if (file >= 0)
        close(file);
    chunk->data.len = (size_t)MAX(length, 0);
    chunk->last = length < CHUNK_SIZE;
    return chunk;
}

uint64_t chunk_offset(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? (uint64_t)status.st_size : 0;
}

bool chunk_append(const char *path, const Chunk *chunk, bool *whole, struct error *err)
{
    *whole = false;
    if (chunk->offset != chunk_offset(path))
        return true;
    int file = open(path, O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0644);
    if (file < 0)
        return error_errno(err, "cannot write %s", path);
    errno = ENOSPC; /* what a short write means */
    bool written = write(file, chunk->data.data, chunk->data.len) == (ssize_t)chunk->data.len ||
                   error_errno(err, "cannot write %s", path);
    close(file);
    *whole = written && chunk->last;
    return written;
}
