/* a:take, as a formula: it checks each index, and reads the entry that lies so many strides after the first. */
#include "binding/ops/plan.h"
#include "runtime/ops/copy.h"

#include <inttypes.h>
#include <string.h>

enum {
    SMALLEST_CHECKED_EARLY = 32 << 20, /* bytes of the result */
    LEAST_GROWTH = 16,                 /* from the bytes of the indices to those */
};

/* Three layouts of the result's shape. `first` and `indices` each stand still in the dimensions that come from the
 * other. */
typedef struct Gather {
    Array out, indices;
    Layout first;                /* leads to entry 1 along the dimension that is indexed */
    int64_t count, stride, base; /* of that dimension */
} Gather;

static Gather plan_gather(const Array *array, const Array *indices, int dimension, int64_t base) {
    const Layout *from = &array->layout, *picks = &indices->layout;
    Gather gather = {.indices = *indices,
                     .first = *from,
                     .count = from->shape.extents[dimension],
                     .stride = from->strides[dimension],
                     .base = base};
    int added = picks->shape.rank;
    Shape shape = {.rank = from->shape.rank - 1 + added};
    for (int d = 0; d < shape.rank; d++) {
        bool is_index = d >= dimension && d < dimension + added;
        int own = is_index ? d - dimension : d < dimension ? d : d - added + 1;
        shape.extents[d] = (is_index ? picks : from)->shape.extents[own];
        gather.first.strides[d] = is_index ? 0 : from->strides[own];
        gather.indices.layout.strides[d] = is_index ? picks->strides[own] : 0;
    }
    gather.first.shape = gather.indices.layout.shape = shape;
    return gather;
}

/* Where the result's fastest dimension copies consecutive bytes, it takes them as fewer and larger elements, as far as
 * all are aligned. A never-written mark would spread through such an element. */
static void widen_elements(Gather *gather, const Array *array) {
    Layout *out = &gather->out.layout, *first = &gather->first;
    int inner = out->order == ORDER_ROW ? out->shape.rank - 1 : 0;
    int64_t size = layout_itemsize(out), bytes = out->shape.extents[inner] * size;
    if (first->strides[inner] != size || array_may_be_unwritten(array)) return;
    uint64_t starts = (uintptr_t)array_address(array) | (uint64_t)bytes | (uint64_t)gather->stride | LARGEST_ELEMENT;
    for (int d = 0; d < out->shape.rank; d++)
        if (d != inner) starts |= (uint64_t)first->strides[d];
    size = (int64_t)(starts & -starts);
    out->dtype = dtype_of_bits(size);
    out->strides[inner] = first->strides[inner] = size;
    out->shape.extents[inner] = first->shape.extents[inner] = gather->indices.layout.shape.extents[inner] =
        bytes / size;
}

/* Bytes into a table of 256 entries, say, need no check, and so the script need not wait for one. */
static bool may_stray(const Gather *gather) {
    const DtypeInfo *type = &dtypes[gather->indices.layout.dtype];
    return type->kind != KIND_UNSIGNED || gather->base != 0 || type->size > 4 ||
           gather->count < (int64_t)1 << (8 * type->size);
}

enum { CHECK_INPUTS = 3, GATHER_INPUTS = 5 };

/* The inputs of the formulas below. One that only checks has the first few. */
typedef struct GatherInputs {
    FormulaInput kinds[GATHER_INPUTS];
    Operand values[GATHER_INPUTS];
} GatherInputs;

static GatherInputs list_inputs(const Gather *gather, const Array *array, const Array *indices) {
    GatherInputs inputs = {
        .kinds = {{"index", INPUT_ARRAY, indices->layout.dtype},
                  {"count", INPUT_NUMBER, DTYPE_INT64},
                  {"base", INPUT_NUMBER, DTYPE_INT64},
                  {"stride", INPUT_NUMBER, DTYPE_INT64},
                  {"first", INPUT_ADDRESS, dtype_of_bits(layout_itemsize(&gather->out.layout))}},
        .values = {{.array = indices}, {0}, {0}, {0}, {.address = {array, &gather->first}}},
    };
    memcpy(inputs.values[1].number, &gather->count, sizeof(int64_t));
    memcpy(inputs.values[2].number, &gather->base, sizeof(int64_t));
    memcpy(inputs.values[3].number, &gather->stride, sizeof(int64_t));
    return inputs;
}

static FormulaText text_of(const char *expression, const GatherInputs *inputs, int count, bool fallible) {
    return (FormulaText){
        .expression = expression,
        .preamble = "#include \"lib/arithmetic.cuh\"\n",
        .dtype = count == CHECK_INPUTS ? DTYPE_UINT8 : inputs->kinds[GATHER_INPUTS - 1].dtype,
        .failure = ERROR_INDEX,
        .inputs = inputs->kinds,
        .input_count = count,
        .fallible = fallible,
    };
}

/* One formula, which checks as it goes. Gives whether every index was in range. */
static bool run_gather(lua_State *L, const Gather *gather, const Array *array) {
    GatherInputs inputs = list_inputs(gather, array, &gather->indices);
    FormulaText text = text_of(may_stray(gather) ? "checked_entry(first, index, count, base, stride, status)"
                                                 : "entry(first, index, stride)",
                               &inputs, GATHER_INPUTS, may_stray(gather));
    Error error;
    unsigned status = 0;
    if (!formula_apply(&text, &gather->out, inputs.values, &status, &error)) raise_error(L, &error);
    return status == 0;
}

