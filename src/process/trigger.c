#include "process/trigger.h"

#include "base/scope.h"

#include <fcntl.h>
#include <linux/hw_breakpoint.h>
#include <stdbool.h>

static int open_trigger(const struct host *host, struct perf_event_attr attr, pid_t tid,
                        struct recipient recipient)
{
    attr.disabled = attr.exclude_kernel = attr.exclude_hv = true;
    struct f_owner_ex owner = {.type = F_OWNER_TID, .pid = recipient.tid};
    AUTO_FD int fd = host->perf_open(host, &attr, tid, -1);
    bool ready = fd >= 0 && fcntl(fd, F_SETOWN_EX, &owner) == 0 &&
                 fcntl(fd, F_SETSIG, recipient.signal) == 0 && fcntl(fd, F_SETFL, O_ASYNC) == 0;
    return ready ? take_fd(&fd) : -1;
}

int trigger_on_time(const struct host *host, pid_t tid, uint64_t cpu_ns, struct recipient recipient)
{
    struct perf_event_attr attr = {
        .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_CPU_CLOCK, .sample_period = cpu_ns};
    return open_trigger(host, attr, tid, recipient);
}

int trigger_on_arrival(const struct host *host, pid_t tid, uint64_t address,
                       struct recipient recipient)
{
    struct perf_event_attr attr = {.type = PERF_TYPE_BREAKPOINT,
                                   .bp_type = HW_BREAKPOINT_X,
                                   .bp_addr = address,
                                   .bp_len = sizeof(long),
                                   .sample_period = 1};
    return open_trigger(host, attr, tid, recipient);
}
