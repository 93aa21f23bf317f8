/* An array's life, and the memory that it covers. */
#include "runtime/memory/array.h"

Placement array_placement(const Array *array) {
    const Layout *layout = &array->layout;
    return (Placement){.device = array_device(array),
                       .dtype = layout->dtype,
                       .order = layout->order,
                       .pitched = layout->pitched,
                       .transposed = layout->transposed};
}

static size_t allocated_bytes(const Layout *layout) {
    int outer = layout->order == ORDER_ROW ? 0 : layout->shape.rank - 1;
    return (size_t)(layout->strides[outer] * layout->shape.extents[outer]);
}

static bool arrange(Layout *layout, const Placement *placement, const Shape *shape, Error *error) {
    *layout = (Layout){.dtype = placement->dtype,
                       .order = placement->order,
                       .pitched = placement->pitched,
                       .transposed = placement->transposed,
                       .shape = *shape};
    return layout_arrange(layout, error);
}

static bool open_array(Array *array, Storage *storage, const Layout *layout) {
    if (storage) *array = (Array){.storage = storage, .layout = *layout, .is_live = true};
    return storage != NULL;
}

bool array_allocate(Array *array, Session *session, const Placement *placement, const Shape *shape, Error *error) {
    Layout layout;
    if (!arrange(&layout, placement, shape, error)) return false;
    Storage *storage = storage_allocate(session, placement->device, allocated_bytes(&layout), placement->pinned, error);
    return open_array(array, storage, &layout);
}

bool array_promise(Array *array, Session *session, const Placement *placement, const Shape *shape, Error *error) {
    Layout layout;
    return arrange(&layout, placement, shape, error) &&
           open_array(array, storage_promise(session, placement->device, error), &layout);
}

bool array_fulfil(const Array *array, Error *error) {
    return storage_fulfil(array->storage, allocated_bytes(&array->layout), error);
}

void array_share(Array *view, const Array *value) {
    *view = *value;
    view->version = view->storage->uses.version;
    view->is_view = view->is_live = true;
    view->is_assigned = false;
    storage_hold(view->storage);
}

static void let_go(Array *array) {
    if (!array->is_live) return;
    array->is_live = false;
    storage_unhold(array->storage);
}

void array_free(Array *array) {
    if (array->is_live && !array->is_view && !storage_is_temporary(array->storage)) storage_free(array->storage);
    let_go(array);
}

void array_release(Array *array) {
    let_go(array);
    if (array->storage) storage_release(array->storage);
    array->storage = NULL;
}

void array_slice(Array *array, int dimension, int64_t first, int64_t count, int64_t step) {
    array->offset += (size_t)layout_slice(&array->layout, dimension, first, count, step);
}

Span array_reach(const Array *array) {
    Reach reach = layout_reach(&array->layout);
    size_t width = (size_t)(reach.high - reach.low);
    return (Span){array->storage->block, array->offset + (size_t)reach.low, width, width, 1};
}

Touch array_touch(const Array *array, bool writes) {
    Span reach = array_reach(array);
    return storage_touch(array->storage, &reach, writes);
}

bool array_wait(const Array *array, bool writes, Error *error) {
    Touch touch = array_touch(array, writes);
    return storage_wait(&touch, error);
}

bool array_expose(const Array *array, Error *error) {
    if (!array_wait(array, true, error)) return false;
    Span reach = array_reach(array);
    storage_expose(array->storage);
    if (array_device(array)->memory->mark_written) array_device(array)->memory->mark_written(&reach);
    return true;
}

bool array_is_aligned(const Array *array) {
    const Layout *layout = &array->layout;
    uint64_t bits = array->offset + (array->storage->block ? (uintptr_t)array->storage->block->address : 0);
    for (int d = 0; d < layout->shape.rank; d++)
        if (layout->shape.extents[d] > 1) bits |= (uint64_t)layout->strides[d];
    return bits % (uint64_t)layout_itemsize(layout) == 0;
}

bool array_as_span(const Array *array, Span *span) {
    Rows rows;
    if (!layout_as_rows(&array->layout, &rows)) return false;
    *span = (Span){array->storage->block, array->offset, rows.width, rows.pitch, rows.count};
    return true;
}

/* By address, since cuda.wrap and module:global can give two storages the same memory. */
bool arrays_overlap(const Array *a, const Array *b) {
    if (!a->storage->block || !b->storage->block) return false;
    Span x = array_reach(a), y = array_reach(b);
    uintptr_t x_low = (uintptr_t)span_address(&x), y_low = (uintptr_t)span_address(&y);
    return x.width && y.width && x_low < y_low + y.width && y_low < x_low + x.width;
}

bool array_may_be_unwritten(const Array *array) {
    if (!array_device(array)->memory->find_unwritten || !array->storage->block) return false;
    Span span;
    if (!array_as_span(array, &span)) span = array_reach(array);
    return array_device(array)->memory->find_unwritten(&span, NULL);
}

bool arrays_check_same_device(const char *what, const Array *a, const Array *b, Error *error) {
    if (array_device(a) == array_device(b)) return true;
    FAIL(error, ERROR_DEVICE, "%s got arrays on %s and on %s", what, array_device(a)->id, array_device(b)->id);
    return HINT(error, "move one of them with :to(\"%s\")", array_device(a)->id);
}
