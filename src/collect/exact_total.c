#include "collect/exact_total.h"

#include "base/clock.h"
#include "process/target.h"
#include "trace/exact.h"

enum {
    FREQUENCY = 199,
    CHECK_INTERVAL_NS = 8000000
};

struct tally {
    struct exact_total *total;
    uint64_t native_ns, longest_ns;
    bool released;
};

static void on_born(G_GNUC_UNUSED void *context, G_GNUC_UNUSED struct thread_id thread,
                    G_GNUC_UNUSED struct thread_id parent)
{
}

static void on_mapped(G_GNUC_UNUSED void *context, G_GNUC_UNUSED struct thread_id thread,
                      G_GNUC_UNUSED bool exec)
{
}

static void on_ended(G_GNUC_UNUSED void *context, G_GNUC_UNUSED struct thread_id thread)
{
}

static void on_sampled(G_GNUC_UNUSED void *context, G_GNUC_UNUSED struct thread_id thread,
                       G_GNUC_UNUSED const struct exact_sample *sample)
{
}

static void on_counted(void *context, G_GNUC_UNUSED pid_t pid, const struct exact_counts *counts)
{
    struct tally *tally = context;
    for (unsigned i = 0; i < counts->insns->len; i++)
        tally->total->instructions += g_array_index(counts->insns, struct exact_insn, i).count;
}

static void on_strayed(void *context, G_GNUC_UNUSED pid_t pid, G_GNUC_UNUSED uint64_t address,
                       const char *reason, uint64_t cpu_ns)
{
    struct tally *tally = context;
    tally->native_ns += cpu_ns;
    if (!tally->released && cpu_ns >= tally->longest_ns) {
        tally->longest_ns = cpu_ns;
        g_strlcpy(tally->total->reason, reason, sizeof tally->total->reason);
    }
}

static void on_released(void *context, G_GNUC_UNUSED pid_t pid, const char *reason)
{
    struct tally *tally = context;
    tally->released = true;
    g_strlcpy(tally->total->reason, reason, sizeof tally->total->reason);
}

struct error *exact_total_count(const struct host *host, char *const *argv,
                                struct exact_total *total)
{
    *total = (struct exact_total){0};
    struct tally tally = {.total = total};
    const struct exact_observer observer = {&tally,     on_born,    on_mapped,  on_ended,
                                            on_sampled, on_counted, on_strayed, on_released};
    AUTO(target) target = NULL;
    TRY(target_launch(argv, &target));
    AUTO(exact) exact = NULL;
    TRY(exact_create(host, &observer, FREQUENCY, &exact));
    TRY(exact_start(exact, target->launch, &total->status));
    while (!target_is_over(target))
        exact_run(exact, clock_now() + CHECK_INTERVAL_NS);
    exact_finish(exact);
    struct launch_outcome outcome = target_finish(target);
    uint64_t cpu_ns = MAX(outcome.user_ns + outcome.system_ns, tally.native_ns + 1);
    total->status = outcome.status;
    total->native_share = tally.released ? 1 : (double)tally.native_ns / (double)cpu_ns;
    return NULL;
}
