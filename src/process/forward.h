/* Signals that are sent to stallmap, but meant for the program. */
#pragma once

#include <signal.h>
#include <stdbool.h>

/** Adds all that would end this process, but for its own faults and process/alarm.h's signal. */
void forward_add_endings(sigset_t *set);

/** Whether one that the kernel raised has yet to reach the program: a hang-up, or an inherited
 * alarm. A terminal's others go to the whole process group. */
bool forward_is_due_from_kernel(int signal);

/** Sends it on, with its value if it was queued with one. */
void forward_signal(pid_t to, int signal, int code, union sigval value);
