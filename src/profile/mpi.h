/* Telling a program's work from its time in MPI, where ranks wait by spinning. */
#pragma once

#include "profile/profile.h"

#define MPI_OWNER UINT32_MAX
#define OPENMP_OWNER (UINT32_MAX - 1)

/** Who has the time of a stack: MPI if the stack passes through it, an OpenMP runtime if it ends
 * there, or else its innermost location outside the kernel and the C library. 0 for no stack.
 * `owners` is a cache, an empty array of uint32_t at first. */
uint32_t mpi_owner_of(const struct profile *profile, GArray *owners, uint32_t stack);

/** By function id, whether most of its own time, with the kernel's on its behalf, is in MPI. The
 * caller frees it. */
bool *mpi_find_functions(const struct profile *profile);
