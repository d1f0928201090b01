/* The expected cycles follow from Ice Lake's published latencies and the made-up calibration. */
#include "model/frontend.h"
#include "model/loops.h"
#include "test.h"

struct outcome {
    double cycles[WHAT_IFS];      /* a turn */
    double stat[INSN_STAT_COUNT]; /* a turn, but for those of branches, which are totals */
};

static struct outcome run(struct loop loop)
{
    struct model_result result = synthetic_run(&loop);
    struct outcome outcome = {0};
    double turns = loop.turns ? loop.turns : SYNTHETIC_TURNS;
    for (unsigned i = 0; i < result.tallies->len; i++) {
        const struct tally *tally = &g_array_index(result.tallies, struct tally, i);
        for (int lane = 0; lane < WHAT_IFS; lane++)
            outcome.cycles[lane] += (double)tally->time[lane] / CYCLE_PARTS / turns;
        for (int stat = 0; stat < INSN_STAT_COUNT; stat++)
            outcome.stat[stat] += tally->stat[stat] / (stat < INSN_MODELLED ? 1 : turns);
    }
    model_result_deinit(&result);
    return outcome;
}

#define assert_near(value, expected) assert_between(value, (expected)*0.95, (expected)*1.05)

TEST(a_chain_takes_the_sum_of_its_latencies)
{
    struct outcome outcome = run((struct loop){CODE(multiply_add)});
    assert_near(outcome.cycles[AS_IS], 4 + 4);
    assert_between(outcome.cycles[CORE_NO_LATENCY], 0.5, 1.1);
    assert_near(outcome.cycles[CORE_NO_PORT_LIMIT], 8);
}

TEST(independent_work_takes_its_share_of_the_width)
{
    // 19 instructions, and a fused decrement and branch.
    assert_near(run((struct loop){CODE(wide)}).cycles[AS_IS], 20 / 5.0);
    assert_near(run((struct loop){CODE(wide), .width = 2.5}).cycles[AS_IS], 20 / 2.5);
}

LOOP(indexed, ".rept 4; cmp rax, [rdi + rcx]; nop; nop; nop; .endr; nop; nop; nop; nop");
LOOP(updating,
     ".rept 4; xor eax, eax; add rax, [rdi + rcx]; nop; nop; nop; .endr; .rept 4; nop; .endr");
LOOP(unfusable, "or al, 1; jz 1f; 1: cmp al, 1; js 1f; 1: cmp byte ptr [rdi], 1; jz 1f; 1:"
                ".rept 8; nop; .endr");
LOOP(portless, "xor eax, eax; xor ebx, ebx; xor ecx, ecx; pxor xmm0, xmm0;"
               "add r8, 1; add r9, 1; add r10, 1; add r11, 1; add r12, 1");
LOOP(remainders, "mov rax, rdx; xor edx, edx; div rcx");

TEST(only_some_pairs_stay_fused)
{
    assert_near(run((struct loop){CODE(indexed)}).cycles[AS_IS], 25 / 5.0);
    assert_near(run((struct loop){CODE(updating)}).cycles[AS_IS], 25 / 5.0);
    assert_near(run((struct loop){CODE(unfusable)}).cycles[AS_IS], 15 / 5.0);
}

TEST(zeroing_takes_no_port)
{
    assert_near(run((struct loop){CODE(portless)}).cycles[AS_IS], 10 / 5.0);
}

TEST(a_remainder_comes_after_its_quotient)
{
    assert_near(run((struct loop){CODE(remainders)}).cycles[AS_IS], 14 + 4);
}

TEST(one_port_bounds_independent_multiplications)
{
    struct outcome outcome = run((struct loop){CODE(multiplies)});
    assert_near(outcome.cycles[AS_IS], 6);
    assert_near(outcome.cycles[CORE_NO_PORT_LIMIT], 3);
}

TEST(the_divider_bounds_independent_divisions)
{
    struct outcome outcome = run((struct loop){CODE(divides)});
    assert_near(outcome.cycles[AS_IS], 4);
    assert_between(outcome.cycles[CORE_NO_DIVIDES], 0.4, 1.1);
}

