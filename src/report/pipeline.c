#include "report/pipeline.h"

#include "report/figure.h"
#include "report/grid.h"
#include "report/notices.h"
#include "report/wording.h"

#include <inttypes.h>
#include <math.h>

enum {
    USUAL_LOOPS = 3,
    INDENT = 2,
    VALUE_COLUMN = 13,
};

static void print_label(struct page *page, const char *label)
{
    page_tab(page, INDENT);
    page_put(page, STYLE_FAINT, "%s", label);
    page_tab(page, VALUE_COLUMN);
}

#define FIELD(page, label, style, ...)                                                             \
    (print_label(page, label), page_paragraph(page, VALUE_COLUMN, style, __VA_ARGS__))

static char *position_of(const struct profile_function *function, uint64_t address)
{
    return wording_position(profile_source_at(function, (uint32_t)(address - function->address)));
}

static void print_title(struct page *page, const struct pipeline_view *view,
                        const struct pipeline_loop *loop, unsigned number)
{
    const struct profile_function *function = view->report->function;
    g_autofree char *position = position_of(function, function->address + loop->offset);
    g_autoptr(GString) title = g_string_new(NULL);
    unsigned count = loop->prediction.insns->len;
    g_string_printf(title, "Loop %u at 0x%" PRIx64 "%s%s: %u instruction%s", number,
                    function->address + loop->offset, *position ? ", " : "", position, count,
                    plural(count));
    if (!isnan(loop->time))
        g_string_append_printf(title, ", %s of the function's time",
                               figure_whole_percent(loop->time).text);
    if (view->pipeline->exact && loop->iterations < 0x1p63)
        g_string_append_printf(title, ", %s iterations",
                               figure_exact((uint64_t)llround(loop->iterations)).text);
    else if (!isnan(loop->iterations))
        g_string_append_printf(title, ", ~%s iterations", figure_count(loop->iterations).text);
    page_heading(page, title->str);
}

static const char *why_not_measured(const struct pipeline_view *view)
{
    if (!view->recorded)
        return "needs a recording";
    return view->report->profile->run.exact ? "an exact run's times are perturbed"
                                            : "too few samples or bursts in this loop";
}

static void print_cycles(struct page *page, const struct pipeline_view *view,
                         const struct pipeline_loop *loop)
{
    const struct prediction *prediction = &loop->prediction;
    bool by_ports = prediction->bound == CAUSE_PORT_PRESSURE && prediction->busiest;
    FIELD(page, "predicted", STYLE_HOT, "~%s cycles an iteration, bound by %s%s%s%s",
          figure_number(prediction->cycles).text, cause_name(prediction->bound),
          by_ports ? " (" : "", by_ports ? prediction->busiest : "", by_ports ? ")" : "");
    if (!isnan(loop->measured))
        FIELD(page, "measured", STYLE_PLAIN, "~%s (%s to %s): sampled time over %s iterations",
              figure_number(loop->measured).text, figure_number(loop->measured_low).text,
              figure_number(loop->measured_high).text,
              view->pipeline->exact ? "counted" : "estimated");
    else
        FIELD(page, "measured", STYLE_PLAIN, "- (%s)", why_not_measured(view));
    g_autoptr(GString) limits = g_string_new(NULL);
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
        if (!isnan(prediction->limits[cause]))
            g_string_append_printf(limits, "%s%s ~%s", limits->len ? ", " : "", cause_name(cause),
                                   figure_number(prediction->limits[cause]).text);
    FIELD(page, "limits", STYLE_PLAIN, "%s", limits->str);
}

