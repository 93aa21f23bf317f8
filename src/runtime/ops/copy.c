/* A copy is the device's own where rows and a pitch describe both sides. Otherwise the engine does it, through a
 * dense temporary if the sides are on different devices. */
#include "runtime/ops/copy.h"

#include "runtime/ops/formula.h"
#include "runtime/ops/walk.h"

#include <string.h>

/* A GPU's 2-D copy is slower than the engine, and pays for each row however short it is. But up to so many bytes and
 * rows, it is not worth compiling a kernel. */
enum { LARGEST_CASUAL_COPY = 4 << 20, MOST_CASUAL_ROWS = 1 << 13, NARROWEST_FAST_ROW = 512 };

/* One side of a copy: an array, or with no storage, packed host memory. */
typedef struct Side {
    const Array *array;
    const Layout *layout;
    Span span;
} Side;

static Side side_of(const Array *array) {
    return (Side){array, &array->layout, {.block = array->storage->block, .offset = array->offset}};
}

static bool is_on_host(const Side *side) {
    return block_is_on_host(side->span.block);
}

static bool describe_as_rows(Side *to, Side *from) {
    Walk walk;
    walk_plan(&walk, (const Layout *[]){to->layout, from->layout}, 2);
    int64_t width = layout_itemsize(to->layout);
    int outer = walk.strides[0][0] == width && walk.strides[1][0] == width;
    if (outer == 1) width *= walk.extents[0];
    if (walk.rank > outer + 1) return false;
    for (int i = 0; i < 2; i++) {
        Span *span = i == 0 ? &to->span : &from->span;
        int64_t pitch = walk.rank > outer ? walk.strides[i][outer] : width;
        if (pitch < width) return false;
        span->width = (size_t)width;
        span->pitch = (size_t)pitch;
        span->rows = walk.rank > outer ? (size_t)walk.extents[outer] : 1;
    }
    return true;
}

static bool suits_device_copy(Side *to, Side *from) {
    if (!describe_as_rows(to, from)) return false;
    const Span *span = &to->span;
    bool is_casual = span->rows <= MOST_CASUAL_ROWS && span->rows * span->width <= LARGEST_CASUAL_COPY;
    if (span->rows == 1 || is_casual || (is_on_host(to) && is_on_host(from))) return true;
    return span->width >= NARROWEST_FAST_ROW && (to->span.block->page_locked || from->span.block->page_locked);
}

/* A copy into pageable memory blocks where Ctrl-C cannot reach, so what it has to wait for is waited for first. */
static bool prepare_download(const Side *from, Stream *stream, Error *error) {
    return array_wait(from->array, false, error) && (!stream->oldest || stream_wait(stream, error));
}

static bool device_copy(const Side *to, const Side *from, Error *error) {
    const Array *worker = !is_on_host(to) || !from->array ? to->array : from->array;
    Session *session = array_session(worker);
    Stream *stream = session_stream(session, array_device(worker), error);
    if (!stream) return false;
    bool downloads = is_on_host(to) && !is_on_host(from),
         locked = to->span.block->page_locked || from->span.block->page_locked;
    bool blocks = !to->array || (downloads && !locked && !session->recorder);
    if (blocks && !prepare_download(from, stream, error)) return false;
    Touch touches[2];
    Work work = {.kind = WORK_COPY, .to = &to->span, .from = &from->span, .touches = touches};
    if (from->array) touches[work.touch_count++] = array_touch(from->array, false);
    if (to->array) touches[work.touch_count++] = array_touch(to->array, true);
    if (!stream_submit(stream, &work, error)) return false;
    if (downloads && to->array) array_device(to->array)->memory->mark_written(&to->span);
    if (stream_is_synchronous(stream)) return true;
    /* The host program may own the host side, or look at it, as soon as an unqueued call returns. */
    bool crosses = downloads || (from->array && is_on_host(from));
    if (blocks || (crosses && stream->is_main)) return stream_wait(stream, error);
    if (!stream->is_main) stream_checkpoint(stream);
    return true;
}

