/* A recording's events, summed. All times are nanoseconds of CPU time, unless the run has the trait
 * RUN_WEIGHS_EVENTS. Sums saturate. */
#pragma once

#include "base/scope.h"
#include "profile/branch_sums.h"
#include "profile/data.h"
#include "profile/filter.h"
#include "recording/events.h"

/** What samples say of an instruction, or of a function's own instructions. */
struct sampled {
    uint64_t samples;    /* that landed here */
    uint64_t self_ns;    /* their time */
    uint64_t syscall_ns; /* kernel time in system calls made here */
    uint64_t trap_ns;    /* kernel time in faults and interrupts taken here */
    uint64_t faults;     /* page faults, where kernel time was not sampled */
};

struct profile_insn {
    uint32_t offset;
    struct sampled sampled; /* as they landed: mostly one instruction after the slow one */
    uint64_t stat[INSN_STAT_COUNT];
};

struct profile_module {
    uint32_t id;
    const char *path, *name;
    const char *build_id; /* hex, or "" */
    bool kernel;
    uint64_t modified; /* as in its event */
    uint64_t self_ns, total_ns;
};

/** When a function has stored code, every offset into it, anywhere in the profile, lies inside
 * that code, though not always at the start of an instruction. */
struct profile_function {
    uint32_t id;
    const char *name;
    const struct profile_module *module;
    uint64_t address, size;
    struct sampled sampled;
    uint64_t total_ns; /* with callees, counting recursion once */
    uint64_t calls;    /* of it, in an exact run */
    uint64_t stat[FUNCTION_STAT_COUNT];
    GArray *insns; /* struct profile_insn, by offset: those that have any figure */
    GArray *edges; /* struct edge, by offset: one for each source and target */
    GArray *paths; /* struct event_path, commonest first, each once; its offsets are unchecked */
    const uint8_t *code; /* NULL when the function was too cold to store */
    size_t code_size;
    GArray *lines;                     /* struct code_line, by offset */
    const struct source_frame *source; /* some position in its own text, or NULL */
};

struct profile_location {
    struct profile_function *function;
    uint64_t address;
    const struct source_frame *frames; /* innermost first */
    size_t frame_count;
    struct sampled sampled;
};

/** A node of the tree of stacks. Its caller has a smaller id. */
struct profile_stack {
    uint32_t caller, location;
    uint32_t user_location; /* the innermost location outside the kernel, or 0 */
    uint64_t total_ns;      /* of the samples at and below it */
};

/** A thread; or a process, which has the name of its main thread and a `tid` of 0. */
struct profile_task {
    uint32_t pid, tid;
    const char *name; /* "" when unknown */
    uint32_t threads;
    uint64_t samples, self_ns;
    uint64_t kernel_ns; /* the part of self_ns that was spent in the kernel */
    uint64_t waited_ns; /* off the CPU */
};

struct profile {
    struct filter filter; /* set it before the first event; its strings are borrowed */
    struct event_run run;
    struct event_machine machine; /* all zero without bursts */
    struct event_end end;         /* all zero when the recording has no end */
    bool complete;
    uint64_t samples;      /* sample events of every kind */
    uint64_t time_samples; /* those that stand for time */
    uint64_t whole_stacks; /* time samples whose stack reaches its entry */
    uint64_t sampled_ns;   /* their time: the denominator of every share */
    uint64_t kernel_ns;    /* the part of it that was spent in the kernel */
    uint64_t left_out_ns;  /* sampled time that the filter left out */
    GPtrArray *modules;    /* struct profile_module, at id - 1 */
    GPtrArray *functions;  /* struct profile_function, at id - 1 */
    GArray *rates;         /* struct event_rate, whose function ids are all valid */
    GArray *shared_lines;  /* struct event_line, likewise */
    GArray *calls;         /* struct event_calls, likewise: one a pair, seen through PLT stubs */
    GArray *untraced;      /* struct event_untraced, longest first */
    struct profile_data data;
    struct branch_sums branches;
    GPtrArray *meters;           /* see profile/meters.h */
    GArray *notices;             /* struct event_notice */
    GArray *locations;           /* struct profile_location, at id - 1 */
    GArray *stacks;              /* struct profile_stack, at id - 1 */
    GArray *stack_order;         /* struct stack_visit: private to calls.c */
    GArray *threads;             /* struct profile_task, hottest first */
    GArray *processes;           /* likewise */
    GArray *waits;               /* struct profile_wait, longest first */
    unsigned waits_summed;       /* private to waits.c */
    struct profile_heap *heap;   /* NULL unless an allocator was hooked */
    struct profile_parts *parts; /* NULL unless it is a merge, or says where it was made */
    struct timeline *timeline;   /* see profile/timeline.h */
    struct region_sums *regions; /* see profile/regions.h */
    struct tasks *tasks;         /* private to tasks.c */
    struct intake *intake;       /* private to intake.c */
};

