/* Everything a recording can say. Sources produce events, the file stores them, and a profile sums
 * them. Ids are dense, start at 1, and are defined before use; 0 means none. Times are nanoseconds
 * of CLOCK_MONOTONIC. Strings are never NULL. Pointers are valid only while a sink has the event.
 */
#pragma once

#include "base/stats.h"
#include "recording/data_events.h"
#include "recording/meter_events.h"
#include "recording/region_events.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum event_type {
    EVENT_RUN = 1,
    EVENT_MACHINE,
    EVENT_MODULE,
    EVENT_FUNCTION,
    EVENT_LOCATION,
    EVENT_STACK,
    EVENT_THREAD,
    EVENT_SAMPLE,
    EVENT_CODE,
    EVENT_NOTICE,
    EVENT_END,
    EVENT_RATE,
    EVENT_BEHAVIOUR,
    EVENT_LINE,
    EVENT_WAIT,
    EVENT_LATE_NAME,
    EVENT_PATH,
    EVENT_CALLS,
    EVENT_UNTRACED,
    EVENT_OBJECT,
    EVENT_DATA_TYPE,
    EVENT_ACCESSES,
    EVENT_FOOTPRINT,
    EVENT_FAULT,
    EVENT_HEAP,
    EVENT_HEAP_STACK,
    EVENT_BRANCHES,
    EVENT_METER,
    EVENT_READING,
    EVENT_ORIGIN,
    EVENT_REGION,
    EVENT_REGION_SWITCH,
    EVENT_REGION_TOTALS,
    EVENT_REGION_LIMIT,
};

/** A recorder gives this id to a module, a function and a location that stand for "[unknown]". */
enum {
    UNKNOWN_ID = 1
};

/** How a profile from elsewhere differs from a recorder's. */
enum run_trait {
    RUN_IMPORTED = 1 << 0,        /* it starts at its first sample, and ends at its last */
    RUN_WEIGHS_EVENTS = 1 << 1,   /* its weights, and all their sums, count events and not time */
    RUN_ENTRIES_UNKNOWN = 1 << 2, /* its samples in the kernel are of the kind SAMPLE_KERNEL */
    RUN_NOT_UNWOUND = 1 << 3,     /* nothing tells whether a stack is whole */
    /* Only a profile sets these: */
    RUN_WEIGHS_METER = 1 << 16, /* a meter's samples have taken the place of the run's own */
    RUN_PRECISE = 1 << 17,      /* they are on the very instructions that caused them */
};

/** The first event. */
struct event_run {
    const char *command;      /* the program and its arguments, quoted as for a shell */
    const char *architecture; /* as uname gives it */
    const char *sample_event; /* "cycles", "cpu-clock" or "ptrace" */
    uint64_t time;
    uint32_t frequency;
    bool kernel_sampled;
    bool exact;      /* it ran wholly translated: its counts are exact, and its times perturbed */
    uint32_t traits; /* enum run_trait */
};

/** Where and when it was recorded. In a merge, one comes before each recording's events. */
struct event_origin {
    const char *host;
    const char *job;  /* the launcher's name for it, or "" */
    uint64_t started; /* ns since 1970, or 0 */
    uint32_t rank;    /* 1 + its rank in a parallel job, or 0 */
    uint32_t ranks;   /* of that job, or 0 if unknown */
    /* Only a merge sets these, and they are not stored: */
    const char *file; /* or NULL */
    uint64_t wall_ns;
};

/** Present when bursts were taken. An imported profile may have one with only a `cpu_name`. */
struct event_machine {
    const char *cpu_name;  /* as the vendor gives it */
    const char *core_name; /* the tables used, by LLVM's name for the core */
    uint64_t stat[MACHINE_STAT_COUNT];
};

struct event_module {
    uint32_t id;
    const char *path;     /* or "[kernel]", "[vdso]", "[anonymous]", "[unknown]" */
    const char *build_id; /* hex, or "" */
    bool kernel;
    uint64_t modified; /* the file's time, in ns since 1970, or 0: later sources may differ */
};

struct event_function {
    uint32_t id, module;
    const char *name; /* demangled; "libz.so.1+0x4a10" when stripped */
    uint64_t address; /* link-time */
    uint64_t size;    /* 0 when its bounds are unknown */
};

/** One level of source position. */
struct source_frame {
    const char *function; /* the function whose text this is, inlined or not */
    const char *file;     /* as full a path as the debug information gives, or "" */
    uint32_t line;        /* or 0 */
};

