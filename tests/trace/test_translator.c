/* The translator against single-stepping. Wherever a thread stops in the code cache, the state that
 * is recovered must be one that the native run passes through, in order and with none left out.
 * TRANSLATOR_SEEDS=N tries N programs in each case. */
#include "test.h"
#include "trace/reference.h"
#include "trace/x86/replay.h"

#include <inttypes.h>
#include <sched.h>
#include <signal.h>

enum {
    MOST_STEPS_AN_INSN = 2000,
    ROOMY_LOG = -8 * TIME_LOG_WORDS,
    PATIENCE = 5,
    TIGHT_LOG = -400,
};

struct trial {
    uint32_t seed;
    struct subject *subject;
    GArray *moments;
    unsigned reached; /* the last moment matched */
    struct control_head head;
    unsigned exits, answers;
    bool listens; /* and answers the bell, for counting */
};

static struct core *core;

static const struct native_moment *moment_at(const struct trial *trial, unsigned index)
{
    return &g_array_index(trial->moments, struct native_moment,
                          MIN(index, trial->moments->len - 1));
}

/** Checks the state at one stop. False if the thread has left the cache. */
static bool check_stop(struct trial *trial)
{
    struct snapshot now = subject_snapshot(trial->subject);
    uint64_t stopped_at = now.regs.rip;
    bool inside = arenas_recover(&trial->subject->cache.arenas, &now.regs, &trial->head);
    const struct native_moment *last = moment_at(trial, trial->reached);
    const struct native_moment *next = moment_at(trial, trial->reached + 1);
    if (last != next && !moment_difference(next, &now))
        trial->reached++;
    else if (next->jumps && !moment_difference(next + 1, &now))
        trial->reached += 2;
    else if (moment_difference(last, &now))
        fail_msg("seed %u, moment %u, `%s`, stopped at %#" PRIx64 ": %s differs", trial->seed,
                 trial->reached, last->text, stopped_at,
                 moment_difference(now.regs.rip == next->state.regs.rip ? next : last, &now));
    return inside;
}

static void answer_bell(struct trial *trial)
{
    struct cache *cache = &trial->subject->cache;
    // Only once it has gone round its loop, and not at the program's end.
    if (!trial->listens || !trial->head.bell.ringing ||
        trial->subject->tracee.regs.rax != PATIENCE - 2 ||
        trial->reached + 1 >= trial->moments->len)
        return;
    struct bell bell = {PATIENCE, cache_enter(cache, trial->head.target, MODE_COUNT, true), 0};
    assert_int_not_equal(bell.answer, 0);
    assert_true(arenas_write(&cache->arenas, CONTROL(head.bell), &bell, sizeof bell));
    trial->answers++;
}

/** Steps until the thread leaves the cache by itself, as it would with no tracer. */
static void step_from(struct trial *trial, uint64_t entry)
{
    struct subject *subject = trial->subject;
    struct user_regs_struct *regs = &subject->tracee.regs;
    regs->rip = entry;
    regs->gs_base = subject->cache.arenas.control;
    for (unsigned idle = 0, reached = trial->reached; check_stop(trial); idle++) {
        if (reached != trial->reached)
            idle = 0;
        reached = trial->reached;
        assert_true(idle < MOST_STEPS_AN_INSN);
        // One turn of the gauge is like any other.
        if (entry == subject->cache.arenas.all[0].routines.gauge &&
            (regs->rcx == GAUGE_TURNS || regs->rcx == GAUGE_PROBES))
            regs->rcx = 1;
        answer_bell(trial);
        subject_step(subject);
    }
    regs->gs_base = 0;
    trial->exits++;
}

static uint64_t enter(struct trial *trial, enum mode mode)
{
    struct subject *subject = trial->subject;
    uint64_t entry = cache_enter(&subject->cache, subject->tracee.regs.rip, mode, trial->exits);
    assert_int_not_equal(entry, 0);
    return entry;
}

static void restart(struct trial *trial)
{
    subject_rewind(trial->subject);
    trial->reached = trial->exits = 0;
}

static void step_to_end(struct trial *trial, enum mode mode)
{
    while (trial->reached + 1 < trial->moments->len) {
        step_from(trial, enter(trial, mode));
        assert_true(trial->exits < 2 * trial->moments->len);
    }
}

