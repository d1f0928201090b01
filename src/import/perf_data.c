#include "import/perf_data.h"

#include "collect/notice.h"
#include "import/perf_relay.h"
#include "import/perf_samples.h"
#include "import/perf_stacks.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/utsname.h>

enum {
    MISC_DROPPED_BY_FILTER = 1 << 15, /* of a LOST_SAMPLES record */
    FORMAT_LOST = 1 << 4,
    LARGE_DATA_BYTES = 64 << 20,
    EVENTS_IN_A_NOTICE = 4,
    LONGEST_EVENT_NAME = 60,
};

/** A file of records. A directory has one more for each thread that wrote. */
struct part {
    int fd;
    uint64_t start, end;
    struct perf_stream *stream; /* while it is being read */
    uint64_t time;              /* of its latest record */
};

/** What the first pass finds, besides the header's records and each event's count. */
struct survey {
    uint64_t first_time, last_time;
    uint64_t lost_records, lost_samples;
    bool has_trace;
};

struct import {
    struct perf_header *header;
    GArray *parts;
    struct survey survey;
    bool damaged;
};

static void part_clear(void *part)
{
    fd_release(&((struct part *)part)->fd);
}

/** perf numbers the parts from 0. */
static bool has_later_part(int folder, unsigned missing)
{
    struct dirent **entries = NULL;
    int count = scandirat(folder, ".", &entries, NULL, NULL);
    bool found = false;
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        found |= g_str_has_prefix(name, "data.") &&
                 g_ascii_string_to_unsigned(name + strlen("data."), 10, missing + 1, UINT_MAX, NULL,
                                            NULL);
        free(entries[i]);
    }
    free(entries);
    return found;
}

