#include "model/synthetic.h"

#include "base/table.h"
#include "test.h"

enum {
    TIMER_NS = 20,
    WARM_UP_TO_SLICE = 4,
};

static const struct calibration CALIBRATION = {
    .ghz = SYNTHETIC_GHZ,
    .timer_ghz = SYNTHETIC_GHZ,
    .timer_ns = TIMER_NS,
    .memory_ns = SYNTHETIC_MEMORY_NS,
    .line_ns = 5,
    .pattern = 8192,
    .target_pattern = 2048,
    .mispredict = SYNTHETIC_MISPREDICT,
    .forward = 5,
    .blocked = SYNTHETIC_BLOCKED,
    .atomic = SYNTHETIC_ATOMIC,
    .jump_slots = 5,
    .access = {{0.5, 1, 3}, {1, 4, 25}},
};

uint64_t synthetic_noise(unsigned turn)
{
    return table_hash(table_hash(turn + 1) + 7) >> 8;
}

struct access_made far_and_random(unsigned turn, unsigned insn)
{
    return (struct access_made){(1UL << 32) + synthetic_noise(turn * 16 + insn) % (1 << 24) * 64,
                                SYNTHETIC_MEMORY_NS, 0};
}

struct access_made streamed(unsigned turn, G_GNUC_UNUSED unsigned insn)
{
    return (struct access_made){(1UL << 32) + (uint64_t)turn * 64, 0, 0};
}

struct access_made on_many_pages(unsigned turn, G_GNUC_UNUSED unsigned insn)
{
    return (struct access_made){(1UL << 32) + synthetic_noise(turn) % 16384 * 4096, 0, 40};
}

struct access_made contended(unsigned turn, G_GNUC_UNUSED unsigned insn)
{
    return (struct access_made){1UL << 32, turn % 2 ? 80 : 0, 0};
}

struct access_made one_place(G_GNUC_UNUSED unsigned turn, G_GNUC_UNUSED unsigned insn)
{
    return (struct access_made){1UL << 32, 0, 0};
}

struct access_made straddling(unsigned turn, G_GNUC_UNUSED unsigned insn)
{
    return (struct access_made){(1UL << 32) + (uint64_t)turn % 16 * 128 + 60, 0, 0};
}

bool coin(unsigned turn, G_GNUC_UNUSED unsigned insn)
{
    return synthetic_noise(turn) & 1;
}

static GArray *decode(const struct loop *loop, struct core *core)
{
    GArray *ops = g_array_new(false, false, sizeof(struct op));
    for (const uint8_t *at = loop->code; at < loop->end;) {
        struct op op = {0};
        struct decoding decoding;
        assert_true(insn_decode(at, (size_t)(loop->end - at),
                                SYNTHETIC_BASE + (uint64_t)(at - loop->code), &op.insn, &decoding));
        op.timing = core_timing(core, core_form(&decoding.insn, decoding.operands));
        g_array_append_val(ops, op);
        at += op.insn.length;
    }
    return ops;
}

static void run_turn(struct model *model, const struct loop *loop, GArray *ops, unsigned turn,
                     unsigned warm_up)
{
    uint64_t next = SYNTHETIC_BASE;
    for (unsigned i = 0; i < ops->len; i++) {
        struct op *op = &g_array_index(ops, struct op, i);
        if (op->insn.address != next)
            continue;
        bool taken = i + 1 == ops->len || op->insn.flow == FLOW_JUMP ||
                     (op->insn.flow == FLOW_CONDITIONAL && loop->taken && loop->taken(turn, i));
        next = taken ? op->insn.operand : insn_end(&op->insn);
        struct access_made made = {0x100000 + (uint64_t)i * 64, 0, 0};
        if (loop->access)
            made = loop->access(turn, i);
        bool page_warm = turn % 8 == 0;
        struct probe probe = {
            TIMER_NS + loop->timer_drift_ns + made.ns + (page_warm ? 0 : made.page_ns), page_warm};
        struct stretch stretch = {op, 1, &made.address, next, SEQUEL_AT_ONCE};
        if (turn < warm_up)
            model_warm(model, &stretch, turn > warm_up / 2);
        else
            model_observe(model, &stretch, &probe);
    }
}

struct model_result synthetic_run(const struct loop *loop)
{
    AUTO(core) core = NULL;
    assert_ok(core_create("icelake-server", &core));
    g_autoptr(GArray) ops = decode(loop, core);
    AUTO(model) model = model_create(core, &CALIBRATION);
    unsigned turns = loop->turns ? loop->turns : SYNTHETIC_TURNS;
    model_begin(model);
    for (unsigned turn = 0; turn < turns * (WARM_UP_TO_SLICE + 1); turn++)
        run_turn(model, loop, ops, turn, turns * WARM_UP_TO_SLICE);
    return model_end(model,
                     (struct conditions){.ghz = SYNTHETIC_GHZ,
                                         .width = loop->width > 0 ? loop->width : core->width,
                                         .timer_ns = TIMER_NS + loop->timer_drift_ns,
                                         .shares_memory = loop->shares_memory});
}
