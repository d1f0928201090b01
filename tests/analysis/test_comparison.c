#include "analysis/steadiness.h"
#include "report/comparison.h"
#include "workbench.h"

#include <math.h>

enum {
    TRIES = 1000,
    MOST_RUNS = 4096
};

/* A machine, and what B does on it besides taking `ratio` times as long. */
struct world {
    const char *name;
    double jitter, drift, outliers, slow_mode, bursts;
    double b_jitter, b_slow_mode;
};

static const struct world WORLDS[] = {
    {"quiet", .jitter = 0.01},
    {"jitter", .jitter = 0.08},
    {"drift", .jitter = 0.01, .drift = 0.02},
    {"outliers", .jitter = 0.02, .outliers = 0.1},
    {"two modes", .jitter = 0.01, .slow_mode = 0.4},
    {"bursts", .jitter = 0.01, .bursts = 0.1},
    {"all", .jitter = 0.02, .drift = 0.01, .outliers = 0.05, .slow_mode = 0.1, .bursts = 0.05},
    {"B jitters more", .jitter = 0.01, .b_jitter = 0.06},
};

struct simulation {
    const struct world *world;
    GRand *random;
    double level;
    bool loaded;
};

static double normal(GRand *random)
{
    double radius = sqrt(-2 * log(1 - g_rand_double(random)));
    return radius * cos(2 * G_PI * g_rand_double(random));
}

static double next_time(struct simulation *simulation, bool is_b)
{
    const struct world *world = simulation->world;
    GRand *random = simulation->random;
    // It wanders, and also climbs steadily, which would count against whichever ran second.
    simulation->level += world->drift * (0.2 + normal(random));
    simulation->loaded ^= g_rand_double(random) < world->bursts;
    double jitter = world->jitter + is_b * world->b_jitter;
    double time = 0.05 * exp(simulation->level + jitter * normal(random));
    if (g_rand_double(random) < world->outliers)
        time /= 1 - 0.95 * g_rand_double(random);
    if (g_rand_double(random) < world->slow_mode + is_b * world->b_slow_mode)
        time *= 1.6;
    return simulation->loaded ? time * g_rand_double_range(random, 1.2, 2) : time;
}

/** Valid until the next call. */
static struct trials *blank(unsigned arms)
{
    static struct run_figures runs[MOST_RUNS];
    static struct trials trials;
    static GPtrArray no_notes;
    trials = (struct trials){{{"A", "./old", 0}, {"B", "./new", 0}},
                             arms,
                             .runs = runs,
                             .ending = ENDING_BUDGET,
                             .notes = &no_notes};
    return &trials;
}

static void put(struct trials *trials, unsigned arm, double value)
{
    struct run_figures *run = &trials->runs[trials->rounds * trials->arm_count + arm];
    for (int measure = 0; measure < MEASURE_COUNT; measure++)
        run->of[measure] = NAN;
    run->of[trials->exact ? MEASURE_INSTRUCTIONS : MEASURE_WALL] = value;
    trials->seconds += value;
}

/** A budget of 0 is the default one, which stretches. */
static struct comparison simulate(const struct world *world, GRand *random, double ratio,
                                  double given, double limit)
{
    struct simulation simulation = {world, random, 0, false};
    struct trials *trials = blank(2);
    double budget = given > 0 ? given : 10;
    while (trials->seconds < budget && trials->ending != ENDING_SETTLED) {
        for (unsigned i = 0, arm = g_rand_boolean(random); i < 2; i++, arm = !arm)
            put(trials, arm, next_time(&simulation, arm) * (arm ? ratio : 1));
        trials->rounds++;
        if (given == 0 && trials->seconds >= budget && !trials->two_ends) {
            trials->two_ends = true;
            budget = comparison_wants_more(trials, limit) ? 30 : budget;
        }
        if (trials->seconds < budget && comparison_is_settled(trials, limit))
            trials->ending = ENDING_SETTLED;
    }
    return comparison_judge(trials, limit);
}

