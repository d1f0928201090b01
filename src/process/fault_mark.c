#include "process/fault_mark.h"

#include "process/status.h"

bool fault_mark_holds(enum fault_mark mark, const struct host *host, struct thread_id thread,
                      uint64_t *faults)
{
    struct usage usage = {0};
    uint64_t before = *faults;
    if (mark == FAULT_OR_REPEAT)
        usage_read(host, thread.pid, thread.tid, &usage);
    *faults = usage.faults;
    return mark == FAULT_MARKED || (before && usage.faults > before);
}
