/* Synthetic traces: a loop given as assembly, with made-up addresses, latencies and outcomes, run
 * through the model of an Ice Lake at 3 GHz. */
#pragma once

#include "model/model.h"

enum {
    SYNTHETIC_GHZ = 3,
    SYNTHETIC_MEMORY_NS = 100,
    SYNTHETIC_MISPREDICT = 15, /* cycles */
    SYNTHETIC_BLOCKED = 12,
    SYNTHETIC_ATOMIC = 18,
    SYNTHETIC_TURNS = 4000, /* in the slice, unless the loop says otherwise */
};

/** Defines `name` and `name_end` around a loop's body. The loop's own branch is added. */
#define LOOP(name, body)                                                                           \
    extern const uint8_t name[], name##_end[];                                                     \
    __asm__(".pushsection .rodata\n.intel_syntax noprefix\n" #name ":\n" body                      \
            "\ndec r15\njnz " #name "\n" #name "_end:\n.att_syntax\n.popsection")

#define CODE(name) .code = (name), .end = (name##_end)

struct access_made {
    uint64_t address;
    float ns;      /* above a hit in L1 */
    float page_ns; /* more, unless the page was touched first */
};

struct loop {
    const uint8_t *code, *end;
    unsigned turns;
    bool shares_memory;
    float timer_drift_ns; /* since the calibration */
    double width;         /* left by a sibling hyperthread; 0 for all of it */
    /* These get the turn and the instruction's number. By default, each access hits a place of its
     * own, and no branch inside the loop is taken. */
    struct access_made (*access)(unsigned turn, unsigned insn);
    bool (*taken)(unsigned turn, unsigned insn);
};

/** The addresses in the result are offsets from the loop's start, plus SYNTHETIC_BASE. */
struct model_result synthetic_run(const struct loop *loop);

#define SYNTHETIC_BASE 0x1000

/** A number that looks random, but depends on `turn` alone. */
uint64_t synthetic_noise(unsigned turn);

/** Accesses for a loop: a random line of a gigabyte; a stream of lines, which prefetching hides; a
 * line in each of many pages, cached itself; a line that another core keeps taking. */
struct access_made far_and_random(unsigned turn, unsigned insn);
struct access_made streamed(unsigned turn, unsigned insn);
struct access_made on_many_pages(unsigned turn, unsigned insn);
struct access_made contended(unsigned turn, unsigned insn);
struct access_made one_place(unsigned turn, unsigned insn);
struct access_made straddling(unsigned turn, unsigned insn);
bool coin(unsigned turn, unsigned insn);