static bool assign_bits(const Array *to, InputKind kind, Operand operand, Error *error) {
    FormulaInput input = {"v", kind, dtype_of_bits(layout_itemsize(&to->layout))};
    FormulaText text = {.expression = "v", .dtype = input.dtype, .inputs = &input, .input_count = 1};
    Formula *formula = formula_find(array_session(to), &text, error);
    return formula && engine_launch(formula, to, &operand, NULL, NULL, error);
}

static bool allocate_dense(Array *spare, const Array *like, Device *device, Order order, Error *error) {
    Placement placement = {.device = device, .dtype = like->layout.dtype, .order = order};
    return array_allocate(spare, array_session(like), &placement, &like->layout.shape, error);
}

static bool copy_through(const Array *to, const Array *from, Device *device, Order order, Error *error) {
    Array spare = {0};
    bool ok = allocate_dense(&spare, from, device, order, error) && array_copy(&spare, from, error) &&
              array_copy(to, &spare, error);
    array_release(&spare);
    return ok;
}

bool array_copy(const Array *to, const Array *from, Error *error) {
    if (!storage_check_live(to->storage, error) || !storage_check_live(from->storage, error)) return false;
    if (shape_size(&to->layout.shape) == 0) return true;
    if (arrays_overlap(to, from)) return copy_through(to, from, array_device(from), from->layout.order, error);
    Side target = side_of(to), source = side_of(from);
    if (suits_device_copy(&target, &source)) return device_copy(&target, &source, error);
    if (array_device(to) == array_device(from)) return assign_bits(to, INPUT_ARRAY, (Operand){.array = from}, error);
    /* The memory crosses over dense, and a GPU does the rearranging where it can. */
    const Array *host = is_on_host(&source) ? from : to, *other = host == from ? to : from;
    Order order = host->layout.order;
    return copy_through(to, from, array_device(layout_is_dense(&host->layout, order) ? other : host), order, error);
}

bool array_clone(Array *copy, const Array *from, const Placement *placement, Error *error) {
    return array_allocate(copy, array_session(from), placement, &from->layout.shape, error) &&
           array_copy(copy, from, error);
}

bool array_fill(const Array *array, const void *element, Error *error) {
    Operand operand = {.number = {0}};
    memcpy(operand.number, element, (size_t)layout_itemsize(&array->layout));
    Span span;
    bool is_zero = memcmp(operand.number, (char[LARGEST_ELEMENT]){0}, LARGEST_ELEMENT) == 0;
    if (!is_zero || !array_as_span(array, &span) || span.width == 0)
        return assign_bits(array, INPUT_NUMBER, operand, error);
    Stream *stream = session_stream(array_session(array), array_device(array), error);
    Touch touch = array_touch(array, true);
    return stream &&
           stream_submit(stream, &(Work){.kind = WORK_ZERO, .to = &span, .touches = &touch, .touch_count = 1}, error);
}

static bool transfer(const Array *array, void *packed, bool upload, Error *error) {
    Layout layout = {.dtype = array->layout.dtype, .shape = array->layout.shape};
    if (!storage_check_live(array->storage, error) || !layout_arrange(&layout, error)) return false;
    if (shape_size(&layout.shape) == 0) return true;
    Block block = {.kind = BLOCK_HOST, .address = packed, .size = (size_t)layout_bytes(&layout)};
    Side host = {.layout = &layout, .span.block = &block}, side = side_of(array);
    Side *to = upload ? &side : &host, *from = upload ? &host : &side;
    if (suits_device_copy(to, from)) return device_copy(to, from, error);
    Array spare = {0};
    bool ok = allocate_dense(&spare, array, array_device(array), ORDER_ROW, error) &&
              (upload ? transfer(&spare, packed, true, error) && array_copy(array, &spare, error)
                      : array_copy(&spare, array, error) && transfer(&spare, packed, false, error));
    array_release(&spare);
    return ok;
}

bool array_upload(const Array *to, const void *packed, Error *error) {
    return transfer(to, (void *)packed, true, error);
}

bool array_fetch(const Array *from, void *packed, Error *error) {
    return transfer(from, packed, false, error);
}
