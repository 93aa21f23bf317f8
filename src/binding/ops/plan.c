/* Makes, finds and runs the plans of element-wise operations. */
#include "binding/ops/plan.h"

#include "binding/array/pending.h"
#include "binding/core/state.h"
#include "runtime/ops/copy.h"
#include "runtime/ops/reduce.h"

#include <string.h>

#define PREAMBLE "#include \"lib/arithmetic.cuh\"\n"

int operand_kind(lua_State *L, int index) {
    int type = lua_type(L, index);
    if (type == LUA_TNUMBER) return lua_isinteger(L, index) ? VALUE_INTEGER : VALUE_FLOAT;
    if (type == LUA_TBOOLEAN) return VALUE_BOOLEAN;
    const Array *array = test_layout(L, index);
    return array ? (int)array->layout.dtype : to_scalar(L, index, &(Scalar){0}) ? VALUE_COMPLEX : VALUE_OTHER;
}

/* ---- Reading what a planner gave: a cudalua.Plan, described in lua/cudalua/planner.lua ---- */

/* The string lives as long as the table. */
static const char *string_field(lua_State *L, const char *key) {
    lua_getfield(L, -1, key);
    const char *string = lua_tostring(L, -1);
    lua_pop(L, 1);
    return string;
}

static int integer_field(lua_State *L, const char *key) {
    lua_getfield(L, -1, key);
    int integer = (int)lua_tointeger(L, -1);
    lua_pop(L, 1);
    return integer;
}

static Dtype dtype_field(lua_State *L) {
    lua_getfield(L, -1, "dtype");
    Dtype dtype = check_dtype(L, lua_gettop(L));
    lua_pop(L, 1);
    return dtype;
}

static int read_inputs(lua_State *L, FormulaInput *inputs) {
    lua_getfield(L, -1, "inputs");
    int count = (int)MIN(lua_rawlen(L, -1), MOST_INPUTS);
    for (int i = 0; i < count; i++) {
        lua_rawgeti(L, -1, i + 1);
        InputKind kind = boolean_option(L, lua_gettop(L), "is_array", false)   ? INPUT_ARRAY
                         : boolean_option(L, lua_gettop(L), "is_index", false) ? INPUT_INDEX
                                                                               : INPUT_NUMBER;
        inputs[i] = (FormulaInput){string_field(L, "name"), kind, dtype_field(L)};
        lua_pop(L, 1);
    }
    lua_pop(L, 1);
    return count;
}

static Formula *check_formula(lua_State *L, const FormulaText *text) {
    Error error;
    Formula *formula = formula_find(get_session(L), text, &error);
    if (!formula) raise_error(L, &error);
    return formula;
}

const OperationPlan *make_plan(lua_State *L, const char *module, const char *field, int count) {
    push_lua_entry(L, module, field);
    lua_insert(L, -count - 1);
    lua_call(L, count, 1);
    FormulaInput inputs[MOST_INPUTS];
    const char *preamble = string_field(L, "preamble");
    FormulaText text = {
        .expression = string_field(L, "expression"),
        .preamble = preamble ? preamble : PREAMBLE,
        .epilogue = string_field(L, "epilogue"),
        .finish = string_field(L, "finish"),
        .file = string_field(L, "file"),
        .dtype = dtype_field(L),
        .inputs = inputs,
        .input_count = read_inputs(L, inputs),
        .fallible = boolean_option(L, lua_gettop(L), "fallible", false),
        .failure = boolean_option(L, lua_gettop(L), "divides", false) ? ERROR_ARITHMETIC : ERROR_TYPE,
    };
    OperationPlan plan = {
        .dtype = text.dtype,
        .count = text.input_count,
        .leader = integer_field(L, "leader") - 1,
        .divides = boolean_option(L, lua_gettop(L), "divides", false),
        .fallible = text.fallible,
        .may_contract = boolean_option(L, lua_gettop(L), "may_contract", false),
        .is_quotient = boolean_option(L, lua_gettop(L), "is_quotient", false),
        .has_integer_form = boolean_option(L, lua_gettop(L), "has_integer_form", false),
        .negatives = (Negatives)integer_field(L, "negatives"),
        .formula = check_formula(L, &text),
    };
    text.finish = string_field(L, "watch");
    text.fallible = true;
    if (text.finish) plan.watchful = check_formula(L, &text);
    for (int i = 0; i < plan.count; i++) {
        plan.kinds[i] = inputs[i].kind;
        plan.dtypes[i] = inputs[i].dtype;
    }
    lua_pop(L, 1);
    return memcpy(lua_newuserdatauv(L, sizeof plan, 0), &plan, sizeof plan);
}

