#include "collect/wait_sampler.h"

#include "process/memory.h"

enum {
    REPORT_INTERVAL_NS = 900000000,
    STACK_SIZE = 65536,
    FIRST_ARGUMENT = 5, /* rdi, where vfork keeps its return address */
};

void wait_sampler_init(struct wait_sampler *waits, struct thread_id thread, uint64_t time,
                       uint64_t queued_ns)
{
    *waits = (struct wait_sampler){.thread = thread,
                                   .time = time,
                                   .activity.queued_ns = queued_ns,
                                   .queued_ns = queued_ns,
                                   .report_time = time};
}

static struct perf_record fields_of(const struct wait_sampler *waits, enum wait_reason reason,
                                    enum wait_stage stage, uint64_t ns)
{
    return (struct perf_record){.type = RECORD_WAIT,
                                .pid = (uint32_t)waits->thread.pid,
                                .tid = (uint32_t)waits->thread.tid,
                                .time = waits->time,
                                .wait = {.place.weight = ns, .reason = reason, .stage = stage}};
}

static void report_blocked(struct wait_sampler *waits, enum wait_stage stage, GPtrArray *records)
{
    if (!waits->blocked)
        return;
    struct perf_record fields = fields_of(waits, waits->reason, stage, waits->unreported_ns);
    g_ptr_array_add(records, perf_record_copy(&fields));
    waits->unreported_ns = 0;
    waits->blocked = stage != WAIT_ENDS;
}

static void report_queued(struct wait_sampler *waits, GPtrArray *records)
{
    if (waits->activity.queued_ns <= waits->queued_ns)
        return;
    struct perf_record fields =
        fields_of(waits, WAIT_CPU, WAIT_ENDS, waits->activity.queued_ns - waits->queued_ns);
    g_ptr_array_add(records, perf_record_copy(&fields));
    waits->queued_ns = waits->activity.queued_ns;
}

static void begin(struct wait_sampler *waits, const struct host *host, int activity_fd, uint64_t ns,
                  GPtrArray *records)
{
    struct perf_record fields = fields_of(waits, waits->reason, WAIT_BEGINS, ns);
    struct perf_sample *place = &fields.wait.place;
    struct blockage blockage;
    uint8_t stack[STACK_SIZE];
    if (blockage_read(host, waits->thread.tid, &blockage)) {
        fields.wait.in_syscall = blockage.in_syscall;
        place->registers.kind = ARCH_NATIVE;
        place->ip = place->registers.value[ARCH_PC] = blockage.pc;
        place->registers.value[ARCH_SP] = blockage.sp;
        place->registers.value[FIRST_ARGUMENT] = blockage.arguments[0];
        place->stack = (struct stack_copy){
            blockage.sp, stack, memory_copy(waits->thread.tid, blockage.sp, stack, sizeof stack)};
    }
    // If it has run meanwhile, the copy may be a mixture of two stacks.
    struct activity after;
    if (!activity_read(activity_fd, &after) || after.arrivals != waits->activity.arrivals)
        place->stack.size = 0;
    g_ptr_array_add(records, perf_record_copy(&fields));
    waits->blocked = true;
}

static bool find_reason(char state, enum wait_reason *reason)
{
    // A tracing stop is most likely our own.
    *reason = state == 'D' ? WAIT_DISK : state == 'T' ? WAIT_STOPPED : WAIT_SLEEP;
    return state && strchr("SIDT", state);
}

void wait_sampler_look(struct wait_sampler *waits, const struct host *host, int activity_fd,
                       const struct glance *glance, uint64_t time, GPtrArray *records)
{
    uint64_t elapsed = time - waits->time;
    enum wait_reason reason;
    bool blocked = find_reason(glance->status.state, &reason);
    if (!blocked || !activity_equal(&waits->activity, &glance->activity))
        report_blocked(waits, WAIT_ENDS, records);
    waits->time = time;
    waits->activity = glance->activity;
    waits->reason = reason;
    if (waits->blocked)
        waits->unreported_ns += elapsed;
    else if (blocked)
        begin(waits, host, activity_fd, elapsed, records);
    if (time >= waits->report_time + REPORT_INTERVAL_NS) {
        report_blocked(waits, WAIT_GOES_ON, records);
        report_queued(waits, records);
        waits->report_time = time;
    }
}

void wait_sampler_finish(struct wait_sampler *waits, GPtrArray *records)
{
    report_blocked(waits, WAIT_ENDS, records);
    report_queued(waits, records);
}
