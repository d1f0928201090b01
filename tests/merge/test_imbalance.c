/* The work of ranks that all use the same CPU time. */
#include "analysis/imbalance.h"
#include "merge/parts.h"
#include "workbench.h"

enum {
    RANKS = 4,
    SAMPLES = 1000
};

/** Each rank spins in MPI for as long as it does not work. */
static void record_job(const unsigned solve[RANKS], const unsigned pack[RANKS])
{
    for (unsigned rank = 0; rank < RANKS; rank++) {
        struct part *part = part_begin(text_of("a.rank%u.stallmap", rank), rank_of(rank, RANKS));
        fake_stack(part->fake, "main;solve;pack");
        fake_samples(part->fake, "main;solve", solve[rank] / 2);
        fake_samples(part->fake, "main;solve;/lib/libm.so.6!exp", solve[rank] / 2);
        fake_samples(part->fake, "main;pack", pack[rank]);
        fake_kernel_samples(
            part->fake, SAMPLE_SYSCALL,
            "main;/lib/libmpi.so.40!wait;/lib/libc.so.6!sched_yield;[kernel]!schedule",
            SAMPLES - solve[rank] - pack[rank]);
        part_end(part);
    }
}

static const char ALL[] = "a.rank3.stallmap a.rank0.stallmap a.rank1.stallmap a.rank2.stallmap";

TEST(spinning_does_not_hide_the_busy_rank)
{
    record_job((unsigned[]){200, 200, 800, 200}, (unsigned[]){100, 100, 100, 100});
    AUTO(merged) merged = merged_read(ALL);
    AUTO(imbalance) imbalance = imbalance_create(merged->profile);
    assert_true(imbalance->whole.matters);
    assert_int_equal(imbalance->whole.busiest, 2);
    assert_between(imbalance->whole.imbalance, 0.499, 0.501);
    assert_between(imbalance->mpi_share, 0.549, 0.551);
    const struct spread *spreads = (const void *)imbalance->functions->data;
    assert_int_equal(imbalance->functions->len, 2);
    assert_string_equal(spreads[0].function->name, "solve");
    assert_between(spreads[0].excess, 449e6, 451e6);
    assert_false(spreads[1].matters);
    assert_int_equal(merged->diagnosis->findings->len, 0); // not the calls of sched_yield
}

TEST(the_summary_the_table_and_json_show_it)
{
    record_job((unsigned[]){200, 200, 800, 200}, (unsigned[]){100, 100, 100, 100});
    const char *summary = shell("$STALLMAP report --width 300");
    assert_contains(summary, "4 ranks; 55% of the CPU time is in MPI");
    assert_contains(summary, "rank 2 works for 900 ms, the mean rank for 450 ms");
    assert_contains(summary, "solve (800 ms on rank 2, mean 350 ms)");
    assert_contains(shell("$STALLMAP report --by rank | tr -s ' '"),
                    "\n 2 900 ms 200%* 10% 1.00 s");
    assert_contains(shell("$STALLMAP report --by rank -f pack | tr -s ' '"), "\n 2 100 ms 100% ");
    assert_string_equal(shell("$STALLMAP report --json | python3 -c \"import json, sys\n"
                              "d = json.load(sys.stdin); i = d['imbalance']\n"
                              "print(d['ranks'][i['busiest']]['rank'], i['imbalance'], "
                              "i['functions'][0]['name'], d['ranks'][0]['mpi_seconds'])\""),
                        "2 0.5 solve 0.7");
    assert_contains(shell("$STALLMAP report --by rank --csv"), "\n2,4,\"7.0\",\"node\",");
    assert_contains(shell("$STALLMAP report a.rank[01].stallmap"), "2 of 4 ranks");
    assert_contains(shell("$STALLMAP report a.rank1.stallmap"), "only rank 1 of 4");
}

TEST(even_totals_do_not_hide_uneven_phases)
{
    record_job((unsigned[]){600, 200, 200, 200}, (unsigned[]){100, 500, 500, 500});
    assert_contains(shell("$STALLMAP report --width 300"),
                    "about even. Uneven: solve (600 ms on rank 0, mean 300 ms),");
}

TEST(the_luck_of_sampling_is_no_imbalance)
{
    record_job((unsigned[]){60, 100, 70, 66}, (unsigned[]){1, 9, 0, 2});
    assert_contains(shell("$STALLMAP report"), "no imbalance of work stands out");
}

TEST(ranks_of_two_jobs_get_no_verdict)
{
    record_job((unsigned[]){200, 200, 800, 200}, (unsigned[]){100, 100, 100, 100});
    struct event_origin origin = rank_of(0, RANKS);
    origin.job = "8.0";
    part_end(part_begin("b.stallmap", origin));
    const char *summary = shell("$STALLMAP report .");
    assert_contains(summary, "5 recordings, of more than one job");
    assert_null(strstr(summary, "alance:"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_WORKBENCH(spinning_does_not_hide_the_busy_rank),
        ON_WORKBENCH(the_summary_the_table_and_json_show_it),
        ON_WORKBENCH(even_totals_do_not_hide_uneven_phases),
        ON_WORKBENCH(the_luck_of_sampling_is_no_imbalance),
        ON_WORKBENCH(ranks_of_two_jobs_get_no_verdict),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
