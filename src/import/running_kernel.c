#include "import/running_kernel.h"

#include "binary/kallsyms.h"
#include "host/elbow_room.h"

static void read_symbols(struct running_kernel *kernel)
{
    kernel->text = host_read(kernel->host, "/proc/kallsyms");
    kernel->symbols = kallsyms_parse(kernel->text);
}

static void *read_aside(void *pointer)
{
    struct running_kernel *kernel = pointer;
    // The scheduler may leave a new thread on its parent's CPU for longer than this takes.
    struct elbow_room room;
    elbow_room_init(&room);
    elbow_room_step_aside(&room, kernel->busy_cpu);
    read_symbols(kernel);
    return NULL;
}

void running_kernel_begin(struct running_kernel *kernel)
{
    kernel->busy_cpu = sched_getcpu();
    kernel->reader = g_thread_try_new("kallsyms", read_aside, kernel, NULL);
}

void running_kernel_finish(struct running_kernel *kernel)
{
    g_clear_pointer(&kernel->reader, g_thread_join);
    if (!kernel->text)
        read_symbols(kernel);
}

void running_kernel_deinit(struct running_kernel *kernel)
{
    g_clear_pointer(&kernel->reader, g_thread_join);
    g_clear_pointer(&kernel->symbols, symbols_destroy);
    g_free(kernel->text);
}
