/* When the next burst is due. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct pace {
    double speed_up;
    GRand *random;
    double spent_ns;
    uint64_t paid_at; /* when the bursts so far will have been only their due share of the time */
};

static inline struct pace pace_begin(double speed_up, GRand *random)
{
    return (struct pace){.speed_up = speed_up, .random = random};
}

/** After a burst that began at `start`, held its thread for `length`, and was dealt with by `now`.
 * Without a spare CPU, that work held the program up too. */
uint64_t pace_next(struct pace *pace, uint64_t start, uint64_t length, uint64_t now,
                   bool spare_cpu);

/** The same for aimed bursts, which thin the others out but end by themselves. `length` is 0
 * after a vain attempt. */
uint64_t pace_next_aimed(struct pace *pace, uint64_t start, uint64_t length);

/** How many times as far apart bursts now are as the first ones were. */
double pace_thinning(const struct pace *pace);

/** The length at which to count a burst that held its thread for one time, and took another to
 * model. */
uint64_t pace_cost(uint64_t held_ns, uint64_t modelling_ns);
