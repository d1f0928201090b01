#include "cpu/calibration.h"

#include "base/clock.h"
#include "base/order.h"

#include <glib.h>
#include <math.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <x86intrin.h>

enum {
    LINE = 64,
    PAGE = 4096,
    REPEATS = 9,
    TURNS = 4096,
    BUFFER = 1 << 20,
    LONGEST_PATTERN = 65536,
    PATTERN_PASSES = 12,
    MULTIPLY_CYCLES = 3, /* on every core since 2008 */
};

/** Runs TURNS turns of something on a buffer. */
typedef void kernel(char *buffer);

static int compare_doubles(const void *a, const void *b)
{
    double first = *(const double *)a, second = *(const double *)b;
    return rising(first, second);
}

/** Nanoseconds a turn: the median, as the program will share the core as much as this does. */
static double time_turn(kernel *run, kernel *prepare, char *buffer)
{
    double times[REPEATS];
    for (int i = 0; i < REPEATS; i++) {
        if (prepare)
            prepare(buffer);
        uint64_t start = clock_now();
        run(buffer);
        times[i] = (double)(clock_now() - start) / TURNS;
    }
    qsort(times, REPEATS, sizeof *times, compare_doubles);
    return times[REPEATS / 2];
}

static void multiply_twice(G_GNUC_UNUSED char *buffer)
{
    uint64_t x = 3;
    for (int i = 0; i < TURNS; i++)
        __asm__ volatile("imul %0, %0; imul %0, %0" : "+r"(x));
}

double calibration_ghz(void)
{
    return 2 * MULTIPLY_CYCLES / time_turn(multiply_twice, NULL, NULL);
}

static void toss_coins(char *buffer)
{
    static uint64_t state = 1;
    for (int i = 0; i < TURNS / 8; i++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        buffer[i] = (char)(state >> 56);
    }
}

/* The bits wait in a register, so that each branch resolves at once. */
static void branch_on_bits(char *buffer)
{
    for (int i = 0; i < TURNS / 64; i++) {
        uint64_t bits = ((const uint64_t *)buffer)[i];
        __asm__ volatile(".rept 64; shr %0; jc 1f; nop; 1:; .endr" : "+r"(bits));
    }
}

typedef void pattern_kernel(const char *outcomes, size_t length);

static void branch_on_each(const char *outcomes, size_t length)
{
    for (size_t i = 0; i < length; i++)
        __asm__ volatile("testb $1, %0; jz 1f; nop; 1:" : : "m"(outcomes[i]) : "cc");
}

static void jump_on_each(const char *outcomes, size_t length)
{
    for (size_t i = 0; i < length; i++)
        __asm__ volatile("lea 1f(%%rip), %%rax; add %0, %%rax; notrack jmp *%%rax; .balign 32; 1:;"
                         ".rept 4; jmp 2f; .balign 32; .endr; 2:"
                         :
                         : "r"((uint64_t)(outcomes[i] & 3) * 32)
                         : "rax", "cc");
}

static double time_pattern(pattern_kernel *run, const char *outcomes, size_t length, int passes)
{
    double least = INFINITY;
    while (passes--) {
        uint64_t start = clock_now();
        run(outcomes, length);
        double each = (double)(clock_now() - start) / (double)length;
        least = MIN(least, each);
    }
    return least;
}

static unsigned longest_pattern(pattern_kernel *run, const char *outcomes, unsigned shortest)
{
    double unlearnt = time_pattern(run, outcomes + LONGEST_PATTERN / 2, LONGEST_PATTERN / 8, 1);
    double learnt = time_pattern(run, outcomes, shortest / 4, 2 * PATTERN_PASSES);
    unsigned length = shortest;
    while (length < LONGEST_PATTERN &&
           time_pattern(run, outcomes, length * 2UL, PATTERN_PASSES) < (learnt + unlearnt) / 2)
        length *= 2;
    return length;
}

static void measure_patterns(struct calibration *c, char *buffer)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (size_t i = 0; i < LONGEST_PATTERN; i++)
        buffer[i] = (char)g_rand_int(random);
    c->pattern = longest_pattern(branch_on_each, buffer, 2048);
    c->target_pattern = longest_pattern(jump_on_each, buffer, 512);
}

/* The value is too narrow to be renamed, and two registers name its place. */
static void forward_store(char *buffer)
{
    uint64_t x = 0, zero = 0;
    for (int i = 0; i < TURNS; i++)
        __asm__ volatile("mov %w0, (%1); movzwl (%1,%2), %k0"
                         : "+&r"(x)
                         : "r"(buffer), "r"(zero)
                         : "memory");
}

static void block_forwarding(char *buffer)
{
    uint64_t x;
    for (int i = 0; i < TURNS; i++)
        __asm__ volatile("movb $1, 1(%1); mov (%1), %0" : "=&r"(x) : "r"(buffer) : "memory");
}

static void add_atomically(char *buffer)
{
    for (int i = 0; i < TURNS; i++)
        __asm__ volatile("lock addq $1, (%0)" : : "r"(buffer) : "memory");
}

