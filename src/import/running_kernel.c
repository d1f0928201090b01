#include "import/running_kernel.h"

#include "binary/kallsyms.h"

static void *read_symbols(void *pointer)
{
    struct running_kernel *kernel = pointer;
    kernel->text = host_read(kernel->host, "/proc/kallsyms");
    kernel->symbols = kallsyms_parse(kernel->text);
    return NULL;
}

void running_kernel_begin(struct running_kernel *kernel)
{
    kernel->reader = g_thread_try_new("kallsyms", read_symbols, kernel, NULL);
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
