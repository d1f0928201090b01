/* Steadies one process and its children. Nothing here changes a setting of the system. */
#pragma once

#include "base/trials.h"
#include "host/host.h"

/** Applies a set of controls to the caller, and returns those that were refused. */
unsigned controls_apply(unsigned controls, int cpu);

/** A sentence on why a control is refused, and the remedy. */
const char *controls_refusal(enum control control);

/** The CPU to pin to: of those allowed, the one that is most idle over the next moment. */
int controls_choose_cpu(const struct host *host);
