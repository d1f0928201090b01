/* Counts the instructions of a whole run exactly, and keeps only the total. */
#pragma once

#include "base/error.h"
#include "host/host.h"

#include <stdint.h>

struct exact_total {
    int status; /* as a shell gives it */
    uint64_t instructions;
    double native_share; /* of the CPU time, in code that could not be counted; 1 if unknown */
    char reason[200];    /* why some ran natively, to follow "because"; or "" */
};

/** The program inherits the caller's streams. Call it with no other thread running. */
struct error *exact_total_count(const struct host *host, char *const *argv,
                                struct exact_total *total);
