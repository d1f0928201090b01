#include "collect/cycle_clock.h"

#include <math.h>

enum {
    FEWEST_CYCLES = 20000 /* that outweigh the interrupt */
};

/* Past this, a slower clock is less likely than a thread that keeps leaving its CPU. */
static const double MOST_SLOWING = 1.5;

void cycle_clock_init(struct cycle_clock *clock, double cycle_ns)
{
    *clock = (struct cycle_clock){.slowest = cycle_ns * MOST_SLOWING};
    for (unsigned i = 0; i < CYCLE_CLOCK_MEMORY; i++)
        clock->recent[i] = cycle_ns;
}

uint64_t cycle_clock_weigh(struct cycle_clock *clock, uint32_t tid, uint64_t time, uint64_t cycles)
{
    if (tid == clock->last_tid && cycles >= FEWEST_CYCLES && time > clock->last_time) {
        double cycle_ns = (double)(time - clock->last_time) / (double)cycles;
        if (cycle_ns <= clock->slowest)
            clock->recent[clock->seen++ % CYCLE_CLOCK_MEMORY] = cycle_ns;
    }
    clock->last_tid = tid;
    clock->last_time = time;
    // Time off the CPU only ever lengthens an interval, so the shortest is the truest.
    double cycle_ns = clock->slowest;
    for (unsigned i = 0; i < CYCLE_CLOCK_MEMORY; i++)
        cycle_ns = fmin(cycle_ns, clock->recent[i]);
    return (uint64_t)ceil((double)cycles * cycle_ns);
}
