#include "binary/type_flow.h"

#include "base/order.h"
#include "base/table.h"

enum {
    MAX_FUNCTION_BYTES = 1 << 16,
    MAX_PASSES = 16,
    CALLER_SAVED = 1 << RAX | 1 << RCX | 1 << RDX | 1 << RSI | 1 << RDI | 0xf << R8,
};

/** What a register is known to point to. Zeroed, it is nothing. */
struct pointer {
    struct type *type;
    int32_t offset;
    bool in_array : 1;   /* it has moved by whole elements, so its neighbours are of the type too */
    bool by_index : 1;   /* something unknown was added */
    bool difference : 1; /* with no type: added to a pointer, it may lead to another object */
};

struct state {
    struct pointer regs[GENERAL_REGS];
};

enum operation {
    OTHER,
    COPY,
    LOAD,
    ADDRESS, /* of `operand`: lea, and additions, which are written as one */
    SUBTRACT
};

struct node {
    struct insn insn;
    enum operation operation;
    uint8_t to, from;
    struct access operand;
    bool reached;
    struct state state; /* before it */
    GPtrArray *homes;   /* the struct home that hold here, or NULL */
};

struct type_flow {
    struct image *image;
    struct variables *variables;
    struct types *types;
    GArray *nodes;
    struct table index; /* by address: 1 + the node's */
};

static enum reg whole_register(const ZydisDecodedOperand *operand)
{
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->size == 64 &&
                   insn_reg(operand->reg.value) < GENERAL_REGS
               ? insn_reg(operand->reg.value)
               : NO_REG;
}

static void classify(struct node *node, const struct decoding *decoding)
{
    const ZydisDecodedOperand *source = &decoding->operands[1];
    ZydisMnemonic mnemonic = node->insn.mnemonic;
    if (decoding->insn.operand_count_visible != 2 || whole_register(decoding->operands) == NO_REG)
        return;
    node->to = whole_register(decoding->operands);
    node->from = whole_register(source);
    bool immediate = source->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
    if (mnemonic == ZYDIS_MNEMONIC_MOV) {
        node->operation = node->from != NO_REG ? COPY : node->insn.access_count ? LOAD : OTHER;
    } else if (mnemonic == ZYDIS_MNEMONIC_LEA) {
        node->operation = ADDRESS;
        node->operand =
            (struct access){.displacement = (int32_t)source->mem.disp.value,
                            .base = node->insn.relative_at ? RIP : insn_reg(source->mem.base),
                            .index = insn_reg(source->mem.index),
                            .scale = source->mem.scale};
    } else if (mnemonic == ZYDIS_MNEMONIC_ADD || (mnemonic == ZYDIS_MNEMONIC_SUB && immediate)) {
        int64_t step = immediate ? source->imm.value.s : 0;
        node->operation = ADDRESS;
        node->operand = (struct access){
            .displacement = (int32_t)(mnemonic == ZYDIS_MNEMONIC_SUB ? -step : step),
            .base = node->to,
            .index = node->from,
            .scale = 1};
    } else if (mnemonic == ZYDIS_MNEMONIC_SUB) {
        node->operation = SUBTRACT;
    }
}

static struct node *node_at(const struct type_flow *flow, uint64_t address)
{
    uint64_t number = table_get(&flow->index, address);
    return number ? &g_array_index(flow->nodes, struct node, number - 1) : NULL;
}

static void decode(struct type_flow *flow, const uint8_t *code, uint64_t address, uint64_t size)
{
    struct decoding decoding;
    for (uint64_t at = 0; at < size;) {
        struct node node = {0};
        if (!insn_decode(code + at, size - at, address + at, &node.insn, &decoding))
            return;
        classify(&node, &decoding);
        *table_at(&flow->index, address + at) = g_array_append_val(flow->nodes, node)->len;
        at += node.insn.length;
    }
}

static void place_homes(struct type_flow *flow, GArray *homes)
{
    const struct node *end = (const struct node *)flow->nodes->data + flow->nodes->len;
    for (unsigned i = 0; i < homes->len; i++) {
        struct home *home = &g_array_index(homes, struct home, i);
        // An empty range is of a variable that is there between two instructions.
        uint64_t stop = MAX(home->end, home->start + 1);
        for (struct node *node = node_at(flow, home->start);
             node && node < end && node->insn.address < stop; node++) {
            node->homes = node->homes ?: g_ptr_array_new();
            g_ptr_array_add(node->homes, home);
        }
    }
}

static struct pointer moved(struct pointer pointer, int64_t step)
{
    if (!pointer.type)
        return pointer;
    if (step && step % pointer.type->size == 0 && !pointer.type->open_ended)
        pointer.in_array = true;
    else if (__builtin_add_overflow(pointer.offset, step, &pointer.offset))
        return (struct pointer){0};
    return pointer;
}

/** Where a pointer lies in its type; -1 if it has left it. */
static int64_t offset_in(struct pointer pointer)
{
    if (!pointer.type)
        return -1;
    int64_t size = pointer.type->size;
    if (pointer.type->open_ended)
        return MIN(pointer.offset, size);
    if (pointer.in_array || !pointer.type->fields->len)
        return (pointer.offset % size + size) % size;
    return pointer.offset < size ? pointer.offset : -1;
}

