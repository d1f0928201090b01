#include "merge/parts.h"

#include "merge/merge.h"
#include "test.h"

#include <fcntl.h>

struct event_origin rank_of(uint32_t rank, uint32_t ranks)
{
    return (struct event_origin){.host = "node", .job = "7.0", .rank = rank + 1, .ranks = ranks};
}

static void write_event(void *context, const struct event *original)
{
    struct part *part = context;
    struct event event = *original;
    if (event.type == EVENT_MODULE && event.module.id == 1)
        event.module.build_id = "b1d";
    if (event.type == EVENT_FUNCTION)
        event.function.address += part->function_shift;
    if (event.type == EVENT_LOCATION)
        event.location.address += part->function_shift;
    struct event_sink sink = writer_sink(part->writer);
    event_emit(&sink, &event);
    if (event.type == EVENT_RUN)
        event_emit(&sink, &(struct event){EVENT_ORIGIN, .origin = part->origin});
}

struct part *part_begin(const char *path, struct event_origin origin)
{
    struct part *part = g_new(struct part, 1);
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    *part = (struct part){.writer = writer_create(fd, path), .origin = origin, .fd = fd};
    part->story = story_begin_copying((struct event_sink){write_event, part});
    part->fake = part->story->fake;
    return part;
}

void part_end(struct part *part)
{
    story_finish(part->story);
    assert_ok(writer_finish(part->writer));
    writer_destroy(part->writer);
    close(part->fd);
    story_destroy(part->story);
    g_free(part);
}

struct merged *merged_read(const char *paths)
{
    g_auto(GStrv) names = g_strsplit(paths, " ", -1);
    g_autoptr(GPtrArray) list = g_ptr_array_new();
    for (char **name = names; *name; name++)
        g_ptr_array_add(list, *name);
    struct merged *merged = g_new(struct merged, 1);
    merged->profile = profile_create();
    struct event_sink sink = profile_sink(merged->profile);
    bool damaged = false;
    assert_ok(merge_read(list, NULL, &sink, NULL, &damaged));
    profile_finish(merged->profile, damaged);
    merged->diagnosis = diagnosis_create(merged->profile);
    return merged;
}

void merged_destroy(struct merged *merged)
{
    diagnosis_destroy(merged->diagnosis);
    profile_destroy(merged->profile);
    g_free(merged);
}
