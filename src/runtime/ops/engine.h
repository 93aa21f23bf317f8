/* The element-wise engine: one CUDA C expression, applied over broadcast arrays and numbers by one kernel. */
#pragma once

#include "runtime/memory/array.h"

enum { MOST_INPUTS = 16 };

typedef enum InputKind {
    INPUT_ARRAY,
    INPUT_NUMBER,   /* passed at each run, so a new value compiles nothing */
    INPUT_POSITION, /* an int64: how many elements come before this one in the result's row order */
    INPUT_INDEX,    /* an int64: the element's index in one dimension of the result, counted from 0 */
    INPUT_ADDRESS,  /* a pointer into an array, from which the expression may go on to read any of its elements */
} InputKind;

/* In the expression it is a value of its type's C type, except that the 16-bit floating types are float. */
typedef struct FormulaInput {
    const char *name; /* a C identifier */
    InputKind kind;
    Dtype dtype;
} FormulaInput;

/* The expression sees kernels/lib/prelude.cuh. Its value is converted to `dtype` as C converts, rounding once. */
typedef struct FormulaText {
    const char *expression;
    const char *preamble; /* source that comes before it, such as an #include of an embedded file; or NULL */
    const char *epilogue; /* source that comes after it, such as the end of the preamble's namespace; or NULL */
    const char *finish;   /* what is stored, in terms of the expression's `value` and the inputs in1, in2...; or NULL */
    const char *file;     /* what diagnostics call the expression, such as "cuda.map"; or NULL */
    Dtype dtype;
    const FormulaInput *inputs;
    int input_count;
    bool fallible;     /* `finish`, or else the expression, has `unsigned *status`, and may call fail(status, code) */
    ErrorKind failure; /* what a graph raises when it does */
} FormulaText;

typedef struct Formula Formula;

/* Equal texts give the same formula, which lives as long as the session. Nothing is compiled yet. */
Formula *formula_find(Session *session, const FormulaText *text, Error *error);

/* One for each of the formula's inputs, of the kind and type given there. */
typedef union Operand {
    const Array *array; /* on `out`'s device, and broadcastable to its shape; it may overlap `out` */
    unsigned char number[LARGEST_ELEMENT];
    struct {
        const Array *array;   /* which does not overlap `out` */
        const Layout *layout; /* where each pointer leads, from the array's first element; broadcast to `out` */
    } address;
    int dimension; /* of an index, counted from 0 */
} Operand;

/* Queues the work. A fallible formula is waited for, and `status` gets the largest code reported, or 0; other
 * formulas take NULL. */
bool formula_run(Formula *formula, const Array *out, const Operand *operands, unsigned *status, Error *error);
/* Both steps, for a formula that is not worth keeping at hand. */
bool formula_apply(const FormulaText *text, const Array *out, const Operand *operands, unsigned *status, Error *error);

typedef struct FormulaCall {
    const FormulaText *text;
    const Array *out;
    const Operand *operands;
} FormulaCall;

/* Queues a fallible `check`, and behind it `work`, which is not fallible and is safe whatever the check finds. It waits
 * only for the check, so the device stays busy. Not for use while a graph records. */
bool formula_apply_behind(const FormulaCall *check, const FormulaCall *work, unsigned *status, Error *error);
