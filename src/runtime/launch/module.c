/* A module's life: compiling its editions, and keeping one list of their kernels. */
#include "runtime/launch/module.h"

#include <stdlib.h>
#include <string.h>

static Kernel *kernel_by_symbol(const Module *module, const char *symbol) {
    Kernel *kernel = module->kernels;
    while (kernel && strcmp(kernel->signature->symbol, symbol) != 0) kernel = kernel->next;
    return kernel;
}

static uint32_t launch_bound(const PtxProgram *program, const char *symbol) {
    const PtxFunction *function = ptx_find_function(program, symbol);
    const PtxDirective *bounds = function ? ptx_find_directive(function, "maxntid") : NULL;
    if (!bounds) return 0;
    uint32_t threads = 1;
    for (int i = 0; i < bounds->value_count; i++) threads *= (uint32_t)bounds->values[i];
    return threads;
}

/* Those of the edition that the module lacks, as a list of their own. */
static bool list_new_kernels(Module *module, Edition *edition, Kernel **list, Error *error) {
    const PtxProgram *program = unit_program(edition->unit, (Target){module->architecture, true}, error);
    if (!program) return false;
    for (int i = 0; i < edition->info->kernel_count; i++) {
        const Signature *signature = &edition->info->kernels[i];
        if (kernel_by_symbol(module, signature->symbol)) continue;
        Kernel *kernel = ARENA_NEW(&module->arena, Kernel, 1);
        if (!kernel) return FAIL_NO_MEMORY(error);
        *kernel = (Kernel){.module = module, .edition = edition, .signature = signature};
        kernel->launch_bound = launch_bound(program, signature->symbol);
        *list = kernel;
        list = &kernel->next;
    }
    return true;
}

/* The compiler shows a bad name within a directive of its own, which would mean nothing to the user. */
static void explain_instance(const Source *source, Error *error) {
    if (error->kind != ERROR_COMPILE || source->instances.count == 0) return;
    const char *name = source->instances.items[source->instances.count - 1];
    if (!starts_with(error->hint + strspn(error->hint, " "), "#pragma nv_mangled_name")) return;
    Phrase reason = phrase("%s", error->text);
    FAIL(error, ERROR_COMPILE, "\"%.200s\" names no kernel: %s", name, reason.text);
    HINT(error, "check its spelling, its namespace and its template arguments");
}

static bool compile_edition(const Module *module, const Source *source, Edition *edition, Error *error) {
    edition->unit = unit_new(source, error);
    if (edition->unit) edition->build = unit_build(edition->unit, (Target){module->architecture, true}, error);
    if (!edition->build) explain_instance(source, error);
    if (edition->build) edition->info = unit_debug_info(edition->unit, module->architecture, error);
    return edition->info != NULL;
}

/* Kernels that share variables must be in one edition, so those of an edition that has any move on with them. */
static void adopt_edition(Module *module, Edition *edition, Kernel *added) {
    bool moves = module->newest && edition_has_variables(module->newest);
    Kernel **end = &module->kernels;
    for (; *end; end = &(*end)->next) {
        if (!moves || (*end)->edition != module->newest) continue;
        (*end)->edition = edition;
        memset((void *)(*end)->loaded, 0, sizeof(*end)->loaded);
    }
    *end = added;
    edition->older = module->newest;
    module->newest = edition;
}

static bool add_edition(Module *module, const Source *source, Error *error) {
    Edition *edition = ARENA_NEW(&module->arena, Edition, 1);
    if (!edition) return FAIL_NO_MEMORY(error);
    Kernel *added = NULL;
    if (!compile_edition(module, source, edition, error) || !list_new_kernels(module, edition, &added, error) ||
        (module->newest && !module_move_variables(module, edition, error))) {
        unit_release(edition->unit);
        return false;
    }
    adopt_edition(module, edition, added);
    return true;
}

Module *module_new(Session *session, const Source *source, Error *error) {
    const Device *device = session_device(session, error);
    if (!device) return NULL;
    Module *module = check_allocation(malloc(sizeof *module), error);
    if (!module) return NULL;
    *module = (Module){.references = 1, .session = session_retain(session), .architecture = device->architecture};
    if (add_edition(module, source, error) && (edition_can_move(module->newest) || module_add_launched(module, error)))
        return module;
    module_release(module);
    return NULL;
}

