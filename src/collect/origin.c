#include "collect/origin.h"

#include "base/scope.h"
#include "cpu/identify.h"
#include "host/launcher.h"

#include <glib.h>

void origin_emit(const struct host *host, const struct event_sink *sink)
{
    struct launcher launcher = launcher_find();
    struct event_origin origin = {.host = g_get_host_name(),
                                  .job = launcher.job,
                                  .started = (uint64_t)g_get_real_time() * 1000,
                                  .rank = launcher.ranked ? launcher.rank + 1 : 0,
                                  .ranks = launcher.ranks};
    event_emit(sink, &(struct event){EVENT_ORIGIN, .origin = origin});
    struct cpu_identity cpu;
    AUTO(error) unknown = identify_cpu(host, &cpu);
    if (!unknown)
        event_emit(sink, &(struct event){EVENT_MACHINE, .machine = {cpu.name, .core_name = ""}});
}
