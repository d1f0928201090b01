#include "collect/metered_run.h"

#include "collect/bursts.h"
#include "collect/census.h"
#include "workbench.h"

void run_destroy(struct run *run)
{
    diagnosis_destroy(run->diagnosis);
    profile_destroy(run->profile);
    transcriber_destroy(run->transcriber);
    g_clear_pointer(&run->bursts, bursts_destroy);
    metering_destroy(run->metering);
    meter_plan_destroy(run->plan);
    fake_pmu_destroy(run->fake);
    g_free(run);
}

static void transcribe(struct run *run, GPtrArray *records)
{
    metering_drain(run->metering, records);
    for (unsigned i = 0; i < records->len; i++) {
        transcriber_take(run->transcriber, records->pdata[i]);
        perf_record_destroy(records->pdata[i]);
    }
}

struct run *run_start_beside(struct fake_cpu cpu, struct bursts *bursts)
{
    struct run *run = g_new(struct run, 1);
    *run =
        (struct run){fake_pmu_create(cpu), .bursts = bursts, .profile = profile_create(), .now = 1};
    assert_ok(meter_plan_create(&run->fake->host, NULL, 1000, &run->plan));
    run->metering = metering_create(run->plan);
    struct event_sink sink = profile_sink(run->profile);
    event_emit(&sink, &(struct event){EVENT_RUN,
                                      .run = {"app", "x86_64", "cycles", .kernel_sampled = true}});
    run->transcriber = transcriber_create(host_real(), bursts, UINT16_MAX, &sink);
    g_autoptr(GArray) threads = g_array_new(false, false, sizeof(struct thread_id));
    g_array_append_val(threads, ((struct thread_id){getpid(), getpid()}));
    g_autoptr(GPtrArray) records = g_ptr_array_new();
    census_take_all(host_real(), threads, 0, records);
    transcribe(run, records);
    return run;
}

struct run *run_start(struct fake_cpu cpu)
{
    return run_start_beside(cpu, NULL);
}

static uint32_t clock_of(const struct run *run, unsigned kind)
{
    for (unsigned i = 0; i < run->plan->meters->len; i++) {
        const struct meter *meter = run->plan->meters->pdata[i];
        if (meter->event.role == METER_CLOCK && meter->event.kind == kind)
            return meter->event.id;
    }
    return 0;
}

void run_work(struct run *run, unsigned milliseconds, struct fake_work work)
{
    while (milliseconds--) {
        run->now += FAKE_TICK_NS;
        fake_samples_tick(run->fake, getpid(), run->now, run->plan->cycles, &work);
        struct perf_record sample = {
            PERF_RECORD_SAMPLE, getpid(), getpid(), run->now,
            .sample = {.ip = work.ip, .meter = clock_of(run, work.kind), .weight = FAKE_TICK_NS}};
        g_autoptr(GPtrArray) records = g_ptr_array_new();
        g_ptr_array_add(records, perf_record_copy(&sample));
        transcribe(run, records);
    }
}

const struct diagnosis *run_finish(struct run *run)
{
    transcriber_finish(run->transcriber);
    struct event_sink sink = profile_sink(run->profile);
    event_emit(&sink, &(struct event){EVENT_END, .end = {.time = run->now}});
    profile_finish(run->profile, false);
    assert_true(run->profile->complete);
    return run->diagnosis = diagnosis_create(run->profile);
}

const struct function_diagnosis *run_function(const struct run *run, const char *function)
{
    return &run->diagnosis->functions[function_named(run->profile, function)->id - 1];
}

const char *run_shown(const struct run *run, report_view *view)
{
    AUTO(page) page = page_create(PAGE_WIDEST, false);
    view(page, &(struct report){run->profile, .diagnosis = run->diagnosis});
    return text_of("%s", page->text->str);
}
