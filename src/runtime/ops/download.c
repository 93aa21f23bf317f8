/* Reading arrays into Lua, where never-written elements come to light. */
#include "runtime/ops/copy.h"

#include <inttypes.h>
#include <string.h>

enum { SCANNED_AT_ONCE = 4096 };

/* Places are counted from 0 in row order. */
typedef struct Census {
    int64_t count, first, last;
    uint8_t *flags; /* one for each element, or NULL */
} Census;

static void scan_dense(const Array *array, Census *census) {
    size_t size = (size_t)layout_itemsize(&array->layout), bytes = (size_t)layout_bytes(&array->layout);
    uint8_t marks[SCANNED_AT_ONCE];
    for (size_t start = 0; start < bytes; start += sizeof marks) {
        Span span = {array->storage->block, array->offset + start, MIN(sizeof marks, bytes - start), 0, 1};
        if (!array_device(array)->memory->find_unwritten(&span, marks)) continue;
        for (size_t at = 0; at < span.width; at += size) {
            if (!memchr(marks + at, 1, size)) continue;
            census->last = (int64_t)((start + at) / size);
            if (census->count++ == 0) census->first = census->last;
            if (census->flags) census->flags[census->last] = 1;
        }
    }
}

/* A queued launch's fault comes first, since it is the likelier cause. What a graph records has written nothing yet. */
static bool take_census(const Array *array, Census *census, Error *error) {
    if (!array_may_be_unwritten(array) || array_session(array)->recorder) return true;
    if (!array_wait(array, false, error)) return false;
    Array spare = {0};
    Placement placement = {.device = array_device(array), .dtype = array->layout.dtype};
    bool dense = layout_is_dense(&array->layout, ORDER_ROW),
         ok = dense || array_clone(&spare, array, &placement, error);
    if (ok) scan_dense(dense ? array : &spare, census);
    array_release(&spare);
    return ok;
}

static void suggest_cause(const Array *array, const Census *census, Error *error) {
    const Shape *shape = &array->layout.shape;
    const char *source = array_device(array)->memory->unwritten_source(array->storage->block);
    int64_t size = shape_size(shape);
    if (*source)
        HINT(error, "a kernel copied never-written values here from %s: give that a value first", source);
    else if (census->count == size)
        HINT(error, "cuda.empty leaves memory as it finds it: fill it, or make it with cuda.zeros");
    else if (census->first + census->count == size)
        HINT(error, "only the end is missing: was a kernel's grid rounded down? {threads = n} rounds up");
    else if (shape->rank > 1)
        HINT(error, "did a kernel's grid cover it? x goes along a row, so it is {threads = {width, height}}");
    else
        HINT(error, "check that a kernel writes every element, or start from cuda.zeros");
}

bool array_check_written(const Array *array, Error *error) {
    Census census = {0};
    if (!take_census(array, &census, error)) return false;
    if (census.count == 0) return true;
    const Shape *shape = &array->layout.shape;
    Phrase where = shape_position_phrase(shape, census.first);
    if (census.count > 1) {
        bool unbroken = census.last - census.first + 1 == census.count;
        where = phrase(unbroken ? "%s to %s" : "the first is %s, the last %s", where.text,
                       shape_position_phrase(shape, census.last).text);
    }
    FAIL(error, ERROR_UNINITIALIZED, "%" PRId64 " element%s of %s %s never written: %s", census.count,
         plural(census.count), layout_phrase(&array->layout).text, census.count == 1 ? "was" : "were", where.text);
    suggest_cause(array, &census, error);
    return false;
}

bool array_download(const Array *from, void *packed, Error *error) {
    return array_check_written(from, error) && array_fetch(from, packed, error);
}

bool array_peek(const Array *from, void *packed, uint8_t *unwritten, Error *error) {
    memset(unwritten, 0, (size_t)shape_size(&from->layout.shape));
    return take_census(from, &(Census){.flags = unwritten}, error) && array_fetch(from, packed, error);
}