static void print_resources(struct page *page, const struct core *core,
                            const struct prediction *prediction)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (unsigned i = 0; i < prediction->ports->len; i++) {
        const struct port_load *port = &g_array_index(prediction->ports, struct port_load, i);
        if (port->cycles > 0)
            g_string_append_printf(text, "%s%s=%s", i ? " " : "", port->name,
                                   figure_number(port->cycles).text);
    }
    FIELD(page, "~ports", STYLE_PLAIN, "%s", text->str);
    g_string_printf(text, "%u, at %u a cycle; %u macro-fused, %u micro-fused", prediction->uops,
                    core->width, prediction->macro_fused, prediction->micro_fused);
    if (prediction->split)
        g_string_append_printf(text, ", %u split by an index", prediction->split);
    if (prediction->eliminated)
        g_string_append_printf(text, ", %u eliminated", prediction->eliminated);
    FIELD(page, "~uops", STYLE_PLAIN, "%s", text->str);
    if (isnan(prediction->vector_bits))
        FIELD(page, "vectors", STYLE_PLAIN, "not used; %u bits are available", core->vector_bits);
    else
        FIELD(page, "vectors", STYLE_PLAIN,
              "%.0f of %u bits; %u packed and %u scalar instruction%s", prediction->vector_bits,
              core->vector_bits, prediction->packed, prediction->scalar,
              plural(prediction->scalar));
}

static char *describe_traits(const struct predicted_insn *insn)
{
    const char *traits[] = {insn->known ? NULL : "UNKNOWN", insn->macro_fused ? "macro" : NULL,
                            insn->micro_fused ? "micro" : NULL, insn->split ? "split" : NULL,
                            insn->eliminated ? "eliminated" : NULL};
    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(traits); i++)
        if (traits[i])
            g_string_append_printf(text, "%s%s", text->len ? "," : "", traits[i]);
    return g_string_free(text, false);
}

static void print_insns(struct page *page, const struct profile_function *function,
                        const struct prediction *prediction)
{
    static const struct column columns[] = {
        {"addr", COLUMN_NUMBER, 4},  {"instruction", COLUMN_CODE, 0},
        {"~uops", COLUMN_NUMBER, 0}, {"~latency", COLUMN_NUMBER, 3},
        {"~ports", COLUMN_TEXT, 2},  {"fusion", COLUMN_TEXT, 1},
        {"source", COLUMN_PATH, 5},
    };
    AUTO(grid) grid = grid_create(columns, G_N_ELEMENTS(columns));
    g_autofree char *last = NULL;
    for (unsigned i = 0; i < prediction->insns->len; i++) {
        const struct predicted_insn *insn = prediction_insn(prediction, i);
        g_autofree char *address = g_strdup_printf("%" PRIx64, insn->address);
        g_autofree char *latency = g_strdup_printf("%g", insn->latency);
        g_autofree char *traits = describe_traits(insn);
        char *position = position_of(function, insn->address);
        enum style style = insn->known ? STYLE_PLAIN : STYLE_WARNING;
        grid_cell(grid, STYLE_FAINT, address);
        grid_cell(grid, style, insn->text);
        grid_cell(grid, style, insn->known ? figure_exact(insn->uops).text : "?");
        grid_cell(grid, style, insn->known ? latency : "?");
        grid_cell(grid, style, insn->known ? insn->ports : "?");
        grid_cell(grid, style, traits);
        grid_cell(grid, STYLE_CODE, g_strcmp0(position, last) ? position : "");
        g_free(last);
        last = position;
    }
    page_gap(page);
    grid_print(grid, page);
}

