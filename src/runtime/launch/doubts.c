/* The warnings before a launch: arguments that CUDA would take and that stay in bounds, but that are probably wrong.
 * Each check gives false only if its warning has become an error. */
#include "runtime/launch/expectations.h"
#include "runtime/launch/launch.h"

#include <inttypes.h>

enum { LONGEST_ITEM = 16 }; /* a longer dimension is a row of items, and not one item's fields or channels */

typedef struct Review {
    const Launcher *launcher;
    const Arguments *arguments;
    const Signature *signature;
    const Expectations *expected;
    const Site *site;
    Error *error;
} Review;

COLD PRINTF_LIKE(3) static bool doubt(const Review *review, ErrorKind kind, const char *format, ...) {
    if (allows(review->launcher->allowed, kind)) return true;
    Warning warning = {.file = review->site->file, .line = review->site->line, .of_launch = true};
    va_list arguments;
    va_start(arguments, format);
    error_set_lines(&warning.error, kind, format, arguments);
    va_end(arguments);
    return warnings_issue(&review->launcher->kernel->module->session->warnings, &warning, review->error);
}

static Phrase name_of(const Review *review, const Argument *argument) {
    return place_phrase(review->signature, review->arguments->items, argument->place);
}

/* The value of a parameter, or -1 if it is no integer. */
static int64_t integer_at(const Review *review, int number) {
    const CField *param = &review->signature->params[number];
    if (!ctype_is_integer(param->type)) return -1;
    return scalar_decode(param->type->dtype, review->arguments->params + param->offset).integer;
}

static bool is_given(const Review *review, int64_t value) {
    for (int i = 0; i < review->signature->param_count; i++)
        if (integer_at(review, i) == value) return true;
    return false;
}

/* ---- Numbers ---- */

static bool review_sizes(const Review *review) {
    for (int i = 0; i < review->expected->size_count; i++) {
        const CField *size = &review->expected->sizes[i];
        int64_t value = scalar_decode(size->type->dtype, review->arguments->params + size->offset).integer;
        if (value >= 0 || value < -(int64_t)UINT32_MAX) continue;
        Phrase name = place_phrase(review->signature, NULL, (Place){NO_LIST, size->offset});
        if (!doubt(review, ERROR_ARGUMENT,
                   "%s got %" PRId64 " for %s, which it sees as %" PRIu64
                   "\na size cannot be negative: check the arithmetic that gave it",
                   review->signature->name, value, declaration_phrase(size->type, name.text).text, (uint64_t)value))
            return false;
    }
    return true;
}

/* The grid falls short along one axis, and would be enough if its axes changed places. */
static bool review_axes(const Review *review) {
    const int *limit_of = review->expected->uses.limit_of;
    if (limit_of[0] == NO_PARAMETER || limit_of[1] == NO_PARAMETER) return true;
    const Geometry *geometry = &review->launcher->geometry;
    int64_t x = (int64_t)geometry->grid.x * geometry->block.x, y = (int64_t)geometry->grid.y * geometry->block.y;
    int64_t width = integer_at(review, limit_of[0]), height = integer_at(review, limit_of[1]);
    if ((x >= width && y >= height) || y < width || x < height || width < 1 || height < 1) return true;
    const CField *params = review->signature->params;
    return doubt(review, ERROR_SHAPE,
                 "%s has %" PRId64 " threads along x and %" PRId64 " along y, but x runs to %s = %" PRId64
                 " and y to %s = %" PRId64
                 "\nthe axes look exchanged: a shape is {rows, columns}, but a launch is {x, y}"
                 "\nwrite {threads = {%" PRId64 ", %" PRId64 "}}; {over = a} puts x along each row of the array a",
                 review->signature->name, x, y, params[limit_of[0]].name, width, params[limit_of[1]].name, height,
                 width, height);
}

/* ---- __restrict__ ---- */

/* `later` starts `ahead` bytes after `earlier`. With one pitch, all its rows lie as its first does. */
static bool rows_overlap(const Rows *earlier, const Rows *later, size_t ahead) {
    size_t count = later->pitch == earlier->pitch ? 1 : later->count;
    for (size_t i = 0; i < count && earlier->width && later->width; i++, ahead += later->pitch) {
        size_t row = ahead / earlier->pitch, within = ahead % earlier->pitch;
        if (row >= earlier->count) return false;
        if (within < earlier->width || (row + 1 < earlier->count && within + later->width > earlier->pitch))
            return true;
    }
    return false;
}