static void write_word(struct trial *trial, int32_t offset, uint64_t value)
{
    assert_true(arenas_write(&trial->subject->cache.arenas, offset, &value, sizeof value));
}

static void check_counters(struct trial *trial, const GArray *logged)
{
    struct cache *cache = &trial->subject->cache;
    g_autofree uint32_t *counters = g_new(uint32_t, cache->counted->len);
    assert_true(arenas_read(&cache->arenas, CONTROL(counters), counters, cache->counted->len * 4));
    struct table surplus = {0};
    for (unsigned i = 0; i < cache->counted->len; i++) {
        struct block *block = cache->counted->pdata[i];
        const struct op *ops = blocks_ops(&cache->blocks, block);
        for (unsigned j = 0; j < block->count; j++)
            *table_at(&surplus, ops[j].insn.address) += counters[i] / COUNTER_STEP;
    }
    for (unsigned i = 0; logged && i < logged->len; i++) {
        const struct executions *entry = &g_array_index(logged, struct executions, i);
        for (unsigned j = 0; j < entry->block->count; j++)
            *table_at(&surplus, entry->block->ops[j].insn.address) += entry->count;
    }
    for (unsigned i = 0; i + 1 < trial->moments->len; i++)
        *table_at(&surplus, moment_at(trial, i)->state.regs.rip) -= !moment_at(trial, i)->repeats;
    uint64_t address, count;
    for (size_t at = 0; table_next(&surplus, &at, &address, &count);)
        if (count)
            fail_msg("seed %u: the count at %#" PRIx64 " is off by %d", trial->seed, address,
                     (int)count);
    table_deinit(&surplus);
}

/** Checks a stretch against the moments from `at` on, and returns the moment after it. */
static unsigned check_stretch(const struct trial *trial, const struct stretch *stretch, unsigned at)
{
    const uint64_t *words = stretch->words;
    for (const struct op *op = stretch->ops; op < stretch->ops + stretch->count; op++) {
        const struct native_moment *moment = moment_at(trial, at);
        assert_int_equal(op->insn.address, moment->state.regs.rip);
        if (op_words(op) != moment->word_count)
            fail_msg("seed %u: `%s` logs %u words", trial->seed, moment->text, op_words(op));
        for (unsigned i = 0; i < moment->word_count; i++, words++)
            if (*words != moment->words[i])
                fail_msg("seed %u: `%s` logged %#" PRIx64 ", not %#" PRIx64, trial->seed,
                         moment->text, *words, moment->words[i]);
        do
            at++;
        while (moment_at(trial, at)->repeats);
    }
    assert_int_equal(stretch->next, moment_at(trial, at)->state.regs.rip);
    return at;
}

/** Checks that the logs tell the whole run, and that each access that should be timed was. */
static void check_logs(struct trial *trial, struct phases *phases)
{
    phases->head = trial->head;
    unsigned at = 0, probes = 0;
    for (enum mode mode = 0; mode < LOGS; mode++) {
        struct log log;
        log_init(&log, phases, mode, trial->subject->program->thread_base);
        for (struct stretch stretch; log_next(&log, &stretch);) {
            at = check_stretch(trial, &stretch, at);
            assert_int_equal(stretch.words[-1] >> 32, probes);
            for (unsigned i = 0; mode == MODE_TIME && i < stretch.count; i++)
                for (unsigned j = 0; j < stretch.ops[i].insn.access_count; j++)
                    probes += access_is_probed(&stretch.ops[i].insn.accesses[j]);
        }
        // A log's last block has no sequel, so it is not given out.
        const struct block *last =
            log.count ? log.blocks->all->pdata[(uint32_t)log.words[log.at]] : NULL;
        for (unsigned i = 0; last && i < last->count; i += !moment_at(trial, ++at)->repeats)
            continue;
        log_deinit(&log);
    }
    assert_int_equal(at, trial->reached);
}

static struct phases open_logs(struct trial *trial, int64_t trace_start, int64_t time_start)
{
    restart(trial);
    enter(trial, MODE_TRACE);
    write_word(trial, control_cursor(MODE_TRACE), (uint64_t)trace_start);
    write_word(trial, control_cursor(MODE_TIME), (uint64_t)time_start);
    return (struct phases){
        .cache = &trial->subject->cache, .logged = true, .log_start = {trace_start, time_start}};
}

