#include "process/mend.h"

#include "process/abi.h"
#include "process/memory.h"
#include "process/regions.h"
#include "process/status.h"
#include "process/transfer.h"

#include <elf.h>
#include <limits.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/xattr.h>

enum {
    RED_ZONE = 128,
    LARGEST_TRANSFER = 0x7ffff000,
    /* The vDSO ends in section headers, which no running program reads. The tracer has the last
     * 128 bytes. */
    STUB_FROM_VDSO_END = 256,
};

/** What the stub finds on the stack. */
struct frame {
    struct abi_saved saved;
    struct msghdr message;
    struct iovec parts[IOV_MAX];
};

struct mending {
    const struct host *host;
    pid_t tid;
    struct memory memory;
    struct syscall next; /* the stub's */
    struct frame frame;
    size_t part_count;
};

static bool skip_bytes(uint64_t *address, uint64_t *size, uint64_t done)
{
    if (done >= *size)
        return false;
    *address += done;
    *size -= done;
    return true;
}

/** Copies the parts that are left to the frame. */
static bool skip_parts(struct mending *m, uint64_t address, uint64_t count, uint64_t done)
{
    struct iovec *parts = m->frame.parts, *first = parts;
    if (count > IOV_MAX || !memory_read(&m->memory, address, parts, count * sizeof *parts))
        return false;
    for (; count && done >= first->iov_len; count--)
        done -= first++->iov_len;
    if (!count)
        return false;
    *first =
        (struct iovec){GSIZE_TO_POINTER((size_t)first->iov_base + done), first->iov_len - done};
    memmove(parts, first, count * sizeof *parts);
    m->part_count = count;
    return true;
}

/** Sets up the call that moves the rest. False if nothing is left. */
static bool plan_rest(struct mending *m, enum transfer transfer, uint64_t done)
{
    uint64_t *arguments = m->next.arguments;
    struct msghdr *message = &m->frame.message;
    switch (transfer) {
    case TRANSFER_BUFFER:
        return skip_bytes(&arguments[1], &arguments[2], done);
    case TRANSFER_RANDOM:
        return skip_bytes(&arguments[0], &arguments[1], done);
    case TRANSFER_FILE:
        return skip_bytes(&(uint64_t){0}, &arguments[3], done);
    case TRANSFER_VECTOR:
        return skip_parts(m, arguments[1], arguments[2], done);
    case TRANSFER_MESSAGE:
        return memory_read(&m->memory, arguments[1], message, sizeof *message) &&
               skip_parts(m, (size_t)message->msg_iov, message->msg_iovlen, done);
    default:
        return false;
    }
}

static bool grants_privilege(const char *path, struct stat *file)
{
    return stat(path, file) == 0 && ((file->st_mode & (S_ISUID | S_ISGID)) ||
                                     getxattr(path, "security.capability", NULL, 0) > 0);
}

/** Sets up a second exec, from the arguments that the first left on the new stack. */
static bool plan_exec(struct mending *m)
{
    uint64_t *arguments = m->next.arguments;
    uint64_t argc, word = 1;
    if (!memory_read(&m->memory, m->next.sp, &argc, sizeof argc))
        return false;
    arguments[1] = m->next.sp + sizeof word;
    arguments[2] = arguments[1] + (argc + 1) * sizeof word;
    uint64_t at = arguments[2];
    for (; word; at += sizeof word)
        if (!memory_read(&m->memory, at, &word, sizeof word))
            return false;
    for (Elf64_auxv_t entry; memory_read(&m->memory, at, &entry, sizeof entry) && entry.a_type;
         at += sizeof entry) {
        if (entry.a_type == AT_EXECFN) {
            arguments[0] = entry.a_un.a_val;
            return true;
        }
    }
    return false;
}

/** Whether the name that it was run by is that of its executable, and not of a script. */
static bool is_named_directly(struct mending *m, const struct stat *executable)
{
    char name[PATH_MAX] = "";
    if (pread(m->memory.fd, name, sizeof name - 1, (off_t)m->next.arguments[0]) <= 0)
        return false;
    g_autofree char *path = g_strdup_printf("%s/proc/%d/%s/%s", m->host->root, m->tid,
                                            *name == '/' ? "root" : "cwd", name);
    struct stat named;
    return stat(path, &named) == 0 && named.st_dev == executable->st_dev &&
           named.st_ino == executable->st_ino;
}