TEST(a_chase_waits_for_each_miss)
{
    assert_near(run((struct loop){CODE(chase)}).cycles[AS_IS], 5);
    struct outcome outcome = run((struct loop){CODE(chase), .access = far_and_random});
    assert_near(outcome.cycles[AS_IS], SYNTHETIC_MEMORY_NS * SYNTHETIC_GHZ + 5);
    assert_near(outcome.cycles[NO_MISSES], 5);
    assert_near(outcome.stat[INSN_CHAINED_MISSES], 1);
    assert_near(outcome.stat[INSN_FAR_MISSES], 1);
}

static struct access_made near_and_random(unsigned turn, unsigned insn)
{
    return (struct access_made){.address = far_and_random(turn, insn).address, .ns = 3};
}

TEST(a_short_latency_holds_when_the_timer_costs_less_than_in_calibration)
{
    double steady = run((struct loop){CODE(chase), .access = near_and_random}).cycles[AS_IS];
    assert_near(steady, 3 * SYNTHETIC_GHZ + 5);
    struct loop drifted = {CODE(chase), .access = near_and_random, .timer_drift_ns = -4};
    assert_near(run(drifted).cycles[AS_IS], steady);
}

TEST(independent_misses_overlap_as_far_as_the_miss_slots_allow)
{
    struct outcome outcome = run((struct loop){CODE(gather), .access = far_and_random});
    assert_near(outcome.cycles[AS_IS], SYNTHETIC_MEMORY_NS * SYNTHETIC_GHZ / 12.0);
    assert_between(outcome.stat[INSN_CHAINED_MISSES], 0, 0);
}

TEST(a_prefetched_stream_is_no_miss)
{
    struct outcome outcome = run((struct loop){CODE(gather), .access = streamed});
    assert_between(outcome.stat[INSN_MISSES], 0, 0);
    assert_near(outcome.stat[INSN_STREAM_LINES], 1);
    assert_near(outcome.stat[INSN_STREAM_STRIDE], 64);
    assert_between(outcome.cycles[AS_IS], 1, 3.2);
}

static bool every_seventh(unsigned turn, G_GNUC_UNUSED unsigned insn)
{
    return turn % 7 == 0;
}

static bool short_random_cycle(unsigned turn, unsigned insn)
{
    return coin(turn % 100, insn);
}

static double misprediction_rate(bool (*taken)(unsigned, unsigned))
{
    struct outcome outcome = run((struct loop){CODE(branchy), .taken = taken});
    // Half of the branches are the loop's own.
    return 2 * outcome.stat[INSN_MISPREDICTED] / outcome.stat[INSN_PREDICTED];
}

TEST(only_a_branch_without_a_pattern_is_mispredicted)
{
    assert_between(misprediction_rate(coin), 0.46, 0.54);
    assert_between(misprediction_rate(every_seventh), 0, 0.005);
    assert_between(misprediction_rate(short_random_cycle), 0, 0.01);
}

/** Of a branch that goes two ways, by a random pattern that repeats. */
static double rate_in_cycle(enum flow flow, unsigned length)
{
    AUTO(core) core = NULL;
    assert_ok(core_create("icelake-server", &core));
    struct frontend frontend;
    frontend_init(&frontend, core, &(struct calibration){.pattern = 65536, .target_pattern = 2048});
    const struct insn branch = {.address = 0x1000, .length = 2, .flow = flow};
    unsigned wrong = 0;
    for (unsigned i = 0; i < 20 * length; i++) {
        struct fetch fetch = {0};
        frontend_branch(&frontend, &branch, coin(i % length, 0) ? 0x2000 : 0x3000, &fetch);
        wrong += i >= 19 * length && fetch.mispredicted;
    }
    frontend_deinit(&frontend);
    return (double)wrong / length;
}

TEST(indirect_branches_have_a_capacity_of_their_own)
{
    assert_between(rate_in_cycle(FLOW_CONDITIONAL, 20000), 0, 0.1);
    assert_between(rate_in_cycle(FLOW_INDIRECT_JUMP, 20000), 0.3, 0.55);
    assert_between(rate_in_cycle(FLOW_INDIRECT_JUMP, 500), 0, 0.05);
}

