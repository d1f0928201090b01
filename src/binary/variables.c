#include "binary/variables.h"

#include "base/order.h"

#include <dwarf.h>

enum {
    MAX_NESTING = 64,
    MAX_HOMES = 1 << 16,
    FEW_UNITS = 64,
    POINTER_SIZE = 8
};

struct variables {
    struct types *types;
    GHashTable *scanned; /* the units whose statics are known */
    GArray *statics;     /* struct found_static, by address */
    struct static_variable found;
};

struct found_static {
    uint64_t address;
    Dwarf_Die die;
};

enum reg variables_register(unsigned number)
{
    static const uint8_t FIRST[] = {RAX, RDX, RCX, RBX, RSI, RDI, RBP, RSP};
    return number < G_N_ELEMENTS(FIRST) ? FIRST[number] : number < GENERAL_REGS ? number : NO_REG;
}

static uint64_t bytes_of(Dwarf_Die *variable)
{
    Dwarf_Attribute attribute;
    Dwarf_Die type;
    Dwarf_Word size = 0;
    if (dwarf_formref_die(dwarf_attr_integrate(variable, DW_AT_type, &attribute), &type))
        dwarf_aggregate_size(&type, &size);
    return size;
}

static void note_static(struct variables *variables, Dwarf_Die *die)
{
    Dwarf_Attribute location, indexed;
    Dwarf_Op *ops = NULL;
    size_t count = 0;
    if (dwarf_getlocation(dwarf_attr(die, DW_AT_location, &location), &ops, &count) != 0 ||
        count != 1)
        return;
    struct found_static found = {ops->atom == DW_OP_addr ? ops->number : 0, *die};
    if (ops->atom == DW_OP_addrx && dwarf_getlocation_attr(&location, ops, &indexed) == 0)
        dwarf_formaddr(&indexed, &found.address);
    if (found.address)
        g_array_append_val(variables->statics, found);
}

static void scan_scope(struct variables *variables, Dwarf_Die *scope, int depth)
{
    Dwarf_Die child;
    if (depth > MAX_NESTING || dwarf_child(scope, &child) != 0)
        return;
    do {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_variable)
            note_static(variables, &child);
        else if (tag == DW_TAG_namespace || tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block)
            scan_scope(variables, &child, depth + 1);
    } while (dwarf_siblingof(&child, &child) == 0);
}

static int compare_statics(const void *left, const void *right)
{
    const struct found_static *a = left, *b = right;
    return rising(a->address, b->address);
}

static void scan_unit(struct variables *variables, Dwarf_Die *unit)
{
    if (!g_hash_table_add(variables->scanned, unit->addr))
        return;
    scan_scope(variables, unit, 0);
    g_array_sort(variables->statics, compare_statics);
}

struct variables *variables_create(Dwarf *dwarf)
{
    struct variables *variables = g_new0(struct variables, 1);
    variables->types = types_create();
    variables->scanned = g_hash_table_new(NULL, NULL);
    variables->statics = g_array_new(false, false, sizeof(struct found_static));
    Dwarf_Die units[FEW_UNITS + 1];
    unsigned count = 0;
    for (Dwarf_CU *cu = NULL; count <= FEW_UNITS && dwarf_get_units(dwarf, cu, &cu, NULL, NULL,
                                                                    &units[count], NULL) == 0;)
        count += units[count].addr != NULL;
    for (unsigned i = 0; count <= FEW_UNITS && i < count; i++)
        scan_unit(variables, &units[i]);
    return variables;
}

void variables_destroy(struct variables *variables)
{
    types_destroy(variables->types);
    g_hash_table_unref(variables->scanned);
    g_array_unref(variables->statics);
    g_free(variables);
}

struct types *variables_types(struct variables *variables)
{
    return variables->types;
}