/** A pointer to the local variable that an operand names, if any. */
static struct pointer local_at(const struct type_flow *flow, const struct node *node,
                               const struct access *operand)
{
    for (unsigned i = 0; node->homes && i < node->homes->len; i++) {
        const struct home *home = node->homes->pdata[i];
        int64_t offset = operand->displacement - home->offset;
        enum reg base = home->kind == HOME_SLOT ? home->reg : NO_REG;
        const struct frame_rule *rule =
            home->kind == HOME_FRAME ? image_frame_rule(flow->image, node->insn.address) : NULL;
        if (rule && !rule->cfa.op_count) {
            base = variables_register(rule->cfa.base);
            offset -= rule->cfa.offset;
        }
        if (base != NO_REG && base == operand->base && (uint64_t)offset < home->bytes)
            return (struct pointer){home->type, (int32_t)(offset % home->type->size),
                                    .in_array = home->bytes > home->type->size};
    }
    return (struct pointer){0};
}

static struct pointer static_at(const struct type_flow *flow, uint64_t address)
{
    const struct static_variable *found = variables_static(flow->variables, address);
    if (!found)
        return (struct pointer){0};
    return (struct pointer){found->type, (int32_t)((address - found->address) % found->type->size),
                            .in_array = found->bytes > found->type->size};
}

static struct pointer address_of(const struct type_flow *flow, const struct node *node,
                                 const struct state *state, const struct access *operand)
{
    static const struct pointer NOTHING;
    if (operand->thread_local)
        return NOTHING;
    if (operand->base == RIP)
        return static_at(flow, node->insn.operand);
    struct pointer base = operand->base < GENERAL_REGS ? state->regs[operand->base] : NOTHING;
    struct pointer index = operand->index < GENERAL_REGS ? state->regs[operand->index] : NOTHING;
    if (base.difference || (index.difference && operand->scale == 1) || (base.type && index.type))
        return (struct pointer){.difference = true};
    struct pointer sum = base.type ? base : operand->scale == 1 ? index : NOTHING;
    if (operand->index != NO_REG && operand->base != NO_REG)
        sum.in_array = sum.by_index = true;
    if (!sum.type)
        return local_at(flow, node, operand);
    // A step of a whole element proves an array only if the pointer keeps it.
    if (node->operation == ADDRESS)
        return moved(sum, operand->displacement);
    return __builtin_add_overflow(sum.offset, operand->displacement, &sum.offset) ? NOTHING : sum;
}

static struct pointer loaded(const struct type_flow *flow, const struct node *node,
                             const struct state *state)
{
    struct pointer from = address_of(flow, node, state, node->insn.accesses);
    int64_t offset = offset_in(from);
    return (struct pointer){
        .type = offset < 0 ? NULL : types_pointee(flow->types, from.type, (uint64_t)offset)};
}

static struct pointer result_of(const struct type_flow *flow, const struct node *node,
                                const struct state *state)
{
    struct pointer to = state->regs[node->to];
    if (node->operation == COPY)
        return state->regs[node->from];
    if (node->operation == LOAD)
        return loaded(flow, node, state);
    struct pointer other = node->insn.access_count ? loaded(flow, node, state)
                           : node->from != NO_REG  ? state->regs[node->from]
                                                   : (struct pointer){0};
    if (node->operation == SUBTRACT)
        return (struct pointer){.difference = to.type || other.type || to.difference};
    if (!node->insn.access_count)
        return address_of(flow, node, state, &node->operand);
    if (to.difference || (to.type && other.type))
        return (struct pointer){.difference = true};
    return (struct pointer){to.type ?: other.type, to.offset, .in_array = true, .by_index = true};
}

/** DWARF overrules what was carried here, unless that is a larger thing around what it names. */
static struct state informed(const struct type_flow *flow, const struct node *node)
{
    struct state state = node->state;
    for (unsigned i = 0; node->homes && i < node->homes->len; i++) {
        const struct home *home = node->homes->pdata[i];
        if (home->kind != HOME_POINTER)
            continue;
        struct pointer *held = &state.regs[home->reg];
        int64_t offset = offset_in(*held);
        if (offset < 0 || !types_nest(flow->types, held->type, offset, home->type, home->offset))
            *held = moved((struct pointer){.type = home->type}, home->offset);
        else if (held->type == home->type)
            held->by_index = false;
    }
    return state;
}

static struct state after(const struct type_flow *flow, const struct node *node)
{
    struct state state = informed(flow, node);
    struct pointer result = node->operation ? result_of(flow, node, &state) : (struct pointer){0};
    unsigned lost = flow_is_call(node->insn.flow) ? CALLER_SAVED : 0;
    for (unsigned i = 0; i < node->insn.result_count; i++)
        lost |= node->insn.results[i] < GENERAL_REGS ? 1U << node->insn.results[i] : 0;
    for (unsigned reg = 0; reg < GENERAL_REGS; reg++)
        if (lost >> reg & 1)
            state.regs[reg] = (struct pointer){0};
    if (node->operation && node->to != RSP)
        state.regs[node->to] = result.type || result.difference ? result : (struct pointer){0};
    return state;
}

