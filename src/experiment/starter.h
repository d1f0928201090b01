/* Starts a command and times it. The kernel counts what a process held before its exec towards its
 * peak memory, so this is also built as a tiny program, from which the command is forked. It uses
 * only libc. */
#pragma once

#include <stdint.h>
#include <sys/resource.h>

struct starter_report {
    int exec_errno; /* or 0 */
    int status;     /* as wait gives it, for a stop too */
    uint64_t start_ns, end_ns;
    struct rusage before, after; /* the exec, and the run */
};

/** Leaves the report at the start of the file `report_fd`. Sends a byte on the socket `channel`
 * when ready, and starts on receiving one. Kills its process group if its parent dies. */
_Noreturn void starter_run(int channel, int report_fd, const char *program, char *const *argv);
