/* Decodes a burst's logs. They come from the program's memory, so nothing in them is trusted. */
#pragma once

#include "model/model.h"
#include "trace/x86/phases.h"

/** A log, read back. */
struct log {
    const struct blocks *blocks;
    uint64_t *words;
    size_t count, at;
    uint64_t thread_base; /* fs */
    bool focused;
};

/** Reads one of a burst's logs, which is empty if the process has gone. */
void log_init(struct log *log, const struct phases *phases, enum mode mode, uint64_t thread_base);
void log_deinit(struct log *log);

/** The next block, with what ran after it. The last has no sequel, and is left out. */
bool log_next(struct log *log, struct stretch *out);

/** How many instructions it holds before the word `end`. */
uint64_t log_instructions(const struct log *log, size_t end);

/** Appends a struct executions for each block in it. */
void log_add_counts(const struct log *log, GArray *counted);

/** Feeds a burst's logs to the model. */
void replay(const struct phases *phases, struct log logs[LOGS], double timer_ghz,
            struct model *model);

/** What timing a hit read as the trace began, or 0 if that is unknown. */
double replay_timer_ns(const struct phases *phases, const struct calibration *calibration);
