/* This process's place in a parallel job, as mpirun, mpiexec or srun give it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct launcher {
    bool ranked;    /* it is one of several ranks; otherwise the rest is zero */
    uint32_t rank;  /* from 0 */
    uint32_t ranks; /* or 0 if the launcher does not say */
    char job[64];   /* the same in all ranks, and safe in a file's name; or "" */
};

/** From the environment. */
struct launcher launcher_find(void);
