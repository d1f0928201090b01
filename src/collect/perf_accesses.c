/* The encoding is union perf_mem_data_src, in Linux's include/uapi/linux/perf_event.h. */
#include "collect/perf_accesses.h"

/** Level numbers that are newer than some kernel headers. */
enum {
    NUMBER_L2_MISS_BUFFER = 5,
    NUMBER_MEMORY_SIDE_CACHE = 6,
    NUMBER_L0 = 7,
    NUMBER_CXL = 9,
    SNOOP_PEER = 2, /* of mem_snoopx */
};

enum {
    REMOTE_RAM = PERF_MEM_LVL_REM_RAM1 | PERF_MEM_LVL_REM_RAM2,
    REMOTE_CACHE = PERF_MEM_LVL_REM_CCE1 | PERF_MEM_LVL_REM_CCE2,
};

static enum data_level level_by_number(unsigned number)
{
    switch (number) {
    case NUMBER_L0:
    case PERF_MEM_LVLNUM_L1:
        return LEVEL_L1;
    case PERF_MEM_LVLNUM_LFB:
    case NUMBER_L2_MISS_BUFFER:
        return LEVEL_IN_FLIGHT;
    case PERF_MEM_LVLNUM_L2:
        return LEVEL_L2;
    case PERF_MEM_LVLNUM_L3:
    case PERF_MEM_LVLNUM_L4:
        return LEVEL_L3;
    case PERF_MEM_LVLNUM_ANY_CACHE:
        return LEVEL_OTHER_CORE;
    case NUMBER_MEMORY_SIDE_CACHE:
    case NUMBER_CXL:
    case PERF_MEM_LVLNUM_RAM:
    case PERF_MEM_LVLNUM_PMEM:
        return LEVEL_MEMORY;
    default:
        return LEVEL_UNKNOWN;
    }
}

static enum data_level level_by_bits(unsigned bits)
{
    return bits & PERF_MEM_LVL_L1                       ? LEVEL_L1
           : bits & PERF_MEM_LVL_LFB                    ? LEVEL_IN_FLIGHT
           : bits & PERF_MEM_LVL_L2                     ? LEVEL_L2
           : bits & PERF_MEM_LVL_L3                     ? LEVEL_L3
           : bits & (PERF_MEM_LVL_LOC_RAM | REMOTE_RAM) ? LEVEL_MEMORY
           : bits & REMOTE_CACHE                        ? LEVEL_OTHER_CORE
                                                        : LEVEL_UNKNOWN;
}

static enum data_level level_of(union perf_mem_data_src source)
{
    bool numbered = source.mem_lvl_num && source.mem_lvl_num != PERF_MEM_LVLNUM_NA;
    enum data_level level =
        numbered ? level_by_number(source.mem_lvl_num) : level_by_bits(source.mem_lvl);
    if (source.mem_snoop & PERF_MEM_SNOOP_HITM || source.mem_snoopx & SNOOP_PEER)
        return LEVEL_OTHER_CORE;
    // A miss says only where the line was not.
    if (source.mem_lvl & PERF_MEM_LVL_MISS && !(source.mem_lvl & PERF_MEM_LVL_HIT))
        return level == LEVEL_MEMORY ? level : LEVEL_UNKNOWN;
    return source.mem_remote && (level == LEVEL_L2 || level == LEVEL_L3) ? LEVEL_OTHER_CORE : level;
}

static uint32_t tlb_flags(unsigned bits)
{
    if (!(bits & (PERF_MEM_TLB_HIT | PERF_MEM_TLB_MISS)))
        return ACCESS_TLB_UNKNOWN;
    // Intel's loads give a hit in "L1 or L2", which is taken for a hit.
    return bits & PERF_MEM_TLB_MISS || !(bits & PERF_MEM_TLB_L1) ? ACCESS_TLB_MISS : 0;
}

bool perf_accesses_decode(const struct perf_fields *fields, struct sampled_access *access)
{
    union perf_mem_data_src source = {.val = fields->source};
    bool stores = source.mem_op & PERF_MEM_OP_STORE;
    // IBS samples instructions of every kind. Without a source, a latency marks a load.
    bool loads =
        fields->source ? source.mem_op & PERF_MEM_OP_LOAD : fields->latency && fields->address;
    *access = (struct sampled_access){
        .address = fields->address,
        .weight = 1,
        .flags =
            (loads ? ACCESS_READS : 0) | (stores ? ACCESS_WRITES : 0) | tlb_flags(source.mem_dtlb),
        .latency_cycles = fields->latency,
        .level = level_of(source),
    };
    if (source.mem_remote || source.mem_lvl & (REMOTE_RAM | REMOTE_CACHE))
        access->flags |= ACCESS_REMOTE;
    else if (access->level != LEVEL_UNKNOWN)
        access->flags |= ACCESS_LOCAL;
    return loads || stores;
}
