/* Loading a module on a device, and its __device__ and __constant__ variables there. Each has one storage, which
 * launches and arrays share, so that work on it is ordered across streams like work on any array. */
#include "runtime/launch/module.h"

#include "base/nearest.h"

#include <stdlib.h>
#include <string.h>

static void image_release(void *context) {
    Image *image = context;
    if (!image || --image->references > 0) return;
    image->loaded->device->kernels->unload(image->loaded);
    free(image);
}

static Image *image_new(Unit *unit, Device *device, Error *error) {
    Image *image = check_allocation(malloc(sizeof *image), error);
    if (!image) return NULL;
    *image = (Image){1, device->kernels->load(device, unit, true, error)};
    while (!image->loaded && error->kind == ERROR_COMPILE && unit_excise(unit, device->architecture))
        image->loaded = device->kernels->load(device, unit, true, error);
    if (image->loaded) return image;
    free(image);
    return NULL;
}

static Lender lend(Image *image) {
    image->references++;
    return (Lender){image_release, image};
}

/* Once all code counts as device code, the constants in the toolkit's templates become variables, by the hundred. */
static bool is_toolkits(const DebugVariable *declared) {
    return starts_with_any(declared->name, " cuda::std:: cuda::__ cooperative_groups:: cub:: thrust:: nv::target:: ");
}

static bool can_change(const DebugVariable *declared) {
    return (declared->space == SPACE_GLOBAL || declared->space == SPACE_CONST) && !declared->type->is_const &&
           !is_toolkits(declared);
}

bool edition_has_variables(const Edition *edition) {
    for (int i = 0; i < edition->info->variable_count; i++)
        if (can_change(&edition->info->variables[i])) return true;
    return false;
}

static void release_variables(Variable *variable) {
    while (variable) {
        Variable *next = variable->next;
        storage_unhold(variable->storage);
        storage_release(variable->storage);
        free(variable);
        variable = next;
    }
}

/* The optimiser drops a static variable that nothing uses, which is no failure. */
static bool add_variable(Session *session, Image *image, const DebugVariable *declared, Variable **list, Error *error) {
    Block *block = image->loaded->device->kernels->find_global(image->loaded, declared->symbol, error);
    if (!block) return error->kind != ERROR_MEMORY && !image->loaded->device->lost;
    Variable *variable = malloc(sizeof *variable);
    if (!variable) return FAIL_NO_MEMORY(error);
    *variable = (Variable){declared, storage_borrow(session, block, lend(image), error), *list};
    if (!variable->storage) {
        free(variable);
        return false;
    }
    *list = variable;
    return true;
}

static bool load_edition(Session *session, Edition *edition, Device *device, Variable **list, Error *error) {
    Image *image = image_new(edition->unit, device, error);
    bool loaded = image != NULL;
    for (int i = 0; loaded && i < edition->info->variable_count; i++) {
        const DebugVariable *declared = &edition->info->variables[i];
        loaded = !can_change(declared) || add_variable(session, image, declared, list, error);
    }
    if (loaded) {
        edition->images[device->index] = image;
        return true;
    }
    release_variables(*list);
    *list = NULL;
    image_release(image);
    return false;
}

/* An older edition that kernels still use has no variables. */
Image *module_load(Module *module, Edition *edition, Device *device, Error *error) {
    Variable *none = NULL, **list = edition == module->newest ? &module->variables[device->index] : &none;
    if (!edition->images[device->index] && !load_edition(module->session, edition, device, list, error)) return NULL;
    return edition->images[device->index];
}

static void unload_edition(Edition *edition, Variable **lists) {
    for (int i = 0; i < MOST_DEVICES; i++) {
        release_variables(lists[i]);
        lists[i] = NULL;
        image_release(edition->images[i]);
        edition->images[i] = NULL;
    }
}

void module_unload(Module *module) {
    for (Edition *edition = module->newest; edition; edition = edition->older)
        unload_edition(edition, module->variables);
}

static Variable *find_variable(Variable *list, const char *symbol) {
    while (list && strcmp(list->declared->symbol, symbol) != 0) list = list->next;
    return list;
}

/* ---- Moving to another edition ---- */

bool edition_can_move(const Edition *edition) {
    for (int i = 0; i < edition->info->variable_count; i++)
        if (can_change(&edition->info->variables[i]) && ctype_holds_pointers(edition->info->variables[i].type, false))
            return false;
    return true;
}

/* An address within the old image would go stale. */
static bool fail_to_move(const char *holder, const char *reason, Error *error) {
    FAIL(error, ERROR_UNSUPPORTED, "a template kernel cannot be added to this module now that it is in use");
    HINT(error, "its variables would have to move, but %s %s", holder, reason);
    return HINT(error, "call module:kernel for every instance before the first launcher or module:global");
}

static bool check_movable(const Variable *variable, Error *error) {
    const char *name = variable->declared->name;
    if (ctype_holds_pointers(variable->declared->type, false))
        return fail_to_move(name, "may hold their addresses", error);
    if (variable->storage->is_recorded) return fail_to_move(name, "is used by a graph", error);
    return !variable->storage->exposed || fail_to_move(name, "has given out its pointer", error);
}

static Span whole_span(Block *block) {
    return (Span){block, 0, block->size, block->size, 1};
}

