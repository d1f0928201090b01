#include "report/json_report.h"

#include "analysis/blamed_lines.h"
#include "analysis/counted.h"
#include "profile/calls.h"
#include "profile/counts.h"
#include "profile/waits.h"
#include "report/exact.h"
#include "report/findings.h"
#include "report/meters.h"
#include "report/notices.h"
#include "report/ranks.h"
#include "report/regions.h"
#include "report/waits.h"

#include <math.h>

static const char *basis_name(bool measured)
{
    return measured ? "measured" : "estimated";
}

static void put_cpi(json_object *object, double cpi, bool measured)
{
    json_put_number(object, "cpi", cpi);
    json_put_text(object, "cpi_basis", isnan(cpi) ? NULL : basis_name(measured));
}

static void put_recording(json_object *document, const struct report *report)
{
    const struct profile *profile = report->profile;
    json_object *object = json_put_object(document, "recording");
    json_put_text(object, "command", profile->run.command);
    json_put_text(object, "architecture", profile->run.architecture);
    json_put_text(object, "cpu", profile->machine.cpu_name);
    json_put_text(object, "core", profile->machine.core_name);
    json_put_text(object, "event", profile->run.sample_event);
    json_put_nonzero(object, "frequency", profile->run.frequency);
    json_put_count(object, "samples", profile->samples);
    json_put_count_if(object, "lost", profile->end.time, profile->end.lost);
    json_put_flag(object, "complete", profile->complete);
    json_put_count_if(object, "exit_status", profile->end.time && !profile->end.detached,
                      profile->end.status);
    json_put_number(object, "whole_stacks", profile_whole_share(profile));
    json_put_number(object, "wall_seconds", profile_wall_seconds(profile));
    json_put_number(object, "cpu_seconds", report->diagnosis->cpu_seconds);
    json_put_flag(object, "mostly_waiting",
                  waits_dominate(profile, report->diagnosis->cpu_seconds));
    json_put_flag(object, "kernel_sampled", profile->run.kernel_sampled);
    json_put_number(object, "kernel_share", report->diagnosis->kernel_share);
    json_put_count(object, "bursts", profile->rates->len);
    const struct profile *counts = report->diagnosis->counts;
    json_put_flag(object, "perturbed", profile->run.exact);
    json_put_flag(object, "exact_counts", counts);
    json_put_number(object, "untraced", counts ? counts_untraced_share(counts) : NAN);
    exact_put_count(object, "instructions", report, report->diagnosis->instructions);
    put_cpi(object, report->diagnosis->cpi, report->diagnosis->measured || counts);
    json_put_text(object, "no_verdict", report->diagnosis->no_verdict);
}

/** The members "topdown", "causes" and "matters". */
static void put_topdown(json_object *object, const struct topdown *topdown)
{
    if (!topdown->available) {
        json_put_null(object, "topdown");
        json_put_null(object, "causes");
        json_put_null(object, "matters");
        return;
    }
    json_object *classes = json_put_object(object, "topdown");
    json_object *causes = json_put_object(object, "causes");
    json_object *matters = json_put_list(object, "matters");
    json_put_text(classes, "basis", basis_name(topdown->measured));
    if (topdown->measured) {
        json_put_number(classes, "backend_bound", topdown->backend);
        json_put_number(classes, "coverage", topdown->coverage);
    }
    for (enum topdown_class class = 0; class < CLASS_COUNT; class ++) {
        json_put_number(classes, class_name(class), topdown->share[class]);
        if (topdown->matters[class])
            json_object_array_add(matters, json_object_new_string(class_name(class)));
    }
    for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
        if (cause_class(cause) != CLASS_COUNT)
            json_put_number(causes, cause_name(cause), topdown->cause_share[cause]);
}

static void put_modules(json_object *document, const struct profile *profile)
{
    json_object *list = json_put_list(document, "modules");
    g_autoptr(GPtrArray) modules = profile_hottest_modules(profile);
    for (unsigned i = 0; i < modules->len; i++) {
        const struct profile_module *module = modules->pdata[i];
        json_object *object = json_append_object(list);
        json_put_text(object, "name", module->name);
        json_put_text(object, "path", module->path);
        json_put_flag(object, "kernel", module->kernel);
        json_put_number(object, "self", profile_share(profile, module->self_ns));
        json_put_number(object, "total", profile_share(profile, module->total_ns));
    }
}

static void fill_function(json_object *object, const struct report *report,
                          const struct profile_function *function)
{
    const struct profile *profile = report->profile;
    const struct function_diagnosis *diagnosis = &report->diagnosis->functions[function->id - 1];
    bool kernel_sampled = profile_knows_entries(profile);
    json_put_count(object, "id", function->id);
    json_put_text(object, "name", function->name);
    json_put_text(object, "module", function->module->name);
    json_put_address(object, "address", function->address);
    json_put_nonzero(object, "size", function->size);
    json_put_count(object, "samples", function->sampled.samples);
    json_put_number(object, "self", profile_share(profile, function->sampled.self_ns));
    json_put_number(object, "total", profile_share(profile, function->total_ns));
    json_put_number(object, "syscalls",
                    kernel_sampled ? profile_share(profile, function->sampled.syscall_ns) : NAN);
    json_put_number(object, "traps",
                    kernel_sampled ? profile_share(profile, function->sampled.trap_ns) : NAN);
    json_put_nonzero(object, "faults", function->sampled.faults);
    exact_put_count(object, "instructions", report, diagnosis->instructions);
    json_put_count_if(object, "calls", diagnosis->counted,
                      diagnosis->counted ? diagnosis->counted->calls : 0);
    put_cpi(object, diagnosis->cpi, diagnosis->measured || diagnosis->counted);
    json_put_number(object, "cpi_low", diagnosis->cpi_low);
    json_put_number(object, "cpi_high", diagnosis->cpi_high);
    put_topdown(object, &diagnosis->topdown);
}