static void print_chain(struct page *page, const struct prediction *prediction)
{
    static const struct column columns[] = {{"~cycles", COLUMN_NUMBER, 0},
                                            {"addr", COLUMN_NUMBER, 2},
                                            {"instruction", COLUMN_CODE, 0},
                                            {"waits for", COLUMN_TEXT, 1}};
    static const char *const vias[] = {[VIA_REGISTER] = "a register",
                                       [VIA_ADDRESS] = "its address, then the load",
                                       [VIA_MEMORY] = "the store, through memory",
                                       [VIA_BLOCKED] = "the store, which cannot be forwarded"};
    const struct chain *chain = &prediction->chain;
    page_gap(page);
    page_put(page, STYLE_STRONG, "Critical chain:");
    page_tab(page, page->column + 1);
    if (!chain->links->len) {
        page_paragraph(page, INDENT, STYLE_PLAIN, "none; no iteration waits for another");
        return;
    }
    const char *cycles = chain->cycles == 1 ? "cycle" : "cycles";
    if (!chain->iterations)
        page_paragraph(page, INDENT, STYLE_PLAIN,
                       "~%g %s within an iteration, more than the core can overlap with the next",
                       chain->cycles, cycles);
    else if (chain->iterations == 1)
        page_paragraph(page, INDENT, STYLE_PLAIN, "~%g %s from each iteration to the next",
                       chain->cycles, cycles);
    else
        page_paragraph(page, INDENT, STYLE_PLAIN, "~%g %s every %u iterations", chain->cycles,
                       cycles, chain->iterations);
    AUTO(grid) grid = grid_create(columns, G_N_ELEMENTS(columns));
    for (unsigned i = 0; i < chain->links->len; i++) {
        const struct chain_link *link = &g_array_index(chain->links, struct chain_link, i);
        const struct predicted_insn *insn = prediction_insn(prediction, link->insn);
        g_autofree char *address = g_strdup_printf("%" PRIx64, insn->address);
        g_autofree char *own = g_strdup_printf("%g%s", link->cycles, insn->known ? "" : "?");
        grid_cell(grid, STYLE_PLAIN, own);
        grid_cell(grid, STYLE_FAINT, address);
        grid_cell(grid, STYLE_PLAIN, insn->text);
        grid_cell(grid, STYLE_PLAIN, i || chain->iterations ? vias[link->via] : "");
    }
    grid_print(grid, page);
}

/** Consumes the sentences. */
static void print_notices(struct page *page, GPtrArray *notices)
{
    for (unsigned i = 0; i < notices->len; i++)
        notices_print_one(page, notices->pdata[i]);
    g_ptr_array_unref(notices);
}

static void print_port_uses(struct page *page, const GArray *uses)
{
    static const struct column columns[] = {{"ports", COLUMN_LABEL, 0},
                                            {"measured", COLUMN_NUMBER, 0},
                                            {"~predicted", COLUMN_NUMBER, 0}};
    if (!uses->len)
        return;
    AUTO(grid) grid = grid_create(columns, G_N_ELEMENTS(columns));
    for (unsigned i = 0; i < uses->len; i++) {
        const struct port_use *use = &g_array_index(uses, struct port_use, i);
        grid_cell(grid, STYLE_PLAIN, use->ports);
        grid_cell(grid, STYLE_STRONG, figure_number(use->measured).text);
        grid_cell(grid, STYLE_PLAIN, figure_number(use->predicted).text);
    }
    page_gap(page);
    grid_print(grid, page);
    page_paragraph(
        page, 0, STYLE_FAINT,
        "Micro-ops a cycle: measured over the whole function, and predicted for loop 1.");
}

void pipeline_print(struct page *page, const struct pipeline_view *view)
{
    const struct profile_function *function = view->report->function;
    const GArray *loops = view->pipeline->loops;
    wording_heading(page, "", function, "");
    if (view->recorded)
        wording_function_figures(page, view->report);
    page_paragraph(page, 0, STYLE_PLAIN,
                   "Predicted for %s, with all data in L1 and no branch mispredicted; ~ marks an "
                   "estimate.",
                   view->pipeline->core->name);
    print_notices(page, pipeline_notices(view));
    print_port_uses(page, view->pipeline->port_uses);
    if (!loops->len) {
        page_gap(page);
        page_paragraph(page, 0, STYLE_PLAIN,
                       "No loop to show. If one calls this function, name the caller.");
    }
    unsigned shown = MIN(loops->len, view->report->limit ?: USUAL_LOOPS);
    for (unsigned i = 0; i < shown; i++) {
        const struct pipeline_loop *loop = &g_array_index(loops, struct pipeline_loop, i);
        print_title(page, view, loop, i + 1);
        print_cycles(page, view, loop);
        print_resources(page, view->pipeline->core, &loop->prediction);
        print_notices(page, pipeline_loop_notices(view, loop));
        print_insns(page, function, &loop->prediction);
        print_chain(page, &loop->prediction);
        pipeline_print_timeline(page, &loop->prediction, view->iterations);
    }
    if (shown < loops->len)
        page_gap(page);
    wording_left_out(page, shown, loops->len);
    if (view->recorded)
        report_notices(page, view->report);
}
