/* The functions that the shim exports. Each calls the one that it hides, and notes the result. */
#include "marks.h"
#include "next.h"
#include "notes.h"

#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#define HOOK __attribute__((visibility("default")))
#define INLINE static inline __attribute__((always_inline))
#define LIKELY(condition) __builtin_expect(!!(condition), true)

/** The function that a hook hides. */
#define NEXT_BY(find, hook)                                                                        \
    ({                                                                                             \
        static struct next next = {.name = #hook};                                                 \
        void *function = next.function;                                                            \
        (__typeof__(&(hook)))(LIKELY(function) ? function : find(&next));                          \
    })
#define NEXT(hook) NEXT_BY(next_find, hook)

INLINE enum nesting enter(enum nesting kind)
{
    enum nesting outer = notes_thread.nesting;
    notes_thread.nesting = outer == IN_C ? IN_C : kind;
    return outer;
}

INLINE void *leave(enum nesting outer, void *block, size_t size)
{
    struct thread_notes *thread = &notes_thread;
    thread->nesting = outer == IN_C ? IN_C : OUTSIDE;
    if (!LIKELY(outer == OUTSIDE && block))
        return block;
    thread->clock++;
    // A block of no bytes is sampled as one of one byte.
    thread->gap -= (int64_t)(size ?: 1);
    if (!LIKELY(thread->gap >= 0 && size < HEAP_LARGE_BYTES))
        notes_allocated(block, size, WALK_OWN_FRAME);
    return block;
}

INLINE bool release(void *block, enum heap_kind kind)
{
    return __builtin_expect(marks_may_hold((uintptr_t)block), false) &&
           block != notes_thread.deleting && notes_released(block, kind);
}

/** The body of a C function that returns a new block. */
#define ALLOCATE(hook, size, ...)                                                                  \
    enum nesting outer = enter(IN_C);                                                              \
    __auto_type hidden = NEXT(hook);                                                               \
    void *block = LIKELY(hidden) ? hidden(__VA_ARGS__) : NULL;                                     \
    return leave(outer, block, size)

/* The two commonest calls mostly come to a test and a jump. */
static struct next next_malloc = {.name = "malloc"}, next_free = {.name = "free"};

static __attribute__((noinline)) void *noted_malloc(size_t size)
{
    enum nesting outer = enter(IN_C);
    void *(*hidden)(size_t) = next_malloc.function ?: next_find(&next_malloc);
    return leave(outer, hidden ? hidden(size) : NULL, size);
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved
HOOK void *malloc(size_t size)
{
    struct thread_notes *thread = &notes_thread;
    void *(*hidden)(size_t) = next_malloc.function;
    int64_t gap = (int64_t)(thread->gap - size);
    if (!LIKELY(hidden && size && size < HEAP_LARGE_BYTES && gap >= 0))
        return noted_malloc(size);
    if (LIKELY(thread->nesting == OUTSIDE)) {
        thread->gap = gap;
        thread->clock++;
    } else if (thread->nesting == IN_NEW) {
        thread->nesting = OUTSIDE;
    }
    return hidden(size);
}

static __attribute__((noinline)) void noted_free(void *block)
{
    release(block, HEAP_FREED);
    void (*hidden)(void *) = next_free.function ?: next_find(&next_free);
    if (hidden)
        hidden(block);
}

HOOK void free(void *block)
{
    void (*hidden)(void *) = next_free.function;
    (LIKELY(hidden && !marks_may_hold((uintptr_t)block)) ? hidden : noted_free)(block);
}

HOOK void *calloc(size_t count, size_t size)
{
    ALLOCATE(calloc, count * size, count, size);
}

HOOK void *aligned_alloc(size_t alignment, size_t size)
{
    ALLOCATE(aligned_alloc, size, alignment, size);
}

HOOK void *memalign(size_t alignment, size_t size)
{
    ALLOCATE(memalign, size, alignment, size);
}

HOOK void *valloc(size_t size)
{
    ALLOCATE(valloc, size, size);
}

HOOK void *pvalloc(size_t size)
{
    ALLOCATE(pvalloc, size, size);
}

// Some allocators have their own of these two, which do not call malloc.
HOOK char *strdup(const char *text)
{
    ALLOCATE(strdup, strlen(text) + 1, text);
}

HOOK char *strndup(const char *text, size_t most)
{
    ALLOCATE(strndup, strnlen(text, most) + 1, text, most);
}

HOOK int posix_memalign(void **out, size_t alignment, size_t size)
{
    enum nesting outer = enter(IN_C);
    __auto_type hidden = NEXT(posix_memalign);
    int code = hidden ? hidden(out, alignment, size) : ENOMEM;
    leave(outer, code ? NULL : *out, size);
    return code;
}

/** The body of a function that frees `old` and returns a new block, or fails and keeps `old`. */
#define REALLOCATE(hook, size, ...)                                                                \
    enum nesting outer = enter(IN_C);                                                              \
    bool was_reported = outer != IN_C && release(old, HEAP_REALLOCATED);                           \
    __auto_type hidden = NEXT(hook);                                                               \
    void *block = LIKELY(hidden) ? hidden(old, __VA_ARGS__) : NULL;                                \
    if (was_reported && !block && (size))                                                          \
        notes_kept(old);                                                                           \
    return leave(outer, block, size)

HOOK void *realloc(void *old, size_t size)
{
    REALLOCATE(realloc, size, size);
}

HOOK void *reallocarray(void *old, size_t count, size_t size)
{
    size_t total;
    if (__builtin_mul_overflow(count, size, &total))
        total = SIZE_MAX;
    REALLOCATE(reallocarray, total, count, size);
}

HOOK int dlclose(void *library)
{
    int code = NEXT(dlclose)(library);
    notes_code_unloaded();
    return code;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)

/** Without this, AddressSanitizer refuses to start behind a preloaded library. */
HOOK const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}

/* The C++ operators, by their mangled names. An alignment is passed as a size_t, and
 * std::nothrow as a pointer. */

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and lists
#define OPERATOR_NEW(hook, parameters, arguments)                                                  \
    HOOK void *hook parameters                                                                     \
    {                                                                                              \
        __auto_type hidden = NEXT_BY(next_find_operator, hook);                                    \
        enum nesting outer = enter(IN_NEW);                                                        \
        return leave(outer, hidden arguments, size);                                               \
    }

// NOLINTEND(bugprone-macro-parentheses)

#define OPERATOR_DELETE(hook, parameters, arguments)                                               \
    HOOK void hook parameters                                                                      \
    {                                                                                              \
        __auto_type hidden = NEXT_BY(next_find_operator, hook);                                    \
        if (LIKELY(!release(block, HEAP_FREED))) {                                                 \
            hidden arguments;                                                                      \
            return;                                                                                \
        }                                                                                          \
        notes_thread.deleting = block;                                                             \
        hidden arguments;                                                                          \
        notes_thread.deleting = NULL;                                                              \
    }

#define NEW(suffix, parameters, arguments)                                                         \
    OPERATOR_NEW(_Znwm##suffix, parameters, arguments)                                             \
    OPERATOR_NEW(_Znam##suffix, parameters, arguments)

#define DELETE(suffix, parameters, arguments)                                                      \
    OPERATOR_DELETE(_ZdlPv##suffix, parameters, arguments)                                         \
    OPERATOR_DELETE(_ZdaPv##suffix, parameters, arguments)

NEW(, (size_t size), (size))
NEW(RKSt9nothrow_t, (size_t size, void *tag), (size, tag))
NEW(St11align_val_t, (size_t size, size_t alignment), (size, alignment))
NEW(St11align_val_tRKSt9nothrow_t, (size_t size, size_t alignment, void *tag),
    (size, alignment, tag))

DELETE(, (void *block), (block))
DELETE(m, (void *block, size_t size), (block, size))
DELETE(RKSt9nothrow_t, (void *block, void *tag), (block, tag))
DELETE(St11align_val_t, (void *block, size_t alignment), (block, alignment))
DELETE(mSt11align_val_t, (void *block, size_t size, size_t alignment), (block, size, alignment))
DELETE(St11align_val_tRKSt9nothrow_t, (void *block, size_t alignment, void *tag),
       (block, alignment, tag))
