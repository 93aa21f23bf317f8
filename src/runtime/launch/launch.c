/* The steps of one launch. Only a list of arrays allocates on the device, and that comes before all else, since an
 * allocation may run finalisers. */
#include "runtime/launch/launch.h"

#include "runtime/ops/copy.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static Phrase parameter_phrase(const Signature *signature, uint64_t offset) {
    const CField *field = field_at(signature->params, signature->param_count, offset);
    if (!field) return phrase("an argument");
    Phrase path = *field->name ? phrase("%s", field->name) : phrase("argument%d", (int)(field - signature->params) + 1);
    add_member_path(&path, field->type, offset - field->offset);
    return path;
}

Phrase place_phrase(const Signature *signature, const Argument *items, Place place) {
    if (place.list == NO_LIST) return parameter_phrase(signature, place.at);
    return phrase("%s[%" PRIu32 "]", place_phrase(signature, items, items[place.list].place).text, place.at);
}

Device *launcher_default_device(const Launcher *launcher, Error *error) {
    return launcher->stream ? launcher->stream->device : session_device(launcher->kernel->module->session, error);
}

bool launcher_fit(Launcher *launcher, Device *device, Error *error) {
    const char *name = launcher->kernel->signature->name;
    if (launcher->stream && launcher->stream->device != device) {
        FAIL(error, ERROR_DEVICE, "the arrays for %s are on %s, but its stream is on %s", name, device->id,
             launcher->stream->device->id);
        return HINT(error, "move them with :to(\"%s\"), or make the stream while %s is current",
                    launcher->stream->device->id, device->id);
    }
    if (launcher->timeout > 0 && !launcher->checked && device_is_guarded(device)) {
        FAIL(error, ERROR_LAUNCH, "%s cannot have a timeout with checked = false on %s", name, device->id);
        return HINT(error, "it is the checks that stop a kernel there: leave one of the two out");
    }
    Geometry geometry;
    if (!geometry_fit(&launcher->request, launcher->kernel, device, &geometry, error) ||
        !geometry_fit_cooperation(&launcher->request, launcher->kernel, device, launcher->checked, &geometry, error))
        return false;
    launcher->geometry = geometry;
    launcher->device = device;
    return true;
}

/* "scale", for ns::scale<float>. */
static Phrase bare_name(const Kernel *kernel) {
    const char *name = kernel->signature->name, *end = name + strcspn(name, "<"), *start = end;
    while (start > name && is_name_character(start[-1])) start--;
    return phrase("%.*s", (int)(end - start), start);
}

/* For a kernel of an outdated module. */
static COLD bool check_spared(const Kernel *kernel, Error *error) {
    const char *replaced = kernel->module->replaced;
    if (replaced && !is_among(bare_name(kernel).text, replaced)) return true;
    FAIL(error, ERROR_COMPILE, "this %s is from an earlier version of %s, so it was not run", kernel->signature->name,
         replaced ? "its source" : module_source(kernel->module)->file);
    return HINT(error, "the globals follow the %s: take the kernel from them, and make its launcher or graph again",
                replaced ? "source" : "file");
}

static bool check_record_current(const Ticket *ticket, Error *error) {
    const Kernel *kernel = ((const LaunchRecord *)ticket)->kernel;
    return !kernel->module->is_outdated || check_spared(kernel, error);
}

static void release_record(Ticket *ticket) {
    Module *module = ((LaunchRecord *)ticket)->kernel->module;
    ticket_pool_return(&module->session->ticket_pool, ticket);
    module_release(module);
}

static const Variable *kernel_variables(const Kernel *kernel, const Device *device) {
    return kernel->edition == kernel->module->newest ? kernel->module->variables[device->index] : NULL;
}

