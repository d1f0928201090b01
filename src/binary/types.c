#include "binary/types.h"

#include "base/order.h"

#include <dwarf.h>

enum {
    MAX_DEPTH = 16,
    MAX_ANONYMOUS = 2, /* levels of members without names, inside a union */
    LONG_NAME = 40,
    MAX_FIELDS = 512,
    POINTER_SIZE = 8
};

static const char *const STANDARD_NAMESPACES[] = {"std", "alloc", NULL}; /* C++ and Rust */

struct part {
    uint32_t offset;
    const void *die;
};

struct types {
    GHashTable *by_die; /* struct type, or NULL for one with no size */
    GHashTable
        *scopes; /* by DIE: "std::" for a type of the standard library; NULL for a unit seen */
};

static void type_destroy(void *pointer)
{
    struct type *type = pointer;
    if (!type)
        return;
    for (unsigned i = 0; i < type->fields->len; i++)
        g_free(g_array_index(type->fields, struct type_field, i).name);
    g_array_unref(type->fields);
    g_array_unref(type->parts);
    g_free(type->name);
    g_free(type);
}

struct types *types_create(void)
{
    struct types *types = g_new(struct types, 1);
    types->by_die = g_hash_table_new_full(NULL, NULL, NULL, type_destroy);
    types->scopes = g_hash_table_new(NULL, NULL);
    return types;
}

void types_destroy(struct types *types)
{
    g_hash_table_unref(types->by_die);
    g_hash_table_unref(types->scopes);
    g_free(types);
}

static bool follow(Dwarf_Die *die, unsigned name, Dwarf_Die *out)
{
    Dwarf_Attribute attribute;
    return dwarf_formref_die(dwarf_attr_integrate(die, name, &attribute), out);
}

/** Takes off qualifiers and typedefs, and array bounds if asked. `*alias` is the last typedef. */
static bool peel(Dwarf_Die *die, bool arrays, const char **alias)
{
    for (int depth = 0; depth < 4 * MAX_DEPTH; depth++) {
        int tag = dwarf_tag(die);
        if (tag == DW_TAG_typedef || (tag == DW_TAG_array_type && arrays))
            *alias = tag == DW_TAG_typedef ? dwarf_diename(die) : NULL;
        else if (tag != DW_TAG_const_type && tag != DW_TAG_volatile_type &&
                 tag != DW_TAG_restrict_type && tag != DW_TAG_atomic_type)
            return !dwarf_hasattr(die, DW_AT_signature) || follow(die, DW_AT_signature, die);
        if (!follow(die, DW_AT_type, die))
            return false;
    }
    return false;
}

static bool is_pointer(Dwarf_Die *die)
{
    int tag = dwarf_tag(die);
    return tag == DW_TAG_pointer_type || tag == DW_TAG_reference_type ||
           tag == DW_TAG_rvalue_reference_type;
}

static bool is_structure(Dwarf_Die *die)
{
    return dwarf_tag(die) == DW_TAG_structure_type || dwarf_tag(die) == DW_TAG_class_type;
}

static uint32_t size_of(Dwarf_Die *die)
{
    Dwarf_Word size = 0;
    if (is_pointer(die))
        return POINTER_SIZE;
    return dwarf_aggregate_size(die, &size) == 0 && size <= INT32_MAX ? (uint32_t)size : 0;
}

static void note_scopes(struct types *types, Dwarf_Die *holder, const char *scope, int depth)
{
    Dwarf_Die child;
    if (depth > MAX_DEPTH || dwarf_child(holder, &child) != 0)
        return;
    do {
        const char *name = dwarf_tag(&child) == DW_TAG_namespace ? dwarf_diename(&child) : NULL;
        if (name && (depth || g_strv_contains(STANDARD_NAMESPACES, name))) {
            g_autofree char *inner = g_strconcat(scope, name, "::", NULL);
            note_scopes(types, &child, g_intern_string(inner), depth + 1);
        } else if (depth && is_structure(&child)) {
            g_hash_table_insert(types->scopes, child.addr, (void *)scope);
        }
    } while (dwarf_siblingof(&child, &child) == 0);
}

/** Only the standard library's types keep their namespace, which tells them from the program's. */
static const char *scope_of(struct types *types, Dwarf_Die *die)
{
    Dwarf_Die unit;
    if (dwarf_diecu(die, &unit, NULL, NULL) && g_hash_table_insert(types->scopes, unit.addr, NULL))
        note_scopes(types, &unit, "", 0);
    return g_hash_table_lookup(types->scopes, die->addr) ?: "";
}

