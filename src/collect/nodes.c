#include "collect/nodes.h"

#include "host/pages.h"
#include "process/status.h"

enum {
    MAX_ID = 1 << 16 /* of a CPU or a node */
};

struct nodes {
    const struct host *host;
    unsigned count;
    struct table of_cpu; /* 1 + the node's id */
};

/** The numbers in the kernel's notation for a set, "0-3,8". Frees the text, which may be NULL. */
static GArray *members(char *text)
{
    GArray *all = g_array_new(false, false, sizeof(unsigned));
    for (char *at = text; at && g_ascii_isdigit(*at); at += *at == ',') {
        uint64_t first = g_ascii_strtoull(at, &at, 10);
        uint64_t last = *at == '-' ? g_ascii_strtoull(at + 1, &at, 10) : first;
        for (uint64_t id = first; id <= MIN(last, MAX_ID); id++)
            g_array_append_vals(all, &(unsigned){(unsigned)id}, 1);
    }
    g_free(text);
    return all;
}

struct nodes *nodes_create(const struct host *host)
{
    struct nodes *nodes = g_new0(struct nodes, 1);
    g_autoptr(GArray) online = members(host_read(host, "/sys/devices/system/node/online"));
    nodes->host = host;
    nodes->count = online->len;
    for (unsigned i = 0; online->len > 1 && i < online->len; i++) {
        unsigned node = g_array_index(online, unsigned, i);
        g_autoptr(GArray) cpus =
            members(host_read(host, "/sys/devices/system/node/node%u/cpulist", node));
        for (unsigned j = 0; j < cpus->len; j++)
            *table_at(&nodes->of_cpu, g_array_index(cpus, unsigned, j)) = node + 1;
    }
    return nodes;
}

void nodes_destroy(struct nodes *nodes)
{
    table_deinit(&nodes->of_cpu);
    g_free(nodes);
}

void nodes_locate(struct nodes *nodes, struct burst *burst)
{
    GArray *picked = burst->model.usage.accesses;
    burst->node_count = nodes->count;
    int cpu = nodes->count > 1 && picked->len ? status_cpu(nodes->host, (pid_t)burst->tid) : -1;
    if (cpu < 0)
        return;
    burst->node = (uint32_t)table_get(&nodes->of_cpu, (unsigned)cpu);
    g_autofree uint64_t *addresses = g_new(uint64_t, picked->len);
    g_autofree int *homes = g_new(int, picked->len);
    for (unsigned i = 0; i < picked->len; i++)
        addresses[i] = g_array_index(picked, struct model_access, i).seen.address;
    if (!pages_find_nodes((pid_t)burst->tid, addresses, picked->len, homes))
        return;
    for (unsigned i = 0; i < picked->len; i++)
        g_array_index(picked, struct model_access, i).seen.node = (uint32_t)MAX(homes[i] + 1, 0);
}
