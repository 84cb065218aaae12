/* The small parsers: key files, times, and what servers write in their logs. */
#include <string.h>

#include "agent/check/stack.h"
#include "common/duration.h"
#include "common/event.h"
#include "common/key.h"
#include "common/message.h"
#include "common/signature.h"
#include "fuzz.h"

static void read_as_server_log(const char *text, struct arena *arena)
{
    Finding *finding = MESSAGE_NEW(arena, finding);
    finding->message = (char *)text;
    if (!stack_from_trace(text, "", finding, arena))
        stack_from_report(text, finding, arena);
    for (finding->kind = 0; finding->kind <= FINDING_KIND__ASSERT; finding->kind++)
        g_assert(!strchr(signature_of(finding, arena).text, '\n'));
}

void fuzz_one(const char *text, size_t size G_GNUC_UNUSED, struct arena *arena)
{
    struct error err;
    struct key key;
    key_parse(text, &key, &err);

    uint64_t ms;
    if (duration_parse(text, &ms, &err))
        g_assert(duration_parse(duration_format(ms).text, &ms, &err));

    g_autoptr(GString) line = g_string_new(NULL);
    event_print(line, event_new(arena, text, text, text, NULL));
    g_assert(strcspn(line->str, "\r\n") == line->len - 1);

    read_as_server_log(text, arena);
}
