/* The system calls that move all the bytes they are given, unless a signal comes. */
#pragma once

#include "process/abi.h"

/** How a call is given its bytes. */
enum transfer {
    TRANSFER_NONE,
    TRANSFER_BUFFER,  /* in its second and third arguments */
    TRANSFER_VECTOR,  /* an array of struct iovec, likewise */
    TRANSFER_MESSAGE, /* a struct msghdr, in the second */
    TRANSFER_RANDOM,  /* in the first and second */
    TRANSFER_FILE,    /* a count, in the fourth */
};

enum transfer transfer_of(long number);

/** Whether, with its flags and its descriptor, the call goes on until it has moved everything. */
bool transfer_persists(const struct host *host, pid_t tid, const struct syscall *call);