static char *spell(struct types *types, Dwarf_Die die, const char *alias, int depth)
{
    const char *name = dwarf_diename(&die);
    if (is_pointer(&die)) {
        alias = NULL;
        if (depth > MAX_DEPTH || !follow(&die, DW_AT_type, &die) || !peel(&die, false, &alias))
            return g_strdup("void *");
        g_autofree char *target = spell(types, die, alias, depth + 1);
        return g_strconcat(target, g_str_has_suffix(target, "*") ? "*" : " *", NULL);
    }
    int tag = dwarf_tag(&die);
    const char *keyword = tag == DW_TAG_structure_type     ? "struct "
                          : tag == DW_TAG_class_type       ? "class "
                          : tag == DW_TAG_union_type       ? "union "
                          : tag == DW_TAG_enumeration_type ? "enum "
                                                           : "";
    if (!name && alias)
        return g_strdup(alias);
    return g_strconcat(keyword, scope_of(types, &die), name ?: "(unnamed)", NULL);
}

static bool number_of(Dwarf_Die *die, unsigned name, Dwarf_Word *out)
{
    Dwarf_Attribute attribute;
    return dwarf_formudata(dwarf_attr(die, name, &attribute), out) == 0;
}

static void add_field(struct type *type, struct type_field field)
{
    GArray *fields = type->fields;
    struct type_field *last =
        fields->len ? &g_array_index(fields, struct type_field, fields->len - 1) : NULL;
    if (!last || field.offset < last->offset || field.offset >= last->offset + last->size) {
        g_array_append_val(fields, field);
        return;
    }
    // Bit-fields that share bytes cannot be told apart by an address.
    g_autofree char *first = last->name, *second = field.name;
    last->name = g_strconcat(first, "|", second, NULL);
    last->size = MAX(last->size, field.offset + field.size - last->offset);
}

/* What is inside a class of the standard library has reserved names, which help nobody. */
static bool is_reserved(const char *name)
{
    return name[0] == '_' && (name[1] == '_' || name[1] == 'M');
}

/** The members of an anonymous union, as "a|b": an address cannot tell them apart. */
static void append_alternatives(GString *name, Dwarf_Die *holder, int depth)
{
    Dwarf_Die member, die;
    if (dwarf_child(holder, &member) != 0)
        return;
    do {
        const char *own = dwarf_diename(&member);
        if (dwarf_tag(&member) != DW_TAG_member)
            continue;
        if (own && !is_reserved(own))
            g_string_append_printf(name, "%s%s", name->len ? "|" : "", own);
        else if (!own && depth < MAX_ANONYMOUS && follow(&member, DW_AT_type, &die))
            append_alternatives(name, &die, depth + 1);
    } while (name->len < LONG_NAME && dwarf_siblingof(&member, &member) == 0);
}

static void add_members(struct type *type, Dwarf_Die *holder, uint32_t base, const char *prefix,
                        int depth);

static void add_member(struct type *type, Dwarf_Die *member, uint32_t base, const char *prefix,
                       int depth)
{
    Dwarf_Word offset = 0, bit = 0, bits = 0;
    Dwarf_Die die;
    const char *alias = NULL, *own = dwarf_diename(member);
    bool placed = number_of(member, DW_AT_data_member_location, &offset);
    bool by_bit = number_of(member, DW_AT_data_bit_offset, &bit);
    if ((!placed && !by_bit) || !follow(member, DW_AT_type, &die) || !peel(&die, false, &alias))
        return;
    offset += base + bit / 8;
    if (offset > type->size)
        return;
    g_autoptr(GString) alternatives = g_string_new(NULL);
    if (!own && dwarf_tag(&die) == DW_TAG_union_type)
        append_alternatives(alternatives, &die, 0);
    own = alternatives->len ? alternatives->str : own;
    bool hidden = !own || (*prefix && is_reserved(own));
    g_autofree char *name =
        hidden ? g_strdup(prefix) : g_strconcat(prefix, *prefix ? "." : "", own, NULL);
    if (is_structure(&die) && depth < MAX_DEPTH && !dwarf_hasattr(&die, DW_AT_declaration)) {
        add_members(type, &die, (uint32_t)offset, name, depth + 1);
        return;
    }
    uint32_t size = by_bit && number_of(member, DW_AT_bit_size, &bits)
                        ? (uint32_t)(bit % 8 + bits + 7) / 8
                        : size_of(&die);
    bool is_array = dwarf_tag(&die) == DW_TAG_array_type;
    type->open_ended = is_array && !size;
    if (size || is_array)
        add_field(type, (struct type_field){(uint32_t)offset, size,
                                            g_strdup(*name ? name : "(unnamed)"), die, is_array});
}