/** An address in a stack. In a caller it is the return address less one. */
struct event_location {
    uint32_t id, function;
    uint64_t address;                  /* link-time */
    const struct source_frame *frames; /* innermost first; none without debug information */
    size_t frame_count;
};

/** Moves a location in generated code, with all its samples, to the function that it turned out
 * to be in. */
struct event_late_name {
    uint32_t location, function;
};

/** A node of the tree of stacks. */
struct event_stack {
    uint32_t id, caller, location;
};

/** Names a thread; a later one for the same thread renames it. */
struct event_thread {
    uint32_t pid, tid;
    const char *name;
};

enum sample_kind {
    SAMPLE_USER,    /* time in user code */
    SAMPLE_SYSCALL, /* kernel time; the innermost user location is the system call instruction */
    SAMPLE_TRAP,    /* kernel time; that location faulted or was interrupted */
    SAMPLE_FAULT,   /* not time: page faults, sampled when kernel time cannot be */
    SAMPLE_KERNEL,  /* kernel time, for an unknown reason; the innermost location's own */
    SAMPLE_OTHER,   /* not time: of a meter, whose events it weighs; or only counted */
    SAMPLE_KIND_COUNT
};

struct event_sample {
    uint32_t pid, tid;
    uint64_t time;
    uint64_t weight; /* nanoseconds of CPU time; for SAMPLE_FAULT, faults */
    uint32_t stack;  /* its innermost node */
    enum sample_kind kind;
    bool whole;     /* the stack reaches the entry of its program or thread */
    uint32_t meter; /* or 0 */
};

enum wait_reason {
    WAIT_SLEEP,   /* for input, a lock, a timer or a child */
    WAIT_DISK,    /* uninterruptibly */
    WAIT_STOPPED, /* by a signal */
    WAIT_CPU,     /* ready to run; it has no stack */
    WAIT_REASON_COUNT
};

/** Time that a thread spent off the CPU. */
struct event_wait {
    uint32_t pid, tid;
    uint64_t time; /* its end */
    uint64_t duration_ns;
    uint32_t stack; /* 0 if it could not be read */
    enum wait_reason reason;
};

/** The source position of a function's bytes from `offset` up to the next row. */
struct code_line {
    uint32_t offset;
    struct source_frame source; /* the innermost */
    /* If that is in a system header, the program's own file and line that it was inlined at.
     * Otherwise the line is 0. The function is not stored. */
    struct source_frame own;
};

/** A hot function's machine code, stored once. */
struct event_code {
    uint32_t function;
    const uint8_t *bytes;
    size_t size;
    const struct code_line *lines;
    size_t line_count;
};

enum notice_topic {
    NOTICE_SAMPLING, /* something that sampling missed or substituted */
    NOTICE_TRACING,  /* why there are no bursts, or none in some process or code */
    NOTICE_HEAP,     /* what --heap could not see */
};

/** Something the reader of a report must know: one sentence, with the remedy if there is one. */
struct event_notice {
    enum notice_topic topic;
    const char *text;
};

/** The last event of a complete recording. */
struct event_end {
    uint64_t time;
    uint64_t user_ns, system_ns; /* of the program and the children it waited for */
    uint64_t lost;               /* samples */
    uint32_t status;             /* as a shell gives it */
    bool detached; /* the recorder did not see the program exit, so there is no status */
    bool delayed;  /* it let the program run for a while before it began */
};

struct function_count {
    uint32_t function;
    uint64_t instructions;
};

/** One burst: how many instructions each function ran in a timed stretch. */
struct event_rate {
    uint32_t pid, tid;
    uint64_t time;
    uint64_t duration_ns;  /* CPU time of the stretch; 0 if it could not be timed */
    uint64_t instructions; /* in the stretch, including functions too small to list */
    uint64_t hidden;       /* instructions in the whole burst, none of which were sampled */
    const struct function_count *counts;
    size_t count;
    uint32_t weight; /* how much of the run it stands for, beside the other bursts */
};

struct insn_behaviour {
    uint32_t offset;
    uint64_t stat[INSN_STAT_COUNT];
};

/** A taken branch, as often as traces saw it. */
struct edge {
    uint32_t offset;      /* of the branch */
    uint32_t to_function; /* or 0 */
    uint32_t to_offset;
    uint64_t count, mispredicted;
};