const OperationPlan *find_plan(lua_State *L, const char *operation, int variant, int first, int count) {
    lua_Integer key = variant;
    for (int i = 0; i < count; i++) key = key * VALUE_KINDS + operand_kind(L, first + i);
    lua_rawgeti(L, lua_upvalueindex(1), key);
    const OperationPlan *plan = lua_touserdata(L, -1);
    lua_pop(L, 1);
    if (plan) return plan;
    lua_pushstring(L, operation);
    for (int i = 0; i < count; i++) lua_pushvalue(L, first + i);
    plan = make_plan(L, "planner", "plan", 1 + count);
    /* A finaliser may have made the same plan meanwhile, but it has finished with it. */
    lua_rawseti(L, lua_upvalueindex(1), key);
    return plan;
}

/* ---- Running ---- */

static _Noreturn void raise_mismatch(lua_State *L, const PlannedCall *call, int first, const Array *array) {
    const Array *other = array;
    for (int index = first; other == array; index++) {
        Shape shape = array->layout.shape;
        const Array *earlier = test_layout(L, index);
        if (earlier && !shape_broadcast(&shape, &earlier->layout.shape)) other = earlier;
    }
    raise_new(L, ERROR_SHAPE,
              "%s cannot combine %s and %s\n"
              "from the last dimension back, their sizes must be equal or 1: use :reshape() or :transpose() on one",
              call->name, layout_phrase(&other->layout).text, layout_phrase(&array->layout).text);
}

static _Noreturn void raise_unfit_operand(lua_State *L, const PlannedCall *call, int index, Dtype dtype) {
    raise_new(L, ERROR_TYPE, "%s got %s, which does not fit %s (%s)\n%s", call->name, describe_value(L, index).text,
              dtypes[dtype].name, dtype_range_phrase(dtype).text,
              "a number takes the array's type: widen the array first, with :astype()");
}

static Shape without_ones(const Shape *shape) {
    Shape rest = {0};
    for (int d = 0; d < shape->rank; d++)
        if (shape->extents[d] != 1) rest.extents[rest.rank++] = shape->extents[d];
    return rest;
}

/* N x 1 against N: the two have an element each for the same things, yet broadcast to every pair of them. That is
 * surely meant only where they are views of one array. */
static bool pairs_all_by_mistake(const Array *column, const Array *list, const Shape *result) {
    const Shape *longer = &column->layout.shape, *shorter = &list->layout.shape;
    if (longer->rank <= shorter->rank || column->storage == list->storage) return false;
    Shape a = without_ones(longer), b = without_ones(shorter), both = *longer;
    return shape_equal(&a, &b) && shape_broadcast(&both, shorter) && shape_size(&both) > shape_size(longer) &&
           shape_size(&both) == shape_size(result);
}

static void doubt_broadcast(lua_State *L, const PlannedCall *call) {
    const OperationPlan *plan = call->plan;
    for (int i = 0; i < plan->count * plan->count; i++) {
        if (plan->kinds[i / plan->count] != INPUT_ARRAY || plan->kinds[i % plan->count] != INPUT_ARRAY) continue;
        const Array *column = call->operands[i / plan->count].array, *list = call->operands[i % plan->count].array;
        if (!pairs_all_by_mistake(column, list, &call->shape)) continue;
        if (is_caller_ours(L)) return; /* a built-in means it, and its lengths agree by chance */
        warn_new(
            L, ERROR_SHAPE,
            "%s combines %s with %s, which broadcast to %s: each element meets every other\n"
            "to pair them one to one, drop the dimension of length 1 with :squeeze(), or reduce with {keep = false}\n"
            "if every pair is meant, say so with :unsqueeze(1) on the one that has fewer dimensions",
            call->name, layout_phrase(&column->layout).text, layout_phrase(&list->layout).text,
            shape_phrase(&call->shape).text);
        return;
    }
}