/** The shares of many comparisons. */
struct rates {
    double covered, slower, passed, warned, seconds, detectable;
};

static struct rates rates_of(const struct world *world, double ratio, double budget, double limit)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(7);
    struct rates rates = {0};
    for (int i = 0; i < TRIES; i++) {
        struct comparison result = simulate(world, random, ratio, budget, limit);
        rates.covered += !(result.ratio.low > ratio || result.ratio.high < ratio) / (double)TRIES;
        rates.slower += (result.verdict == VERDICT_SLOWER) / (double)TRIES;
        rates.passed += !result.breach / (double)TRIES;
        rates.warned += result.means_disagree / (double)TRIES;
        rates.seconds += result.trials->seconds / TRIES;
        rates.detectable += result.detectable / TRIES;
    }
    return rates;
}

TEST(the_interval_matches_the_published_tables)
{
    // Of powers of two, the means are distinct. For 10 values at 5%, the table of the
    // signed-rank test gives the 9th of the 55 means from each end.
    double values[] = {1024, 2, 4, 8, 16, 32, 64, 128, 256, 512};
    struct interval interval = signed_rank_interval(values, 10, 0.05);
    assert_true(interval.low == 12 && interval.estimate == 128 && interval.high == 514);
    assert_true(isnan(signed_rank_interval(values, 5, 0.05).low));
    // Of 60 values the ranks stop at 20. Against all 1,010 means, listed and sorted:
    double many[60], means[1010];
    unsigned count = 0;
    for (unsigned i = 0; i < 60; i++)
        many[i] = exp(i / 10.0);
    for (unsigned i = 0; i < 60; i++)
        for (unsigned j = i; j < MIN(i + 20, 60); j++)
            means[count++] = (many[i] + many[j]) / 2;
    spread_sort(means, count);
    assert_true(signed_rank_interval(many, 60, 0.05).estimate == (means[504] + means[505]) / 2);
    double ties[100] = {[99] = 1};
    interval = signed_rank_interval(ties, 100, 0.05);
    assert_true(interval.low == 0 && interval.high == 0);
}

TEST(the_interval_covers_the_truth_and_five_percent_is_found)
{
    static const struct {
        double ratio, budget;
    } cases[] = {{1, 0}, {1.05, 0}, {0.7, 1.2}};
    for (size_t i = 0; i < G_N_ELEMENTS(WORLDS); i++) {
        for (size_t j = 0; j < G_N_ELEMENTS(cases); j++) {
            struct rates rates = rates_of(&WORLDS[i], cases[j].ratio, cases[j].budget, NAN);
            print_message("%s, %g in %g s: covered %.3f, slower %.3f, in %.1f s\n", WORLDS[i].name,
                          cases[j].ratio, cases[j].budget, rates.covered, rates.slower,
                          rates.seconds);
            assert_between(rates.covered, 0.95, 1.001);
            assert_between(rates.warned, 0, 0.02);
            if (cases[j].ratio > 1)
                assert_between(rates.slower, 0.9, 1.001);
        }
    }
}

TEST(a_clear_answer_comes_early)
{
    assert_between(rates_of(&WORLDS[3], 1, 0, NAN).seconds, 1, 10.5);
    assert_between(rates_of(&WORLDS[0], 1.05, 10, NAN).seconds, 1, 2.5);
    assert_between(rates_of(&WORLDS[1], 2, 10, NAN).seconds, 1, 2);
}

TEST(the_difference_said_to_be_detectable_is_found)
{
    double detectable = rates_of(&WORLDS[1], 1, 3, NAN).detectable;
    assert_between(rates_of(&WORLDS[1], 1 + detectable, 3, NAN).slower, 0.85, 0.98);
}

TEST(a_slow_mode_of_one_command_is_pointed_out)
{
    const struct world lopsided = {"", .jitter = 0.03, .b_slow_mode = 0.15};
    assert_between(rates_of(&lopsided, 1, 20, NAN).warned, 0.85, 1.001);
}

