#include "collect/stepper.h"

#include "binary/unwind.h"
#include "collect/names_owner.h"
#include "process/abi.h"
#include "workbench.h"

#include <sys/ptrace.h>
#include <sys/wait.h>

#ifdef __aarch64__
#define BREAKPOINT_CODE TRAP_BRKPT
#else
#define BREAKPOINT_CODE SI_KERNEL
#endif

struct stepper {
    pid_t pid;
    struct profile *profile;
    struct modules *modules;
    struct processes *processes;
    struct names *names;
    struct backtrace trace;
    struct stopped stopped;
};

static int await_stop(const struct stepper *stepper)
{
    int status = 0;
    assert_int_equal(waitpid(stepper->pid, &status, 0), stepper->pid);
    assert_true(WIFSTOPPED(status));
    return WSTOPSIG(status);
}

struct stepper *stepper_create(const char *command)
{
    struct stepper *stepper = g_new0(struct stepper, 1);
    stepper->profile = profile_create();
    struct event_sink sink = profile_sink(stepper->profile);
    stepper->modules = modules_create(host_real());
    stepper->processes = processes_create(host_real(), stepper->modules, &sink);
    stepper->names = names_create(host_real(), stepper->modules, stepper->processes, &sink);

    g_auto(GStrv) argv = g_strsplit(command, " ", -1);
    stepper->pid = fork();
    if (stepper->pid == 0) {
        ptrace(PTRACE_TRACEME, 0, 0, 0);
        _exit(execv(argv[0], argv));
    }
    await_stop(stepper);
    ptrace(PTRACE_SETOPTIONS, stepper->pid, 0, PTRACE_O_EXITKILL);
    stepper_continue(stepper);
    return stepper;
}

void stepper_continue(struct stepper *stepper)
{
    for (long signal = 0; signal != SIGTRAP; signal = await_stop(stepper))
        ptrace(PTRACE_CONT, stepper->pid, 0, signal);
#ifdef __aarch64__
    struct user_regs_struct regs;
    assert_true(abi_load(stepper->pid, &regs));
    regs.pc += 4; // past the breakpoint
    assert_true(abi_store(stepper->pid, &regs));
#endif
    // After a loss of records, the mappings are read afresh.
    processes_apply(stepper->processes, &(struct perf_record){.type = PERF_RECORD_LOST});
}

bool stepper_step(struct stepper *stepper)
{
    ptrace(PTRACE_SINGLESTEP, stepper->pid, 0, 0);
    assert_int_equal(await_stop(stepper), SIGTRAP);
    siginfo_t signal = {0};
    ptrace(PTRACE_GETSIGINFO, stepper->pid, 0, &signal);
    return signal.si_code != BREAKPOINT_CODE;
}

static void take_trace(struct stepper *stepper, const struct process *process)
{
    struct user_regs_struct regs;
    assert_true(abi_load(stepper->pid, &regs));
    stepper->stopped.tid = stepper->pid;
    abi_describe(&regs, &stepper->stopped);
    struct reader sampled =
        reader_over(stepper->stopped.registers, sizeof stepper->stopped.registers);
    struct registers registers = {0};
    arch_read_registers(&sampled, &registers);
    struct stack_copy stack = {registers.value[ARCH_SP], stepper->stopped.stack,
                               stepper->stopped.stack_size};
    assert_true(stack.size > 0);
#ifdef __aarch64__
    registers.value[ARCH_PC] = regs.pc; // before a system call, it was given as after
#endif
    unwind(process->space, registers, false, &stack, &stepper->trace);
}

const char *stepper_stack(struct stepper *stepper)
{
    struct process *process =
        processes_for_sample(stepper->processes, &(struct perf_record){.pid = stepper->pid});
    take_trace(stepper, process);
    g_autoptr(GString) text = g_string_new("");
    for (size_t i = stepper->trace.depth; i-- > 0;) {
        uint32_t id = names_location(stepper->names, process, stepper->trace.addresses[i], 0);
        g_string_append_printf(text, ";%s", profile_function_at(stepper->profile, id)->name);
    }
    return stepper->trace.whole ? text_of("%s", from_main(text->str))
                                : text_of("(cut)%s", text->str);
}

void stepper_destroy(struct stepper *stepper)
{
    kill(stepper->pid, SIGKILL);
    waitpid(stepper->pid, NULL, 0);
    names_destroy(stepper->names);
    processes_destroy(stepper->processes);
    modules_destroy(stepper->modules);
    profile_destroy(stepper->profile);
    g_free(stepper);
}

const char *stack_at_breakpoint(const char *command)
{
    AUTO(stepper) stepper = stepper_create(command);
    return stepper_stack(stepper);
}

const char *stacks_stepped(const char *command)
{
    AUTO(stepper) stepper = stepper_create(command);
    g_autoptr(GString) all = g_string_new("");
    const char *last = "";
    do {
        const char *stack = stepper_stack(stepper);
        if (!g_str_has_prefix(stack, "main"))
            fail_msg("%s follows %s", stack, last);
        if (!g_str_equal(stack, last))
            g_string_append_printf(all, "%s\n", stack);
        last = stack;
    } while (stepper_step(stepper));
    return text_of("%s", all->str);
}

void assert_matches(const char *text, const char *pattern)
{
    if (!g_regex_match_simple(pattern, text, G_REGEX_MULTILINE, 0))
        fail_msg("nothing matches %s in:\n%s", pattern, text);
}