static bool arguments_overlap(const Argument *a, const Argument *b) {
    uintptr_t x = (uintptr_t)array_address(a->array), y = (uintptr_t)array_address(b->array);
    return x <= y ? rows_overlap(&a->rows, &b->rows, y - x) : rows_overlap(&b->rows, &a->rows, x - y);
}

static bool may_be_written(const Review *review, const Argument *argument) {
    if (argument->type->target->is_const) return false;
    for (int i = 0; i < MIN(review->signature->param_count, TRACED_PARAMETERS); i++)
        if (review->signature->params[i].type == argument->type &&
            review->signature->params[i].offset == argument->place.at)
            return review->expected->uses.written >> i & 1;
    return true;
}

static bool review_restrict(const Review *review, const Argument *promised) {
    const Arguments *arguments = review->arguments;
    for (const Argument *other = arguments->items; other < arguments->items + arguments->count; other++) {
        if (other == promised || !other->array || array_is_freed(other->array) || !arguments_overlap(promised, other))
            continue;
        const Argument *written = may_be_written(review, other) ? other : promised;
        if (!may_be_written(review, written)) continue;
        const Argument *first = MIN(promised, other), *second = MAX(promised, other);
        return doubt(
            review, ERROR_ARGUMENT,
            "%s got the same memory for %s and %s, and writes it\n__restrict__ promises the compiler that they "
            "are separate, so it may reorder their accesses\npass a :copy() for %s, or remove __restrict__",
            review->signature->name, name_of(review, first).text, name_of(review, second).text,
            name_of(review, written == other ? promised : other).text);
    }
    return true;
}

/* ---- Matrices ---- */

/* One whose layout matters: a single dense row or column is the same in both orders. */
static const Layout *matrix_of(const Argument *argument) {
    const Layout *layout = argument->array ? &argument->array->layout : NULL;
    if (!layout || layout->shape.rank < 2) return NULL;
    return layout_is_dense(layout, layout->order == ORDER_ROW ? ORDER_COLUMN : ORDER_ROW) ? NULL : layout;
}

/* Arrays of one shape, and their size as an argument: the kernel takes them as lists, and any order will do. */
static bool is_element_wise(const Review *review, const Layout *layout) {
    for (int i = 0; i < review->arguments->count; i++) {
        const Array *array = review->arguments->items[i].array;
        if (array && shape_size(&array->layout.shape) > 1 && !shape_equal(&array->layout.shape, &layout->shape))
            return false;
    }
    return is_given(review, shape_size(&layout->shape));
}

static bool review_order(const Review *review, const Argument *argument, const Layout *layout) {
    if (layout->order != ORDER_COLUMN || !layout->transposed || review->expected->knows_column_order ||
        is_element_wise(review, layout))
        return true;
    return doubt(review, ERROR_SHAPE,
                 "%s got %s in column order, which came from a transposition\na transposition moves no element, and "
                 "nor does a plain :copy(); a kernel sees memory as it lies\nfor a kernel that indexes "
                 "[row * columns + column], pass its :copy{order = \"row\"}",
                 review->signature->name, name_of(review, argument).text);
}

/* A vector of 2, 4 or 8 is often just a way to move more bytes at once, unless the launch counts the array's items. */
static bool steps_by_items(const Review *review, int64_t step, int64_t size, int64_t item) {
    if (step & (step - 1)) return true;
    const Extent *threads = &review->launcher->request.threads;
    const Geometry *geometry = &review->launcher->geometry;
    int64_t count = threads->rank > 0 ? threads->along[0] * threads->along[1] * threads->along[2]
                                      : (int64_t)(dim3_count(geometry->grid) * dim3_count(geometry->block));
    return item <= 4 && (count == size / item || is_given(review, size / item)) && !is_given(review, size) &&
           !is_given(review, (int64_t)divide_up((uint64_t)size, (uint64_t)step)) && !is_given(review, size / step);
}