TEST(the_interval_holds_the_typical_ratio_when_shapes_differ)
{
    enum {
        MANY = 200000
    };
    const struct world lopsided = {"", .jitter = 0.02, .outliers = 0.03, .b_slow_mode = 0.2};
    g_autoptr(GRand) random = g_rand_new_with_seed(5);
    struct simulation simulation = {&lopsided, random, 0, false};
    g_autofree double *logs = g_new(double, MANY);
    for (int i = 0; i < MANY; i++) {
        double a = next_time(&simulation, false);
        logs[i] = log(next_time(&simulation, true) / a);
    }
    double truth = exp(signed_rank_interval(logs, MANY, 0.05).estimate), covered = 0;
    for (int i = 0; i < TRIES; i++) {
        struct interval ratio = simulate(&lopsided, random, 1, 10, NAN).ratio;
        covered += ratio.low <= truth && truth <= ratio.high;
    }
    assert_between(covered / TRIES, 0.95, 1);
}

TEST(a_gate_fails_a_slowdown_and_not_noise)
{
    assert_between(rates_of(&WORLDS[6], 1, 3, 0.03).passed, 0.97, 1.001);
    assert_between(rates_of(&WORLDS[0], 1.02, 10, 0.03).passed, 0.99, 1.001);
    assert_between(rates_of(&WORLDS[3], 1.05, 10, 0.03).passed, 0, 0.02);
    assert_between(rates_of(&WORLDS[0], 1, 0.3, 0.03).passed, 0, 0);
}

static const char *text_for(const struct comparison *comparison)
{
    AUTO(page) page = page_create(PAGE_WIDEST, false);
    comparison_print(page, comparison);
    return text_of("%s", g_strdelimit(page->text->str, "\n", ' '));
}

TEST(a_gate_fails_slow_runs_that_are_not_typical)
{
    const struct world lopsided = {"", .jitter = 0.01, .b_slow_mode = 0.25};
    assert_between(rates_of(&lopsided, 1, 0, 0.03).passed, 0, 0.03);
    assert_between(rates_of(&lopsided, 1, 0, 0.3).passed, 0.99, 1.001);
}

/** Six pairs, of which B is half as slow again in all but one that disturbed A. */
static struct comparison gate_with_cpu(double cpu_ratio)
{
    struct trials *trials = blank(2);
    for (; trials->rounds < COMPARISON_FEWEST_PAIRS; trials->rounds++) {
        put(trials, 0, trials->rounds ? 2 : 3.1);
        put(trials, 1, 3);
        trials->runs[trials->rounds * 2].of[MEASURE_CPU] = 0.1;
        trials->runs[trials->rounds * 2 + 1].of[MEASURE_CPU] = 0.1 * cpu_ratio;
    }
    return comparison_judge(trials, 0.03);
}

TEST(cpu_time_decides_a_gate_that_wall_time_cannot)
{
    struct comparison result = gate_with_cpu(1.45);
    assert_contains(text_for(&result), "fails: wall time is too noisy to decide");
    assert_int_equal(gate_with_cpu(1.02).breach, BREACH_NONE);
    // Wall time rules such a ratio out, so the command mostly waits.
    assert_int_equal(gate_with_cpu(3).breach, BREACH_NONE);
}

TEST(each_outcome_is_worded)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    struct comparison result = simulate(&WORLDS[0], random, 0.25, 10, 0.03);
    assert_contains(text_for(&result), "B is faster: it takes 7");
    assert_contains(text_for(&result), "The limit of 3% passes: B is within it.");
    assert_contains(text_for(&result), "runs of A");
    result = simulate(&WORLDS[1], random, 1, 2, 0.001);
    assert_contains(text_for(&result), "No difference found: B takes between");
    assert_contains(text_for(&result), "passes: it is undecided");
    result = simulate(&WORLDS[0], random, 1, 0.25, NAN);
    assert_contains(text_for(&result),
                    "Too few runs to tell: an interval needs 6 pairs. Try --budget 2.");
    g_autofree char *json = comparison_json(&result);
    assert_contains(json, "\"low\": null");
    assert_contains(json, "\"verdict\": \"no_difference_found\"");
    assert_contains(json, "\"cycles\": null");
}

