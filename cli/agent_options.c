#include "cli/agent_options.h"

#include "agent/capacity.h"
#include "common/words.h"

enum { SLOT_LIMIT = 4096 };
static const uint64_t DEFAULT_QUOTA = 10ULL << 30;

static bool read_size(const char *option, const char *text, uint64_t *bytes, struct error *err)
{
    static const char units[] = "KMGT";
    if (!text)
        return true;
    char *end = NULL;
    double number = g_ascii_isdigit(*text) ? g_ascii_strtod(text, &end) : 0;
    const char *unit = end && *end ? strchr(units, g_ascii_toupper(*end)) : NULL;
    const char *rest = unit ? end + 1 : "?";
    if (number > 1e6 || (*rest && !words_equal(rest, "B") && !words_equal(rest, "iB")))
        return error_set(err, "%s: \"%s\" is no size such as 500M or 10G", option, text);
    *bytes = MAX((uint64_t)(number * (double)(1ULL << (10 * (unit - units + 1)))), 1);
    return true;
}

bool agent_words_read(const struct agent_words *words, const char *slots_option, const char *slots,
                      struct agent_options *options, struct invocation *call)
{
    int64_t count = capacity_slots();
    int flavor = FLAVOR__ANY_FLAVOR;
    options->quota_bytes = DEFAULT_QUOTA;
    if (!command_number(call, slots_option, slots, 1, SLOT_LIMIT, &count) ||
        !read_size("--quota", words->quota, &options->quota_bytes, call->err) ||
        !read_size("--min-free", words->min_free, &options->disk_floor_bytes, call->err) ||
        (words->flavor && !enum_parse(&flavor__descriptor, "flavor", words->flavor, &flavor, call->err)))
        return false;
    options->slots = (uint32_t)count;
    return (!words->installs && options->installs_folder) ||
           installs_open(&options->host.installs, words->installs, (Flavor)flavor, call->arena, call->err);
}
