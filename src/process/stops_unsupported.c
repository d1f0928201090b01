/* The stops of every architecture that has none. */
#include "process/stops.h"

struct error *stops_probe(G_GNUC_UNUSED const struct host *host, G_GNUC_UNUSED pid_t pid)
{
    return error_create("sampling through ptrace needs an x86-64 or arm64 machine");
}

struct stops *stops_create(G_GNUC_UNUSED const struct host *host, G_GNUC_UNUSED pid_t child)
{
    g_assert_not_reached();
}

bool stops_ask(G_GNUC_UNUSED struct stops *stops, G_GNUC_UNUSED pid_t tid)
{
    g_assert_not_reached();
}

unsigned stops_pending(G_GNUC_UNUSED const struct stops *stops)
{
    g_assert_not_reached();
}

const struct stopped *stops_next(G_GNUC_UNUSED struct stops *stops, G_GNUC_UNUSED uint64_t deadline)
{
    g_assert_not_reached();
}

void stops_destroy(G_GNUC_UNUSED struct stops *stops)
{
    g_assert_not_reached();
}