static struct error *add_threads_parts(struct import *import, int folder, const char *name)
{
    for (unsigned number = 0;; number++) {
        g_autofree char *member = g_strdup_printf("data.%u", number);
        AUTO_FD int fd = openat(folder, member, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
        struct stat status;
        if (fd < 0 && errno == ENOENT)
            return has_later_part(folder, number)
                       ? error_create("%s lacks %s; copy the whole folder that `perf record` made",
                                      name, member)
                       : NULL;
        if (fd < 0 || fstat(fd, &status) != 0)
            return error_from_errno("cannot read %s/%s", name, member);
        g_array_append_val(import->parts, ((struct part){take_fd(&fd), .end = status.st_size}));
    }
}

/** Opens the file that has the header. */
static struct error *open_main(int fd, bool is_folder, const char *name, int *out)
{
    *out = is_folder ? openat(fd, "data", O_RDONLY | O_CLOEXEC | O_NONBLOCK)
                     : fcntl(fd, F_DUPFD_CLOEXEC, 0);
    if (*out < 0 && errno == ENOENT)
        return error_create(
            "%s is a folder, and not one that `perf record` made; name a recording in it", name);
    return *out < 0 ? error_from_errno("cannot read %s", name) : NULL;
}

static struct error *open_parts(struct import *import, int fd, const char *name)
{
    struct stat status;
    bool is_folder = fstat(fd, &status) == 0 && S_ISDIR(status.st_mode);
    AUTO_FD int first = -1;
    TRY(open_main(fd, is_folder, name, &first));
    TRY(perf_header_create(first, name, &import->header));
    struct part part = {take_fd(&first), import->header->data_start,
                        .end = import->header->data_end};
    g_array_append_val(import->parts, part);
    return is_folder ? add_threads_parts(import, fd, name) : NULL;
}

static void survey_sample(struct survey *survey, struct perf_event *event,
                          const struct raw_record *record)
{
    uint64_t time = perf_fields_time(&event->attr, record);
    if (time && (time < survey->first_time || !survey->first_time))
        survey->first_time = time;
    survey->last_time = MAX(survey->last_time, time);
    survey->has_trace |= (event->attr.sample_type & PERF_SAMPLE_AUX) != 0;
    event->samples++;
    // simpleperf asks for copies, unwinds them, and keeps only the callers.
    struct perf_fields fields;
    if (event->attr.sample_type & PERF_SAMPLE_STACK_USER && !event->copies_stacks)
        event->copies_stacks =
            perf_fields_parse(&event->attr, record, &fields) && reader_left(&fields.stack);
}

static void survey_record(struct import *import, struct raw_record *record)
{
    struct survey *survey = &import->survey;
    if (record->type == PERF_RECORD_SAMPLE) {
        struct perf_event *event = perf_header_event_of(import->header, record);
        if (event)
            survey_sample(survey, event, record);
    } else if (record->type == PERF_RECORD_LOST) {
        reader_u64(&record->body);
        survey->lost_records += reader_u64(&record->body);
    } else if (record->type == PERF_RECORD_LOST_SAMPLES) {
        survey->lost_samples +=
            record->misc & MISC_DROPPED_BY_FILTER ? 0 : reader_u64(&record->body);
    } else {
        survey->has_trace |= record->type == TOOL_RECORD_AUXTRACE;
        perf_header_take(import->header, *record);
    }
}

static void survey_parts(struct import *import)
{
    for (unsigned i = 0; i < import->parts->len; i++) {
        const struct part *part = &g_array_index(import->parts, struct part, i);
        AUTO(perf_stream) stream = perf_stream_create(part->fd, part->start, part->end);
        for (struct raw_record record; perf_stream_next(stream, &record);)
            survey_record(import, &record);
        import->damaged |= perf_stream_is_damaged(stream);
    }
}

static void *read_kallsyms(void *host)
{
    return host_read(host, "/proc/kallsyms");
}

/** The kernel takes about as long to list its symbols as the survey of a large file does. */
static char *survey_beside_kallsyms(struct import *import, const struct host *host)
{
    const struct perf_header *header = import->header;
    GThread *reader = header->data_end - header->data_start > LARGE_DATA_BYTES
                          ? g_thread_try_new("kallsyms", read_kallsyms, (void *)host, NULL)
                          : NULL;
    survey_parts(import);
    return reader ? g_thread_join(reader) : NULL;
}

static struct part *earliest_part(const struct import *import)
{
    struct part *earliest = NULL, *parts = (struct part *)import->parts->data;
    for (unsigned i = 0; i < import->parts->len; i++)
        if (parts[i].stream && (!earliest || parts[i].time < earliest->time))
            earliest = &parts[i];
    return earliest;
}

static void order_record(const struct import *import, struct part *part,
                         const struct raw_record *record, struct perf_order *order)
{
    bool ends_round =
        record->type == TOOL_RECORD_FINISHED_ROUND || record->type == TOOL_RECORD_FINISHED_INIT;
    if (ends_round && import->parts->len == 1)
        perf_order_end_round(order);
    if (record->type >= TOOL_RECORD_ATTR)
        return;
    const struct perf_event *event = perf_header_event_of(import->header, record);
    // Where mappings have no times, the file's order is all that relates samples to them.
    uint64_t time = event && event->attr.sample_id_all ? perf_fields_time(&event->attr, record) : 0;
    part->time = time ?: part->time;
    perf_order_add(order, event, record, time);
}

static void replay_parts(void *context, perf_order_taker *take, void *taker)
{
    const struct import *import = context;
    AUTO(perf_order) order = perf_order_create(take, taker);
    for (unsigned i = 0; i < import->parts->len; i++) {
        struct part *part = &g_array_index(import->parts, struct part, i);
        part->stream = perf_stream_create(part->fd, part->start, part->end);
    }
    for (struct part *part; (part = earliest_part(import));) {
        struct raw_record record;
        if (perf_stream_next(part->stream, &record))
            order_record(import, part, &record, order);
        else
            g_clear_pointer(&part->stream, perf_stream_destroy);
    }
    perf_order_finish(order);
}

/** The first that has samples, or else the first. */
static const struct perf_event *leading_event(const struct perf_header *header)
{
    for (unsigned i = 0; i < header->events->len; i++)
        if (((const struct perf_event *)header->events->pdata[i])->samples)
            return header->events->pdata[i];
    return header->events->pdata[0];
}

static void emit_start(const struct import *import, const struct perf_event *leading,
                       const char *name, const struct event_sink *sink)
{
    const struct perf_header *header = import->header;
    const struct perf_event_attr *attr = &leading->attr;
    struct event_run run = {.command = header->command ?: name,
                            .architecture = header->architecture,
                            .sample_event = leading->name,
                            .time = import->survey.first_time,
                            .frequency = attr->freq ? (uint32_t)attr->sample_freq : 0,
                            .kernel_sampled = !attr->exclude_kernel,
                            .traits = RUN_IMPORTED};
    run.traits |= perf_samples_are_time(attr) ? 0 : RUN_WEIGHS_EVENTS;
    run.traits |= perf_stacks_show_entries(header->architecture, attr) ? 0 : RUN_ENTRIES_UNKNOWN;
    run.traits |= leading->copies_stacks ? 0 : RUN_NOT_UNWOUND;
    event_emit(sink, &(struct event){EVENT_RUN, .run = run});
    if (header->cpu_name)
        event_emit(sink,
                   &(struct event){EVENT_MACHINE, .machine = {header->cpu_name, .core_name = ""}});
}

static void emit_meters(const struct perf_header *header, const struct perf_event *leading,
                        const struct event_sink *sink)
{
    uint32_t count = 0;
    for (unsigned i = 0; i < header->events->len; i++) {
        struct perf_event *event = header->events->pdata[i];
        if (event == leading || !event->samples)
            continue;
        event->meter = ++count;
        struct event_meter meter = {count,
                                    METER_ASKED,
                                    event->name,
                                    "",
                                    "",
                                    .precise = event->attr.precise_ip > 1,
                                    .unwound = event->copies_stacks};
        event_emit(sink, &(struct event){EVENT_METER, .meter = meter});
    }
}

static void note_other_events(const struct perf_header *header, const struct perf_event *leading,
                              const struct event_sink *sink)
{
    g_autoptr(GString) list = g_string_new("");
    unsigned count = 0;
    uint64_t samples = 0;
    for (unsigned i = 0; i < header->events->len; i++) {
        const struct perf_event *event = header->events->pdata[i];
        if (event == leading || !event->samples)
            continue;
        samples += event->samples;
        g_autofree char *name = g_utf8_substring(
            event->name, 0, MIN(g_utf8_strlen(event->name, -1), LONGEST_EVENT_NAME));
        if (count++ < EVENTS_IN_A_NOTICE)
            g_string_append_printf(list, "%s%s", list->len ? ", " : "", name);
    }
    if (count > EVENTS_IN_A_NOTICE)
        g_string_append_printf(list, " and %u more", count - EVENTS_IN_A_NOTICE);
    if (count)
        notice_emit(
            sink, NOTICE_SAMPLING,
            "shares are of one event, the first unless --event names another; the file has %" PRIu64
            " samples of %s too",
            samples, list->str);
}

static void note_trace(const struct event_sink *sink)
{
    notice_emit(sink, NOTICE_SAMPLING,
                "the file's hardware trace (Intel PT, Arm SPE or ETM) was skipped; `perf inject "
                "--itrace` turns it into samples");
}

static void emit_end(const struct import *import, const struct perf_event *leading,
                     const struct event_sink *sink)
{
    const struct survey *survey = &import->survey;
    // Where the kernel counts lost samples, perf states the same loss in both kinds of record.
    uint64_t lost = leading->attr.read_format & FORMAT_LOST
                        ? MAX(survey->lost_records, survey->lost_samples)
                        : survey->lost_records + survey->lost_samples;
    event_emit(sink, &(struct event){EVENT_END, .end = {MAX(survey->last_time, 1), .lost = lost,
                                                        .detached = true}});
}

static struct error *import_all(struct import *import, int fd, const char *name,
                                const struct perf_places *places, const struct event_sink *sink)
{
    TRY(open_parts(import, fd, name));
    g_autofree char *kallsyms = survey_beside_kallsyms(import, places->host);
    struct perf_header *header = import->header;
    if (!header->events->len)
        return error_create("%s ends before it names an event; see whether perf could record",
                            name);
    struct utsname here;
    if (!header->architecture)
        header->architecture = g_strdup(uname(&here) == 0 ? here.machine : "");

    const struct perf_event *leading = leading_event(header);
    emit_start(import, leading, name, sink);
    emit_meters(header, leading, sink);
    note_other_events(header, leading, sink);
    if (import->survey.has_trace)
        note_trace(sink);
    AUTO(perf_samples)
    samples = perf_samples_create(header, places, g_steal_pointer(&kallsyms), leading, sink);
    perf_relay(replay_parts, import, perf_samples_take, samples);
    import->damaged |= !perf_samples_finish(samples) || header->damaged;
    emit_end(import, leading, sink);
    return NULL;
}

struct error *perf_data_read(int fd, const char *name, const struct perf_places *places,
                             const struct event_sink *sink, bool *damaged)
{
    struct import import = {.parts = g_array_new(false, false, sizeof(struct part))};
    g_array_set_clear_func(import.parts, part_clear);
    struct error *error = import_all(&import, fd, name, places, sink);
    *damaged = import.damaged;
    g_clear_pointer(&import.header, perf_header_destroy);
    g_array_unref(import.parts);
    return error;
}
