#include "import/perf_relay.h"
#include "test.h"

enum {
    LARGEST_BODY = UINT16_MAX - 8
};

struct numbers {
    unsigned count, taken;
    GThread *caller;
    struct perf_event event;
};

static size_t size_of(unsigned number)
{
    return number % 50 == 7 ? LARGEST_BODY : number * 37 % 1000;
}

static void give(void *source, perf_order_taker *take, void *taker)
{
    const struct numbers *numbers = source;
    static uint8_t body[LARGEST_BODY];
    for (unsigned i = 0; i < numbers->count; i++) {
        memset(body, (int)i, size_of(i));
        struct raw_record record = {i, (uint16_t)~i, reader_over(body, size_of(i))};
        take(taker, i % 2 ? &numbers->event : NULL, &record, UINT64_MAX - i);
    }
}

static void check(void *taker, const struct perf_event *event, const struct raw_record *record,
                  uint64_t time)
{
    struct numbers *numbers = taker;
    unsigned i = numbers->taken++;
    static uint8_t body[LARGEST_BODY];
    memset(body, (int)i, size_of(i));
    assert_ptr_equal(g_thread_self(), numbers->caller);
    assert_ptr_equal(event, i % 2 ? &numbers->event : NULL);
    assert_true(record->type == i && record->misc == (uint16_t)~i && time == UINT64_MAX - i);
    assert_int_equal((uintptr_t)record->body.at % 8, 0);
    assert_int_equal(reader_left(&record->body), size_of(i));
    assert_memory_equal(record->body.at, body, size_of(i));
}

TEST(records_of_any_size_and_number_arrive_whole_and_in_order)
{
    const unsigned counts[] = {0, 1, 10000};
    for (size_t i = 0; i < G_N_ELEMENTS(counts); i++) {
        struct numbers numbers = {.count = counts[i], .caller = g_thread_self()};
        perf_relay(give, &numbers, check, &numbers);
        assert_int_equal(numbers.taken, counts[i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(records_of_any_size_and_number_arrive_whole_and_in_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
