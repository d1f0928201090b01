#include "native.h"

#include <dlfcn.h>
#include <perfmon/pfmlib_perf_event.h>

bool native_encode(const char *name, struct term *term)
{
    void *library = dlopen("libpfm.so.4", RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return false;
    typeof(pfm_initialize) *initialize = dlsym(library, "pfm_initialize");
    typeof(pfm_get_os_event_encoding) *encode = dlsym(library, "pfm_get_os_event_encoding");
    struct perf_event_attr attr = {0};
    pfm_perf_encode_arg_t result = {.attr = &attr, .size = sizeof result};
    if (!initialize || !encode || initialize() != PFM_SUCCESS ||
        encode(name, PFM_PLM3, PFM_OS_PERF_EVENT, &result) != PFM_SUCCESS)
        return false;
    *term = (struct term){attr.type, 1, attr.config, attr.config1};
    return true;
}
