/* The tracer of every architecture that has none. */
#include "trace/tracer.h"

struct error *tracer_create(G_GNUC_UNUSED const struct host *host,
                            G_GNUC_UNUSED struct tracer **out)
{
    return error_create("bursts need an x86-64 machine");
}

void tracer_destroy(G_GNUC_UNUSED struct tracer *tracer)
{
    g_assert_not_reached();
}

struct event_machine tracer_machine(G_GNUC_UNUSED const struct tracer *tracer)
{
    g_assert_not_reached();
}

void tracer_take(G_GNUC_UNUSED struct tracer *tracer, G_GNUC_UNUSED struct burst *burst,
                 G_GNUC_UNUSED bool spare_cpu)
{
    g_assert_not_reached();
}

void tracer_reduce(G_GNUC_UNUSED struct tracer *tracer, G_GNUC_UNUSED struct burst *burst)
{
    g_assert_not_reached();
}

void tracer_prepare(G_GNUC_UNUSED struct tracer *tracer)
{
    g_assert_not_reached();
}

void tracer_calibrate(G_GNUC_UNUSED struct tracer *tracer)
{
    g_assert_not_reached();
}

void tracer_withdraw(G_GNUC_UNUSED struct tracer *tracer)
{
    g_assert_not_reached();
}