/** What bursts, or an exact run, saw of one function since its last such event. These add up. */
struct event_behaviour {
    uint32_t function;
    uint64_t stat[FUNCTION_STAT_COUNT];
    const struct insn_behaviour *insns; /* by rising offset */
    size_t insn_count;
    const struct edge *edges;
    size_t edge_count;
};

enum prediction_outcome {
    OUTCOME_UNKNOWN,
    OUTCOME_PREDICTED,
    OUTCOME_MISPREDICTED,
};

struct branch_record {
    uint32_t from, to; /* locations, of the very addresses */
    uint32_t cycles;   /* since the record before it, or 0 if unknown */
    enum prediction_outcome outcome;
};

/** The latest taken branches of a thread, as the hardware recorded them. */
struct event_branches {
    uint32_t pid, tid;
    uint64_t time;
    bool consecutive;                    /* no kind of branch was left out */
    const struct branch_record *records; /* newest first */
    size_t count;
};

/** Instructions that ran in a row, but for what they called. */
struct offset_run {
    uint32_t first, last;
};

/** A way through a function, from its entry or a loop's head to a return or a repeat.
 * Its count is on the scale of the function's edges. These add up. With no runs, it stands for the
 * paths that are too rare to list. */
struct event_path {
    uint32_t function;
    uint64_t count;
    const struct offset_run *runs;
    size_t run_count;
};

/** One thread's use of a cache line that it wrote often, or lost to another core. */
struct event_line {
    uint32_t pid, tid;
    uint64_t address;
    uint64_t read_bytes, written_bytes; /* a bit for each byte of the line */
    uint32_t function, offset;          /* the instruction that lost it most, else a writer */
    uint64_t lost;                      /* timed accesses that found it gone */
};

/** In an exact run, how often one function called or jumped to the start of another. These add up.
 */
struct event_calls {
    uint32_t caller, callee;
    uint64_t count;
};

/** In an exact run, code that ran natively and so is in no count. */
struct event_untraced {
    uint32_t function;   /* where threads left the cache, or 0 for a whole process */
    const char *process; /* its name, or "" */
    const char *reason;  /* worded to follow "because" */
    uint64_t times;
    uint64_t cpu_ns; /* 0 if it could not be measured */
};

struct function_bytes {
    uint32_t function; /* or 0 */
    uint64_t bytes;
};

/** The heap of all processes at one time, in bytes that were asked for. A recording has none of
 * these unless an allocator was hooked. */
struct event_heap {
    uint64_t time;
    uint64_t live_bytes;
    uint64_t high_bytes;            /* the most since the last such event */
    uint64_t peak_bytes, peak_time; /* so far */
    bool exact;                     /* every call was seen; otherwise all figures are estimates */
    bool leaks_known;
    const struct function_bytes *holders; /* the allocator's callers that hold over 2% of it */
    size_t holder_count;
};

/** All that one stack has allocated so far. A later event for the same stack replaces it. */
struct event_heap_stack {
    uint32_t stack; /* its innermost frame called the allocator; 0 if it is unknown */
    uint64_t allocations, bytes;
    uint64_t bytes_error; /* the standard error that sampling gives `bytes` */
    uint64_t short_lived; /* blocks */
    uint64_t peak_bytes;  /* live at the heap's peak */
    uint64_t leaked_blocks, leaked_bytes;
};

struct event {
    enum event_type type;
    union {
        struct event_run run;
        struct event_origin origin;
        struct event_machine machine;
        struct event_module module;
        struct event_function function;
        struct event_location location;
        struct event_late_name late_name;
        struct event_stack stack;
        struct event_thread thread;
        struct event_sample sample;
        struct event_code code;
        struct event_notice notice;
        struct event_end end;
        struct event_rate rate;
        struct event_behaviour behaviour;
        struct event_line line;
        struct event_object object;
        struct event_data_type data_type;
        struct event_accesses accesses;
        struct event_footprint footprint;
        struct event_fault fault;
        struct event_path path;
        struct event_wait wait;
        struct event_calls calls;
        struct event_untraced untraced;
        struct event_heap heap;
        struct event_heap_stack heap_stack;
        struct event_branches branches;
        struct event_meter meter;
        struct event_reading reading;
        struct event_region region;
        struct event_region_switch region_switch;
        struct event_region_totals region_totals;
        struct event_region_limit region_limit;
    };
};

/** Where events go: a file, a profile or a test. */
struct event_sink {
    void (*take)(void *context, const struct event *event);
    void *context;
};

static inline void event_emit(const struct event_sink *sink, const struct event *event)
{
    sink->take(sink->context, event);
}
