/* Runs a program an instruction at a time, and unwinds and names its stack as a recorder would.
 * Unlike sampling, this reaches every instruction, and the same ones each time. */
#pragma once

#include "base/scope.h"

#include <stdbool.h>

struct stepper;

/** Runs a command up to its first breakpoint. */
struct stepper *stepper_create(const char *command);

/** Runs to the next breakpoint. */
void stepper_continue(struct stepper *stepper);

/** Runs one instruction. False if that was a breakpoint. */
bool stepper_step(struct stepper *stepper);

/** Functions from `main` on, outermost first and joined by semicolons. A stack that is not whole
 * starts with "(cut)". */
const char *stepper_stack(struct stepper *stepper);

void stepper_destroy(struct stepper *stepper);
DEFINE_AUTO(stepper)

const char *stack_at_breakpoint(const char *command);

/** The stacks up to the next breakpoint, a line for each change. All must be whole. */
const char *stacks_stepped(const char *command);

void assert_matches(const char *text, const char *pattern);
