#include "report/json_report.h"
#include "report/pipeline.h"

#include <math.h>

static void put_place(json_object *object, const struct profile_function *function,
                      uint64_t address)
{
    json_put_address(object, "address", address);
    json_put_position(object, profile_source_at(function, (uint32_t)(address - function->address)));
}

/** Consumes the sentences. */
static void append_notices(json_object *list, GPtrArray *notices)
{
    for (unsigned i = 0; i < notices->len; i++) {
        json_object *notice = json_append_object(list);
        json_put_text(notice, "topic", "pipeline");
        json_put_text(notice, "text", notices->pdata[i]);
    }
    g_ptr_array_unref(notices);
}

static void put_insns(json_object *object, const struct profile_function *function,
                      const struct prediction *prediction)
{
    json_object *list = json_put_list(object, "instructions");
    for (unsigned i = 0; i < prediction->insns->len; i++) {
        const struct predicted_insn *insn = prediction_insn(prediction, i);
        json_object *entry = json_append_object(list);
        put_place(entry, function, insn->address);
        json_put_text(entry, "instruction", insn->text);
        json_put_flag(entry, "known", insn->known);
        json_put_number(entry, "uops", insn->known ? (double)insn->uops : NAN);
        json_put_number(entry, "latency", insn->known ? insn->latency : NAN);
        json_put_text(entry, "ports", insn->known ? insn->ports : NULL);
        json_put_flag(entry, "macro_fused", insn->macro_fused);
        json_put_flag(entry, "micro_fused", insn->micro_fused);
        json_put_flag(entry, "split", insn->split);
        json_put_flag(entry, "eliminated", insn->eliminated);
    }
}

static void put_chain(json_object *object, const struct prediction *prediction)
{
    static const char *const vias[] = {[VIA_REGISTER] = "register",
                                       [VIA_ADDRESS] = "address",
                                       [VIA_MEMORY] = "memory",
                                       [VIA_BLOCKED] = "blocked_memory"};
    const struct chain *chain = &prediction->chain;
    if (!chain->links->len) {
        json_put_null(object, "chain");
        return;
    }
    object = json_put_object(object, "chain");
    json_put_number(object, "cycles", chain->cycles);
    json_put_flag(object, "carried", chain->iterations);
    json_put_count(object, "iterations", MAX(chain->iterations, 1));
    json_object *list = json_put_list(object, "links");
    for (unsigned i = 0; i < chain->links->len; i++) {
        const struct chain_link *link = &g_array_index(chain->links, struct chain_link, i);
        json_object *entry = json_append_object(list);
        json_put_address(entry, "address", prediction_insn(prediction, link->insn)->address);
        json_put_text(entry, "instruction", prediction_insn(prediction, link->insn)->text);
        json_put_number(entry, "cycles", link->cycles);
        json_put_text(entry, "via", i || chain->iterations ? vias[link->via] : NULL);
    }
}

static void put_resources(json_object *object, const struct core *core,
                          const struct prediction *prediction)
{
    json_object *limits = json_put_object(object, "limits");
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
        if (!isnan(prediction->limits[cause]))
            json_put_number(limits, cause_name(cause), prediction->limits[cause]);
    json_object *ports = json_put_object(object, "ports");
    for (unsigned i = 0; i < prediction->ports->len; i++) {
        const struct port_load *port = &g_array_index(prediction->ports, struct port_load, i);
        json_put_number(ports, port->name, port->cycles);
    }
    json_put_text(object, "busiest_ports", prediction->busiest);
    json_object *uops = json_put_object(object, "uops");
    json_put_count(uops, "slots", prediction->uops);
    json_put_count(uops, "macro_fused", prediction->macro_fused);
    json_put_count(uops, "micro_fused", prediction->micro_fused);
    json_put_count(uops, "split", prediction->split);
    json_put_count(uops, "eliminated", prediction->eliminated);
    json_object *vectors = json_put_object(object, "vectors");
    json_put_number(vectors, "used_bits", prediction->vector_bits);
    json_put_count(vectors, "available_bits", core->vector_bits);
    json_put_count(vectors, "packed", prediction->packed);
    json_put_count(vectors, "scalar", prediction->scalar);
}