static void try_counting(struct trial *trial)
{
    restart(trial);
    step_to_end(trial, MODE_COUNT);
    check_counters(trial, NULL);
}

/* It leaves the cache only at the end, when nobody answers any more. */
static void try_answering(struct trial *trial)
{
    restart(trial);
    enter(trial, MODE_COUNT);
    write_word(trial, CONTROL(head.bell.patience), PATIENCE);
    trial->listens = true;
    step_to_end(trial, MODE_COUNT);
    check_counters(trial, NULL);
    assert_true(trial->answers > 0);
    assert_int_equal(trial->exits, 1);
}

static void try_carrying(struct trial *trial)
{
    try_counting(trial);
    restart(trial);
    step_to_end(trial, MODE_COUNT);
    unsigned usual_exits = trial->exits;
    struct cache *cache = &trial->subject->cache;
    const uint32_t brim = -COUNTER_STEP;
    for (unsigned i = 0; i < cache->counted->len; i++)
        arenas_write(&cache->arenas, CONTROL(counters) + (int32_t)i * 4, &brim, sizeof brim);
    restart(trial);
    step_to_end(trial, MODE_COUNT);
    for (unsigned i = 1; i < trial->moments->len; i++) {
        uint64_t from = moment_at(trial, i - 1)->state.regs.rip;
        uint64_t to = moment_at(trial, i)->state.regs.rip;
        const struct block *target = blocks_find(&cache->blocks, to);
        if (to < from && target && target->end > from)
            assert_true(trial->exits > usual_exits);
    }
}

static void try_tracing(struct trial *trial)
{
    struct phases phases = open_logs(trial, ROOMY_LOG, ROOMY_LOG);
    step_to_end(trial, MODE_TRACE);
    check_logs(trial, &phases);
}

static void try_timing(struct trial *trial)
{
    struct phases phases = open_logs(trial, TIGHT_LOG, ROOMY_LOG);
    step_to_end(trial, MODE_TRACE);
    check_logs(trial, &phases);
    assert_true(trial->head.probes > 0);
}

/* Also passes through the gauge, and the probes that touch their page first. */
static void try_filling_logs(struct trial *trial)
{
    open_logs(trial, TIGHT_LOG, TIGHT_LOG);
    write_word(trial, CONTROL(head.probes), 224);
    write_word(trial, CONTROL(head.gauge_resume), enter(trial, MODE_TRACE));
    step_from(trial, trial->subject->cache.arenas.all[0].routines.gauge);
    assert_int_not_equal(trial->head.gauge_end, trial->head.gauge_start);
    while (trial->head.cursor[MODE_TIME] < 0 && trial->reached + 1 < trial->moments->len)
        step_from(trial, enter(trial, MODE_TRACE));
    unsigned reached = trial->reached;
    if (reached + 1 < trial->moments->len)
        step_from(trial, enter(trial, MODE_TRACE));
    assert_int_equal(trial->reached, reached);
    assert_true(trial->head.cursor[MODE_TIME] < LOG_SLACK_WORDS * 8);
}

/* Logs every other block. Counters and log together must then hold the whole run. */
static void try_focusing(struct trial *trial)
{
    struct cache *cache = &trial->subject->cache;
    try_counting(trial);
    g_autoptr(GPtrArray) chosen = g_ptr_array_new();
    for (unsigned i = trial->seed % 2; i < cache->blocks.all->len; i += 2)
        g_ptr_array_add(chosen, cache->blocks.all->pdata[i]);
    cache_focus(cache);
    cache_prepare_logging(cache, chosen);
    g_autofree uint32_t *counters = g_new0(uint32_t, cache->counted->len);
    arenas_write(&cache->arenas, CONTROL(counters), counters, cache->counted->len * 4);
    write_word(trial, control_cursor(MODE_TIME), (uint64_t)ROOMY_LOG);
    restart(trial);
    step_to_end(trial, MODE_COUNT);

    g_autoptr(GArray) logged = g_array_new(false, false, sizeof(struct executions));
    struct phases phases = {
        .cache = cache, .logged = true, .log_start = {0, ROOMY_LOG}, .head = trial->head};
    struct log log;
    log_init(&log, &phases, MODE_TIME, 0);
    assert_true(log_instructions(&log, log.count) > 0);
    log_add_counts(&log, logged);
    log_deinit(&log);
    check_counters(trial, logged);
}

