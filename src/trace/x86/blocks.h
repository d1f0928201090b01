/* Finds the basic blocks of a process's code by following its direct branches. */
#pragma once

#include "base/paged_table.h"
#include "binary/decoder.h"
#include "model/op.h"
#include "trace/image.h"
#include "trace/x86/control.h"

#include <obstack.h>

enum {
    BLOCK_MAX_INSNS = 64
};

struct block {
    uint64_t address, end;
    uint64_t target; /* of a direct branch */
    uint32_t id;
    uint16_t touched; /* at least two registers besides rsp are left out */
    uint8_t count, flow;
    uint8_t words;          /* that it logs after its id */
    bool thread_local;      /* some of those are relative to fs */
    uint8_t counting_slots; /* instructions that MODE_COUNT adds to it */
    bool after_call;
    bool entered_indirectly;    /* likely to be looked up by address */
    uint64_t translated[MODES]; /* by mode, or 0 */
    bool looked_up[MODES];      /* by mode: it is in the lookup table */
    struct op *ops;             /* see blocks_ops */
    const struct insn *fresh;   /* its instructions, until the next discovery */
};

struct blocks {
    struct image *image;
    struct core *core;
    struct decoder decoder;
    struct obstack memory;         /* of blocks and their ops: a large program has millions */
    GPtrArray *all;                /* struct block, by id */
    struct paged_table by_address; /* to the block */
    struct table return_sites;     /* those that had no block when their call was found */
    GArray *fresh;                 /* struct insn */
    bool moves_flags;              /* pushf and popf are translated too */
};

void blocks_init(struct blocks *blocks, struct image *image, struct core *core);
void blocks_deinit(struct blocks *blocks);

static inline struct block *blocks_find(const struct blocks *blocks, uint64_t address)
{
    const uint64_t *block = paged_table_find(&blocks->by_address, address);
    return block ? (struct block *)(uintptr_t)*block : NULL;
}

/** Adds the blocks that jumps lead to from `address`, without entering calls: about a function,
 * or the nearest `most_insns` of one. Returns them, by address where that keeps each next to the
 * block it runs into. */
GPtrArray *blocks_discover(struct blocks *blocks, uint64_t address, unsigned most_insns);

/** Orders pointers to blocks by address. */
int blocks_compare(const void *a, const void *b);

/** A block's instructions, decoded once and kept. NULL if its code is no longer offered. */
struct op *blocks_ops(struct blocks *blocks, struct block *block);

/** Whether the code at an address is sure to overwrite the status flags before it reads them. */
bool blocks_flags_dead(struct blocks *blocks, uint64_t address);

/** Whether the program can go on at the block's end without a branch being taken. */
static inline bool block_falls_through(const struct block *block)
{
    return block->flow == FLOW_NEXT || block->flow == FLOW_CONDITIONAL;
}