static void put_timeline(json_object *object, const struct prediction *prediction,
                         unsigned iterations)
{
    json_object *list = json_put_list(object, "timeline");
    for (unsigned i = 0; i < iterations * prediction->insns->len; i++) {
        const struct timeline_entry *at =
            &g_array_index(prediction->timeline, struct timeline_entry, i);
        json_object *entry = json_append_object(list);
        json_put_count(entry, "iteration", at->iteration);
        json_put_address(entry, "address", prediction_insn(prediction, at->insn)->address);
        json_put_number(entry, "dispatched", at->dispatched);
        json_put_number(entry, "started", at->started);
        json_put_number(entry, "done", at->done);
        json_put_number(entry, "retired", at->retired);
    }
}

static void fill_loop(json_object *object, const struct pipeline_view *view,
                      const struct pipeline_loop *loop)
{
    const struct profile_function *function = view->report->function;
    const struct prediction *prediction = &loop->prediction;
    put_place(object, function, function->address + loop->offset);
    json_put_number(object, "cycles_per_iteration", prediction->cycles);
    json_put_text(object, "basis", "estimated");
    json_put_text(object, "bound", cause_name(prediction->bound));
    json_put_number(object, "measured_cycles_per_iteration", loop->measured);
    json_put_number(object, "measured_low", loop->measured_low);
    json_put_number(object, "measured_high", loop->measured_high);
    json_put_text(object, "left_out", loop->finding ? cause_name(loop->finding->cause) : NULL);
    json_put_number(object, "time", loop->time);
    json_put_number(object, "iterations", loop->iterations);
    json_put_flag(object, "innermost", loop->innermost);
    json_put_number(object, "path_share", loop->path_share);
    json_put_count(object, "taken_branches", prediction->taken);
    json_put_count(object, "line_crossings", prediction->crossings);
    json_put_count(object, "calls", prediction->calls);
    json_put_count(object, "unknown_instructions", prediction->unknown);
    put_resources(object, view->pipeline->core, prediction);
    put_chain(object, prediction);
    put_insns(object, function, prediction);
    put_timeline(object, prediction, view->iterations);
    append_notices(json_put_list(object, "notices"), pipeline_loop_notices(view, loop));
}

char *pipeline_json(const struct pipeline_view *view)
{
    const struct pipeline *pipeline = view->pipeline;
    const struct profile_function *function = view->report->function;
    json_object *document = json_object_new_object();
    if (view->recorded) {
        json_report_put_verdict(document, view->report);
    } else {
        json_object *entry = json_put_object(document, "function");
        json_put_text(entry, "name", function->name);
        json_put_text(entry, "module", function->module->name);
        json_put_address(entry, "address", function->address);
        json_put_list(document, "notices");
    }
    append_notices(json_object_object_get(document, "notices"), pipeline_notices(view));
    json_object *cpu = json_put_object(document, "cpu");
    json_put_text(cpu, "name", view->cpu);
    json_put_text(cpu, "core", pipeline->core->name);
    json_put_flag(cpu, "exact", pipeline->core->exact);
    json_put_count(cpu, "width", pipeline->core->width);
    json_put_text(cpu, "recorded_core", view->report->profile->machine.core_name);
    json_object *uses = json_put_list(document, "port_use");
    for (unsigned i = 0; i < pipeline->port_uses->len; i++) {
        const struct port_use *use = &g_array_index(pipeline->port_uses, struct port_use, i);
        json_object *entry = json_append_object(uses);
        json_put_text(entry, "ports", use->ports);
        json_put_number(entry, "measured", use->measured);
        json_put_number(entry, "predicted", use->predicted);
    }
    json_object *loops = json_put_list(document, "loops");
    for (unsigned i = 0; i < pipeline->loops->len; i++)
        fill_loop(json_append_object(loops), view,
                  &g_array_index(pipeline->loops, struct pipeline_loop, i));
    return json_finish(document);
}
