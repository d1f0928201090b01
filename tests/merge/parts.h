/* Writes stories to recordings in the working folder, and merges those:
 *
 *     struct part *part = part_begin("a.stallmap", rank_of(0, 2));
 *     fake_samples(part->fake, "main;solve", 300);
 *     part_end(part);
 *     AUTO(merged) merged = merged_read("a.stallmap b.stallmap");
 */
#pragma once

#include "analysis/story.h"
#include "recording/writer.h"

struct part {
    struct story *story;
    struct fake *fake;
    uint64_t function_shift; /* added to every address from now on */
    struct writer *writer;
    struct event_origin origin;
    int fd;
};

struct event_origin rank_of(uint32_t rank, uint32_t ranks);
#define UNRANKED ((struct event_origin){.host = "desk", .job = ""})

struct part *part_begin(const char *path, struct event_origin origin);

/** Also frees it. */
void part_end(struct part *part);

struct merged {
    struct profile *profile;
    struct diagnosis *diagnosis;
};

/** `paths` has spaces between. */
struct merged *merged_read(const char *paths);
void merged_destroy(struct merged *merged);
DEFINE_AUTO(merged)
