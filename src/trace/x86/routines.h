/* The fixed routines at the start of each arena. None touches the flags or the stack. */
#pragma once

#include "trace/x86/assembler.h"

struct routines {
    uint64_t lookup_miss; /* a target is in rax; rax and rcx are saved */
    uint64_t doorbell;    /* leaves for the control area's target, and tells the tracer first */
    uint64_t way_out;     /* the same, but by a system call only */
    uint64_t probe;       /* times a load of probe_address, then goes to probe_return */
    uint64_t gauge;       /* times a run of no-ops and of hits, then goes to gauge_resume */
};

struct routines routines_emit(struct assembler *assembler);
