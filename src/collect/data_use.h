/* Names the objects, types and fields behind sampled addresses, and emits them as events. */
#pragma once

#include "collect/heap_blocks.h"
#include "collect/names_owner.h"
#include "trace/tracer.h"

struct data_use;

/** All must outlive the result. `heap` may be NULL. */
struct data_use *data_use_create(const struct host *host, struct names *names,
                                 struct processes *processes, const struct heap_blocks *heap,
                                 const struct event_sink *sink);
void data_use_destroy(struct data_use *use);

/** Emits a burst's accesses and footprint, and takes over its regions. */
void data_use_add_burst(struct data_use *use, struct burst *burst);

/** Emits a fault, with its object filled in. */
void data_use_add_fault(struct data_use *use, struct event_fault fault);

/** Emits one access that hardware sampled in a process that is running here. */
void data_use_add_live(struct data_use *use, const struct process *process, uint64_t instruction,
                       struct event_accesses one);

/** Emits one access that hardware sampled, with its object by the process's data mappings. */
void data_use_add_measured(struct data_use *use, const struct process *process,
                           uint64_t instruction, struct event_accesses one);