static void try_replacing_modules(struct trial *trial)
{
    struct subject *subject = trial->subject;
    try_counting(trial);
    restart(trial);
    uint64_t entry = enter(trial, MODE_COUNT);
    for (unsigned i = 0; subject->image.threaded && i < MODULES; i++) {
        struct witness witness = image_witness(&subject->image, subject->program->base[i]);
        assert_true(!witness.address || memory_write(&subject->memory, witness.address, "new", 3));
    }
    step_from(trial, entry);
    // With threads, it leaves at its first return or indirect branch, and may not come back.
    bool may_go_on = cache_enter(&subject->cache, subject->tracee.regs.rip, MODE_COUNT, true);
    assert_int_equal(trial->reached + 1 < trial->moments->len, subject->image.threaded);
    assert_false(may_go_on);
}

static void try_seeds(void (*attempt)(struct trial *), uint32_t first, uint32_t count)
{
    const char *wanted = g_getenv("TRANSLATOR_SEEDS");
    if (wanted)
        count = (uint32_t)g_ascii_strtoull(wanted, NULL, 10);
    for (uint32_t seed = first; seed < first + count; seed++) {
        struct trial trial = {.seed = seed, .subject = subject_create(seed, core)};
        trial.moments = reference_run(trial.subject);
        attempt(&trial);
        g_array_unref(trial.moments);
        subject_destroy(trial.subject);
    }
}

TEST(counting_keeps_the_state_and_counts_exactly)
{
    try_seeds(try_counting, 100000, 30);
}

TEST(a_thread_goes_on_in_the_cache_when_its_bell_is_answered)
{
    try_seeds(try_answering, 700000, 8);
}

TEST(a_counter_that_carries_leaves_the_cache)
{
    try_seeds(try_carrying, 200000, 6);
}

TEST(tracing_keeps_the_state_and_logs_every_address)
{
    try_seeds(try_tracing, 300000, 14);
}

TEST(timing_takes_over_from_a_full_trace)
{
    try_seeds(try_timing, 400000, 8);
}

TEST(a_focused_cache_logs_some_blocks_and_counts_the_rest)
{
    try_seeds(try_focusing, 600000, 8);
}

TEST(full_logs_leave_the_cache)
{
    try_seeds(try_filling_logs, 500000, 4);
}

TEST(a_library_that_was_replaced_is_not_entered)
{
    try_seeds(try_replacing_modules, 600000, 4);
}

TEST(mapping_that_a_signal_cut_short_is_finished_in_a_later_burst)
{
    struct subject *subject = subject_create(1, core);
    subject_rewind(subject);
    assert_true(cache_map(&subject->cache, subject->program->entry));
    subject->cache.arenas.control = 0;
    assert_int_not_equal(cache_enter(&subject->cache, subject->program->entry, MODE_COUNT, false),
                         0);
    subject_destroy(subject);
}

static int set_up(G_GNUC_UNUSED void **state)
{
    sigset_t child_changed;
    sigemptyset(&child_changed);
    sigaddset(&child_changed, SIGCHLD);
    sigprocmask(SIG_BLOCK, &child_changed, NULL);
    // A step is much quicker when it need not wake another CPU.
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    assert_ok(core_create("skylake", &core));
    return 0;
}

static int tear_down(G_GNUC_UNUSED void **state)
{
    core_destroy(core);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counting_keeps_the_state_and_counts_exactly),
        cmocka_unit_test(a_thread_goes_on_in_the_cache_when_its_bell_is_answered),
        cmocka_unit_test(a_counter_that_carries_leaves_the_cache),
        cmocka_unit_test(tracing_keeps_the_state_and_logs_every_address),
        cmocka_unit_test(timing_takes_over_from_a_full_trace),
        cmocka_unit_test(a_focused_cache_logs_some_blocks_and_counts_the_rest),
        cmocka_unit_test(full_logs_leave_the_cache),
        cmocka_unit_test(a_library_that_was_replaced_is_not_entered),
        cmocka_unit_test(mapping_that_a_signal_cut_short_is_finished_in_a_later_burst),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