static bool meet(struct pointer *into, struct pointer other)
{
    struct pointer was = *into;
    if (was.type && was.type == other.type &&
        ((int64_t)was.offset - other.offset) % was.type->size == 0) {
        into->in_array |= other.in_array || was.offset != other.offset;
        into->by_index |= other.by_index;
    } else {
        *into = (struct pointer){.difference = was.difference || other.difference};
    }
    return into->type != was.type || into->in_array != was.in_array ||
           into->by_index != was.by_index || into->difference != was.difference;
}

/** True if the node has learnt something. */
static bool reach(struct node *node, const struct state *state)
{
    if (!node)
        return false;
    bool changed = !node->reached;
    if (!node->reached)
        node->state = *state;
    node->reached = true;
    for (unsigned reg = 0; reg < GENERAL_REGS; reg++)
        changed |= meet(&node->state.regs[reg], state->regs[reg]);
    return changed;
}

/** With `everywhere`, code that no branch names, such as a switch's, starts out knowing nothing. */
static bool pass(struct type_flow *flow, bool everywhere)
{
    bool changed = false;
    for (unsigned i = 0; i < flow->nodes->len; i++) {
        struct node *node = &g_array_index(flow->nodes, struct node, i);
        const struct insn *insn = &node->insn;
        bool padding =
            insn->mnemonic == ZYDIS_MNEMONIC_NOP || insn->mnemonic == ZYDIS_MNEMONIC_INT3;
        node->reached |= !i || (everywhere && !padding);
        if (!node->reached)
            continue;
        struct state state = after(flow, node);
        if (insn->flow == FLOW_JUMP || insn->flow == FLOW_CONDITIONAL)
            changed |= reach(node_at(flow, insn->operand), &state);
        if (insn->flow != FLOW_JUMP && insn->flow != FLOW_INDIRECT_JUMP &&
            insn->flow != FLOW_RETURN)
            changed |= reach(node_at(flow, insn_end(insn)), &state);
    }
    return changed;
}

static bool settle(struct type_flow *flow, bool everywhere)
{
    for (int i = 0; i < MAX_PASSES; i++)
        if (!pass(flow, everywhere))
            return true;
    return false;
}

static void list_accesses(const struct type_flow *flow, uint64_t address, GArray *found)
{
    for (unsigned i = 0; i < flow->nodes->len; i++) {
        const struct node *node = &g_array_index(flow->nodes, struct node, i);
        if (node->insn.access_count != 1 || node->insn.is_repeated)
            continue;
        struct state state = informed(flow, node);
        struct pointer pointer = address_of(flow, node, &state, node->insn.accesses);
        int64_t offset = offset_in(pointer);
        if (offset < 0 || !pointer.type)
            continue;
        const struct type_field *field = type_field_at(pointer.type, (uint64_t)offset);
        bool free_to_move = !pointer.type->fields->len || (field && field->is_array);
        struct typed_access access = {(uint32_t)(node->insn.address - address), (uint32_t)offset,
                                      pointer.type, pointer.by_index && !free_to_move};
        if (field || !pointer.type->fields->len)
            g_array_append_val(found, access);
    }
}

static void clear_node(void *node)
{
    g_clear_pointer(&((struct node *)node)->homes, g_ptr_array_unref);
}

GArray *type_flow_find(struct image *image, uint64_t address, uint64_t size)
{
    GArray *found = g_array_new(false, false, sizeof(struct typed_access));
    struct lines *lines = size <= MAX_FUNCTION_BYTES ? image_lines(image) : NULL;
    Dwarf_Die *function = lines ? lines_function(lines, address) : NULL;
    g_autofree uint8_t *code = function ? g_malloc(size) : NULL;
    if (!code || !elf_file_read_code(image_file(image), address, code, size))
        return found;
    struct type_flow flow = {.image = image, .variables = image_variables(image)};
    if (!flow.variables)
        return found;
    g_autoptr(GArray) nodes = flow.nodes = g_array_new(false, false, sizeof(struct node));
    g_autoptr(GArray) homes = variables_of_function(flow.variables, function);
    g_array_set_clear_func(nodes, clear_node);
    flow.types = variables_types(flow.variables);
    decode(&flow, code, address, size);
    place_homes(&flow, homes);
    if (settle(&flow, false) && settle(&flow, true))
        list_accesses(&flow, address, found);
    table_deinit(&flow.index);
    return found;
}

static int compare_instruction(const void *key, const void *element)
{
    uint32_t wanted = *(const uint32_t *)key;
    const struct typed_access *access = element;
    return rising(wanted, access->instruction);
}

const struct typed_access *type_flow_at(const GArray *accesses, uint32_t instruction)
{
    return accesses->len ? bsearch(&instruction, accesses->data, accesses->len,
                                   sizeof(struct typed_access), compare_instruction)
                         : NULL;
}
