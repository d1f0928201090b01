/* libstallmap: time and count named regions of a program.
 *
 *     stallmap_begin("solve");
 *     solve();
 *     stallmap_end("solve");
 *
 * Build with `pkg-config --cflags --libs stallmap`. To see the results, run the program with
 * STALLMAP_REPORT=stderr or under `stallmap`, or call stallmap_read. Unasked, the library prints
 * and writes nothing.
 *
 * Any thread may call any function, but a signal handler may not. Those that return an int give 0
 * or a negative errno value, and leave errno alone. */
#ifndef STALLMAP_H
#define STALLMAP_H

#include <stdint.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
    STALLMAP_MAX_NAME = 127,     /* bytes */
    STALLMAP_MAX_DEPTH = 64,     /* of regions inside each other */
    STALLMAP_MAX_REGIONS = 1023, /* a name counts once for each region that it is begun in */
    STALLMAP_MAX_THREADS = 4096, /* at one time */
    STALLMAP_MAX_EVENTS = 16
};

/** Chooses what to count besides time, before the first region. `list` has commas between names:
 * "cycles,PAPI_L1_DCM,r01c2". Those of STALLMAP_EVENTS are added. With neither, the events are
 * task-clock, page-faults, context-switches, cycles and instructions.
 * -ENOENT if some cannot be counted here; the others still are. */
int stallmap_events(const char *list);

/** Enters a region on this thread, inside the one that it is in. The name is copied.
 * Even if this fails, call stallmap_end as usual. */
int stallmap_begin(const char *name);

/** Leaves the innermost region, which must have that name. If an outer one has it, that one ends,
 * those inside it are dropped, and the result is still an error. */
int stallmap_end(const char *name);

enum stallmap_scope {
    STALLMAP_THIS_THREAD,
    STALLMAP_ALL_THREADS /* those that have exited too */
};

struct stallmap_count {
    double value;    /* NAN if it was not counted; an estimate if `coverage` is below 1 */
    double coverage; /* the share of the region's time in which the event had a counter */
    uint64_t calls;  /* of the region */
};

/** An event's sum over the calls of a region that have ended, with the regions inside it.
 * `region` is a name, or a path from the outermost such as "solve/sweep". `event` is one of those
 * chosen, or "time" for elapsed nanoseconds. -ENODATA if it was not counted. */
int stallmap_read(const char *region, const char *event, enum stallmap_scope scope,
                  struct stallmap_count *count);

enum stallmap_format {
    STALLMAP_TEXT,
    STALLMAP_JSON
};

/** Writes all the results so far. */
int stallmap_report(FILE *stream, enum stallmap_format format);

/** Why this thread's last failed call failed, or "". Valid until its next call. */
const char *stallmap_error(void);

#ifdef __cplusplus
}

namespace stallmap
{

/** A region that lasts for a scope. The name must last as long. */
class region
{
  public:
    explicit region(const char *name) : name_(name)
    {
        stallmap_begin(name_);
    }
    ~region()
    {
        stallmap_end(name_);
    }
    region(const region &) = delete;
    region &operator=(const region &) = delete;

  private:
    const char *name_;
};

} // namespace stallmap
#endif

#endif
