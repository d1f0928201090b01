#include "results.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    FIXED_COLUMNS = 3,
    MAX_COLUMNS = FIXED_COLUMNS + BOARD_EVENTS
};

/** The length of the printable UTF-8 character that starts a text, or 0. */
static size_t printable_length(const unsigned char *at)
{
    if (*at < 0x80)
        return *at >= ' ' && *at != 0x7f;
    size_t length = *at >= 0xf8 ? 0 : *at >= 0xf0 ? 4 : *at >= 0xe0 ? 3 : *at >= 0xc0 ? 2 : 0;
    uint32_t code = *at & 0x7f >> length;
    for (size_t i = 1; i < length; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (at[i] & 0x3f);
    }
    static const uint32_t least[] = {0, 0, 0xa0, 0x800, 0x10000};
    bool reorders = (code >= 0x202a && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    bool is_character = code <= 0x10ffff && (code < 0xd800 || code > 0xdfff);
    return code >= least[length] && is_character && !reorders ? length : 0;
}

static void put_printable(FILE *stream, const char *text, bool in_json)
{
    while (*text) {
        size_t length = printable_length((const unsigned char *)text);
        if (in_json && (*text == '"' || *text == '\\'))
            fputc('\\', stream);
        fwrite(length ? text : "?", 1, length ?: 1, stream);
        text += length ?: 1;
    }
}

/** The region after this one, with those inside a region first; 0 after the last. */
static uint32_t next_region(const struct board *board, uint32_t region)
{
    for (uint32_t parent = region, after = region; board;) {
        for (uint32_t next = after + 1; next < board->region_count; next++)
            if (board->regions[next].parent == parent)
                return next;
        if (!parent)
            break;
        after = parent;
        parent = board->regions[parent].parent;
    }
    return 0;
}

/** The reason for a coverage below 1. */
static const char *shortfall(const struct planned *event)
{
    return event->obstacle ?: "it shared a counter, or ran on a kind of core that has none for it";
}

static double coverage_of(const struct results *results, unsigned event)
{
    const struct board *board = results->store->board;
    double least = results->plan->events[event].source ? 1 : 0;
    for (uint32_t region = 1; board && region < board->region_count; region++) {
        struct board_totals totals = store_totals(results->store, region, -1);
        double coverage = board_coverage(&totals.events[event]);
        least = coverage < least ? coverage : least;
    }
    return least;
}

struct cell {
    char text[BOARD_NAME_SIZE];
};

static struct cell figure_cell(double value, bool is_time, double coverage)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    struct cell cell = {"-"};
    unsigned unit = 0;
    for (; is_time && value >= 999.5 && unit < 3; unit++)
        value /= 1000;
    if (isnan(value))
        return cell;
    if (is_time)
        snprintf(cell.text, sizeof cell.text, "%.*f %s",
                 !unit || value >= 100 ? 0 : 1 + (value < 10), value, units[unit]);
    else if (coverage < 1)
        snprintf(cell.text, sizeof cell.text, "~%.0f (%u%%)", value, (unsigned)(100 * coverage));
    else
        snprintf(cell.text, sizeof cell.text, "%.0f", value);
    return cell;
}

static unsigned count_threads(const struct store *store, uint32_t region)
{
    unsigned count = 0;
    for (unsigned i = 0; i < store->board->thread_count; i++)
        count += store->slots[i]->totals[region].calls > 0;
    return count;
}

/** Region 0 gives the titles. */
static void fill_row(const struct results *results, uint32_t region, struct cell *cells)
{
    const struct plan *plan = results->plan;
    if (!region) {
        memcpy(cells, (struct cell[]){{"calls"}, {"threads"}, {"time"}},
               FIXED_COLUMNS * sizeof *cells);
        for (unsigned i = 0; i < plan->count; i++)
            memcpy(cells[FIXED_COLUMNS + i].text, plan->events[i].name, sizeof cells->text);
        return;
    }
    struct board_totals totals = store_totals(results->store, region, -1);
    cells[0] = figure_cell((double)totals.calls, false, 1);
    snprintf(cells[1].text, sizeof cells->text, "%u%s", count_threads(results->store, region),
             results->store->board->earlier[region].calls ? "+" : "");
    cells[2] = figure_cell(totals.calls ? (double)totals.wall_ns : NAN, true, 1);
    for (unsigned i = 0; i < plan->count; i++)
        cells[FIXED_COLUMNS + i] =
            figure_cell(totals.calls ? board_value(&totals.events[i]) : NAN,
                        plan->events[i].source == SOURCE_CLOCK, board_coverage(&totals.events[i]));
}

static void print_table(const struct results *results, FILE *stream)
{
    const struct board *board = results->store->board;
    unsigned columns = FIXED_COLUMNS + results->plan->count;
    struct cell cells[MAX_COLUMNS];
    size_t widths[MAX_COLUMNS] = {0};
    for (uint32_t region = 0; region < board->region_count; region++) {
        fill_row(results, region, cells);
        for (unsigned i = 0; i < columns; i++)
            widths[i] = strlen(cells[i].text) > widths[i] ? strlen(cells[i].text) : widths[i];
    }
    uint32_t region = 0;
    do {
        fill_row(results, region, cells);
        for (unsigned i = 0; i < columns; i++) {
            for (size_t length = strlen(cells[i].text); length < widths[i]; length++)
                fputc(' ', stream);
            put_printable(stream, cells[i].text, false);
            fputs("  ", stream);
        }
        for (uint32_t at = board->regions[region].parent; at; at = board->regions[at].parent)
            fputs("  ", stream);
        put_printable(stream, region ? board->regions[region].name : "region", false);
        fputc('\n', stream);
    } while ((region = next_region(board, region)));
}

