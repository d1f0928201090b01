#include "process/transfer.h"

#include <fcntl.h>
#include <glib.h>
#include <linux/major.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>

enum transfer transfer_of(long number)
{
    switch (number) {
    case SYS_read:
    case SYS_write:
    case SYS_pread64:
    case SYS_recvfrom:
    case SYS_sendto:
        return TRANSFER_BUFFER;
    case SYS_readv:
    case SYS_writev:
        return TRANSFER_VECTOR;
    case SYS_recvmsg:
    case SYS_sendmsg:
        return TRANSFER_MESSAGE;
    case SYS_getrandom:
        return TRANSFER_RANDOM;
    case SYS_sendfile:
        return TRANSFER_FILE;
    default:
        return TRANSFER_NONE;
    }
}

static bool blocks(const struct host *host, pid_t tid, int fd)
{
    g_autofree char *text = host_read(host, "/proc/%d/fdinfo/%d", tid, fd);
    const char *flags = text ? strstr(text, "flags:") : NULL;
    return flags && !(strtoul(flags + strlen("flags:"), NULL, 8) & O_NONBLOCK);
}

static bool is_stream(const char *path)
{
    char protocol[32] = "";
    getxattr(path, "system.sockprotoname", protocol, sizeof protocol - 1);
    return strstr(protocol, "TCP") || strstr(protocol, "STREAM");
}

bool transfer_persists(const struct host *host, pid_t tid, const struct syscall *call)
{
    if (call->number == SYS_getrandom)
        return true;
    int fd = (int)call->arguments[0];
    g_autofree char *path = g_strdup_printf("%s/proc/%d/fd/%d", host->root, tid, fd);
    struct stat file;
    if (stat(path, &file) != 0)
        return false;
    uint64_t flags = call->arguments[transfer_of(call->number) == TRANSFER_MESSAGE ? 2 : 3];
    switch (call->number) {
    case SYS_read:
    case SYS_readv:
    case SYS_pread64:
        // /dev/zero and /dev/urandom. Only a fatal signal cuts the reading of a file short.
        return S_ISCHR(file.st_mode) && major(file.st_rdev) == MEM_MAJOR;
    case SYS_recvfrom:
    case SYS_recvmsg:
        return (flags & (MSG_WAITALL | MSG_PEEK | MSG_DONTWAIT)) == MSG_WAITALL &&
               is_stream(path) && blocks(host, tid, fd);
    case SYS_sendto:
    case SYS_sendmsg:
        return !(flags & MSG_DONTWAIT) && blocks(host, tid, fd);
    case SYS_sendfile:
        return !S_ISFIFO(file.st_mode) && blocks(host, tid, fd);
    default:
        return !S_ISREG(file.st_mode) && !S_ISBLK(file.st_mode) && blocks(host, tid, fd);
    }
}
