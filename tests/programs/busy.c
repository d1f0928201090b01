/* Burns CPU time in `spin`, reached in the ways that the arguments name, one after another. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define FRAME __attribute__((noipa))

static volatile int sink;

static FRAME void spin(void)
{
    for (clock_t end = clock() + CLOCKS_PER_SEC / 10; clock() < end;)
        for (int i = 0; i < 1000000; i++)
            sink++; // the hot line
}

static FRAME void plain(void)
{
    spin();
    sink++;
}

static FRAME void *in_thread(void *name)
{
    prctl(PR_SET_NAME, name);
    spin();
    return NULL;
}

static FRAME void thread(char *name)
{
    pthread_t id;
    pthread_create(&id, NULL, in_thread, name);
    pthread_join(id, NULL);
}

static FRAME void in_child(void)
{
    if (fork() == 0) {
        spin();
        _exit(0);
    }
    wait(NULL);
    sink++;
}

static FRAME void deep(int bytes, int stride)
{
    volatile char frame[bytes];
    frame[0] = 0;
    for (int i = 0; i < bytes; i += stride)
        frame[i] = 0;
    spin();
    sink = frame[0] != 0;
}

static FRAME void plugin(const char *path)
{
    void *library = dlopen(path, RTLD_NOW);
    void (*enter)(void (*)(void)) = dlsym(library, "enter");
    printf("%p\n", (void *)enter);
    enter(spin);
    dlclose(library);
}

static FRAME void until_exists(const char *path)
{
    while (access(path, F_OK) != 0)
        spin();
}

static void command(char *script)
{
    if (fork() == 0)
        _exit(execlp("sh", "sh", "-c", script, NULL));
    wait(NULL);
}

/** A page of generated code, at a fixed address, that calls its argument from a proper frame. */
static FRAME void generated(void)
{
#ifdef __aarch64__
    // stp x29, x30, [sp, -48]!; mov x29, sp; blr x0; ldp x29, x30, [sp], 48; ret
    static const unsigned code[] = {0xa9bd7bfd, 0x910003fd, 0xd63f0000, 0xa8c37bfd, 0xd65f03c0};
#else
    static const unsigned char code[] = {0x55, 0x48, 0x89, 0xe5,  // push rbp; mov rbp, rsp
                                         0xff, 0xd7, 0x5d, 0xc3}; // call rdi; pop rbp; ret
#endif
    void *page = mmap((void *)0x70000000, sizeof code, PROT_READ | PROT_WRITE | PROT_EXEC,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    memcpy(page, code, sizeof code);
    __builtin___clear_cache(page, (char *)page + sizeof code);
    ((void (*)(void (*)(void)))page)(spin);
    sink++;
}

/** Takes a step, and returns how many words it had. */
static inline __attribute__((always_inline)) int step(char **words)
{
    if (strcmp(*words, "plain") == 0)
        return plain(), 1;
    if (strcmp(*words, "fork") == 0)
        return in_child(), 1;
    if (strcmp(*words, "generated") == 0)
        return generated(), 1;
    if (strcmp(*words, "thread") == 0)
        thread(words[1]);
    else if (strcmp(*words, "deep") == 0)
        deep(atoi(words[1]), 1);
    else if (strcmp(*words, "hollow") == 0)
        deep(atoi(words[1]), 1 << 20);
    else if (strcmp(*words, "plugin") == 0)
        plugin(words[1]);
    else if (strcmp(*words, "until") == 0)
        until_exists(words[1]);
    else if (strcmp(*words, "sh") == 0)
        command(words[1]);
    else
        exit(2);
    return 2;
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc;)
        i += step(argv + i);
    puts("done");
    return 0;
}
