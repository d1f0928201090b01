#include "binary/decoder.h"

#include <string.h>

enum {
    MAX_NODES = 1 << 14,
    MAX_SHAPES = INT16_MAX,
};

/** By the next byte: a node's index, a shape's index negated and less one, or 0 for neither yet. */
struct node {
    int16_t next[256];
};

struct shape {
    struct insn insn;
    const void *note;
    uint8_t displacement_at, displacement_size, branch_size;
};

void decoder_init(struct decoder *decoder, shape_note *note, void *context)
{
    *decoder = (struct decoder){
        .nodes = g_array_sized_new(false, true, sizeof(struct node), MAX_NODES),
        .shapes = g_array_sized_new(false, false, sizeof(struct shape), MAX_SHAPES),
        .note = note,
        .context = context};
    g_array_set_size(decoder->nodes, 1);
}

void decoder_deinit(struct decoder *decoder)
{
    g_array_unref(decoder->nodes);
    g_array_unref(decoder->shapes);
}

/** Whether the bytes from its displacement on are only numbers, which apply as they stand. */
static bool has_plain_tail(const struct insn *insn, const struct decoding *decoding)
{
    const ZydisDecodedInstruction *raw = &decoding->insn;
    for (unsigned i = 0; i < raw->operand_count; i++)
        if (decoding->operands[i].encoding == ZYDIS_OPERAND_ENCODING_IS4)
            return false;
    // EVEX scales a short displacement, and a pop adds to it.
    bool adjusted = raw->raw.disp.size &&
                    (raw->mnemonic == ZYDIS_MNEMONIC_POP ||
                     (raw->encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX && raw->raw.disp.size == 8));
    return !adjusted && raw->encoding != ZYDIS_INSTRUCTION_ENCODING_3DNOW &&
           raw->encoding != ZYDIS_INSTRUCTION_ENCODING_MVEX && raw->address_width == 64 &&
           raw->raw.disp.size <= 32 && insn->flow != FLOW_OTHER;
}

static void remember(struct decoder *decoder, const struct insn *insn,
                     const ZydisDecodedInstructionRaw *raw, const void *note)
{
    unsigned head = raw->disp.size     ? raw->disp.offset
                    : raw->imm[0].size ? raw->imm[0].offset
                                       : insn->length;
    if (decoder->nodes->len + head > MAX_NODES || decoder->shapes->len == MAX_SHAPES)
        return;
    int32_t at = 0;
    for (unsigned i = 0; i + 1 < head; i++) {
        if (!g_array_index(decoder->nodes, struct node, at).next[insn->bytes[i]]) {
            int16_t added = (int16_t)decoder->nodes->len;
            g_array_set_size(decoder->nodes, added + 1);
            g_array_index(decoder->nodes, struct node, at).next[insn->bytes[i]] = added;
        }
        at = g_array_index(decoder->nodes, struct node, at).next[insn->bytes[i]];
    }
    struct shape shape = {*insn, note, raw->disp.offset, raw->disp.size / 8,
                          raw->imm[0].is_relative ? raw->imm[0].size / 8 : 0};
    g_array_append_val(decoder->shapes, shape);
    g_array_index(decoder->nodes, struct node, at).next[insn->bytes[head - 1]] =
        (int16_t) - (int)decoder->shapes->len;
}

static int32_t signed_at(const uint8_t *bytes, unsigned size)
{
    int32_t value;
    if (size == 1)
        return (int8_t)*bytes;
    memcpy(&value, bytes, sizeof value);
    return value;
}

static void apply(const struct shape *shape, const uint8_t *bytes, uint64_t address,
                  struct insn *out)
{
    *out = shape->insn;
    out->address = address;
    memcpy(out->bytes, bytes, sizeof out->bytes);
    if (shape->branch_size)
        out->operand = insn_end(out) + (uint64_t)signed_at(bytes + out->length - shape->branch_size,
                                                           shape->branch_size);
    if (!shape->displacement_size)
        return;
    // An operand that is written out comes before any that is implied, such as a push's stack slot.
    int32_t displacement = signed_at(bytes + shape->displacement_at, shape->displacement_size);
    if (out->access_count)
        out->accesses[0].displacement = displacement;
    if (out->relative_at)
        out->operand = insn_end(out) + (uint64_t)displacement;
}

const void *decoder_decode(struct decoder *decoder, const uint8_t *bytes, size_t size,
                           uint64_t address, struct insn *out)
{
    const struct node *nodes = &g_array_index(decoder->nodes, struct node, 0);
    int32_t at = nodes->next[bytes[0]];
    for (size_t i = 1; at > 0; i++)
        at = nodes[at].next[bytes[i]];
    if (at < 0) {
        const struct shape *shape = &g_array_index(decoder->shapes, struct shape, -at - 1);
        apply(shape, bytes, address, out);
        return out->length <= size ? shape->note : NULL;
    }
    struct decoding decoding;
    if (!insn_decode(bytes, size, address, out, &decoding))
        return NULL;
    const void *note = decoder->note(decoder->context, out, &decoding);
    if (has_plain_tail(out, &decoding))
        remember(decoder, out, &decoding.insn.raw, note);
    return note;
}
