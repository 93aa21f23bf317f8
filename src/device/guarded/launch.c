/* Launches the right variant of a guarded kernel, and collects its faults. */
#include "device/guarded/guarded.h"

#include <stdio.h>
#include <string.h>

enum { LARGEST_PARAMS = 32768 };

/* Above this many blocks, a launch could take long even if no thread does, so blocks poll as they start. */
enum { MANY_LOOPING_BLOCKS = 1 << 11, MANY_BLOCKS = 1 << 25 };
enum { DENSE_POLLS = 7, SPARSE_POLLS = 63, SPARSE_POLLS_FROM = 1 << 14 };

static unsigned choose_poll_mask(const GuardPlan *plan, const Launch *launch) {
    uint64_t blocks = dim3_count(launch->grid);
    if (launch->timeout <= 0 && blocks <= (plan->may_run_long ? MANY_LOOPING_BLOCKS : MANY_BLOCKS)) return 0;
    return blocks < SPARSE_POLLS_FROM ? DENSE_POLLS : SPARSE_POLLS;
}

/* Whether a proved launch ends so soon that nobody would want to stop it: 2^38 instructions take tens of ms. */
static bool is_brief(const GuardPlan *plan, const Launch *launch, GuardProof proof) {
    double threads = (double)dim3_count(launch->grid) * (double)round_up(dim3_count(launch->block), 32);
    return proof_is_short(proof) && plan->proof_bounds_time && threads * proof.work <= 0x1p38;
}

static GuardWord nanoseconds(double seconds) {
    return seconds <= 0 ? 0 : (GuardWord)MIN(seconds * 1e9 + 1, 0x1p62);
}

/* Bindings mostly come in the order of their parameters, so the search starts at the pointer's own number. */
static int find_binding(const Launch *launch, int pointer, uint32_t offset) {
    if (pointer < launch->binding_count && launch->bindings[pointer].at == offset) return pointer;
    for (int i = 0; i < launch->binding_count; i++)
        if (launch->bindings[i].at == offset) return i;
    return NO_BINDING;
}

/* Fills in what follows the GuardLaunch, and gives whether any array has padding. */
static bool describe_pointers(const GuardPlan *plan, const Launch *launch, GuardPointer *pointers) {
    GuardPitch *pitches = (GuardPitch *)(pointers + plan->pointer_count);
    bool any_pitched = false;
    for (int i = 0; i < plan->pointer_count; i++) {
        int binding = find_binding(launch, i, plan->pointers[i]);
        const Span *span = binding == NO_BINDING ? &(Span){0} : &launch->bindings[binding].span;
        size_t extent = span_extent(span);
        pointers[i] = (GuardPointer){extent, binding == NO_BINDING ? TAG_NOTHING : binding_tag(launch, binding)};
        pitches[i] = (GuardPitch){.extent = extent};
        if (!span_is_pitched(span)) continue;
        any_pitched = true;
        pointers[i].width = span->width;
        pitches[i] = (GuardPitch){extent, span->pitch, UINT64_MAX / span->pitch};
    }
    return any_pitched;
}

/* Loops that do not poll would overstay a time limit. */
static bool may_be_lean(const GuardPlan *plan, const Launch *launch, GuardVariant otherwise) {
    return plan->provable && launch->timeout <= 0 && !(otherwise == VARIANT_PITCHED && plan->lean_checks_arrays) &&
           (otherwise != VARIANT_OVERREAD || plan->proof_is_whole);
}

static bool launch_variant(DeviceStream *stream, const Launch *launch, Error *error) {
    const KernelOps *executor = stream->device->executor;
    Watch *watch = stream->watch;
    bool had_fault = executor->has_fault(stream);
    if (!executor->launch(stream, launch, error)) return false;
    if (!had_fault && executor->has_fault(stream)) watch->missed = launch->serial;
    return true;
}

/* A variant may need a little more shared memory than the plain kernel. One that cannot be found fails later. */
static bool has_room(GuardedKernel *kernel, GuardVariant variant, const Launch *launch) {
    Error error;
    const DeviceKernel *found = launch->shared > 0 ? guarded_find_variant(kernel, variant, &error) : NULL;
    return !found || found->static_shared + launch->shared <= found->module->device->limits.shared_per_block;
}

static bool choose_kernel(DeviceStream *stream, GuardedKernel *kernel, GuardVariant variant, Launch *launch,
                          Error *error) {
    const GuardPlan *plan = kernel->plan;
    if (!(launch->kernel = guarded_find_variant(kernel, variant, error))) return false;
    if (plan->counts_barriers && !has_room(kernel, variant, launch)) return guarded_refuse(kernel, error);
    return !(plan->deferred >> variant & 1) || guarded_copy_constants(stream, kernel, variant, error);
}