static LaunchRecord *new_record(const Launcher *launcher, const Arguments *arguments, const Site *site) {
    const Signature *signature = launcher->kernel->signature;
    size_t count = (size_t)arguments->count, each = sizeof(Argument) + sizeof(Layout) + sizeof(Binding);
    size_t touch_count = count + (size_t)arguments->texture_count;
    for (const Variable *variable = kernel_variables(launcher->kernel, launcher->device); variable;
         variable = variable->next)
        touch_count++;
    size_t size = sizeof(LaunchRecord) + count * each + touch_count * sizeof(Touch) + signature->params_size;
    LaunchRecord *record = (LaunchRecord *)ticket_pool_take(&launcher->kernel->module->session->ticket_pool, size);
    if (!record) return NULL;
    record->ticket.kernel = signature->name;
    record->ticket.site = *site;
    record->ticket.checked = launcher->checked;
    record->ticket.describe = launcher->describe;
    record->ticket.check_current = check_record_current;
    record->ticket.release = release_record;
    record->kernel = launcher->kernel;
    record->device = launcher->device;
    record->geometry = launcher->geometry;
    record->timeout = launcher->timeout;
    record->allowed = launcher->allowed;
    record->count = arguments->count;
    record->arguments = (Argument *)(record + 1);
    record->layouts = (Layout *)(record->arguments + count);
    record->bindings = (Binding *)(record->layouts + count);
    record->touches = (Touch *)(record->bindings + count);
    record->params = (char *)(record->touches + touch_count);
    memcpy(record->arguments, arguments->items, count * sizeof(Argument));
    memcpy(record->params, arguments->params, signature->params_size);
    module_retain(launcher->kernel->module);
    return record;
}

/* `slots` is the array that holds every list's pointers. */
static bool bind_arguments(LaunchRecord *record, const Array *slots, Error *error) {
    for (int i = 0; i < record->count; i++) {
        const Argument *argument = &record->arguments[i];
        const Array *array = argument->array ? argument->array : slots;
        if (array_is_freed(array))
            return FAIL(error, ERROR_FREED, "the array for %s of %s has been freed",
                        place_phrase(record->kernel->signature, record->arguments, argument->place).text,
                        record->ticket.kernel);
        Span span = {array->storage->block, array->offset + argument->first_slot * sizeof(char *), argument->rows.width,
                     argument->rows.pitch, argument->rows.count};
        bool is_parameter = argument->place.list == NO_LIST;
        record->layouts[i] = array->layout;
        record->bindings[i] =
            (Binding){span, is_parameter ? argument->place.at : NOT_A_PARAMETER, argument->type->target};
        char *address = span_address(&span);
        if (is_parameter) memcpy(record->params + argument->place.at, (void *)&address, sizeof address);
    }
    return true;
}

static bool upload_lists(const LaunchRecord *record, const Array *slots, Stream *stream, Error *error) {
    uint64_t *addresses = calloc((size_t)slots->layout.shape.extents[0], sizeof *addresses);
    if (!addresses) return FAIL_NO_MEMORY(error);
    for (int i = 0; i < record->count; i++) {
        Place place = record->arguments[i].place;
        if (place.list == NO_LIST) continue;
        addresses[record->arguments[place.list].first_slot + place.at] =
            (uintptr_t)span_address(&record->bindings[i].span);
    }
    Stream *current = stream->session->stream;
    stream->session->stream = stream;
    bool uploaded = array_upload(slots, addresses, error);
    stream->session->stream = current;
    free(addresses);
    return uploaded;
}

/* A pointer counts as written unless it points to const, and a variable unless it is __constant__. */
static int list_touches(const LaunchRecord *record, const Arguments *arguments, const Array *slots, Touch *touches) {
    int count = 0;
    for (; count < record->count; count++) {
        const Argument *argument = &record->arguments[count];
        touches[count] = storage_touch((argument->array ? argument->array : slots)->storage,
                                       &record->bindings[count].span, !argument->type->target->is_const);
    }
    for (int i = 0; i < arguments->texture_count; i++) {
        const TextureArgument *texture = &arguments->textures[i];
        size_t size = (size_t)layout_bytes(&texture->texels->layout);
        touches[count++] = (Touch){&texture->texels->storage->uses, 0, size, texture->is_surface};
    }
    for (const Variable *variable = kernel_variables(record->kernel, record->device); variable;
         variable = variable->next)
        touches[count++] = (Touch){&variable->storage->uses, 0, variable->storage->block->size,
                                   variable->declared->space == SPACE_GLOBAL};
    return count;
}