static void jump_on(G_GNUC_UNUSED char *buffer)
{
    for (int i = 0; i < TURNS / 16; i++)
        __asm__ volatile(".rept 15; jmp 1f; .balign 32; 1:; .endr" ::);
}

static void idle(G_GNUC_UNUSED char *buffer)
{
    for (int i = 0; i < TURNS / 16; i++)
        __asm__ volatile(".rept 127; nopl (%%rax); .endr" ::);
}

/* Both in turn, so that a sibling hyperthread slows them alike. */
static double slots_a_jump(void)
{
    double ratios[REPEATS];
    for (int i = 0; i < REPEATS; i++)
        ratios[i] = 8 * time_turn(jump_on, NULL, NULL) / time_turn(idle, NULL, NULL);
    qsort(ratios, REPEATS, sizeof *ratios, compare_doubles);
    return ratios[REPEATS / 2];
}

#define FOUR_PAGES(instruction) ".irp at, 0, 4096, 8192, 12288; " instruction "; .endr"

static void load_four(char *buffer)
{
    for (int i = 0; i < TURNS / 4; i++)
        __asm__ volatile(FOUR_PAGES("mov \\at(%0), %%rax") : : "r"(buffer) : "rax", "memory");
}

static void store_four(char *buffer)
{
    for (int i = 0; i < TURNS / 4; i++)
        __asm__ volatile(FOUR_PAGES("mov %0, \\at(%0)") : : "r"(buffer) : "memory");
}

/* More lines than a core can gather stores to before it writes them. */
static void store_in_each_line(char *buffer)
{
    for (int i = 0; i < TURNS / 32; i++)
        __asm__ volatile(".set .Lat, 0; .rept 32; mov %0, .Lat(%0); .set .Lat, .Lat + 64; .endr"
                         :
                         : "r"(buffer)
                         : "memory");
}

static void evict(char *buffer)
{
    for (size_t i = 0; i < TURNS; i++)
        _mm_clflush(buffer + i * LINE);
    _mm_mfence();
}

static void stream(char *buffer)
{
    for (size_t i = 0; i < TURNS; i++)
        (void)*(volatile char *)(buffer + i * LINE);
}

/** The mean of fenced timings of single loads, in ticks. Rare long ones were interrupted. */
static double time_loads(char *buffer, bool from_memory)
{
    enum {
        LOADS = 512,
        TOO_LONG = 3000
    };
    uint64_t sum = 0, count = 0;
    for (size_t i = 0; i < LOADS; i++) {
        char *line = buffer + (from_memory ? i * i % 61 * (PAGE + LINE) : 0);
        if (from_memory) {
            _mm_clflush(line);
            _mm_mfence();
        }
        uint32_t start, end;
        __asm__ volatile("lfence; rdtsc; lfence; movzbl (%2), %%edx; mov %%eax, %0; lfence; rdtsc"
                         : "=&r"(start), "=&a"(end)
                         : "r"(line)
                         : "rdx", "memory");
        sum += end - start < TOO_LONG ? end - start : 0;
        count += end - start < TOO_LONG;
    }
    return (double)sum / (double)MAX(count, 1);
}

static double touch_pages(char *buffer)
{
    uint64_t start = clock_now();
    for (size_t at = 0; at < BUFFER; at += PAGE)
        ((volatile char *)buffer)[at] = 1;
    return (double)(clock_now() - start) * PAGE / BUFFER;
}

struct calibration calibration_measure(void)
{
    uint64_t start_ns = clock_now(), start_ticks = __rdtsc();
    char *buffer = g_aligned_alloc(1, BUFFER, PAGE);
    madvise(buffer, BUFFER, MADV_DONTNEED);
    struct calibration c = {.fault_ns = touch_pages(buffer)};
    c.line_ns = time_turn(stream, evict, buffer);
    c.ghz = calibration_ghz();
    double predicted = time_turn(branch_on_bits, NULL, buffer + PAGE / 2);
    c.mispredict = 2 * c.ghz * (time_turn(branch_on_bits, toss_coins, buffer) - predicted);
    c.forward = c.ghz * time_turn(forward_store, NULL, buffer);
    c.blocked = c.ghz * time_turn(block_forwarding, NULL, buffer);
    c.atomic = c.ghz * time_turn(add_atomically, NULL, buffer);
    measure_patterns(&c, buffer);
    c.jump_slots = slots_a_jump();
    const int offsets[] = {[STRADDLES_NOTHING] = 0, LINE - 4, PAGE - 4};
    for (int straddle = 0; straddle <= STRADDLES_PAGES; straddle++) {
        c.access[0][straddle] = c.ghz * time_turn(load_four, NULL, buffer + offsets[straddle]);
        kernel *stores = straddle == STRADDLES_PAGES ? store_four : store_in_each_line;
        c.access[1][straddle] = c.ghz * time_turn(stores, NULL, buffer + offsets[straddle]);
    }
    double hit = time_loads(buffer, false), miss = time_loads(buffer, true);
    g_aligned_free(buffer);
    c.timer_ghz = (double)(__rdtsc() - start_ticks) / (double)(clock_now() - start_ns);
    c.timer_ns = hit / c.timer_ghz;
    c.memory_ns = (miss - hit) / c.timer_ghz;
    return c;
}
