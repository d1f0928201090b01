/* The cache lines that one thread writes while another uses them, and what each does there. */
#pragma once

#include "profile/profile.h"

/** One thread's use of a line. */
struct line_side {
    uint32_t tid;
    uint64_t read_bytes, written_bytes;      /* a bit for each byte */
    const struct profile_function *function; /* or NULL */
    uint32_t offset;                         /* of an instruction in it */
    const struct event_data_type *type;      /* or NULL */
    const struct data_field *field;          /* or NULL */
    const struct event_line *loss;           /* the worst in the function asked about, or NULL */
    const struct event_line *write;          /* the first that a trace saw, or NULL */
};

struct shared_line {
    uint32_t pid;
    uint64_t address;
    const struct event_object *object; /* or NULL */
    bool is_false;                     /* no thread uses a byte that another writes */
    double accesses;                   /* as a share of the run's */
    uint64_t lost;                     /* timed accesses that found it gone */
    GArray *sides;                     /* struct line_side, by first byte used; two or more */
};

/** A struct shared_line for each that a function uses, or any if that is NULL; worst first. */
GArray *shared_lines_find(const struct profile *profile, const struct profile_function *function);

/** From traces alone, the one line, if any, on which a function suffers most from another thread's
 * writes. It need not have been seen to move. */
GArray *shared_lines_traced(const struct profile *profile, const struct profile_function *function);

/** The function's access that suffers on that line, or NULL. */
const struct event_line *shared_lines_victim(const struct profile *profile,
                                             const struct profile_function *function);

/** A function's side of a line, and the other thread's that does it most harm. */
struct line_pair {
    const struct line_side *own, *other;
    bool is_false; /* neither uses a byte that the other writes */
};

struct line_pair shared_line_pair(const struct shared_line *line,
                                  const struct profile_function *function);

static inline uint64_t line_side_bytes(const struct line_side *side)
{
    return side->read_bytes | side->written_bytes;
}

/** The first byte of the line that it uses. */
static inline unsigned line_side_offset(const struct line_side *side)
{
    return (unsigned)__builtin_ctzll(line_side_bytes(side) | 1ULL << 63);
}