/* The stream takes the record, even on failure. */
static bool start(LaunchRecord *record, DeviceKernel *loaded, const Arguments *arguments, const Array *slots,
                  const Launch *rehearsal, Stream *stream, Error *error) {
    if (!bind_arguments(record, slots, error) || (slots->is_live && !upload_lists(record, slots, stream, error))) {
        release_record(&record->ticket);
        return false;
    }
    record->ticket.prints = loaded->prints;
    Launch launch = {.kernel = loaded,
                     .grid = record->geometry.grid,
                     .block = record->geometry.block,
                     .cluster = record->geometry.cluster,
                     .cooperative = record->geometry.cooperative,
                     .shared = record->geometry.shared,
                     .params = record->params,
                     .params_size = record->kernel->signature->params_size,
                     .bindings = record->bindings,
                     .binding_count = record->count,
                     .checked = record->ticket.checked,
                     .allowed = record->allowed,
                     .timeout = record->timeout};
    Work work = {.kind = WORK_LAUNCH, .launch = &launch, .touches = record->touches, .ticket = &record->ticket};
    if (rehearsal) {
        launch.mirror = rehearsal->mirror;
        launch.is_muted = rehearsal->is_muted;
        launch.observers = rehearsal->observers;
        launch.observer_count = rehearsal->observer_count;
    } else {
        work.touch_count = list_touches(record, arguments, slots, record->touches);
        stream->session->launches++;
        if (stream->session->recorder) record->kernel->module->is_recorded = true;
    }
    return stream_submit(stream, &work, error);
}

static bool run_on(Launcher *launcher, Device *device, const Arguments *arguments, const Array *slots, const Site *site,
                   Error *error) {
    if (launcher->device != device && !launcher_fit(launcher, device, error)) return false;
    launcher->launches++;
    if (launcher->geometry.grid.x == 0) return true;
    Session *session = launcher->kernel->module->session;
    Stream *stream = launcher->stream ? launcher->stream : session_stream(session, device, error);
    DeviceKernel *loaded = stream ? kernel_on(launcher->kernel, device, error) : NULL;
    if (!loaded) return false;
    LaunchRecord *record = new_record(launcher, arguments, site);
    if (!record) return FAIL_NO_MEMORY(error);
    bool queued = record->ticket.queued = launcher->stream || stream == session->stream;
    if (!start(record, loaded, arguments, slots, launcher->rehearsal, stream, error)) return false;
    return (queued && !stream_was_interrupted(stream)) || stream_wait(stream, error);
}

static bool run_with_lists(Launcher *launcher, Device *device, const Arguments *arguments, const Site *site,
                           Error *error) {
    Array slots = {0};
    Placement placement = {.device = device, .dtype = DTYPE_UINT64};
    Shape shape = {1, {(int64_t)arguments->slot_count}};
    bool ran = array_allocate(&slots, launcher->kernel->module->session, &placement, &shape, error) &&
               run_on(launcher, device, arguments, &slots, site, error);
    array_release(&slots);
    return ran;
}

bool launcher_run(Launcher *launcher, const Arguments *arguments, const Site *site, Error *error) {
    static const Array no_slots;
    if (launcher->kernel->module->is_outdated && !check_spared(launcher->kernel, error)) return false;
    Device *device = arguments->device ? arguments->device : launcher_default_device(launcher, error);
    if (!device || !launcher_review(launcher, arguments, site, error)) return false;
    if (arguments->slot_count > 0) return run_with_lists(launcher, device, arguments, site, error);
    return run_on(launcher, device, arguments, &no_slots, site, error);
}
