/* A timer that breaks the waits of the thread that made it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <time.h>

struct alarm {
    timer_t timer;
    bool exists; /* the kernel may refuse a timer */
};

void alarm_init(struct alarm *alarm);
void alarm_deinit(struct alarm *alarm);

/** From `deadline` until alarm_clear, waits end with EINTR. False if there is no timer. */
bool alarm_set(const struct alarm *alarm, uint64_t deadline);
void alarm_clear(const struct alarm *alarm);

/** Attaches to `tid`, for a caller that is attached to some thread already. An attach waits for any
 * exec, and an exec waits for the tracer of each thread that it ends: so this gives up after a
 * moment, with ETIMEDOUT, and may then have attached or not. */
bool alarm_try_attach(const struct alarm *alarm, pid_t tid);