static bool plan(struct mending *m, const struct tracee *tracee)
{
    struct syscall *call = &m->next;
    if (call->number == SYS_execve) {
        g_autofree char *path = g_strdup_printf("%s/proc/%d/exe", m->host->root, m->tid);
        struct stat executable;
        return geteuid() != 0 && grants_privilege(path, &executable) && plan_exec(m) &&
               is_named_directly(m, &executable);
    }
    m->frame.saved.done += (uint64_t)call->result;
    // A signal of the program's own would have cut the call short anyway.
    return abi_confirm(tracee, call) &&
           plan_rest(m, transfer_of(call->number), (uint64_t)call->result) &&
           transfer_persists(m->host, m->tid, call) && !tracee_has_handler_due(tracee, m->host);
}

static uint64_t install_stub(const struct mending *m)
{
    struct regions regions;
    regions_init(&regions, m->host, m->tid);
    const struct region *vdso = regions_named(&regions, "[vdso]");
    uint64_t stub = vdso ? vdso->end - STUB_FROM_VDSO_END : 0;
    regions_deinit(&regions);
    size_t size = (size_t)abi_stub_end - (size_t)abi_stub;
    return stub && memory_write(&m->memory, stub, abi_stub, size) ? stub : 0;
}

/** Whether a call is the stub's. If so, reads what was saved for it. */
static bool is_in_stub(const struct memory *memory, const struct syscall *call,
                       struct abi_saved *saved)
{
    char code[STUB_FROM_VDSO_END];
    size_t size = (size_t)abi_stub_end - (size_t)abi_stub;
    return memory_read(memory, call->pc - ABI_SYSCALL_LENGTH, code, size) &&
           memcmp(code, abi_stub, size) == 0 && memory_read(memory, call->sp, saved, sizeof *saved);
}

/** Writes the frame, over the last one if the thread is in the stub already. */
static bool enter_stub(struct mending *m, bool again)
{
    struct syscall *next = &m->next;
    size_t size = m->part_count ? offsetof(struct frame, parts[m->part_count])
                                : offsetof(struct frame, message);
    if (!again) {
        uint64_t stub = install_stub(m);
        if (!stub)
            return false;
        next->pc = stub + ABI_SYSCALL_LENGTH;
        next->sp = (next->sp - RED_ZONE - size) & ~UINT64_C(15);
    }
    uint64_t parts = next->sp + offsetof(struct frame, parts);
    // The address and the control data went with the first bytes.
    m->frame.message =
        (struct msghdr){.msg_iov = GSIZE_TO_POINTER(parts), .msg_iovlen = m->part_count};
    if (transfer_of(next->number) == TRANSFER_MESSAGE) {
        next->arguments[1] = next->sp + offsetof(struct frame, message);
    } else if (transfer_of(next->number) == TRANSFER_VECTOR) {
        next->arguments[1] = parts;
        next->arguments[2] = m->part_count;
    }
    return memory_write(&m->memory, next->sp, &m->frame, size);
}

bool mend_leave_stub(const struct memory *memory, struct tracee *tracee)
{
    struct syscall call = abi_call(tracee->tid, &tracee->regs);
    struct abi_saved saved;
    if (!is_in_stub(memory, &call, &saved))
        return false;
    abi_restore(&tracee->regs, &saved);
    return true;
}

static bool may_need_stub(const struct syscall *call)
{
    if (call->number == SYS_execve)
        return call->result == 0;
    return call->result > 0 && call->result < LARGEST_TRANSFER;
}

static bool finish_in_stub(struct tracee *tracee, const struct host *host,
                           const struct syscall *call, struct user_regs_struct *own)
{
    struct mending m = {.host = host, .tid = tracee->tid, .next = *call};
    AUTO(error) error = memory_init(&m.memory, tracee->tid);
    if (error)
        return false;
    bool again = is_in_stub(&m.memory, call, &m.frame.saved);
    if (again)
        abi_restore(own, &m.frame.saved);
    else
        m.frame.saved = abi_save(&tracee->regs);
    bool mended = may_need_stub(call) && plan(&m, tracee) && enter_stub(&m, again);
    if (mended)
        abi_begin(&tracee->regs, &m.next);
    memory_deinit(&m.memory);
    return mended;
}

bool mend_call(struct tracee *tracee, const struct host *host, struct user_regs_struct *own)
{
    *own = tracee->regs;
    bool mended = abi_restart(tracee, host) && tracee_store(tracee);
    struct syscall call = abi_call(tracee->tid, &tracee->regs);
    if (abi_is_wide(&tracee->regs) &&
        (call.number == SYS_execve || transfer_of(call.number) != TRANSFER_NONE))
        mended |= finish_in_stub(tracee, host, &call, own) && tracee_store(tracee);
    return mended;
}