const struct static_variable *variables_static(struct variables *variables, uint64_t address)
{
    struct found_static *all = (struct found_static *)variables->statics->data;
    size_t low = 0;
    for (size_t high = variables->statics->len; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (all[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (!low)
        return NULL;
    struct static_variable *found = &variables->found;
    *found = (struct static_variable){all[low - 1].address, bytes_of(&all[low - 1].die),
                                      types_of_variable(variables->types, &all[low - 1].die)};
    return found->type && address - found->address < found->bytes ? found : NULL;
}

struct search {
    struct types *types;
    GArray *homes;
    struct home frame; /* the kind and register that DW_OP_fbreg stands for, if `has_frame` */
    bool has_frame;
};

static bool is_among(const Dwarf_Op *op, unsigned first)
{
    return op->atom >= first && op->atom < first + GENERAL_REGS;
}

/** Takes one piece of a location: the bytes of the variable from `piece` on. */
static void add_piece(struct search *search, struct home home, const Dwarf_Op *ops, size_t count,
                      uint64_t piece)
{
    bool in_register = count == 1 && is_among(ops, DW_OP_reg0);
    bool based = count && is_among(ops, DW_OP_breg0);
    if (in_register || based) {
        home.reg = variables_register(ops->atom - (based ? DW_OP_breg0 : DW_OP_reg0));
        home.offset = based ? (int64_t)ops->number : 0;
    }
    if (in_register || (based && count == 2 && ops[1].atom == DW_OP_stack_value)) {
        home.kind = HOME_POINTER;
        home.offset = -home.offset;
        home.type = types_pointee(search->types, home.type, piece);
        // A register that points outside the object says nothing of what it does point to.
        if (!home.type || home.offset < 0 || home.offset > home.type->size || home.reg == RSP)
            return;
    } else if (count == 1 && !piece && ops->atom == DW_OP_fbreg && search->has_frame) {
        home.kind = search->frame.kind;
        home.reg = search->frame.reg;
        home.offset = (int64_t)ops->number;
    } else if (count == 1 && !piece && based) {
        home.kind = HOME_SLOT;
    } else {
        return;
    }
    g_array_append_val(search->homes, home);
}

static void add_location(struct search *search, struct home home, const Dwarf_Op *ops, size_t count)
{
    size_t first = 0;
    uint64_t piece = 0;
    for (size_t i = 0; i < count; i++) {
        if (ops[i].atom == DW_OP_bit_piece)
            return;
        if (ops[i].atom != DW_OP_piece)
            continue;
        home.bytes = ops[i].number;
        if (ops[i].number == POINTER_SIZE)
            add_piece(search, home, ops + first, i - first, piece);
        piece += ops[i].number;
        first = i + 1;
    }
    if (!first)
        add_piece(search, home, ops, count, 0);
}

static void add_variable(struct search *search, Dwarf_Die *variable, Dwarf_Die *scope)
{
    Dwarf_Attribute location;
    if (!dwarf_attr(variable, DW_AT_location, &location))
        return;
    struct home home = {.type = types_of_variable(search->types, variable),
                        .bytes = bytes_of(variable)};
    Dwarf_Addr base = 0, scope_base = 0;
    Dwarf_Op *ops = NULL;
    size_t count = 0;
    for (ptrdiff_t at = 0; home.type && (at = dwarf_getlocations(&location, at, &base, &home.start,
                                                                 &home.end, &ops, &count)) > 0;) {
        if (home.end != (Dwarf_Addr)-1) {
            add_location(search, home, ops, count);
            continue;
        }
        // A single location holds throughout the variable's scope.
        for (ptrdiff_t range = 0;
             (range = dwarf_ranges(scope, range, &scope_base, &home.start, &home.end)) > 0;)
            add_location(search, home, ops, count);
    }
}

static void add_scope(struct search *search, Dwarf_Die *scope, int depth)
{
    Dwarf_Die child;
    if (depth > MAX_NESTING || dwarf_child(scope, &child) != 0)
        return;
    do {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_variable || tag == DW_TAG_formal_parameter)
            add_variable(search, &child, scope);
        else if (tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine)
            add_scope(search, &child, depth + 1);
    } while (search->homes->len < MAX_HOMES && dwarf_siblingof(&child, &child) == 0);
}

static void find_frame_base(struct search *search, Dwarf_Die *function)
{
    Dwarf_Attribute attribute;
    Dwarf_Op *ops = NULL;
    size_t count = 0;
    if (dwarf_getlocation(dwarf_attr(function, DW_AT_frame_base, &attribute), &ops, &count) != 0 ||
        count != 1)
        return;
    search->has_frame = ops->atom == DW_OP_call_frame_cfa || is_among(ops, DW_OP_reg0);
    search->frame.kind = ops->atom == DW_OP_call_frame_cfa ? HOME_FRAME : HOME_SLOT;
    search->frame.reg = variables_register(ops->atom - DW_OP_reg0);
}

GArray *variables_of_function(struct variables *variables, Dwarf_Die *function)
{
    struct search search = {.types = variables->types,
                            .homes = g_array_new(false, false, sizeof(struct home))};
    Dwarf_Die unit;
    if (dwarf_diecu(function, &unit, NULL, NULL))
        scan_unit(variables, &unit);
    find_frame_base(&search, function);
    add_scope(&search, function, 0);
    return search.homes;
}