void bind_operands(lua_State *L, PlannedCall *call, int first) {
    const OperationPlan *plan = call->plan;
    call->leader = plan->leader < 0 ? NULL : lua_touserdata(L, first + plan->leader);
    call->shape.rank = 0;
    bool mixes_ranks = false;
    for (int i = 0; i < plan->count; i++) {
        if (plan->kinds[i] == INPUT_INDEX) continue;
        if (plan->kinds[i] == INPUT_NUMBER) {
            if (!to_element(L, first + i, plan->dtypes[i], call->operands[i].number))
                raise_unfit_operand(L, call, first + i, plan->dtypes[i]);
            continue;
        }
        const Array *array = call->operands[i].array = lua_touserdata(L, first + i);
        Error error;
        if (i != plan->leader && !arrays_check_same_device(call->name, call->leader, array, &error))
            raise_error(L, &error);
        mixes_ranks |= call->shape.rank > 0 && array->layout.shape.rank != call->shape.rank;
        if (!shape_broadcast(&call->shape, &array->layout.shape)) raise_mismatch(L, call, first, array);
    }
    if (mixes_ranks) doubt_broadcast(L, call);
}

Placement result_placement(const PlannedCall *call) {
    Placement placement = array_placement(call->leader);
    placement.dtype = call->plan->dtype;
    return placement;
}

bool can_watch(const PlannedCall *call, const Array *out) {
    for (int i = 0; call->plan->watchful && i < call->plan->count; i++)
        if (call->plan->kinds[i] == INPUT_ARRAY && array_may_be_unwritten(call->operands[i].array)) return false;
    return call->plan->watchful && !array_session(out)->recorder;
}

bool run_call(lua_State *L, const PlannedCall *call, const Array *out) {
    Error error;
    unsigned status = 0;
    if (!formula_run(call->plan->formula, out, call->operands, call->plan->fallible ? &status : NULL, &error))
        raise_error(L, &error);
    return status == 0;
}

void compute_operands(lua_State *L, const PlannedCall *call) {
    for (int i = 0; i < call->plan->count; i++)
        if (call->plan->kinds[i] == INPUT_ARRAY) compute_array(L, call->operands[i].array);
}

bool push_result(lua_State *L, const PlannedCall *call, const Placement *placement) {
    const OperationPlan *plan = call->plan;
    if (array_session(call->leader)->tape) {
        NodeOperation operation = {
            .formula = plan->formula, .may_contract = plan->may_contract, .is_quotient = plan->is_quotient};
        const Array *result = defer_operation(L, &operation, call->operands, placement, &call->shape);
        if (result && (!plan->fallible || compute_array(L, result) == 0)) return true;
        compute_operands(L, call);
        if (result) return false;
    }
    return run_call(L, call, push_array(L, placement, &call->shape));
}

/* ---- Finding the element that an operation failed on ---- */

static size_t offset_in_storage(const Array *array, int64_t position) {
    int64_t offset = (int64_t)array->offset;
    for (int d = array->layout.shape.rank - 1; d >= 0; d--) {
        offset += position % array->layout.shape.extents[d] * array->layout.strides[d];
        position /= array->layout.shape.extents[d];
    }
    return (size_t)offset;
}

static bool find_first(const Array *array, const char *condition, int64_t *position, Error *error) {
    FormulaInput input = {"x", INPUT_ARRAY, array->layout.dtype};
    FormulaText text = {
        .expression = condition, .preamble = PREAMBLE, .dtype = DTYPE_BOOL, .inputs = &input, .input_count = 1};
    Array mask = {0};
    Scalar first = {0};
    bool done = array_allocate_beside(&mask, array, DTYPE_BOOL, &array->layout.shape, error) &&
                formula_apply(&text, &mask, &(Operand){.array = array}, NULL, error) &&
                reduce_whole(&mask, REDUCE_ARGMAX, &first, error);
    array_release(&mask);
    *position = first.integer - 1;
    return done;
}

Phrase blame_element(lua_State *L, const char *name, const Array *array, const char *condition) {
    Error error;
    int64_t position = 0;
    unsigned char element[LARGEST_ELEMENT];
    if (!array_check_written(array, &error) || !find_first(array, condition, &position, &error) ||
        !array_get(array, offset_in_storage(array, position), element, &error))
        raise_error(L, &error);
    Phrase text = stored_phrase(array->layout.dtype, element);
    return phrase("%s%s is %s", name, shape_position_phrase(&array->layout.shape, position).text, text.text);
}

void add_planned_method(lua_State *L, const char *name, lua_CFunction function) {
    lua_newtable(L);
    lua_pushcclosure(L, function, 1);
    add_function_and_method(L, name);
}