static void add_members(struct type *type, Dwarf_Die *holder, uint32_t base, const char *prefix,
                        int depth)
{
    Dwarf_Die member;
    g_array_append_val(type->parts, ((struct part){base, holder->addr}));
    if (dwarf_child(holder, &member) != 0)
        return;
    do {
        int tag = dwarf_tag(&member);
        if (tag == DW_TAG_member || tag == DW_TAG_inheritance)
            add_member(type, &member, base, prefix, depth);
    } while (MAX(type->fields->len, type->parts->len) < MAX_FIELDS &&
             dwarf_siblingof(&member, &member) == 0);
}

static int compare_fields(const void *left, const void *right)
{
    const struct type_field *a = left, *b = right;
    return rising(a->offset, b->offset);
}

/** The layout of a type, or of its elements if it is an array. NULL if it has no known size. */
static struct type *element_type(struct types *types, Dwarf_Die *die)
{
    Dwarf_Die bare = *die;
    const char *alias = NULL;
    void *known = NULL;
    if (!peel(&bare, true, &alias))
        return NULL;
    if (g_hash_table_lookup_extended(types->by_die, bare.addr, NULL, &known))
        return known;
    struct type *type = NULL;
    if (size_of(&bare)) {
        type = g_new(struct type, 1);
        *type = (struct type){.name = spell(types, bare, alias, 0),
                              .size = size_of(&bare),
                              .fields = g_array_new(false, false, sizeof(struct type_field)),
                              .parts = g_array_new(false, false, sizeof(struct part)),
                              .die = bare};
        if (is_structure(&bare))
            add_members(type, &bare, 0, "", 0);
        g_array_sort(type->fields, compare_fields);
    }
    g_hash_table_insert(types->by_die, bare.addr, type);
    return type;
}

struct type *types_of_variable(struct types *types, Dwarf_Die *variable)
{
    Dwarf_Die die;
    return follow(variable, DW_AT_type, &die) ? element_type(types, &die) : NULL;
}

const struct type_field *type_field_at(const struct type *type, uint64_t offset)
{
    for (unsigned i = type->fields->len; i-- > 0;) {
        const struct type_field *field = &g_array_index(type->fields, struct type_field, i);
        if (field->offset <= offset)
            return offset - field->offset < field->size || !field->size ? field : NULL;
    }
    return NULL;
}

/** The type of the field at an offset, which then becomes an offset in that; or NULL. */
static const struct type *descend(struct types *types, const struct type *type, uint64_t *offset)
{
    const struct type_field *field = type_field_at(type, *offset);
    Dwarf_Die die = field ? field->die : (Dwarf_Die){0};
    const struct type *inner = field ? element_type(types, &die) : NULL;
    if (inner)
        *offset = (*offset - field->offset) % inner->size;
    return inner;
}

struct type *types_pointee(struct types *types, const struct type *holder, uint64_t offset)
{
    for (int depth = 0; holder && holder->fields->len && depth < MAX_DEPTH; depth++)
        holder = descend(types, holder, &offset);
    Dwarf_Die die = holder ? holder->die : (Dwarf_Die){0};
    if (!holder || offset || !is_pointer(&die))
        return NULL;
    struct type *target = types_of_variable(types, &die);
    return target && target->size > 1 ? target : NULL;
}

bool types_nest(struct types *types, const struct type *outer, int64_t offset,
                const struct type *inner, int64_t inner_offset)
{
    uint64_t start = (uint64_t)(offset - inner_offset);
    for (int depth = 0; outer && depth < MAX_DEPTH; depth++) {
        if (outer == inner)
            return start % outer->size == 0;
        for (unsigned i = 0; i < outer->parts->len; i++) {
            const struct part *part = &g_array_index(outer->parts, struct part, i);
            if (part->die == inner->die.addr && part->offset == start)
                return true;
        }
        outer = descend(types, outer, &start);
    }
    return false;
}
