#include "cli/overlay.h"

#include <string.h>

#include "common/fields.h"
#include "common/message.h"

static ProtobufCMessage **item_at(const void *message, const ProtobufCFieldDescriptor *field, size_t index)
{
    return field_value(message, field, index);
}

/* A name may be used once for each flavor. */
static char *identity_of(const ProtobufCMessage *item)
{
    const ProtobufCFieldDescriptor *flavor =
        protobuf_c_message_descriptor_get_field_by_name(item->descriptor, "flavor");
    return g_strdup_printf("%d %s", flavor ? *(int *)field_value(item, flavor, 0) : 0,
                           *(char **)field_value(item, &item->descriptor->fields[0], 0));
}

static void merge_named(void *into, const void *from, const ProtobufCFieldDescriptor *field, struct arena *arena)
{
    g_autoptr(GHashTable) positions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < field_count(into, field); i++)
        g_hash_table_insert(positions, identity_of(*item_at(into, field, i)), GSIZE_TO_POINTER(i + 1));
    for (size_t i = 0; i < field_count(from, field); i++) {
        ProtobufCMessage *item = *item_at(from, field, i);
        g_autofree char *identity = identity_of(item);
        size_t position = GPOINTER_TO_SIZE(g_hash_table_lookup(positions, identity));
        *(position ? item_at(into, field, position - 1) : (ProtobufCMessage **)field_add(arena, into, field)) = item;
    }
}

static void merge(ProtobufCMessage *into, const ProtobufCMessage *from, struct arena *arena)
{
    for (unsigned i = 0; i < from->descriptor->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &from->descriptor->fields[i];
        if (field_holds_named(field)) {
            merge_named(into, from, field, arena);
        } else if (field->type == PROTOBUF_C_TYPE_MESSAGE && field->label != PROTOBUF_C_LABEL_REPEATED &&
                   field->descriptor != &bounds__descriptor && field_count(from, field) > 0) {
            if (field_count(into, field) == 0)
                *(void **)field_add(arena, into, field) = message_new(arena, field->descriptor);
            merge(*item_at(into, field, 0), *item_at(from, field, 0), arena);
        } else {
            for (size_t j = 0; j < field_count(from, field); j++)
                memcpy(field_add(arena, into, field), field_value(from, field, j), field_size(field));
        }
    }
}

static NodeSpec *scenario_node(const Scenario *scenario, const char *name)
{
    for (size_t i = 0; i < scenario->n_nodes; i++)
        if (strcmp(scenario->nodes[i]->name, name) == 0)
            return scenario->nodes[i];
    return NULL;
}

void overlay_apply(Scenario *scenario, const Scenario *overlay, struct arena *arena)
{
    Scenario rest = *overlay;
    rest.name = rest.description = "";
    rest.n_nodes = 0;
    merge(&scenario->base, &rest.base, arena);
    for (size_t i = 0; i < overlay->n_nodes; i++) {
        const NodeSpec *given = overlay->nodes[i];
        NodeSpec *node = scenario_node(scenario, given->name);
        if (!node && scenario_node(scenario, given->replicates)) {
            node = MESSAGE_NEW(arena, node_spec);
            ARENA_PUSH(arena, scenario, nodes, node);
        }
        if (node)
            merge(&node->base, &given->base, arena);
    }
}
