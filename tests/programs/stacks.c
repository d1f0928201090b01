/* Stacks of many shapes, for a test that single-steps from each breakpoint to the next. The first
 * argument chooses the shape. */
#include <alloca.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define FRAME __attribute__((noipa))
#ifdef __aarch64__
#define BREAKPOINT() __asm__ volatile("brk #0; nop")
#define UNDEFINED "udf #0"
#define CALLEE_SAVED "x19", "x20"
#else
#define BREAKPOINT() __asm__ volatile("int3; nop")
#define UNDEFINED "ud2"
#define CALLEE_SAVED "rbx", "r12"
#endif

static volatile int sink;

static FRAME void leaf(volatile char *bytes)
{
    __asm__ volatile("" : : "r"(bytes) : CALLEE_SAVED, "memory");
}

static FRAME void realigned(int size)
{
    _Alignas(64) char aligned[64];
    leaf(aligned);
    leaf(alloca(size));
}

static FRAME void calls(void)
{
    realigned(100);
    sink++;
}

static FRAME void library(void)
{
    struct timespec resolution;
    sink = clock_getres(CLOCK_MONOTONIC, &resolution);
}

static FRAME void stop(void)
{
    BREAKPOINT();
}

// NOLINTBEGIN(bugprone-signal-handler)
static FRAME void handler(int number)
{
    stop();
    sink = number;
}
// NOLINTEND(bugprone-signal-handler)

static FRAME void interrupted(void)
{
    signal(SIGUSR1, handler);
    sink = kill(getpid(), SIGUSR1);
}

/** Its very first instruction faults, so the byte before belongs to another function. */
void faults_at_entry(void);
__asm__(".pushsection .text\n"
        ".type faults_at_entry, @function\n"
        "faults_at_entry: .cfi_startproc; " UNDEFINED "; .cfi_endproc\n"
        ".size faults_at_entry, . - faults_at_entry\n"
        ".popsection");

static FRAME _Noreturn void never_returns(void)
{
    BREAKPOINT();
    _exit(0);
}

static FRAME void ends_with_a_call(void)
{
    never_returns();
}

static FRAME void recurse(int depth)
{
    if (depth > 1)
        recurse(depth - 1);
    else
        stop();
    sink++;
}

int main(int argc, char **argv)
{
    const char *shape = argc > 1 ? argv[1] : "";
    void (*volatile stepped)(void) = strcmp(shape, "calls") == 0 ? calls : library;
    if (strcmp(shape, "signal") == 0) {
        interrupted();
    } else if (strcmp(shape, "fault") == 0) {
        signal(SIGILL, handler);
        faults_at_entry();
    } else if (strcmp(shape, "noreturn") == 0) {
        ends_with_a_call();
    } else if (strcmp(shape, "recurse") == 0) {
        recurse(atoi(argv[2]));
    } else {
        BREAKPOINT();
        stepped();
    }
    BREAKPOINT();
    return 0;
}