/* The same in two formulas: one checks the indices, and the other, if there is anything to take, takes it. */
static bool check_then_gather(lua_State *L, const Gather *gather, const Array *array, const Array *indices) {
    Placement placement = {.device = array_device(indices), .dtype = DTYPE_UINT8};
    Array *verdicts = push_array(L, &placement, &indices->layout.shape);
    GatherInputs checked = list_inputs(gather, array, indices), taken = list_inputs(gather, array, &gather->indices);
    FormulaText check = text_of("check_index(index, count, base, status)", &checked, CHECK_INPUTS, true);
    FormulaText work = text_of("entry_or_zero(first, index, count, base, stride)", &taken, GATHER_INPUTS, false);
    Error error;
    unsigned status = 0;
    bool ok = shape_size(&gather->first.shape) == 0
                  ? formula_apply(&check, verdicts, checked.values, &status, &error)
                  : formula_apply_behind(&(FormulaCall){&check, verdicts, checked.values},
                                         &(FormulaCall){&work, &gather->out, taken.values}, &status, &error);
    if (!ok) raise_error(L, &error);
    array_free(verdicts);
    lua_pop(L, 1);
    return status == 0;
}

/* Waiting for the gather itself leaves a GPU idle until the script's next launch. A check of its own avoids that, and
 * is worth a launch where a few indices take a lot, as with long rows. */
static bool suits_early_check(const Gather *gather, const Array *indices) {
    int64_t bytes = layout_bytes(&gather->out.layout);
    return may_stray(gather) && !array_session(indices)->recorder && bytes >= SMALLEST_CHECKED_EARLY &&
           bytes / layout_bytes(&indices->layout) >= LEAST_GROWTH;
}

/* Pushes the result, and gives whether every index was in range. That is checked even if nothing is to be taken. */
static bool push_taken(lua_State *L, const Array *array, const Array *indices, int dimension, int64_t base) {
    Error error;
    if (!array_check_written(indices, &error)) raise_error(L, &error);
    Gather gather = plan_gather(array, indices, dimension, base);
    Placement placement = array_placement(array);
    gather.out = *push_array(L, &placement, &gather.first.shape);
    if (!storage_check_live(array->storage, &error)) raise_error(L, &error);
    if (shape_size(&gather.first.shape) == 0) return check_then_gather(L, &gather, array, indices);
    widen_elements(&gather, array);
    return suits_early_check(&gather, indices) ? check_then_gather(L, &gather, array, indices)
                                               : run_gather(L, &gather, array);
}

static const Array *check_indices(lua_State *L, int index, const Array *array) {
    Placement placement = {.device = array_device(array), .dtype = DTYPE_INT64};
    const Array *indices =
        lua_istable(L, index) ? push_array_from_table(L, index, placement, true) : test_array(L, index);
    if (!indices || !dtype_is_integer(indices->layout.dtype) || indices->layout.dtype == DTYPE_BYTE)
        raise_new(L, ERROR_TYPE, "a:take wants a table or an array of integers, not %s\nas in a:take{3, 1, 2}",
                  describe_value(L, index).text);
    Error error;
    if (!arrays_check_same_device("a:take", array, indices, &error)) raise_error(L, &error);
    if (array->layout.shape.rank - 1 + indices->layout.shape.rank > LARGEST_RANK)
        raise_new(L, ERROR_SHAPE, "a:take would give more than %d dimensions\nreshape the indices to have fewer",
                  LARGEST_RANK);
    return indices;
}

static _Noreturn void raise_outside(lua_State *L, const Array *array, const Array *indices, int dimension,
                                    int64_t base) {
    int64_t count = array->layout.shape.extents[dimension];
    Phrase blamed =
        blame_element(L, "indices", indices, phrase("!is_among(x, %" PRId64 ", %" PRId64 ")", count, base).text);
    bool is_narrow = dtypes[indices->layout.dtype].size < 4 && dtypes[indices->layout.dtype].kind == KIND_UNSIGNED;
    raise_new(L, ERROR_INDEX, "%s, but dimension %d of %s has %" PRId64 " %s\n%s%s", blamed.text, dimension + 1,
              layout_phrase(&array->layout).text, count, count == 1 ? "entry" : "entries",
              base == 0
                  ? "with base = 0, the last index is one less than that"
                  : "the indices of a:take count from 1; if these count from 0, as pixel values do, pass {base = 0}",
              base == 1 && is_narrow ? "\ndo not add 1 to them instead: the largest value of their type would wrap to 0"
                                     : "");
}

static int take(lua_State *L) {
    enum { SELF = 1, INDICES, DIMENSION, OPTIONS };
    check_arity(L, "a:take", OPTIONS);
    const Array *array = check_array(L, SELF);
    if (lua_istable(L, DIMENSION) && lua_isnil(L, OPTIONS)) lua_rotate(L, DIMENSION, 1);
    check_options(L, OPTIONS, "a:take", (const char *const[]){"dim", "base", OUTPUT_KEYS, NULL});
    if (lua_isnil(L, DIMENSION) && push_option(L, OPTIONS, "dim")) lua_replace(L, DIMENSION);
    int dimension = lua_isnil(L, DIMENSION) ? 0 : check_dimension(L, DIMENSION, "a:take", array);
    int64_t base = push_option(L, OPTIONS, "base") ? check_integer(L, -1, "the option base", 0, 1) : 1;
    const Array *indices = check_indices(L, INDICES, array);
    if (!push_taken(L, array, indices, dimension, base)) raise_outside(L, array, indices, dimension, base);
    return return_output(L, OPTIONS, "a:take");
}

OPEN_OPERATIONS(take) {
    add_operation(L, "take", take);
}
