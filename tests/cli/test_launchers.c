/* Recording under mpirun and srun. But for Open MPI, their variables stand in for them. */
#include "workbench.h"

#define SRUN "SLURM_JOB_ID=7 SLURM_STEP_ID=0 SLURM_PROCID=$r SLURM_STEP_NUM_TASKS=$n"
#define HYDRA "PMI_RANK=$r PMI_SIZE=$n"

/** Runs all ranks at once, and gives their stderr. */
static const char *launch(unsigned ranks, const char *variables, const char *arguments)
{
    return shell("n=%u; for r in $(seq 0 $((n - 1))); do %s $STALLMAP %s & done 2>&1; wait", ranks,
                 variables, arguments);
}

static const char *files_of(const char *names)
{
    return shell("$STALLMAP report --json %s | python3 -c \"import json, sys\n"
                 "print(*(rank['file'] for rank in json.load(sys.stdin)['ranks']))\"",
                 names);
}

TEST(each_rank_has_its_own_file_by_default)
{
    assert_string_equal(launch(2, SRUN, "record --no-trace true"),
                        "stallmap: recorded to true-job7.0.rank0.stallmap, and each other rank to "
                        "a file of its own");
    assert_string_equal(files_of(""), "true-job7.0.rank0.stallmap true-job7.0.rank1.stallmap");
}

TEST(a_name_that_ranks_would_share_gets_the_rank)
{
    launch(2, HYDRA, "record --no-trace -o a.stallmap true");
    launch(2, "PMIX_RANK=$r", "record --no-trace -o b true");
    launch(2, HYDRA, "record --no-trace -o c%r-100%%.%x true");
    launch(2, SRUN, "record --no-trace -o d/ true");
    assert_string_equal(shell("echo * d/*"),
                        "a.rank0.stallmap a.rank1.stallmap b.rank0 b.rank1 c0-100%.%x c1-100%.%x d "
                        "d/true-job7.0.rank0.stallmap d/true-job7.0.rank1.stallmap");
    assert_string_equal(files_of("b"), "b.rank0 b.rank1");
    assert_string_equal(files_of("d d/*1.stallmap"),
                        "d/true-job7.0.rank0.stallmap d/true-job7.0.rank1.stallmap");
    launch(2, HYDRA, "record --no-trace -o e.%h true");
    shell("test -f e.$(uname -n).rank1");
    shell("r=1 n=2; " HYDRA
          " exec $STALLMAP record --no-trace -o f.%%h.%%p true & wait; test -f f.$(uname -n).$!");
}

TEST(a_batch_script_or_a_lone_task_is_no_rank)
{
    shell("SLURM_JOB_ID=7 SLURM_PROCID=0 SLURM_NTASKS=8 $STALLMAP record --no-trace -o a true");
    launch(1, SRUN, "record --no-trace -o b true");
    assert_string_equal(shell("echo *"), "a b");
}

TEST(the_innermost_launcher_gives_the_rank)
{
    launch(2,
           "SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=1 OMPI_COMM_WORLD_RANK=$r OMPI_COMM_WORLD_SIZE=$n",
           "record --no-trace -o a%r true");
    launch(2, SRUN " PMIX_RANK=$r PMIX_NAMESPACE=slurm.pmix.7.0", "record --no-trace -o b%r true");
    assert_string_equal(shell("echo *"), "a0 a1 b0 b1");
    assert_contains(shell("$STALLMAP report b1"), "only rank 1 of 2");
}

TEST(the_files_of_an_earlier_job_are_left_out)
{
    launch(3, HYDRA, "record --no-trace -o a.stallmap true");
    launch(2, HYDRA, "record --no-trace -o a.stallmap true");
    assert_string_equal(files_of(""), "a.rank0.stallmap a.rank1.stallmap");
    assert_string_equal(files_of("a.stallmap"), "a.rank0.stallmap a.rank1.stallmap");
    shell("mkdir empty");
    assert_contains(shell_try("$STALLMAP report empty").err, "holds no recording");
}

TEST(open_mpi_gets_one_summary_and_the_programs_output)
{
    if (shell_try("mpirun --version | grep -q 'Open MPI'").status)
        skip();
    shell("mpicc -O2 -g -DSTEPS=2 $SOURCE_ROOT/examples/stencil.c -o stencil -lm");
    struct shell_result run = shell_try(
        "mpirun --allow-run-as-root --oversubscribe --mca plm isolated --mca pml ob1 --mca btl "
        "self,vader --mca oob_tcp_if_include lo -n 2 $STALLMAP ./stencil");
    assert_int_equal(run.status, 0);
    assert_contains(run.out, "the hottest burner reached");
    assert_contains(run.err, "Measured:");
    assert_null(strstr(strstr(run.err, "Measured:") + 1, "Measured:"));
    assert_contains(shell("$STALLMAP report"), "Merged:    2 ranks");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_WORKBENCH(each_rank_has_its_own_file_by_default),
        ON_WORKBENCH(a_name_that_ranks_would_share_gets_the_rank),
        ON_WORKBENCH(a_batch_script_or_a_lone_task_is_no_rank),
        ON_WORKBENCH(the_innermost_launcher_gives_the_rank),
        ON_WORKBENCH(the_files_of_an_earlier_job_are_left_out),
        ON_WORKBENCH(open_mpi_gets_one_summary_and_the_programs_output),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
