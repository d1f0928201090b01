#include "process.h"

#include "base/clock.h"
#include "destination.h"

#include <pthread.h>
#include <stdlib.h>

#define DEFAULT_EVENTS "task-clock,page-faults,context-switches,cycles,instructions"

struct process process;
_Thread_local struct thread *process_thread;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int holder_cancel_state;
static pthread_key_t exit_key;
static pthread_once_t hooked = PTHREAD_ONCE_INIT;
static bool has_exit_key;

static void take_lock(void)
{
    int state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
    pthread_mutex_lock(&lock);
    holder_cancel_state = state;
}

void process_unlock(void)
{
    int state = holder_cancel_state;
    pthread_mutex_unlock(&lock);
    pthread_setcancelstate(state, &state);
}

void process_note_mistake(const char *message)
{
    if (!process.mistakes++)
        snprintf(process.first_mistake, sizeof process.first_mistake, "%s", message);
}

static void note_open_regions(const struct thread *thread)
{
    if (!thread || !thread->depth || thread->frames[thread->depth - 1].inherited || !thread->slot)
        return;
    char message[MESSAGE_SIZE];
    snprintf(message, sizeof message, "a thread exited inside '%s', so that call is not counted",
             thread->board->regions[thread->frames[thread->depth - 1].region].name);
    process_note_mistake(message);
}

static void release_thread(void *pointer)
{
    struct thread *thread = pointer;
    take_lock();
    note_open_regions(thread);
    if (thread->slot) {
        board_mark(thread->slot, clock_now(), 0);
        process.store.board->threads[thread->index].ended = clock_now();
        process.threads[thread->index] = NULL;
    }
    counters_deinit(&thread->counters);
    process_unlock();
    process_thread = NULL;
    free(thread);
}

/* Most children go on to exec, so all that costs waits for their first region. */
static void leave_parent(void)
{
    for (unsigned i = 0; process.store.board && i < BOARD_THREADS && process.store.slots[i]; i++) {
        struct thread *thread = process.threads[i];
        process.threads[i] = NULL;
        if (thread)
            counters_disown(&thread->counters);
        if (thread != process_thread)
            free(thread);
    }
    if (process_thread)
        process_thread->slot = NULL;
    if (process.store.board)
        store_disown(&process.store);
    process.mistakes = 0;
    process_unlock();
}

static void install_hooks(void)
{
    has_exit_key = pthread_key_create(&exit_key, release_thread) == 0;
    pthread_atfork(take_lock, process_unlock, leave_parent);
    process.destination = destination_choose();
}

void process_lock(void)
{
    pthread_once(&hooked, install_hooks);
    take_lock();
}

struct results process_results(void)
{
    return (struct results){&process.plan, &process.store, process.mistakes, process.first_mistake};
}

/* This runs after the program's atexit functions and destructors, which may end regions. */
__attribute__((destructor)) static void report_at_exit(void)
{
    if (!process.destination)
        return;
    take_lock();
    note_open_regions(process_thread);
    struct results results = process_results();
    if (process.store.board || process.mistakes)
        destination_write(process.destination, &results);
    process_unlock();
}

bool process_plan(const char *list)
{
    const char *more = secure_getenv("STALLMAP_EVENTS");
    more = more && *more ? more : NULL;
    plan_init(&process.plan, &kernel_real);
    process.planned = true;
    return plan_add(&process.plan, list
                                       ?: more ? ""
                                               : DEFAULT_EVENTS) &&
           plan_add(&process.plan, more ?: "");
}

/** Carries the regions that were open at a fork over to the child's own board. */
static void inherit_frames(struct thread *thread)
{
    uint32_t parent = 0;
    for (unsigned i = 0; i < thread->depth; i++) {
        struct frame *frame = &thread->frames[i];
        const char *name = thread->board->regions[frame->region].name;
        frame->region = store_add_child(&process.store, parent, name);
        frame->inherited = true;
        if (!frame->region) {
            thread->refused += thread->depth - i;
            thread->depth = i;
            break;
        }
        parent = frame->region;
    }
    board_mark(thread->slot, clock_now(), parent);
}

bool process_admit_thread(void)
{
    if (!process.planned && !process_plan(NULL))
        process_note_mistake("STALLMAP_EVENTS has too many events, so the last are left out");
    if (!has_exit_key || (!process.store.board && !store_init(&process.store, &process.plan)))
        return false;
    struct thread *thread = process_thread = process_thread ?: calloc(1, sizeof *thread);
    if (!thread || pthread_setspecific(exit_key, thread) != 0 ||
        (thread->index = store_add_thread(&process.store)) < 0)
        return false;
    process.threads[thread->index] = thread;
    thread->slot = process.store.slots[thread->index];
    counters_init(&thread->counters, &process.plan);
    inherit_frames(thread);
    thread->board = process.store.board;
    return true;
}