static bool launch_checked(DeviceStream *stream, GuardedKernel *kernel, Launch *launch, Error *error) {
    const GuardPlan *plan = kernel->plan;
    if (!plan || !plan->symbols[VARIANT_DENSE]) return guarded_refuse(kernel, error);
    Watch *watch = stream->watch ? stream->watch : watch_open(stream, error);
    if (!watch || !watch_prepare(stream, plan, launch, error)) return false;

    GuardWord params[LARGEST_PARAMS / sizeof(GuardWord)];
    if (plan->launch_at > 0) params[plan->launch_at / sizeof *params - 1] = 0;
    if (launch->params_size > 0) memcpy(params, launch->params, launch->params_size);
    GuardLaunch *extra = (GuardLaunch *)(params + plan->launch_at / sizeof *params);
    *extra = (GuardLaunch){.watch = (GuardWatch *)(void *)watch->state->address,
                           .serial = launch->serial,
                           .timeout = nanoseconds(launch->timeout),
                           .module = ((GuardedModule *)kernel->base.module)->id,
                           .poll_mask = choose_poll_mask(plan, launch),
                           .is_cooperative = launch->cooperative};
    GuardPointer *pointers = (GuardPointer *)(extra + 1);
    bool is_pitched = describe_pointers(plan, launch, pointers) && plan->symbols[VARIANT_PITCHED];
    GuardVariant variant = allows(launch->allowed, ERROR_BOUNDS) ? VARIANT_OVERREAD
                           : is_pitched                          ? VARIANT_PITCHED
                                                                 : VARIANT_DENSE;
    GuardProof proof = {0};
    if (may_be_lean(plan, launch, variant)) proof = find_launch_proof(kernel, launch, pointers);
    if (is_brief(plan, launch, proof)) extra->poll_mask = 0;
    if (proof_is_short(proof) && plan->proof_fits_plain && extra->poll_mask == 0)
        return launch_variant(stream, launch, error);
    GuardVariant proved = proof_is_short(proof) ? VARIANT_LEAN : VARIANT_POLLING;
    if (proof.holds && plan->symbols[proved] && has_room(kernel, proved, launch)) variant = proved;
    if (!choose_kernel(stream, kernel, variant, launch, error)) return false;
    launch->params = params;
    launch->params_size = guard_params_size(plan, variant);
    launch->stack = MAX(launch->stack, plan->stack);
    launch->timeout = 0;
    return launch_variant(stream, launch, error);
}

static bool guarded_launch(DeviceStream *stream, const Launch *given, Error *error) {
    GuardedKernel *kernel = (GuardedKernel *)given->kernel;
    Launch launch = *given;
    launch.kernel = kernel->plain;
    launch.checked = false;
    if (given->checked) return launch_checked(stream, kernel, &launch, error);
    return stream->device->executor->launch(stream, &launch, error);
}

/* Checks take registers. Which variant runs can change from one launch to the next, so the least of them counts. */
static bool guarded_count_resident(const Launch *given, uint32_t *blocks, Error *error) {
    GuardedKernel *kernel = (GuardedKernel *)given->kernel;
    const KernelOps *executor = kernel->base.module->device->executor;
    Launch launch = *given;
    launch.kernel = kernel->plain;
    if (!executor->count_resident(&launch, blocks, error)) return false;
    for (GuardVariant variant = 0; given->checked && kernel->plan && variant < VARIANT_COUNT; variant++) {
        if (!kernel->plan->symbols[variant] || (variant == VARIANT_OVERREAD && !allows(given->allowed, ERROR_BOUNDS)))
            continue;
        uint32_t fit;
        launch.kernel = guarded_find_variant(kernel, variant, error);
        if (!launch.kernel || !executor->count_resident(&launch, &fit, error)) return false;
        *blocks = MIN(*blocks, fit);
    }
    return true;
}

static void guarded_stop(DeviceStream *stream) {
    const Watch *watch = own_watch(stream);
    if (watch) watch->flags->stop = 1;
    stream->device->executor->stop(stream);
}

static bool guarded_has_fault(DeviceStream *stream) {
    const Watch *watch = own_watch(stream);
    return (watch && watch->flags->faulted) || stream->device->executor->has_fault(stream);
}

/* An executor that interprets sees the faults that a GPU would not survive, and none may get past the guard. */
static void mark_missed(Fault *fault) {
    if (fault->kind == FAULT_STOPPED || fault->kind == FAULT_UNSUPPORTED || fault->kind == FAULT_LANE_MASK) return;
    snprintf(fault->detail, sizeof fault->detail, "a fault that the guard missed (kind %d)", (int)fault->kind);
    fault->kind = FAULT_UNSUPPORTED;
}

static COLD void fetch_faults(DeviceStream *stream, Watch *watch) {
    Error error;
    /* If the copy fails the context is lost, which the next call reports. */
    if (!watch_take_faults(stream, &watch->fetched, &error)) watch->fetched = (GuardFaults){0};
    watch->flags->stop = watch->flags->faulted = 0;
}

static COLD void take_fetched(GuardFaults *fetched, Fault *fault) {
    guarded_describe(&fetched->slots[0], fault);
    memmove(fetched->slots, fetched->slots + 1, sizeof fetched->slots - sizeof *fetched->slots);
    fetched->slots[GUARD_SLOTS - 1].serial = 0;
    if (!fetched->slots[0].serial) fault->unrecorded = fetched->unrecorded;
}

static bool guarded_take_fault(DeviceStream *stream, Fault *fault) {
    Watch *watch = own_watch(stream);
    bool found = stream->device->executor->take_fault(stream, fault);
    if (!watch) return found;
    if (watch->flags->faulted || watch->flags->stop) fetch_faults(stream, watch);
    if (found) {
        if (fault->serial == watch->missed) mark_missed(fault);
        watch->fetched.slots[0].serial = 0; /* such an executor runs one launch at a time, and this is its fault */
    } else if (watch->fetched.slots[0].serial) {
        take_fetched(&watch->fetched, fault);
    } else if (watch->flags->output_lost) {
        *fault = (Fault){.kind = FAULT_OUTPUT_LOST, .serial = watch->printing, .region.binding = NO_BINDING};
        watch->flags->output_lost = 0;
    } else {
        watch->printing = watch->missed = 0;
        return false;
    }
    return true;
}

const KernelOps guarded_kernel_ops = {
    .load = guarded_load,
    .unload = guarded_unload,
    .find_kernel = guarded_find_kernel,
    .find_global = guarded_find_global,
    .launch = guarded_launch,
    .count_resident = guarded_count_resident,
    .stop = guarded_stop,
    .has_fault = guarded_has_fault,
    .take_fault = guarded_take_fault,
    .forget = watch_close,
};
