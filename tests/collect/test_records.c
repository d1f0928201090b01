/* The way from the kernel's bytes to notices, on synthetic records. */
#include "collect/backlog.h"
#include "collect/coverage.h"
#include "collect/ring.h"
#include "workbench.h"

enum {
    RING_SIZE = 512,
    MS = 1000000
};

struct fake_ring {
    struct perf_event_mmap_page control;
    uint8_t data[RING_SIZE];
};

static void put(struct fake_ring *ring, const void *word)
{
    memcpy(ring->data + ring->control.data_head % RING_SIZE, word, sizeof(uint64_t));
    ring->control.data_head += sizeof(uint64_t);
}

static void put_record(struct fake_ring *ring, uint32_t type, uint16_t misc, const uint64_t *words,
                       size_t size)
{
    put(ring, &(struct perf_event_header){type, misc, sizeof(struct perf_event_header) + size});
    for (size_t i = 0; i < size / sizeof *words; i++)
        put(ring, &words[i]);
}

#define PUT(ring, type, misc, ...)                                                                 \
    put_record(ring, type, misc, (uint64_t[]){__VA_ARGS__}, sizeof(uint64_t[]){__VA_ARGS__})
#define THREAD(pid, tid) ((uint64_t)(tid) << 32 | (pid))
#define TRAILER(time) THREAD(7, 8), time, 1

static struct perf_record *parse_plain(G_GNUC_UNUSED void *context, struct reader bytes)
{
    return perf_record_parse(bytes, false);
}

TEST(a_record_that_wraps_around_its_ring_is_whole)
{
    struct fake_ring fake = {.control = {.data_head = RING_SIZE - 16, .data_tail = RING_SIZE - 16}};
    struct ring ring = {&fake.control, fake.data, RING_SIZE};
    uint64_t name = 0;
    memcpy(&name, "server", sizeof "server");
    PUT(&fake, PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC, THREAD(7, 8), name, TRAILER(500));
    PUT(&fake, PERF_RECORD_THROTTLE, 0, 1, 2, 3, TRAILER(550));
    PUT(&fake, PERF_RECORD_LOST, 0, 1, 42, TRAILER(600));

    struct perf_record *comm = ring_take(&ring, parse_plain, NULL),
                       *lost = ring_take(&ring, parse_plain, NULL);
    assert_string_equal(comm->comm.name, "server");
    assert_true(comm->comm.exec);
    assert_int_equal(comm->tid, 8);
    assert_int_equal(comm->time, 500);
    assert_int_equal(lost->lost, 42);
    assert_null(ring_take(&ring, parse_plain, NULL));
    assert_int_equal(fake.control.data_tail, fake.control.data_head);
    perf_record_destroy(comm);
    perf_record_destroy(lost);
}

TEST(a_sample_keeps_only_the_stack_that_was_copied)
{
#ifndef __x86_64__
    skip();
#endif
    struct fake_ring fake = {0};
    struct ring ring = {&fake.control, fake.data, RING_SIZE};
    PUT(&fake, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_KERNEL, 1, 0xf10, THREAD(7, 8), 900,
        0x5000,                                         // time, address
        3, (uint64_t)PERF_CONTEXT_KERNEL, 0xf10, 0xf20, // chain
        PERF_SAMPLE_REGS_ABI_64, 0, 0, 0, 0, 0, 0, 0, 0x7000, 0x401000, 0, 0, 0, 0, 0, 0, 0, 0, 0,
        24, 0xaa, 0xbb, 0xcc, 16);
    PUT(&fake, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, 1, 0x10, THREAD(7, 8), 950, 0, 1000);

    struct perf_record *record = ring_take(&ring, parse_plain, NULL);
    const struct perf_sample *sample = &record->sample;
    uint64_t word = 0;
    assert_true(sample->in_kernel);
    assert_int_equal(sample->address, 0x5000);
    assert_int_equal(sample->kernel.depth, 2);
    assert_int_equal(sample->kernel.addresses[1], 0xf20);
    assert_int_equal(sample->registers.value[ARCH_PC], 0x401000);
    assert_true(stack_copy_read(&sample->stack, 0x7008, &word));
    assert_int_equal(word, 0xbb);
    assert_false(stack_copy_read(&sample->stack, 0x7010, &word));
    assert_null(ring_take(&ring, parse_plain, NULL)); // the second claims a chain that it lacks
    perf_record_destroy(record);
}