TEST(a_misprediction_costs_at_least_the_refill)
{
    struct outcome outcome = run((struct loop){CODE(branchy), .taken = coin});
    assert_between(outcome.cycles[AS_IS], SYNTHETIC_MISPREDICT / 2.0,
                   SYNTHETIC_MISPREDICT / 2.0 + 3);
    assert_between(outcome.cycles[NO_MISPREDICTS], 1, 2);
}

TEST(a_wide_load_waits_only_for_a_narrow_store_into_it)
{
    struct outcome blocked = run((struct loop){CODE(narrow_then_wide), .access = one_place});
    assert_near(blocked.cycles[AS_IS], SYNTHETIC_BLOCKED);
    assert_near(blocked.stat[INSN_BLOCKED], 1);
    struct outcome apart = run((struct loop){CODE(narrow_then_wide)});
    assert_between(apart.cycles[AS_IS], 0.6, 1.1);
    assert_between(apart.stat[INSN_BLOCKED], 0, 0);
}

TEST(a_chain_runs_through_memory)
{
    assert_near(run((struct loop){CODE(count_in_memory), .access = one_place}).cycles[AS_IS],
                5 + 1);
}

TEST(a_split_store_takes_its_calibrated_time)
{
    struct outcome outcome = run((struct loop){CODE(store), .access = straddling});
    assert_near(outcome.cycles[AS_IS], 4);
    assert_near(outcome.cycles[NO_HAZARDS], 1);
}

TEST(a_slow_hit_is_a_lost_line_only_where_memory_is_shared)
{
    struct loop loop = {CODE(gather), .access = contended, .shares_memory = true};
    assert_near(run(loop).stat[INSN_LOST], 0.5);
    loop.shares_memory = false;
    assert_between(run(loop).stat[INSN_MISSES], 0, 0);
}

/** After a move to another core, each line of a small array is slow once. */
static struct access_made after_a_move(unsigned turn, G_GNUC_UNUSED unsigned insn)
{
    bool first_visit = turn >= 4 * 1000 && turn < 4 * 1000 + 200;
    return (struct access_made){(1UL << 32) + (uint64_t)turn % 200 * 64, first_visit ? 40 : 0, 0};
}

TEST(a_move_between_cores_is_not_sharing)
{
    struct loop loop = {CODE(gather), .turns = 1000, .access = after_a_move, .shares_memory = true};
    assert_between(run(loop).stat[INSN_LOST], 0, 0);
}

TEST(code_beyond_the_caches_misses_at_each_line)
{
    struct outcome outcome = run((struct loop){CODE(sprawl), .turns = 3});
    assert_near(outcome.stat[INSN_CODE_MISSES], 12000);
    assert_near(outcome.stat[INSN_TARGET_MISSES], 12000);
    assert_between(outcome.cycles[NO_FETCH_DELAYS], 12000, outcome.cycles[AS_IS] / 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_chain_takes_the_sum_of_its_latencies),
        cmocka_unit_test(independent_work_takes_its_share_of_the_width),
        cmocka_unit_test(only_some_pairs_stay_fused),
        cmocka_unit_test(zeroing_takes_no_port),
        cmocka_unit_test(a_remainder_comes_after_its_quotient),
        cmocka_unit_test(one_port_bounds_independent_multiplications),
        cmocka_unit_test(the_divider_bounds_independent_divisions),
        cmocka_unit_test(a_chase_waits_for_each_miss),
        cmocka_unit_test(independent_misses_overlap_as_far_as_the_miss_slots_allow),
        cmocka_unit_test(a_prefetched_stream_is_no_miss),
        cmocka_unit_test(only_a_branch_without_a_pattern_is_mispredicted),
        cmocka_unit_test(a_misprediction_costs_at_least_the_refill),
        cmocka_unit_test(a_wide_load_waits_only_for_a_narrow_store_into_it),
        cmocka_unit_test(a_chain_runs_through_memory),
        cmocka_unit_test(a_split_store_takes_its_calibrated_time),
        cmocka_unit_test(a_slow_hit_is_a_lost_line_only_where_memory_is_shared),
        cmocka_unit_test(a_move_between_cores_is_not_sharing),
        cmocka_unit_test(code_beyond_the_caches_misses_at_each_line),
        cmocka_unit_test(indirect_branches_have_a_capacity_of_their_own),
        cmocka_unit_test(a_short_latency_holds_when_the_timer_costs_less_than_in_calibration),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
