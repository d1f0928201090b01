/* Heat flows along a rod that is divided among MPI ranks. Every rank has as many cells, but only
 * the cells near a burner need the costly chemistry, and most of those are on the last rank.
 *
 *     mpicc -O2 -g stencil.c -o stencil -lm && mpirun -n 4 stallmap ./stencil
 *
 * With the argument "even", the burners are spread over all ranks. */
#include <math.h>
#include <mpi.h>
#include <stdio.h>
#include <string.h>

#ifndef STEPS
#define STEPS 1000
#endif

enum {
    CELLS = 100000,
    BURNING = 20000, /* cells on most ranks; the last has three times as many */
    SWEEPS = 4
};

#define PASS __attribute__((noinline))

PASS static void diffuse(double *heat)
{
    for (int sweep = 0; sweep < SWEEPS; sweep++)
        for (int i = 1 + sweep % 2; i <= CELLS; i += 2)
            heat[i] = (heat[i - 1] + 2 * heat[i] + heat[i + 1]) / 4;
}

PASS static void react(double *heat, int burning)
{
    for (int i = 1; i <= burning; i++)
        heat[i] += exp(-1 / heat[i]) * pow(heat[i], -1.5) / 100;
}

static void exchange_ends(double *heat, int rank, int ranks)
{
    int left = rank ? rank - 1 : MPI_PROC_NULL, right = rank + 1 < ranks ? rank + 1 : MPI_PROC_NULL;
    MPI_Sendrecv(&heat[1], 1, MPI_DOUBLE, left, 0, &heat[CELLS + 1], 1, MPI_DOUBLE, right, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Sendrecv(&heat[CELLS], 1, MPI_DOUBLE, right, 0, &heat[0], 1, MPI_DOUBLE, left, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
    static double heat[CELLS + 2];
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    int burning = argc > 1 && strcmp(argv[1], "even") == 0 ? BURNING + 2 * BURNING / ranks
                  : rank == ranks - 1                      ? 3 * BURNING
                                                           : BURNING;
    for (int i = 0; i < CELLS + 2; i++)
        heat[i] = 1;
    double hottest = 0;
    for (int step = 0; step < STEPS; step++) {
        exchange_ends(heat, rank, ranks);
        diffuse(heat);
        react(heat, burning);
        MPI_Allreduce(&heat[burning / 2], &hottest, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    }
    if (!rank)
        printf("the hottest burner reached %.3f\n", hottest);
    return MPI_Finalize();
}