static void put_in_backlog(struct backlog *backlog, uint32_t type, uint64_t time, uint64_t horizon)
{
    g_autoptr(GPtrArray) records = g_ptr_array_new();
    g_ptr_array_add(records, perf_record_copy(&(struct perf_record){type, .time = time}));
    backlog_put(backlog, records, horizon);
}

static const char *take_times(struct backlog *backlog)
{
    uint64_t horizon;
    g_autoptr(GPtrArray) batch = backlog_take(backlog, &horizon);
    const char *times = "";
    for (unsigned i = 0; i < batch->len; i++)
        times = text_of("%s %u", times, (unsigned)((struct perf_record *)batch->pdata[i])->time);
    return times;
}

TEST(the_backlog_orders_records_and_holds_back_the_newest)
{
    AUTO(backlog) backlog = backlog_create(1 << 20);
    put_in_backlog(backlog, PERF_RECORD_SAMPLE, 30, 1);
    put_in_backlog(backlog, PERF_RECORD_SAMPLE, 20, 2);
    put_in_backlog(backlog, PERF_RECORD_EXIT, 10, 25);
    assert_string_equal(take_times(backlog), " 10 20");
    backlog_close(backlog);
    assert_string_equal(take_times(backlog), " 30");
}

TEST(a_full_backlog_drops_and_counts_samples_but_keeps_the_rest)
{
    AUTO(backlog) backlog = backlog_create(2 * sizeof(struct perf_record));
    for (uint64_t time = 1; time <= 5; time++)
        put_in_backlog(backlog, PERF_RECORD_SAMPLE, time, 100);
    put_in_backlog(backlog, PERF_RECORD_EXIT, 6, 100);
    assert_string_equal(take_times(backlog), " 1 2 6");
    assert_int_equal(backlog_dropped(backlog), 3);
}

static const char *notices_for(struct coverage coverage)
{
    AUTO(profile) profile = profile_create();
    struct event_sink sink = profile_sink(profile);
    coverage.sampling.frequency = 1000;
    coverage.end.user_ns = 800 * MS;
    coverage.end.system_ns = 200 * MS;
    coverage_emit(&coverage, &sink);
    return notices_of(profile);
}

TEST(what_sampling_missed_is_stated_with_its_size)
{
    struct coverage whole = {.sampling.kernel = true, .totals.sampled_ns = 990 * MS};
    assert_string_equal(notices_for(whole), "");
    assert_contains(notices_for((struct coverage){.totals.sampled_ns = 800 * MS}),
                    "kernel time was not sampled: 0.20 s, 20% of the CPU time");
    assert_contains(notices_for((struct coverage){
                        .sampling.kernel = true, .totals.sampled_ns = 500 * MS, .end.lost = 100}),
                    "did not see 0.40 s, 40% of the CPU time");
    const char *stops = notices_for((struct coverage){.sampling = {.stops = true, .kernel = true},
                                                      .perf_remedy = "change a setting",
                                                      .totals.sampled_ns = 600 * MS,
                                                      .stops = {600, 12 * MS, 100 * MS}});
    assert_contains(stops, "600 stops held threads for at least 12 ms");
    assert_contains(stops, "change a setting");
    assert_contains(stops, "did not see 0.30 s, 30% of the CPU time; ptrace misses");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_WORKBENCH(a_record_that_wraps_around_its_ring_is_whole),
        ON_WORKBENCH(a_sample_keeps_only_the_stack_that_was_copied),
        ON_WORKBENCH(the_backlog_orders_records_and_holds_back_the_newest),
        ON_WORKBENCH(a_full_backlog_drops_and_counts_samples_but_keeps_the_rest),
        ON_WORKBENCH(what_sampling_missed_is_stated_with_its_size),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