static bool review_step(const Review *review, const Argument *argument, const Layout *layout) {
    const CType *target = argument->type->target;
    if (target->kind != CTYPE_STRUCT || layout->dtype == DTYPE_BYTE || shape_size(&layout->shape) == 0) return true;
    int64_t step = (int64_t)target->size / layout_itemsize(layout),
            last = layout->shape.extents[layout->shape.rank - 1];
    int64_t item = layout->order == ORDER_ROW ? last : layout->shape.extents[0];
    if (step < 2 || item == step) return true;
    if (last == step)
        return doubt(review, ERROR_SHAPE,
                     "%s got %s in column order for %s\nthe %" PRId64 " elements of each %s are not next to each other "
                     "in memory: pass its :copy{order = \"row\"}",
                     review->signature->name, layout_phrase(layout).text,
                     declaration_phrase(argument->type, name_of(review, argument).text).text, step, target->name);
    if (item % step == 0 || item > LONGEST_ITEM || !steps_by_items(review, step, shape_size(&layout->shape), item))
        return true;
    return doubt(review, ERROR_SHAPE,
                 "%s got %s for %s, which steps by %" PRId64 " elements and not by %" PRId64
                 "\ndeclare a type of %" PRId64 " elements, or give the array a %s dimension of %" PRId64,
                 review->signature->name, layout_phrase(layout).text,
                 declaration_phrase(argument->type, name_of(review, argument).text).text, step, item, item,
                 layout->order == ORDER_ROW ? "last" : "first", step);
}

static bool has_sizes(const Layout *layout, int64_t rows, int64_t columns) {
    for (int d = 1; d < layout->shape.rank; d++)
        if (layout->shape.extents[d - 1] == rows && layout->shape.extents[d] == columns) return true;
    return false;
}

/* The sizes may describe a flat input, of which the matrix is the transpose. In column order, a width may be meant as
 * the length of a run in memory. */
static bool review_pair(const Review *review, const SizePair *pair) {
    int64_t rows = integer_at(review, pair->rows), columns = integer_at(review, pair->columns);
    const Argument *turned = NULL;
    bool has_flat = false;
    for (int i = 0; i < review->arguments->count && rows > 1 && columns > 1; i++) {
        const Argument *argument = &review->arguments->items[i];
        const Layout *layout = argument->array ? &argument->array->layout : NULL;
        if (!layout) continue;
        if (has_sizes(layout, rows, columns) || (pair->is_image && layout->order == ORDER_COLUMN)) return true;
        if (has_sizes(layout, columns, rows) && (!turned || argument->type->target->is_const)) turned = argument;
        has_flat |= layout->shape.rank == 1 && layout->shape.extents[0] / rows >= columns;
    }
    if (!turned || (has_flat && !turned->type->target->is_const)) return true;
    const char *down = review->signature->params[pair->rows].name,
               *across = review->signature->params[pair->columns].name;
    return doubt(review, ERROR_SHAPE,
                 "%s got %s = %" PRId64 " and %s = %" PRId64 ", but %s is %s\na shape is {%s, %s}: pass %s = %" PRId64
                 " and %s = %" PRId64,
                 review->signature->name, across, columns, down, rows, name_of(review, turned).text,
                 layout_phrase(&turned->array->layout).text, down, across, across, rows, down, columns);
}

bool launcher_review(const Launcher *launcher, const Arguments *arguments, const Site *site, Error *error) {
    Kernel *kernel = launcher->kernel;
    Review review = {launcher, arguments, kernel->signature, kernel_expectations(kernel, error), site, error};
    if (!review.expected) return false;
    for (const Argument *argument = arguments->items; argument < arguments->items + arguments->count; argument++) {
        if (!argument->array || array_is_freed(argument->array)) continue;
        bool is_promised = argument->place.list == NO_LIST && is_restricted(review.expected, argument->place.at);
        if (is_promised && !review_restrict(&review, argument)) return false;
        const Layout *layout = matrix_of(argument);
        if (layout && (!review_step(&review, argument, layout) || !review_order(&review, argument, layout)))
            return false;
    }
    for (int i = 0; i < review.expected->pair_count; i++)
        if (!review_pair(&review, &review.expected->pairs[i])) return false;
    return review_sizes(&review) && review_axes(&review);
}
