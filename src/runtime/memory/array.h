/* An array is a value: a storage, a place in it and a layout. A view is another such value. */
#pragma once

#include "base/layout.h"
#include "runtime/memory/storage.h"

/* A zeroed Array is closed, and safe to release. A plain C copy of a live one is a borrowed view: it can be sliced and
 * used while the original lives, and is never released. */
typedef struct Array {
    Storage *storage;
    size_t offset; /* of the first element, in bytes */
    Layout layout;
    uint64_t version; /* that of the storage's uses when this view was made */
    bool is_view;     /* freeing it leaves the memory to the others */
    bool is_assigned; /* the script has stored it, or stored through it: see swaps.c */
    bool is_live;
} Array;

/* Where a new array goes, and how it is laid out. */
typedef struct Placement {
    Device *device;
    Dtype dtype;
    Order order;
    bool pitched, pinned;
    bool transposed; /* as in Layout */
} Placement;

static inline Device *array_device(const Array *array) {
    return array->storage->device;
}

static inline Session *array_session(const Array *array) {
    return array->storage->session;
}

static inline bool array_is_freed(const Array *array) {
    return !array->is_live || !array->storage->block;
}

/* Of an array that is not freed. */
static inline char *array_address(const Array *array) {
    return array->storage->block->address + array->offset;
}

Placement array_placement(const Array *array);

/* Fills a closed array with memory that was never written. It may collect garbage, and so run any finaliser. */
bool array_allocate(Array *array, Session *session, const Placement *placement, const Shape *shape, Error *error);
/* The same in two steps, for cuda.fuse. Between them the array has a layout, and no memory. */
bool array_promise(Array *array, Session *session, const Placement *placement, const Shape *shape, Error *error);
bool array_fulfil(const Array *array, Error *error);

/* Dense, on the device of another array. */
static inline bool array_allocate_beside(Array *array, const Array *other, Dtype dtype, const Shape *shape,
                                         Error *error) {
    return array_allocate(array, array_session(other), &(Placement){array_device(other), .dtype = dtype}, shape, error);
}

/* Makes a closed array a view equal to `value`, which may be a borrowed one. */
void array_share(Array *view, const Array *value);
/* Both are safe to run twice. array_free is the script's `free`; array_release ends the value itself. */
void array_free(Array *array);
void array_release(Array *array);

/* Keeps `count` entries of a dimension, from `first` (counted from 0). */
void array_slice(Array *array, int dimension, int64_t first, int64_t count, int64_t step);

/* For a Work that reads the array, or writes it. */
Touch array_touch(const Array *array, bool writes);
/* Waits until the host may read it, or write it. */
bool array_wait(const Array *array, bool writes, Error *error);

/* Waits for all its work, since the host program is about to learn its address. */
bool array_expose(const Array *array, Error *error);
bool array_is_aligned(const Array *array);

/* One row over every byte from the lowest element to the highest. */
Span array_reach(const Array *array);
/* False unless it is dense, or rows at a constant pitch. */
bool array_as_span(const Array *array, Span *span);
bool arrays_overlap(const Array *a, const Array *b);
/* Whether some byte within its reach was never written, on a device that keeps track. */
bool array_may_be_unwritten(const Array *array);
/* Fails with the `device` error for work that mixes the two. `what` is like "cuda.negate" or "+". */
bool arrays_check_same_device(const char *what, const Array *a, const Array *b, Error *error);
