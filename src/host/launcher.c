#include "host/launcher.h"

#include <glib.h>

/* Innermost first: an mpirun in a Slurm job leaves its ranks the variables of its own daemons. */
static const struct {
    const char *rank, *ranks;
    bool needs_ranks; /* a batch script has the first variable too, but is no rank */
} VARIABLES[] = {
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", false},
    {"PMI_RANK", "PMI_SIZE", false},
    {"PMIX_RANK", "PMIX_SIZE", false},
    {"MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE", false},
    {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", true},
};

static bool read_number(const char *variable, uint32_t *out)
{
    guint64 number;
    if (!g_ascii_string_to_unsigned(g_getenv(variable) ?: "", 10, 0, INT32_MAX, &number, NULL))
        return false;
    *out = (uint32_t)number;
    return true;
}

static void name_job(struct launcher *launcher)
{
    const char *pmix = g_getenv("PMIX_NAMESPACE");
    const char *job = g_getenv("SLURM_JOB_ID"), *step = g_getenv("SLURM_STEP_ID");
    g_autofree char *name = pmix          ? g_strdup(pmix)
                            : job && step ? g_strconcat(job, ".", step, NULL)
                                          : g_strdup("");
    // Names differ at their ends.
    size_t length = strlen(name), kept = MIN(length, sizeof launcher->job - 1);
    g_strlcpy(launcher->job, name + length - kept, sizeof launcher->job);
    g_strcanon(launcher->job, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-", '_');
}

struct launcher launcher_find(void)
{
    struct launcher launcher = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(VARIABLES) && !launcher.ranks; i++) {
        uint32_t rank, ranks = 0;
        if (!read_number(VARIABLES[i].rank, &rank))
            continue;
        bool sized = read_number(VARIABLES[i].ranks, &ranks) && rank < ranks;
        // PMIx has no variable for the size, but the srun around it has.
        bool agrees =
            !launcher.ranked || g_str_has_prefix(g_getenv("PMIX_NAMESPACE") ?: "", "slurm.");
        if (agrees && (sized || !VARIABLES[i].needs_ranks))
            launcher = (struct launcher){.ranked = true, .rank = rank, .ranks = sized ? ranks : 0};
    }
    if (!launcher.ranked || launcher.ranks == 1)
        return (struct launcher){0};
    name_job(&launcher);
    return launcher;
}