TEST(counts_that_repeat_need_no_statistics)
{
    struct trials *trials = blank(2);
    trials->exact = true;
    while (!comparison_is_settled(trials, NAN)) {
        put(trials, 0, 2000000000);
        put(trials, 1, 2000000040);
        trials->rounds++;
    }
    struct comparison result = comparison_judge(trials, NAN);
    assert_int_equal(trials->rounds, 3);
    assert_contains(text_for(&result), "B executes 0.000002% more instructions than A.");
    assert_contains(text_for(&result), "2,000,000,040");
}

TEST(commands_stay_text_in_markdown)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    struct comparison result = simulate(&WORLDS[0], random, 1.5, 10, NAN);
    ((struct trials *)result.trials)->arms[0].command = "a | b\n```\n@all <b>\033[2J";
    g_autofree char *text = comparison_markdown(&result);
    assert_contains(text, "\n```text\nA: a | b?```?@all <b>?[2J\nB: ./new\n```\n");
    assert_contains(text, "\n| wall time | ");
}

/** How often any arm is called steadier or noisier, and how often arm 1 is called the best. */
static void judge_controls(const struct world *plain, const struct world *controlled,
                           double *claims, double *wins)
{
    enum {
        EXPERIMENTS = 500
    };
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    *claims = *wins = 0;
    for (int i = 0; i < EXPERIMENTS; i++) {
        struct simulation simulation = {.random = random};
        struct trials *trials = blank(MOST_ARMS);
        for (; trials->rounds < 30; trials->rounds++) {
            for (unsigned arm = 0; arm < MOST_ARMS; arm++) {
                simulation.world = arm == 1 ? controlled : plain;
                trials->arms[arm].controls = arm;
                put(trials, arm, next_time(&simulation, false));
            }
        }
        struct steadiness steadiness = steadiness_judge(trials);
        bool claimed = false;
        for (unsigned arm = 1; arm < MOST_ARMS; arm++)
            claimed |= steadiness.arms[arm].change.high < 1 || steadiness.arms[arm].change.low > 1;
        *claims += claimed / (double)EXPERIMENTS;
        *wins += (steadiness.best == 1) / (double)EXPERIMENTS;
    }
}

TEST(only_a_control_that_helps_is_said_to)
{
    double claims, wins;
    for (size_t i = 1; i < 5; i++) {
        judge_controls(&WORLDS[i], &WORLDS[i], &claims, &wins);
        print_message("%s: %.2f\n", WORLDS[i].name, claims);
        assert_between(claims, 0, 0.05);
    }
    judge_controls(&WORLDS[1], &WORLDS[0], &claims, &wins);
    assert_between(wins, 0.95, 1.001);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_interval_matches_the_published_tables),
        cmocka_unit_test(the_interval_covers_the_truth_and_five_percent_is_found),
        cmocka_unit_test(a_clear_answer_comes_early),
        cmocka_unit_test(the_difference_said_to_be_detectable_is_found),
        cmocka_unit_test(a_slow_mode_of_one_command_is_pointed_out),
        cmocka_unit_test(the_interval_holds_the_typical_ratio_when_shapes_differ),
        cmocka_unit_test(a_gate_fails_a_slowdown_and_not_noise),
        cmocka_unit_test(a_gate_fails_slow_runs_that_are_not_typical),
        ON_WORKBENCH(cpu_time_decides_a_gate_that_wall_time_cannot),
        ON_WORKBENCH(each_outcome_is_worded),
        ON_WORKBENCH(counts_that_repeat_need_no_statistics),
        cmocka_unit_test(commands_stay_text_in_markdown),
        cmocka_unit_test(only_a_control_that_helps_is_said_to),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