static bool copy_variables(Session *session, Device *device, Variable *to, const Variable *from, Error *error) {
    Stream *stream = session_main_stream(session, device, error);
    if (!stream) return false;
    bool copied = true;
    for (; from && copied; from = from->next) {
        const Variable *twin = find_variable(to, from->declared->symbol);
        if (!twin || twin->storage->block->size != from->storage->block->size)
            return FAIL(error, ERROR_COMPILE, "the variable %s is not what it was: has a header changed?",
                        from->declared->name);
        Span target = whole_span(twin->storage->block), source = whole_span(from->storage->block);
        Touch touch = storage_touch(twin->storage, &target, true);
        Work work = {.kind = WORK_COPY, .to = &target, .from = &source, .touches = &touch, .touch_count = 1};
        copied = stream_submit(stream, &work, error);
    }
    return copied && stream_wait(stream, error);
}

static bool prepare_move(Module *module, Edition *next, Device *device, Variable **list, Error *error) {
    if (module->is_recorded) return fail_to_move("a graph", "has recorded its kernels", error);
    const Variable *old = module->variables[device->index];
    for (const Variable *variable = old; variable; variable = variable->next)
        if (!check_movable(variable, error)) return false;
    return session_wait(module->session, device, error) && load_edition(module->session, next, device, list, error) &&
           copy_variables(module->session, device, *list, old, error);
}

/* Arrays refer to the old storages, so those get the new memory, and the new ones leave with the old memory. */
static void exchange_storages(Variable *old, Variable *list) {
    for (; old; old = old->next) {
        Variable *twin = find_variable(list, old->declared->symbol);
        Storage *kept = old->storage, *dropped = twin->storage;
        Block *block = kept->block;
        Lender lender = kept->lender;
        kept->block = dropped->block;
        kept->lender = dropped->lender;
        dropped->block = block;
        dropped->lender = lender;
        twin->storage = kept;
        old->storage = dropped;
    }
}

bool module_move_variables(Module *module, Edition *next, Error *error) {
    if (!edition_has_variables(module->newest)) return true;
    Variable *lists[MOST_DEVICES] = {0};
    for (int i = 0; i < MOST_DEVICES; i++) {
        const Image *image = module->newest->images[i];
        if (!image || prepare_move(module, next, image->loaded->device, &lists[i], error)) continue;
        unload_edition(next, lists);
        return false;
    }
    for (int i = 0; i < MOST_DEVICES; i++) exchange_storages(module->variables[i], lists[i]);
    unload_edition(module->newest, module->variables);
    memcpy((void *)module->variables, (void *)lists, sizeof lists);
    return true;
}

/* ---- Variables as arrays ---- */

/* A C array's dimensions, then one over the scalars of a struct. What has mixed types is plain bytes. */
static Layout variable_layout(const CType *type) {
    const CType *scalar = ctype_sole_scalar(type);
    Layout layout = {.dtype = scalar ? scalar->dtype : DTYPE_BYTE};
    Shape *shape = &layout.shape;
    for (; scalar && type->kind == CTYPE_ARRAY && shape->rank < LARGEST_RANK - 1; type = type->target)
        shape->extents[shape->rank++] = (int64_t)type->count;
    if (shape->rank == 0 || type->kind != CTYPE_SCALAR)
        shape->extents[shape->rank++] = (int64_t)type->size / layout_itemsize(&layout);
    return layout;
}

static const DebugVariable *find_declared(const DebugInfo *info, const char *name, Error *error) {
    Nearest nearest = {.wanted = name};
    const DebugVariable *found = NULL, *other = NULL;
    int count = 0;
    for (int i = 0; i < info->variable_count; i++) {
        const DebugVariable *declared = &info->variables[i];
        if (can_change(declared)) nearest_offer(&nearest, declared->name);
        if (strcmp(declared->name, name) != 0) continue;
        *(can_change(declared) ? &found : &other) = declared;
        count += can_change(declared);
    }
    if (count == 1) return found;
    if (count > 1) {
        FAIL(error, ERROR_ARGUMENT, "%d variables are named %s", count, name);
        HINT(error,
             "a template's instances and the statics of several functions cannot be told apart: use a plain one");
    } else if (other && other->space == SPACE_SHARED) {
        FAIL(error, ERROR_ARGUMENT, "%s is __shared__, so it exists only while a block runs", name);
        HINT(error, "have the kernel copy it to an array");
    } else if (other) {
        FAIL(error, ERROR_ARGUMENT, "%s is const, so the compiler may have built its values into the code", name);
        HINT(error, "declare it __constant__ or __device__, without const");
    } else {
        FAIL(error, ERROR_ARGUMENT, "the module has no __device__ or __constant__ variable named \"%.200s\"", name);
        if (nearest.best) HINT(error, "did you mean \"%s\"?", nearest.best);
    }
    return NULL;
}

bool module_global(Module *module, const char *name, Device *device, Array *array, Error *error) {
    const DebugVariable *declared = find_declared(module->newest->info, name, error);
    if (!declared || !module_load(module, module->newest, device, error)) return false;
    const Variable *variable = find_variable(module->variables[device->index], declared->symbol);
    if (!variable || variable->storage->block->size < declared->type->size) {
        FAIL(error, ERROR_ARGUMENT, "the compiler has optimised the variable %s away", name);
        return HINT(error, "declare it outside any function, and without static");
    }
    Array whole = {.storage = variable->storage, .layout = variable_layout(declared->type), .is_live = true};
    if (!layout_arrange(&whole.layout, error)) return false;
    array_share(array, &whole);
    return true;
}
