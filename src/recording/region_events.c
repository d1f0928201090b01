#include "recording/region_events.h"

#include <glib.h>

static const struct board_count *find(const struct region_count *counts, size_t count,
                                      const char *event)
{
    for (size_t i = 0; i < count; i++)
        if (g_str_equal(counts[i].event, event))
            return &counts[i].sum;
    return NULL;
}

const struct board_count *region_tally_find(const struct region_tally *tally, const char *event)
{
    return find(tally->counts, tally->count, event);
}

void region_tally_add(struct region_tally *tally, const struct event_region_totals *totals)
{
    if (!totals->calls)
        return;
    for (size_t i = 0; i < totals->count && tally->count < BOARD_EVENTS; i++)
        if (!region_tally_find(tally, totals->counts[i].event))
            tally->counts[tally->count++] = (struct region_count){
                g_intern_string(totals->counts[i].event), {0, tally->wall_ns, tally->wall_ns}};
    struct board_count missed = {0, totals->wall_ns, totals->wall_ns};
    for (size_t i = 0; i < tally->count; i++)
        board_count_add(&tally->counts[i].sum,
                        find(totals->counts, totals->count, tally->counts[i].event) ?: &missed);
    tally->calls += totals->calls;
    tally->wall_ns += totals->wall_ns;
}

char *region_path_of(const char *parent_path, const char *name)
{
    // A damaged file must not make paths grow without end.
    g_autofree char *path =
        g_strdup_printf("%.8192s%s%.512s", parent_path ?: "", parent_path ? "/" : "", name);
    return g_utf8_make_valid(path, -1);
}

bool region_is_listed(const char *list, const char *name, const char *path)
{
    g_autofree char *valid_name = g_utf8_make_valid(name, -1);
    g_auto(GStrv) items = g_strsplit(list, ",", -1);
    for (char **item = items; *item; item++)
        if (g_pattern_match_simple(*item, valid_name) || g_pattern_match_simple(*item, path))
            return true;
    return g_str_equal(list, name) || g_str_equal(list, path);
}
