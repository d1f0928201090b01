#include "experiment/fixed_work.h"

#include "base/clock.h"
#include "host/cpu_times.h"

enum {
    RUN_NS = 5000000, /* longer than a turn on a busy CPU */
    TRIAL_PASSES = 20,
    WORDS = 1 << 15
};

/** Independent loads and arithmetic, which a busy sibling thread slows as it does real code. */
static void work(volatile uint64_t *words, uint64_t passes)
{
    for (uint64_t pass = 0; pass < passes; pass++)
        for (unsigned i = 0; i < WORDS; i++)
            words[i] = words[i] * 3 + pass;
}

static void time_runs(double seconds[FIXED_WORK_RUNS])
{
    g_autofree uint64_t *words = g_new0(uint64_t, WORDS);
    work(words, 1);
    uint64_t start = clock_thread_cpu();
    work(words, TRIAL_PASSES);
    uint64_t trial_ns = clock_thread_cpu() - start;
    uint64_t passes = 1 + (uint64_t)TRIAL_PASSES * RUN_NS / MAX(trial_ns, RUN_NS / 100);
    for (int i = 0; i < FIXED_WORK_RUNS; i++) {
        start = clock_now();
        work(words, passes);
        seconds[i] = (double)(clock_now() - start) / 1e9;
    }
}

struct noise_sources *fixed_work_time(const struct host *host, double seconds[FIXED_WORK_RUNS])
{
    g_autoptr(GArray) before = cpu_times_read(host);
    uint64_t start = clock_thread_cpu();
    if (seconds)
        time_runs(seconds);
    else
        g_usleep((gulong)FIXED_WORK_RUNS * RUN_NS / 1000);
    return noise_sources_create(host, before, (double)(clock_thread_cpu() - start) / 1e9);
}
