#include "agent/vars/setting.h"

#include <string.h>

#include "agent/vars/dialect.h"
#include "agent/vars/value.h"
#include "common/message.h"

const struct vars_dialect *vars_dialect(Flavor flavor)
{
    return flavor == FLAVOR__MYSQL ? &mysql_vars : &postgres_vars;
}

Setting *setting_new(struct arena *arena, const char *name, const char *value)
{
    Setting *setting = MESSAGE_NEW(arena, setting);
    setting->name = (char *)name;
    setting->value = (char *)value;
    return setting;
}

static int folded(char c)
{
    return c == '-' ? '_' : c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

int setting_names_compare(const char *a, const char *b)
{
    while (*a && folded(*a) == folded(*b)) {
        a++;
        b++;
    }
    return folded(*a) - folded(*b);
}

bool setting_names_equal(const char *a, const char *b)
{
    return setting_names_compare(a, b) == 0;
}

bool setting_names_overlap(const char *a, const char *b)
{
    while (*a && folded(*a) == folded(*b)) {
        a++;
        b++;
    }
    return (!*a && (!*b || *b == '.')) || (!*b && *a == '.');
}

const char *settings_get(struct settings settings, const char *name)
{
    for (size_t i = settings.n_items; i-- > 0;)
        if (setting_names_equal(settings.items[i]->name, name))
            return settings.items[i]->value;
    return NULL;
}

bool settings_share_any(struct settings settings, struct settings any)
{
    for (size_t i = 0; i < any.n_items; i++) {
        const char *value = settings_get(settings, any.items[i]->name);
        if (value && values_equal(value, any.items[i]->value))
            return true;
    }
    return false;
}

/* What overrides comes last, so that it also wins over another name for the same variable. */
struct settings settings_merge(struct settings base, struct settings over, struct arena *arena)
{
    struct settings merged = {0};
    for (size_t i = 0; i < base.n_items + over.n_items; i++) {
        Setting *setting = i < base.n_items ? base.items[i] : over.items[i - base.n_items];
        size_t kept = 0;
        for (size_t j = 0; j < merged.n_items; j++)
            if (!setting_names_equal(merged.items[j]->name, setting->name))
                merged.items[kept++] = merged.items[j];
        merged.n_items = kept;
        ARENA_PUSH(arena, &merged, items, setting);
    }
    return merged;
}

struct settings settings_merge_typed(struct settings base, struct settings typed, struct arena *arena)
{
    struct settings plain = {0};
    for (size_t i = 0; i < typed.n_items; i++)
        ARENA_PUSH(arena, &plain, items,
                   setting_new(arena, typed.items[i]->name, value_plain(typed.items[i]->value, arena)));
    return settings_merge(base, plain, arena);
}

const char *setting_boot_sql(Flavor flavor, const Setting *setting, struct arena *arena)
{
    const struct vars_dialect *dialect = vars_dialect(flavor);
    for (const char *const *name = dialect->no_options; *name; name++)
        if (setting_names_equal(*name, setting->name))
            return dialect->server_wide_sql(setting, arena).statements[0];
    return NULL;
}

const char *setting_config_line(Flavor flavor, const Setting *setting, struct arena *arena)
{
    const char *sql = setting_boot_sql(flavor, setting, arena);
    return sql ? arena_printf(arena, "# After the start: %s", sql) : vars_dialect(flavor)->config_line(setting, arena);
}

const char *setting_optional_prefix(Flavor flavor, const Setting *setting)
{
    return vars_dialect(flavor)->optional_prefix(setting->name);
}

const char *setting_session_sql(Flavor flavor, const Setting *setting, struct arena *arena)
{
    return vars_dialect(flavor)->session_sql(setting, arena);
}

struct scoped_sql setting_scoped_sql(Flavor flavor, const Setting *setting, struct arena *arena)
{
    return vars_dialect(flavor)->scoped_sql(setting, arena);
}

struct toggle_sql toggle_sql(Flavor flavor, const Toggle *toggle, struct arena *arena)
{
    if (toggle->mechanism == MECHANISM__SESSION)
        return (struct toggle_sql){{setting_session_sql(flavor, toggle->setting, arena)}, 1};
    return vars_dialect(flavor)->server_wide_sql(toggle->setting, arena);
}

Mechanism server_wide_mechanism(Flavor flavor)
{
    return vars_dialect(flavor)->server_wide;
}
