#include "findings.h"

#include "common/yaml_message.h"
#include "unit.h"

Finding *finding_from(struct arena *arena, const char *yaml)
{
    struct error err = {0};
    Finding *finding = yaml_message_parse(arena, &finding__descriptor, "finding", yaml, NULL, &err);
    assert_string_equal(err.message, "");
    return finding;
}
