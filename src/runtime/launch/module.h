/* A user's compiled source: its kernels and variables, loaded on each device when it is first needed there. */
#pragma once

#include "runtime/memory/array.h"

/* A loaded unit. The storages of its variables share it, so it can outlive the module. */
typedef struct Image {
    int references;
    DeviceModule *loaded;
} Image;

/* One compilation of the source. Each template kernel that is asked for later needs another. */
typedef struct Edition {
    Unit *unit;
    const Build *build; /* with debug information */
    const DebugInfo *info;
    Image *images[MOST_DEVICES]; /* by Device.index */
    struct Edition *older;
} Edition;

/* One that can change, on one device. It lies in the module's newest edition. */
typedef struct Variable {
    const DebugVariable *declared;
    Storage *storage;
    struct Variable *next;
} Variable;

/* It lives as long as its module. */
typedef struct Kernel {
    struct Module *module;
    Edition *edition;
    const Signature *signature;
    uint32_t launch_bound;               /* from __launch_bounds__, or 0 */
    const struct Expectations *expected; /* from its first launch on */
    const struct RowFetch *row_fetches;  /* once it has been given a 1-D texture, as the next says */
    bool knows_row_fetches;
    DeviceKernel *loaded[MOST_DEVICES];
    struct Kernel *next;
} Kernel;

typedef struct Module {
    int references;
    Session *session;
    int architecture; /* that signatures were read for */
    Arena arena;
    Edition *newest;
    Unit *whole; /* what module_ptx last compiled, if no edition holds every kernel */
    Kernel *kernels;
    bool has_launched_instances; /* those of its host code have been compiled */
    Variable *variables[MOST_DEVICES];
    bool is_recorded;     /* a graph has held one of its loaded kernels */
    bool is_outdated;     /* the cudalua command has seen its file change, so its kernels must not run */
    const char *replaced; /* if only some are outdated, by source that was entered later: their names, for is_among */
} Module;

/* ---- module.c ---- */

/* Compiles for the current device. */
Module *module_new(Session *session, const Source *source, Error *error);
void module_release(Module *module);

static inline Module *module_retain(Module *module) {
    module->references++;
    return module;
}

static inline const Source *module_source(const Module *module) {
    return unit_source(module->newest->unit);
}

/* Compiles one more template kernel. The variables keep their values, and arrays over them stay valid. */
bool module_instantiate(Module *module, const char *name, Error *error);
/* Compiles the instances that its host code launches, which may be hundreds, and so wait until they are listed. */
bool module_add_launched(Module *module, Error *error);
/* Optimised, with every kernel so far. It is valid until the next call. */
const char *module_ptx(Module *module, Error *error);
DeviceKernel *kernel_load(Kernel *kernel, Device *device, Error *error);

static inline DeviceKernel *kernel_on(Kernel *kernel, Device *device, Error *error) {
    DeviceKernel *loaded = kernel->loaded[device->index];
    return loaded ? loaded : kernel_load(kernel, device, error);
}

/* ---- module_names.c ---- */

/* By its C++ name, which may end in template arguments or, for an overload, in its parameters' types. */
Kernel *module_find_kernel(Module *module, const char *name, Error *error);
/* The name of its one kernel, or else of its one template. */
const char *module_only_name(Module *module, Error *error);
/* Whether module_find_kernel would find one without compiling. */
bool module_has_kernel(const Module *module, const char *name);
/* Fails with the reason, if the kernel of that name, or its template, could not be compiled. */
bool module_check_compiled(const Module *module, const char *name, Error *error);
/* Fails if the source can have nothing to offer, not even a template. */
bool module_check_useful(Module *module, Error *error);
/* Whether it is a template's name with arguments, and nothing more. */
bool is_instance_name(const char *name);
/* The shortest name by which module_find_kernel finds it. */
void kernel_add_name(const Kernel *kernel, Text *text);

/* ---- module_templates.c ----
 * A `name` here is a template's, with none, some or all of its arguments: "scale", "scale<256>". */

const Outline *module_outline(Module *module, Error *error);
bool template_is_named(const KernelTemplate *template, const char *name);
/* The first parameter that neither the name, nor a default, nor a launch's arguments can give; or NULL. */
const TemplateParam *template_undeducible(const KernelTemplate *template, const char *name);
/* Sets whether the name lacks arguments, all of which a launch can deduce. */
bool module_deduces(Module *module, const char *name, bool *deduces, Error *error);
/* The same, before anything is compiled. */
bool source_deduces(const Source *source, int architecture, const char *name, bool *deduces, Error *error);
/* `given` has the element type that each argument of a launch offers, or DTYPE_COUNT. */
bool template_add_instance(const KernelTemplate *template, const char *name, const Dtype *given, Text *instance,
                           Error *error);

/* ---- module_variables.c ---- */

Image *module_load(Module *module, Edition *edition, Device *device, Error *error);
void module_unload(Module *module);
bool edition_has_variables(const Edition *edition);
/* Whether they can move even after it has been used, unless one has given out its pointer. */
bool edition_can_move(const Edition *edition);
/* Takes the variables from the newest edition, whose images go, to the one that is about to follow it. */
bool module_move_variables(Module *module, Edition *next, Error *error);
/* Makes the closed array a view of the variable. */
bool module_global(Module *module, const char *name, Device *device, Array *array, Error *error);
