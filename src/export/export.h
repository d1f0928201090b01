/* A profile as other tools see one: samples whose stacks are lists of frames, inlined ones too.
 * Every string here is printable UTF-8. */
#pragma once

#include "export/samples.h"

#include <stdio.h>

struct export_module {
    uint32_t id; /* from 1 */
    const char *path, *name, *build_id;
    bool kernel;
};

/** A function of the source: one with a symbol, or one that was inlined. */
struct export_function {
    uint32_t id;             /* from 1 */
    const char *name, *file; /* the file may be "" */
    const struct export_module *module;
    uint64_t address, size; /* of its symbol; 0 when inlined or unknown */
};

struct export_frame {
    uint32_t id; /* from 1 */
    const struct export_function *function;
    const char *file; /* or "" */
    uint32_t line;    /* or 0 */
    uint32_t depth;   /* of inlining; 0 in the function that has the symbol */
};

/** An address, and the frames that stand for it. */
struct export_place {
    uint32_t id;      /* from 1 */
    uint64_t address; /* link-time */
    size_t frame_count;
    struct export_frame frames[]; /* outermost first; at least one */
};

struct export
{
    const struct profile *profile;
    const char *command, *event, *architecture;
    bool weighs_time;   /* in nanoseconds; otherwise weights count `event` */
    GArray *samples;    /* struct export_sample */
    GPtrArray *modules; /* struct export_module, at id - 1; the profile's, and two stand-ins */
    struct export_private *private;
};

/** Both must outlive the result. */
struct export *export_create(const struct profile *profile, const struct samples *samples);
void export_destroy(struct export *export);
DEFINE_AUTO(export)

/** A sample's struct export_place, outermost first, and never none. The array is valid until the
 * next call, and the places for as long as the export. */
const GPtrArray *export_stack(struct export *export, const struct export_sample *sample);

/** A thread's last name, or "". Equal names have one address, as do all equal strings here. */
const char *export_thread_name(const struct export *export, uint32_t pid, uint32_t tid);

/** What one sample of the profile weighs on average. */
static inline uint64_t export_period(const struct export *export)
{
    return export->profile->sampled_ns / MAX(export->profile->time_samples, 1);
}

/* The formats, which docs/export.md describes. The caller checks the streams for errors. */
void folded_write(struct export *export, FILE *file);
void pprof_write(struct export *export, FILE *file);
void callgrind_write(struct export *export, FILE *file);
void firefox_write(struct export *export, FILE *file);
void ctf_write_metadata(struct export *export, FILE *file);
void ctf_write_stream(struct export *export, FILE *file);