void results_print_text(const struct results *results, FILE *stream)
{
    fputs("Regions of ", stream);
    put_printable(stream, program_invocation_short_name, false);
    fprintf(stream, " (pid %d), summed over threads; each includes those inside it\n", getpid());
    if (results->store->board)
        print_table(results, stream);
    for (unsigned i = 0; i < results->plan->count; i++) {
        double coverage = coverage_of(results, i);
        if (coverage == 1)
            continue;
        put_printable(stream, results->plan->events[i].name, false);
        fprintf(stream, " was %s: %s\n",
                coverage > 0 ? "counted for the share of time shown, and ~ is scaled up from that"
                             : "not counted where - is shown",
                shortfall(&results->plan->events[i]));
    }
    if (!results->mistakes)
        return;
    fprintf(stream, "%" PRIu64 " error%s: ", results->mistakes,
            results->mistakes == 1 ? "" : "s, the first");
    put_printable(stream, results->first_mistake, false);
    fputc('\n', stream);
}

static void put_string(FILE *stream, const char *before, const char *text)
{
    fprintf(stream, "%s%s", before, text ? "\"" : "null");
    put_printable(stream, text ?: "", true);
    fputs(text ? "\"" : "", stream);
}

static void put_path(FILE *stream, const struct board *board, uint32_t region)
{
    if (board->regions[region].parent) {
        put_path(stream, board, board->regions[region].parent);
        fputc('/', stream);
    }
    put_printable(stream, board->regions[region].name, true);
}

/** Prints no fractions with %f, which would follow the program's locale. */
static void put_totals(FILE *stream, const struct plan *plan, const struct board_totals *totals)
{
    fprintf(stream, "\"calls\": %" PRIu64 ", \"time_ns\": ", totals->calls);
    fprintf(stream, totals->calls ? "%" PRIu64 : "null", totals->wall_ns);
    fputs(", \"events\": {", stream);
    for (unsigned i = 0; i < plan->count; i++) {
        double coverage = totals->calls ? board_coverage(&totals->events[i]) : 0;
        unsigned millionths = (unsigned)(coverage * 1e6);
        put_string(stream, i ? ", " : "", plan->events[i].name);
        fprintf(stream, coverage > 0 ? ": {\"value\": %.0f" : ": {\"value\": null",
                board_value(&totals->events[i]));
        fprintf(stream, ", \"coverage\": %u.%06u}", millionths / 1000000, millionths % 1000000);
    }
    fputc('}', stream);
}

static void put_region(const struct results *results, uint32_t region, FILE *stream)
{
    const struct board *board = results->store->board;
    put_string(stream, "\n  {\"name\": ", board->regions[region].name);
    fputs(", \"path\": \"", stream);
    put_path(stream, board, region);
    fputs("\", ", stream);
    struct board_totals totals = store_totals(results->store, region, -1);
    put_totals(stream, results->plan, &totals);
    fputs(", \"threads\": [", stream);
    for (unsigned i = 0, shown = 0; i < board->thread_count; i++) {
        totals = store_totals(results->store, region, (int)i);
        if (!totals.calls)
            continue;
        fprintf(stream, "%s\n    {\"tid\": %u, ", shown++ ? "," : "", board->threads[i].tid);
        put_totals(stream, results->plan, &totals);
        fputc('}', stream);
    }
    fputs("]}", stream);
}

void results_print_json(const struct results *results, FILE *stream)
{
    const struct plan *plan = results->plan;
    const char *rank = getenv("OMPI_COMM_WORLD_RANK")
                           ?: getenv("PMI_RANK")
                                  ?: getenv("SLURM_PROCID");
    put_string(stream, "{\"program\": ", program_invocation_short_name);
    fprintf(stream, ", \"pid\": %d, \"rank\": ", getpid());
    fprintf(stream, rank ? "%lu" : "null", strtoul(rank ?: "", NULL, 10));
    fprintf(stream, ", \"errors\": %" PRIu64, results->mistakes);
    put_string(stream, ", \"first_error\": ", results->mistakes ? results->first_mistake : NULL);
    fputs(",\n \"events\": [", stream);
    for (unsigned i = 0; i < plan->count; i++) {
        put_string(stream, i ? ", {\"name\": " : "{\"name\": ", plan->events[i].name);
        put_string(stream, ", \"shortfall\": ",
                   coverage_of(results, i) < 1 ? shortfall(&plan->events[i]) : NULL);
        fputc('}', stream);
    }
    fputs("],\n \"regions\": [", stream);
    const struct board *board = results->store->board;
    for (uint32_t region = next_region(board, 0); region;) {
        put_region(results, region, stream);
        region = next_region(board, region);
        fputs(region ? "," : "", stream);
    }
    fputs("]}\n", stream);
}