struct profile *profile_create(void);

/** Takes events. One that refers to an undefined id is dropped, and makes the profile incomplete.
 */
struct event_sink profile_sink(struct profile *profile);

/** Call once, after the last event. */
void profile_finish(struct profile *profile, bool damaged);

void profile_destroy(struct profile *profile);
DEFINE_AUTO(profile)

/* These four need a valid id. */

static inline struct profile_stack *profile_stack_at(const struct profile *profile, uint32_t id)
{
    return &g_array_index(profile->stacks, struct profile_stack, id - 1);
}

static inline struct profile_location *profile_location_at(const struct profile *profile,
                                                           uint32_t id)
{
    return &g_array_index(profile->locations, struct profile_location, id - 1);
}

static inline struct profile_function *profile_function_at(const struct profile *profile,
                                                           uint32_t location)
{
    return profile_location_at(profile, location)->function;
}

/** A stack's innermost location. */
static inline struct profile_location *profile_leaf(const struct profile *profile, uint32_t stack)
{
    return profile_location_at(profile, profile_stack_at(profile, stack)->location);
}

/** Seconds since the recording began. */
static inline double profile_seconds_at(const struct profile *profile, uint64_t time)
{
    return (double)(time - MIN(time, profile->run.time)) * 1e-9;
}

/** Its build id, or else its path and time. The caller frees the result. */
char *profile_module_identity(const struct profile_module *module);

/** As profile_source_at, but code from a system header is at the program's line that uses it. */
const struct source_frame *profile_own_source_at(const struct profile_function *function,
                                                 uint32_t offset);

/** The innermost source position of an offset in a function with stored code, or NULL. */
const struct source_frame *profile_source_at(const struct profile_function *function,
                                             uint32_t offset);

/** The instruction at an offset in a function with stored code, as text. The caller frees it. */
char *profile_instruction_at(const struct profile_function *function, uint32_t offset);

/** Some time as a share of all sampled time; NAN when there is none. */
double profile_share(const struct profile *profile, uint64_t ns);

/** Whether kernel time is charged to the user instructions that entered the kernel. */
static inline bool profile_knows_entries(const struct profile *profile)
{
    return profile->run.kernel_sampled && !(profile->run.traits & RUN_ENTRIES_UNKNOWN);
}

/** A sum of weights as nanoseconds; NAN when they count events. */
double profile_nanoseconds(const struct profile *profile, uint64_t ns);

/** The share of time samples whose stack reaches its entry; NAN when there are none, or nothing
 * tells. */
double profile_whole_share(const struct profile *profile);

/** From the start to the end of the run, or of the filter's part of it; NAN when the recording has
 * no end. */
double profile_wall_seconds(const struct profile *profile);

/** The functions that have any time or faults, by falling self time, then total time. In an exact
 * run, those that ran too, and by falling instructions. */
GPtrArray *profile_hottest_functions(const struct profile *profile);

/** The modules that have any time, in the same order. */
GPtrArray *profile_hottest_modules(const struct profile *profile);

/** The part of a path after its last slash, in place. */
const char *path_base(const char *path);
