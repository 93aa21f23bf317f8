/* Loads a module with the guarded variants of its kernels beside the plain ones, so that all share its variables. */
#include "device/guarded/guarded.h"

#include <stdlib.h>
#include <string.h>

enum { REGISTER_GRANULE = 8, MOST_REGISTERS = 255 };

/* A report names its module by number, not by address: device memory is not to be trusted with one. */
static struct {
    pthread_mutex_t lock;
    GuardedModule *first;
    uint32_t last_id;
} live = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void enlist(GuardedModule *module) {
    pthread_mutex_lock(&live.lock);
    module->id = ++live.last_id;
    module->next = live.first;
    live.first = module;
    pthread_mutex_unlock(&live.lock);
}

static void delist(const GuardedModule *module) {
    pthread_mutex_lock(&live.lock);
    GuardedModule **link = &live.first;
    while (*link && *link != module) link = &(*link)->next;
    if (*link) *link = module->next;
    pthread_mutex_unlock(&live.lock);
}

const GuardedModule *guarded_module_numbered(uint32_t id) {
    pthread_mutex_lock(&live.lock);
    const GuardedModule *module = live.first;
    while (module && module->id != id) module = module->next;
    pthread_mutex_unlock(&live.lock);
    return module;
}

static bool load_variants(GuardedModule *module, const Build *build, const PtxProgram *support, Error *error) {
    Device *device = module->base.device;
    Text text = {0};
    text_add_bytes(&text, build->ptx, build->length);
    guard_write(&text, module->guard, support);
    Unit *unit = NULL;
    if (text.exhausted)
        FAIL_NO_MEMORY(error);
    else
        unit = unit_from_ptx(text.bytes, text.length, error);
    text_free(&text);
    if (!unit) return false;
    module->loaded = device->executor->load(device, unit, false, error);
    unit_release(unit);
    return module->loaded != NULL;
}

/* Checks need registers, and a block that the plain kernel can have must fit its variants too. */
static bool limit_registers(GuardedModule *module, GuardPlan *plan, bool *limited, Error *error) {
    const Device *device = module->base.device;
    const DeviceKernel *plain = NULL;
    for (Variant variant = 0; variant < VARIANT_COUNT; variant++) {
        if (!plan->symbols[variant]) continue;
        const DeviceKernel *guarded = device->executor->find_kernel(module->loaded, plan->symbols[variant], error);
        if (!guarded) return false;
        if (guarded->largest_block >= device->limits.threads_per_block) continue;
        if (!plain) plain = device->executor->find_kernel(module->loaded, plan->entry->name, error);
        if (!plain) return false;
        if (guarded->largest_block >= plain->largest_block) continue;
        uint32_t each = device->limits.registers_per_block / plain->largest_block / REGISTER_GRANULE * REGISTER_GRANULE;
        plan->register_limit = MAX(plain->registers, (int)MIN(each, MOST_REGISTERS));
        *limited = true;
    }
    return true;
}

static bool load_within_limits(GuardedModule *module, const Build *build, const PtxProgram *support, Error *error) {
    if (!load_variants(module, build, support, error)) return false;
    bool limited = false;
    for (int id = 0; id < module->program->function_count; id++)
        if (!limit_registers(module, guard_find_plan(module->guard, module->program->functions[id]), &limited, error))
            return false;
    if (!limited) return true;
    module->base.device->executor->unload(module->loaded);
    module->loaded = NULL;
    return load_variants(module, build, support, error);
}

static bool load_guarded(GuardedModule *module, Error *error) {
    const Device *device = module->base.device;
    Unit *unit = module->base.unit;
    Target target = {.architecture = device->architecture};
    const Build *build = unit_build(unit, target, error);
    module->program = build ? unit_program(unit, target, error) : NULL;
    module->debug = module->program ? unit_debug_info(unit, device->architecture, error) : NULL;
    if (!module->debug) return false;
    module->guard = guard_plan(&module->arena, module->program, module->debug, device->limits.params_size);
    if (!module->guard) return FAIL_NO_MEMORY(error);

    Unit *support_unit;
    const PtxProgram *support = guarded_support(device->architecture, &support_unit, error);
    bool loaded = support && load_within_limits(module, build, support, error);
    if (support_unit) unit_release(support_unit);
    return loaded;
}

/* A module that the guard cannot handle still runs unchecked, and if the fault is its own, its own text shows it. */
static bool load_either(GuardedModule *module, bool checkable, Error *error) {
    Device *device = module->base.device;
    if (checkable) {
        if (load_guarded(module, error)) return true;
        if (module->loaded || (error->kind != ERROR_COMPILE && error->kind != ERROR_UNSUPPORTED)) return false;
        module->guard = NULL;
        module->obstacle = arena_format(&module->arena, "%s", error->text);
        if (!module->obstacle) return FAIL_NO_MEMORY(error);
    }
    module->loaded = device->executor->load(device, module->base.unit, false, error);
    return module->loaded != NULL;
}

DeviceModule *guarded_load(Device *device, Unit *unit, bool checkable, Error *error) {
    GuardedModule *module = calloc(1, sizeof *module);
    if (!module) {
        FAIL_NO_MEMORY(error);
        return NULL;
    }
    module->base = (DeviceModule){device, unit_retain(unit)};
    if (!load_either(module, checkable, error)) {
        guarded_unload(&module->base);
        return NULL;
    }
    if (module->guard) enlist(module);
    return &module->base;
}

void guarded_unload(DeviceModule *base) {
    GuardedModule *module = (GuardedModule *)base;
    if (module->id) delist(module);
    if (module->loaded) base->device->executor->unload(module->loaded);
    for (GuardedKernel *kernel = module->kernels; kernel; kernel = kernel->next) free(kernel->verdicts);
    arena_free(&module->arena);
    unit_release(base->unit);
    free(module);
}

static bool find_variants(const GuardedModule *module, GuardedKernel *kernel, Error *error) {
    const KernelOps *executor = module->base.device->executor;
    kernel->plain = executor->find_kernel(module->loaded, kernel->symbol, error);
    if (!kernel->plain) return false;
    const PtxFunction *entry = module->guard ? ptx_find_function(module->program, kernel->symbol) : NULL;
    kernel->plan = entry ? guard_find_plan(module->guard, entry) : NULL;
    for (Variant variant = 0; variant < VARIANT_COUNT && kernel->plan; variant++) {
        if (!kernel->plan->symbols[variant]) continue;
        kernel->variants[variant] = executor->find_kernel(module->loaded, kernel->plan->symbols[variant], error);
        if (!kernel->variants[variant]) return false;
    }
    return true;
}

DeviceKernel *guarded_find_kernel(DeviceModule *base, const char *symbol, Error *error) {
    GuardedModule *module = (GuardedModule *)base;
    for (GuardedKernel *known = module->kernels; known; known = known->next)
        if (strcmp(known->symbol, symbol) == 0) return &known->base;
    GuardedKernel *kernel = ARENA_NEW(&module->arena, GuardedKernel, 1);
    if (kernel) kernel->symbol = arena_copy_text(&module->arena, symbol, strlen(symbol));
    if (!kernel || !kernel->symbol) {
        FAIL_NO_MEMORY(error);
        return NULL;
    }
    if (!find_variants(module, kernel, error)) return NULL;
    kernel->base = *kernel->plain;
    kernel->base.module = base;
    kernel->next = module->kernels;
    module->kernels = kernel;
    return &kernel->base;
}

Block *guarded_find_global(DeviceModule *base, const char *symbol, Error *error) {
    return base->device->executor->find_global(((GuardedModule *)base)->loaded, symbol, error);
}