static void put_functions(json_object *document, const struct report *report)
{
    json_object *list = json_put_list(document, "functions");
    g_autoptr(GPtrArray) functions = profile_hottest_functions(report->profile);
    for (unsigned i = 0; i < functions->len; i++)
        fill_function(json_append_object(list), report, functions->pdata[i]);
}

static void fill_finding(json_object *object, const struct finding *finding)
{
    const struct profile_function *function = finding->function;
    const struct source_frame *source = finding->located ? finding->source : NULL;
    json_put_text(object, "function", finding_scope(finding));
    if (function)
        json_put_count(object, "function_id", function->id);
    else
        json_put_null(object, "function_id");
    json_put_text(object, "module", function ? function->module->name : NULL);
    json_put_text(object, "cause", cause_name(finding->cause));
    enum topdown_class class = cause_class(finding->cause);
    json_put_text(object, "class", class == CLASS_COUNT ? NULL : class_name(class));
    json_put_number(object, "cost", finding->cost);
    json_put_text(object, "basis", basis_name(finding->measured));
    if (function && finding->located)
        json_put_address(object, "address", function->address + finding->offset);
    else
        json_put_null(object, "address");
    json_put_text(object, "instruction", finding->located ? finding->instruction : NULL);
    json_put_position(object, source);
    json_put_text(object, "inlined", lines_inlined(function, source));
    json_put_text(object, "evidence", finding->evidence);
    json_put_text(object, "advice", finding->advice);
}

void json_report_put_verdict(json_object *document, const struct report *report)
{
    if (report->function)
        fill_function(json_put_object(document, "function"), report, report->function);
    json_object *list = json_put_list(document, "findings");
    g_autoptr(GPtrArray) findings = findings_select(report);
    for (unsigned i = 0; i < findings->len; i++)
        fill_finding(json_append_object(list), findings->pdata[i]);

    list = json_put_list(document, "notices");
    g_autoptr(GArray) notices = notices_list(report);
    for (unsigned i = 0; i < notices->len; i++) {
        json_object *object = json_append_object(list);
        json_put_text(object, "topic", g_array_index(notices, struct notice, i).topic);
        json_put_text(object, "text", g_array_index(notices, struct notice, i).text);
    }
}

static void put_lines(json_object *document, const struct report *report)
{
    json_object *list = json_put_list(document, "lines");
    g_autoptr(GArray) lines = blamed_lines(report->diagnosis, report->profile);
    for (unsigned i = 0; i < lines->len; i++) {
        const struct profile_line *line = &g_array_index(lines, struct profile_line, i);
        if (report->function && line->function != report->function)
            continue;
        json_object *object = json_append_object(list);
        json_put_position(object, line->source);
        json_put_text(object, "function", line->function->name);
        json_put_text(object, "inlined", lines_inlined(line->function, line->source));
        json_put_text(object, "module", line->function->module->name);
        json_put_number(object, "self", profile_share(report->profile, line->self_ns));
    }
}

static void put_tasks(json_object *document, const struct profile *profile, bool threads)
{
    json_object *list = json_put_list(document, threads ? "threads" : "processes");
    const GArray *tasks = threads ? profile->threads : profile->processes;
    for (unsigned i = 0; i < tasks->len; i++) {
        const struct profile_task *task = &g_array_index(tasks, struct profile_task, i);
        json_object *object = json_append_object(list);
        json_put_count(object, "pid", task->pid);
        json_put_count(object, threads ? "tid" : "threads", threads ? task->tid : task->threads);
        json_put_text(object, "name", *task->name ? task->name : NULL);
        json_put_count(object, "samples", task->samples);
        json_put_number(object, "self", profile_share(profile, task->self_ns));
        json_put_number(object, "kernel",
                        profile->run.kernel_sampled ? profile_share(profile, task->kernel_ns)
                                                    : NAN);
        json_put_number(object, "waited_seconds", (double)task->waited_ns * 1e-9);
    }
}

static void put_calls(json_object *document, const struct report *report, bool callers)
{
    json_object *list = json_put_list(document, callers ? "callers" : "callees");
    g_autoptr(GArray) calls =
        counted_calls(report->diagnosis, report->profile, report->function, callers);
    for (unsigned i = 0; i < calls->len; i++) {
        const struct profile_call *call = &g_array_index(calls, struct profile_call, i);
        json_object *object = json_append_object(list);
        json_put_text(object, "name", call->function ? call->function->name : NULL);
        json_put_text(object, "module", call->function ? call->function->module->name : NULL);
        json_put_number(object, "total", profile_share(report->profile, call->total_ns));
        json_put_number(object, "part", call->part);
        json_put_nonzero(object, "calls", call->count);
        json_put_position(object,
                          call->site && call->site->frame_count ? call->site->frames : NULL);
    }
}

char *json_report(const struct report *report)
{
    json_object *document = json_object_new_object();
    put_recording(document, report);
    put_topdown(document, &report->diagnosis->topdown);
    json_report_put_verdict(document, report);
    if (report->function) {
        put_calls(document, report, true);
        put_calls(document, report, false);
    }
    put_modules(document, report->profile);
    put_functions(document, report);
    meters_put_json(document, report);
    exact_put_untraced(document, report);
    put_lines(document, report);
    waits_put_json(document, report->profile);
    put_tasks(document, report->profile, true);
    put_tasks(document, report->profile, false);
    regions_put_json(document, report->profile);
    ranks_put_json(document, report);
    return json_finish(document);
}