void module_release(Module *module) {
    if (!module || --module->references > 0) return;
    module_unload(module);
    for (Edition *edition = module->newest; edition; edition = edition->older) unit_release(edition->unit);
    unit_release(module->whole);
    arena_free(&module->arena);
    session_release(module->session);
    free(module);
}

/* A failure shows in the arena's `exhausted`. */
static void add_instance(Arena *arena, Strings *instances, const char *name) {
    for (int i = 0; i < instances->count; i++)
        if (strcmp(instances->items[i], name) == 0) return;
    (void)ARENA_APPEND(arena, instances->items, instances->count, name);
}

static void add_instances(Arena *arena, Strings *instances, const Edition *edition) {
    Strings own = unit_source(edition->unit)->instances;
    for (int i = 0; i < own.count; i++) add_instance(arena, instances, own.items[i]);
}

/* An edition that takes the variables over must have all the kernels that use them. Any other has only the new ones. */
static bool extend(Module *module, const char *instance, Strings optional_instances, Error *error) {
    Arena scratch = {0};
    Source source = *module_source(module);
    source.instances = (Strings){0};
    bool alone = !edition_has_variables(module->newest);
    if (alone || optional_instances.count > 0) source.optional_instances = optional_instances;
    if (!alone) add_instances(&scratch, &source.instances, module->newest);
    if (instance) add_instance(&scratch, &source.instances, instance);
    bool added = scratch.exhausted ? FAIL_NO_MEMORY(error) : add_edition(module, &source, error);
    arena_free(&scratch);
    return added;
}

bool module_instantiate(Module *module, const char *name, Error *error) {
    return extend(module, name, (Strings){0}, error);
}

bool module_add_launched(Module *module, Error *error) {
    if (module->has_launched_instances) return true;
    const Outline *outline = module_outline(module, error);
    return module->has_launched_instances =
               outline && (outline->launched.count == 0 || extend(module, NULL, outline->launched, error));
}

static Unit *unit_with_every_kernel(Module *module, Error *error) {
    Arena scratch = {0};
    Source source = *module_source(module);
    source.instances = (Strings){0};
    for (const Edition *edition = module->newest; edition; edition = edition->older) {
        add_instances(&scratch, &source.instances, edition);
        Strings optional = unit_source(edition->unit)->optional_instances;
        if (optional.count > 0) source.optional_instances = optional;
    }
    if (scratch.exhausted) FAIL_NO_MEMORY(error);
    Unit *unit = scratch.exhausted ? NULL : unit_new(&source, error);
    arena_free(&scratch);
    return unit;
}

const char *module_ptx(Module *module, Error *error) {
    Unit *unit = module->newest->unit;
    if (module->newest->older) {
        unit_release(module->whole);
        unit = module->whole = unit_with_every_kernel(module, error);
    }
    const Build *build = unit ? unit_build(unit, (Target){module->architecture, false}, error) : NULL;
    return build ? build->ptx : NULL;
}

DeviceKernel *kernel_load(Kernel *kernel, Device *device, Error *error) {
    const Signature *signature = kernel->signature;
    if (signature->refusal) {
        FAIL(error, ERROR_UNSUPPORTED, "%s cannot be launched: %s", signature->name, signature->refusal);
        return NULL;
    }
    if (signature->params_size > device->limits.params_size) {
        FAIL(error, ERROR_LAUNCH, "%s takes %u bytes of parameters, over the limit of %u on %s", signature->name,
             signature->params_size, device->limits.params_size, device->id);
        HINT(error, "pass a pointer to the large one, in place of its value");
        return NULL;
    }
    const Image *image = module_load(kernel->module, kernel->edition, device, error);
    if (!image || !unit_check_kernel(kernel->edition->unit, device->architecture, signature, error)) return NULL;
    return kernel->loaded[device->index] = device->kernels->find_kernel(image->loaded, signature->symbol, error);
}
