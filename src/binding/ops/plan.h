/* What the element-wise operations share. A planner in Lua decides once, for operands of given kinds, which expression
 * runs and in which types; its plan is kept, and C repeats it. */
#pragma once

#include "binding/ops/operations.h"
#include "runtime/ops/engine.h"

/* What a negative Lua integer does to a result when it stands for a uint64. */
typedef enum Negatives {
    NEGATIVES_WRAP,    /* what it would in a signed type */
    NEGATIVES_KEPT,    /* it is stored or matched as it is */
    NEGATIVES_ORDERED, /* it counts as huge */
} Negatives;

typedef struct OperationPlan {
    Formula *formula;
    Formula *watchful; /* the same, but fallible: it reports values that deserve a warning; or NULL */
    Dtype dtype;       /* of the result */
    int count;
    int leader;   /* the operand whose device and layout the result takes */
    bool divides; /* the second operand is an integer divisor */
    bool fallible;
    bool may_contract, is_quotient; /* as in NodeOperation */
    bool has_integer_form;          /* a whole float among the operands could have been written as an integer */
    Negatives negatives;
    InputKind kinds[MOST_INPUTS];
    Dtype dtypes[MOST_INPUTS]; /* in which the operands are passed */
} OperationPlan;

/* A plan with operands to run it on. */
typedef struct PlannedCall {
    const char *name; /* "+", "cuda.where" */
    const OperationPlan *plan;
    Operand operands[MOST_INPUTS];
    const Array *leader; /* NULL if there are only numbers */
    Shape shape;         /* which all the arrays broadcast to */
} PlannedCall;

/* An array's kind is its element type. */
enum { VALUE_BOOLEAN = DTYPE_COUNT, VALUE_INTEGER, VALUE_FLOAT, VALUE_COMPLEX, VALUE_OTHER, VALUE_KINDS };

int operand_kind(lua_State *L, int index);

/* Calls `field` of the planner "cudalua.MODULE" on the top `count` values, and leaves the plan in their place. */
const OperationPlan *make_plan(lua_State *L, const char *module, const char *field, int count);
/* The plan of cudalua.planner for the `count` operands from `first`. The running C function keeps its plans in a table
 * that is its first upvalue; `variant` tells apart the operations that it does. */
const OperationPlan *find_plan(lua_State *L, const char *operation, int variant, int first, int count);

/* Fills in the rest of a call that has its name and plan, from the values at `first` and after. Its arrays may be
 * pending, so push_result or compute_operands comes next. */
void bind_operands(lua_State *L, PlannedCall *call, int first);
/* Of a new array for the result: it is laid out like the leader. */
Placement result_placement(const PlannedCall *call);
/* Gives false if the plan is fallible and failed on some element. */
bool run_call(lua_State *L, const PlannedCall *call, const Array *out);

/* Pushes the result of a call whose operands may be pending, in a new array. Inside a fused function that is deferred,
 * but a fallible plan then runs at once, in one kernel with what it reads. Gives false as run_call does. */
bool push_result(lua_State *L, const PlannedCall *call, const Placement *placement);
/* Gives a call's pending operands their values, before it is run in any other way. */
void compute_operands(lua_State *L, const PlannedCall *call);

/* Whether the plan's watchful formula can run: what was never written could set it off, and a graph cannot wait. */
bool can_watch(const PlannedCall *call, const Array *out);

/* Words an element like "a[2][3] is 300", where `name` is "a": the first in row order for which the CUDA C `condition`
 * on `x` holds. It raises instead if the array has never-written elements. */
Phrase blame_element(lua_State *L, const char *name, const Array *array, const char *condition);

/* Makes cuda.NAME and a:NAME of a function that calls find_plan. */
void add_planned_method(lua_State *L, const char *name, lua_CFunction function);
