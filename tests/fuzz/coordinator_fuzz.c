/* A conversation with a coordinator, and then its reports. Each line is a letter from the agent `a` or `b` or from
 * the operator `o`: that character, and an Envelope in YAML. A line `!` restarts the coordinator. Lease N is the Nth
 * that was granted, since real ids come from the clock. */
#include <jansson.h>
#include <string.h>

#include "common/yaml_message.h"
#include "coordinator/report/report.h"
#include "coordinator/service.h"
#include "fuzz.h"

static const struct key GUESTS[] = {
    {.name = "a", .role = ROLE_AGENT, .public_key = "a"},
    {.name = "b", .role = ROLE_AGENT, .public_key = "b"},
    {.name = "o", .role = ROLE_OPERATOR, .public_key = "o"},
};

struct conversation {
    struct arena *arena;
    uint64_t *leases;
    size_t n_leases;
};

static void check_reply(const struct route *route, GBytes *bytes, void *data)
{
    struct conversation *talk = data;
    struct arena *arena = talk->arena;
    struct error err;
    const Envelope *reply = envelope_unpack(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), arena, &err);
    g_assert(reply);
    g_assert(!reply->answer || route->id[0] == 'o');
    g_assert(!reply->orders || route->id[0] == 'a' || route->id[0] == 'b');
    if (reply->orders && reply->orders->lease)
        ARENA_PUSH(arena, talk, leases, reply->orders->lease->id);
}

static void name_lease(const struct conversation *talk, uint64_t *number)
{
    if (*number >= 1 && *number <= talk->n_leases)
        *number = talk->leases[*number - 1];
}

static void name_leases(const struct conversation *talk, News *news)
{
    for (size_t i = 0; i < news->n_batches; i++)
        name_lease(talk, &news->batches[i]->lease);
    for (size_t i = 0; news->pulse && i < news->pulse->n_held; i++)
        name_lease(talk, &news->pulse->held[i]);
    if (news->pulse)
        name_lease(talk, &news->pulse->heard);
    if (news->upload)
        name_lease(talk, &news->upload->lease);
    if (news->download)
        name_lease(talk, &news->download->lease);
}

static void deliver(struct service *service, const char *line, const struct conversation *talk)
{
    struct arena *arena = talk->arena;
    struct error err;
    Envelope *envelope = yaml_message_parse(arena, &envelope__descriptor, "letter", line + 1, NULL, &err);
    if (!envelope)
        return;
    if (envelope->news)
        name_leases(talk, envelope->news);
    g_autoptr(GBytes) bytes = envelope_pack(envelope);
    struct letter letter = {.route = {.id = {(uint8_t)*line}, .public_key = {*line}}};
    letter.bytes = g_bytes_get_data(bytes, &letter.length);
    service_begin(service);
    service_take(service, &letter);
    service_end(service);
    /* Nothing that a peer says may pass for a fault of the storage, which would hold up the whole fleet. */
    const char *trouble = service_status(service, arena)->trouble;
    if (*trouble)
        g_error("%s", trouble);
}

static void check_report(ReportFormat format)
{
    g_autofree char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    ReportRequest request = REPORT_REQUEST__INIT;
    request.format = format;
    struct error err;
    bool written = report_write(fuzz_folder(), &request, out, NULL, &err);
    fclose(out);
    g_assert(g_utf8_validate_len(text, size, NULL));
    if (format == REPORT_FORMAT__HTML || format == REPORT_FORMAT__JUNIT)
        g_assert(!strstr(text, "<blink"));
    if (format == REPORT_FORMAT__TEXT)
        g_assert(!strchr(text, '\033'));
    if (written && format == REPORT_FORMAT__JSON) {
        json_t *json = json_loads(text, JSON_DECODE_INT_AS_REAL, NULL);
        g_assert(json);
        json_decref(json);
    }
}

void fuzz_one(const char *text, size_t size G_GNUC_UNUSED, struct arena *arena)
{
    struct conversation talk = {.arena = arena};
    struct service_options options = {.dir = fuzz_folder(),
                                      .lease_timeout_ms = 60000,
                                      .guests = GUESTS,
                                      .n_guests = G_N_ELEMENTS(GUESTS),
                                      .send = check_reply,
                                      .data = &talk};
    struct service *service = NULL;
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++) {
        struct error err;
        if (!service && !(service = service_open(&options, &err)))
            g_error("%s", err.message);
        if (**line == '!')
            service_close(g_steal_pointer(&service));
        else if (**line)
            deliver(service, *line, &talk);
    }
    service_close(service);
    for (ReportFormat format = REPORT_FORMAT__TEXT; format <= REPORT_FORMAT__BUG; format++)
        check_report(format);
}
