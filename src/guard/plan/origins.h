/* The origin analysis: which pointer each register's value came from. PTX has no pointer types, yet an access has to be
 * checked against the array that it was meant for, and not against whichever array it happens to hit.
 *
 * The idea. Pointers enter a function at a few places, its roots: pointer parameters, the addresses of variables, and
 * 64-bit values from memory or from a caller. Every integer value is written as a sum of roots with coefficients, and
 * everything else in it is ignored. If it is used as an address, it belongs to the root whose coefficient is 1, its
 * base. If two have that coefficient, the grouping decides: a pointer plus a distance keeps its base. For `p[b - a]`
 * with char pointers:
 *
 *     ld.param  r1, [p]       r1 = p
 *     ld.param  r2, [a]       r2 = a
 *     ld.param  r3, [b]       r3 = b
 *     sub       r4, r3, r2    r4 = b - a        the coefficients add up to 0: a distance, with no base
 *     add       r5, r1, r4    r5 = p + b - a    a distance was added to p, so the base is p
 *     ld.u8     r6, [r5]                        checked against the span of p
 *
 * A span is the memory that a pointer may reach: the bounds of its array or variable.
 *
 * A register has one origin for the whole function. If it may hold either of two pointers, as in `(c ? p : q)[i]`, it
 * becomes a root of its own, and the guarded code carries its span beside it: a start, a size, and a tag that names the
 * array. Where even that does not tell, the address is looked up, while running, among all live memory.
 *
 * Masks and rounding are not sums. `p & ~15` keeps p's origin, and `p & 15` is an integer. If the mask is known only
 * while running, the result is a root too, and takes the span of p if it is nearer to p than to 0: rounding moves a
 * pointer a little, whereas its low bits alone are a small number. On the way through `p / a * a`, the quotient is an
 * integer that remembers p as its source.
 *
 * The invariant. The analysis only chooses which span an access is checked against, and every span is valid memory. So
 * a wrong choice can raise a false alarm or miss an overrun into another array, but never lets a fatal access through.
 */
#pragma once

#include "ptx/analysis/instructions.h"

typedef enum RootKind {
    ROOT_NONE,
    ROOT_POINTER,  /* the kernel's pointer parameter of that number */
    ROOT_VARIABLE, /* the variable of that id */
    ROOT_REGISTER, /* only known while running: the span is carried beside that register */
} RootKind;

typedef struct Root {
    RootKind kind;
    int index;
    bool maybe_integer; /* 64 bits from memory or from a caller, which may as well be an integer */
} Root;

enum { MOST_TERMS = 4 };

/* A value as a sum of pointers, plus integers that are left out. */
typedef struct Origin {
    struct Term {
        Root root;
        int coefficient;
    } terms[MOST_TERMS];
    int count;
    Root base;                /* the root that it points into, or ROOT_NONE */
    bool is_unknown;          /* it may hold roots that `terms` does not list, so it has no base */
    const PtxOperand *source; /* with no base: the pointer whose bits it was computed from, or NULL */
    bool masked;              /* rounded down to a word, as the compiler does for an atomic on fewer bytes */
} Origin;

static inline bool same_root(Root a, Root b) {
    return a.kind == b.kind && a.index == b.index;
}

typedef struct GuardRoutine GuardRoutine;

/* Fills GuardRoutine.origins. */
bool origins_trace(Arena *arena, GuardRoutine *routine);

Origin operand_origin(const GuardRoutine *routine, const PtxOperand *operand);

/* Where the span that is carried beside a register comes from, at one of the register's definitions. */
typedef struct SpanSource {
    enum {
        FROM_NOWHERE,  /* unknown */
        FROM_VALUE,    /* not known yet: the loaded value is kept, to look its array up before offsets are added */
        FROM_ARGUMENT, /* what the caller passed with parameter `argument` */
        FROM_RESULT,   /* what the call at instruction `argument` left in the GuardThread */
        FROM_ROOT,     /* `roots[0]` */
        FROM_CHOICE,   /* one of `roots`, by the instruction's predicate operand */
        FROM_EITHER,   /* whichever of `roots` is known; if both or neither are, as for FROM_NEAREST */
        FROM_NEAREST,  /* the root of whichever of `values` is nearest to the result; unknown if 0 is nearer still */
    } kind;
    Root roots[2];
    const PtxOperand *values[2]; /* the second may be NULL */
    int argument;
} SpanSource;

SpanSource span_source(const GuardRoutine *routine, int at, int result);
/* Where an operand's span is found: at its base if that is a parameter or a variable, else beside its own register. */
Root span_holder(const GuardRoutine *routine, const PtxOperand *operand);
