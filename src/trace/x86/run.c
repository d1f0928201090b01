#include "trace/x86/run.h"

#include "base/clock.h"

enum {
    MOST_WAITING_NS = 4000000, /* for translation, in one burst */
    MOST_BRIEF_WAITING_NS = 2000000,
    MODE_PATIENCE = 3, /* besides that, a mode may last this many times its CPU time */
    TYPICAL_STOP_NS = 50000,
    LONGEST_RESUME_NS = 20000,
    LISTENING_NS = 100000,   /* for the next miss. Any longer would slow a hyperthread's sibling */
    BELL_PATIENCE = 1 << 16, /* a millisecond or so */
};

/** One time from resuming the thread to its next stop. */
struct stint {
    enum mode mode;
    uint64_t entry, cpu_ns, deadline;
};

void run_write(struct run *run, int32_t offset, uint64_t value)
{
    run->over |= !arenas_write(&run->phases->cache->arenas, offset, &value, sizeof value);
}

static bool logs_are_full(const struct phases *phases)
{
    return phases->logged && phases->head.cursor[MODE_TRACE] >= 0 &&
           phases->head.cursor[MODE_TIME] >= 0;
}

static bool has_waited_enough(const struct phases *phases)
{
    return phases->waiting_ns > (phases->brief ? MOST_BRIEF_WAITING_NS : MOST_WAITING_NS);
}

static uint64_t enter(struct phases *phases, uint64_t pc, enum mode mode, bool missed)
{
    uint64_t asked = clock_now(), entry = cache_enter(phases->cache, pc, mode, missed);
    phases->waiting_ns += clock_now() - asked;
    return entry;
}

/** The head is read only once the bell rings, as the rest of it holds still from then on. */
static bool is_ringing(struct phases *phases)
{
    const struct arenas *arenas = &phases->cache->arenas;
    uint32_t ringing;
    return arenas_read(arenas, CONTROL(head.bell.ringing), &ringing, sizeof ringing) && ringing &&
           arenas_read(arenas, CONTROL(head), &phases->head, CONTROL(head.bell));
}

/** With no entry, sends the thread to its stop. */
static void answer(struct run *run, uint64_t entry)
{
    const struct arenas *arenas = &run->phases->cache->arenas;
    const uint8_t silent = 0;
    entry = entry ?: arenas->all[0].routines.way_out;
    if (arenas_write(arenas, CONTROL(head.bell.answer), &entry, sizeof entry))
        arenas_write(arenas, CONTROL(head.bell.ringing), &silent, sizeof silent);
}

/** Translates what the running thread rings for, while it keeps ringing. Returns how long the
 * thread has run meanwhile. */
static uint64_t serve(struct run *run, const struct stint *stint)
{
    struct phases *phases = run->phases;
    uint64_t start = clock_now(), now = start, waited = 0;
    for (uint64_t latest = start;
         now < MIN(latest + LISTENING_NS, stint->deadline) && now - start - waited < stint->cpu_ns;
         now = clock_now()) {
        if (!is_ringing(phases))
            continue;
        uint64_t entry = logs_are_full(phases) || has_waited_enough(phases)
                             ? 0
                             : enter(phases, phases->head.target, stint->mode, true);
        if (!entry)
            break;
        answer(run, entry);
        phases->misses++;
        run->answers++;
        latest = clock_now();
        waited += latest - now;
    }
    run_write(run, CONTROL(head.bell.patience), 0);
    if (is_ringing(phases))
        answer(run, 0);
    run->answering_ns += waited;
    return clock_now() - start - waited;
}

static enum stop run_stint(struct run *run, const struct stint *stint)
{
    struct phases *phases = run->phases;
    struct arenas *arenas = &phases->cache->arenas;
    struct user_regs_struct *regs = &phases->tracee->regs;
    regs->rip = stint->entry;
    regs->gs_base = arenas->control;
    const struct bell bell = {.patience = BELL_PATIENCE};
    bool listens = run->expects_misses && phases->spare_cpu &&
                   arenas_write(arenas, CONTROL(head.bell), &bell, sizeof bell);
    tracee_start(phases->tracee);
    uint64_t ran = listens ? serve(run, stint) : 0;
    enum stop stop = tracee_finish(phases->tracee, stint->cpu_ns - MIN(ran, stint->cpu_ns));
    run->resumes++;
    // If the state cannot be read, the thread is left to find its own way out.
    bool recovered = stop != STOP_GONE && arenas_recover(arenas, regs, &phases->head);
    arenas->stranded |= !recovered && stop != STOP_GONE;
    if (recovered) {
        regs->gs_base = 0;
        tracee_store(phases->tracee);
    }
    run->over |= !recovered || !tracee_is_held(phases->tracee) || logs_are_full(phases);
    return stop;
}

static uint64_t through_gauge(struct run *run, uint64_t entry)
{
    const uint64_t unset = 0;
    run_write(run, CONTROL(head.gauge_resume), entry);
    run_write(run, CONTROL(head.gauge_start), unset);
    return run->phases->cache->arenas.all[0].routines.gauge;
}

static void read_gauge(struct phases *phases)
{
    if (!phases->head.gauge_end)
        return;
    phases->gauge_ticks += phases->head.gauge_end - phases->head.gauge_start;
    phases->gauges++;
}

/** The part of the thread's CPU time that was not the program's. */
static uint64_t overhead_ns(const struct run *run)
{
    return run->resumes * MIN(run->phases->pacing->resume_ns, LONGEST_RESUME_NS) +
           run->answering_ns;
}

uint64_t run_mode(struct run *run, enum mode mode, uint64_t cpu_ns, bool gauge)
{
    struct phases *phases = run->phases;
    struct tracee *tracee = phases->tracee;
    uint64_t start = tracee_cpu_time(tracee), before = start, used = 0, deadline = 0;
    run->answering_ns = run->resumes = run->answers = 0;
    cpu_ns = MAX(cpu_ns >> phases->halvings, 2 * SHORTEST_RUN_NS);
    for (bool missed = false; !run->over && used + SHORTEST_RUN_NS < cpu_ns; gauge = false) {
        run->over |= missed && has_waited_enough(phases);
        if (run->over || (deadline && clock_now() > deadline))
            break;
        uint64_t entry = enter(phases, tracee->regs.rip, mode, missed);
        if (!entry)
            phases->gave_up_at = tracee->regs.rip;
        if (entry && gauge)
            entry = through_gauge(run, entry);
        deadline = deadline ?: clock_now() + cpu_ns * MODE_PATIENCE + MOST_WAITING_NS;
        run->over |= !entry || !tracee_is_held(tracee);
        if (run->over)
            break;
        phases->misses += missed;
        phases->waiting_ns += missed ? TYPICAL_STOP_NS : 0;
        missed =
            run_stint(run, &(struct stint){mode, entry, cpu_ns - used, deadline}) == STOP_SYSCALL;
        run->expects_misses = missed;
        if (gauge)
            read_gauge(phases);
        uint64_t now = MAX(tracee_cpu_time(tracee), before), *least = &phases->pacing->resume_ns;
        *least = *least ? MIN(*least, now - before) : now - before;
        used = now - start - MIN(now - start, overhead_ns(run));
        before = now;
    }
    return used;
}
