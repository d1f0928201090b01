#include "report/comparison.h"
#include "report/noise.h"

#include <math.h>

static const char *const MEASURE_KEYS[MEASURE_COUNT] = {
    "wall_seconds", "cpu_seconds",  "peak_bytes",    "page_faults",
    "cycles",       "instructions", "branch_misses", "cache_misses"};

/** Exact counts can differ in the tenth digit. */
static json_object *precise(double value)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    return isfinite(value)
               ? json_object_new_double_s(value, g_ascii_formatd(text, sizeof text, "%.15g", value))
               : NULL;
}

static void put_ratio(json_object *object, struct interval ratio)
{
    json_object_object_add(object, "ratio", precise(ratio.estimate));
    json_object_object_add(object, "low", precise(ratio.low));
    json_object_object_add(object, "high", precise(ratio.high));
}

static void put_measure(json_object *object, const struct comparison *comparison,
                        enum measure measure)
{
    const struct compared_measure *compared = &comparison->measures[measure];
    put_ratio(object, compared->ratio);
    json_put_text(object, "basis", compared->scaled ? "estimated" : "measured");
    for (unsigned arm = 0; arm < 2; arm++) {
        json_object *side = json_put_object(object, arm ? "b" : "a");
        noise_put_spread(side, compared->arms[arm]);
        json_object *runs = json_put_list(side, "runs");
        for (unsigned i = 0; i < comparison->trials->rounds; i++)
            json_object_array_add(runs, precise(trials_at(comparison->trials, i, arm, measure)));
    }
}

static void put_gate(json_object *document, const struct comparison *comparison)
{
    static const char *const outcomes[] = {
        [GATE_WITHIN] = "within", [GATE_UNDECIDED] = "undecided", [GATE_ABOVE] = "above"};
    if (comparison->gate == GATE_NONE) {
        json_put_null(document, "gate");
        return;
    }
    json_object *gate = json_put_object(document, "gate");
    json_put_number(gate, "limit", comparison->limit);
    json_put_text(gate, "outcome",
                  outcomes[comparison->breach == BREACH_MEAN ? GATE_ABOVE : comparison->gate]);
    json_put_flag(gate, "passed", !comparison->breach);
}

char *comparison_json(const struct comparison *comparison)
{
    static const char *const verdicts[] = {[VERDICT_NO_DIFFERENCE] = "no_difference_found",
                                           [VERDICT_FASTER] = "faster",
                                           [VERDICT_SLOWER] = "slower"};
    static const char *const endings[] = {[ENDING_SETTLED] = "settled",
                                          [ENDING_BUDGET] = "budget",
                                          [ENDING_COUNT] = "pairs",
                                          [ENDING_SIGNAL] = "interrupted"};
    const struct trials *trials = comparison->trials;
    json_object *document = json_object_new_object();
    put_ratio(document, comparison->ratio);
    json_put_text(document, "verdict", verdicts[comparison->verdict]);
    json_put_text(document, "measure", MEASURE_KEYS[comparison->judged]);
    json_put_number(document, "detectable", comparison->detectable);
    json_put_number(document, "mean_ratio", comparison->mean_ratio);
    put_gate(document, comparison);
    json_put_text(document, "a", trials->arms[0].command);
    json_put_text(document, "b", trials->arms[1].command);
    json_put_count(document, "pairs", trials->rounds);
    json_put_number(document, "seconds", trials->seconds);
    json_put_text(document, "ending", endings[trials->ending]);
    noise_put_controls(document, trials->arms[0].controls);
    g_autoptr(GPtrArray) notes = comparison_notes(comparison);
    json_put_texts(document, "notes", notes);
    json_object *measures = json_put_object(document, "measures");
    for (int measure = 0; measure < MEASURE_COUNT; measure++) {
        const struct spread *arms = comparison->measures[measure].arms;
        if (isnan(arms[0].median) && isnan(arms[1].median))
            json_put_null(measures, MEASURE_KEYS[measure]);
        else
            put_measure(json_put_object(measures, MEASURE_KEYS[measure]), comparison, measure);
    }
    return json_finish(document);
}
