#include "profile/mpi.h"

/* By the start of a file's name. Transports have threads of their own, and stacks may break. */
static const char *const MPI_LIBRARIES[] = {
    "libmpi.",     "libmpi_", "libmpich",  "libmpifort", "libmpicxx", "libopen-pal",
    "libopen-rte", "libpmi",  "mca_",      "libmca_",    "libucp.",   "libuct",
    "libucs.",     "libucc.", "libfabric", "libpsm",     "libhcoll",  NULL};
static const char *const OPENMP_LIBRARIES[] = {"libgomp", "libomp.", "libiomp", NULL};
static const char *const C_LIBRARIES[] = {
    "libc.",   "libc-",    "libm.",       "libm-", "libmvec", "libpthread", "libstdc++",
    "libc++.", "libgcc_s", "libgfortran", "ld-",   "[vdso]",  NULL};
/* For an MPI that is linked into the program. Fortran's bindings call these too. */
static const char *const MPI_FUNCTIONS[] = {"MPI_", "PMPI_", "MPIR_", "MPID", "ompi_", NULL};

static bool starts_with_any(const char *name, const char *const *starts)
{
    while (*starts && !g_str_has_prefix(name, *starts))
        starts++;
    return *starts;
}

static bool is_mpi(const struct profile_function *function)
{
    return starts_with_any(function->module->name, MPI_LIBRARIES) ||
           starts_with_any(function->name, MPI_FUNCTIONS);
}

static uint32_t owner_under(const struct profile *profile, uint32_t above, uint32_t location)
{
    const struct profile_function *function = profile_function_at(profile, location);
    const char *module = function->module->name;
    if (above == MPI_OWNER || is_mpi(function))
        return MPI_OWNER;
    if (starts_with_any(module, OPENMP_LIBRARIES))
        return OPENMP_OWNER;
    bool serves = function->module->kernel || starts_with_any(module, C_LIBRARIES) ||
                  g_str_has_suffix(function->name, "@plt");
    return serves && above ? above : location;
}

uint32_t mpi_owner_of(const struct profile *profile, GArray *owners, uint32_t stack)
{
    while (owners->len <= stack) {
        uint32_t owner = 0;
        if (owners->len) {
            const struct profile_stack *node = profile_stack_at(profile, owners->len);
            owner =
                owner_under(profile, g_array_index(owners, uint32_t, node->caller), node->location);
        }
        g_array_append_val(owners, owner);
    }
    return g_array_index(owners, uint32_t, stack);
}

static bool calls_mpi(const struct profile *profile)
{
    for (unsigned i = 0; i < profile->functions->len; i++)
        if (is_mpi(profile->functions->pdata[i]))
            return true;
    return false;
}

bool *mpi_find_functions(const struct profile *profile)
{
    bool *mostly = g_new0(bool, profile->functions->len + 1);
    if (!calls_mpi(profile))
        return mostly;
    g_autoptr(GArray) owners = g_array_new(false, false, sizeof(uint32_t));
    g_autofree double *own = g_new0(double, profile->stacks->len + 1);
    g_autofree double *lead =
        g_new0(double, profile->functions->len + 1); /* of MPI over the rest */
    for (uint32_t id = profile->stacks->len; id; id--) {
        const struct profile_stack *node = profile_stack_at(profile, id);
        own[id] += (double)node->total_ns;
        own[node->caller] -= (double)node->total_ns;
        if (node->user_location)
            lead[profile_function_at(profile, node->user_location)->id] +=
                mpi_owner_of(profile, owners, id) == MPI_OWNER ? own[id] : -own[id];
    }
    for (uint32_t id = 1; id <= profile->functions->len; id++)
        mostly[id] = lead[id] > 0;
    return mostly;
}
