/* The prover shows, on the host and before a launch, that the checks which depend only on the launch cannot fail.
 *
 * The idea is abstract interpretation. The kernel is run once for all threads, with an affine form in each register in
 * place of a number: a constant plus multiples of symbols, which are unknown integers with a known interval. The
 * scalar arguments and the sizes of the grid are constants by now, so most index arithmetic stays affine. A branch adds
 * its condition to a list of facts, each a form that is not negative. For
 *
 *     int i = blockIdx.x * blockDim.x + threadIdx.x;
 *     if (i < n) x[i] = 0;
 *
 * with 4 blocks of 256 threads, n = 1000 and 4000 bytes in x:
 *
 *     symbols   b in [0, 3], t in [0, 255]
 *     i         256 b + t
 *     fact      999 - 256 b - t >= 0      inside the `if`
 *     offset    1024 b + 4 t              of the store; it must lie in [0, 3996]
 *
 * By the intervals alone the offset could reach 4092. But adding four times the fact cannot lower it, and gives the
 * constant 3996. So the store is in bounds, and it is aligned because every factor is a multiple of 4.
 *
 * The invariant. For each thread that really reaches a point, the symbols have values within their intervals for which
 * all the facts there hold, and each register equals its form modulo the register's width. Where wrapping matters, as
 * in a comparison or a widening, the form must first be shown to lie in the type's range. Whatever cannot be followed
 * becomes a fresh symbol, which keeps the invariant: the prover may fail on a good launch, and the checks then stay.
 *
 * A loop is not run turn by turn. In `for (i = t; i < n; i += 256)`, i becomes t + 256 k with a new symbol k for the
 * turn, and the body is run once under the fact i < n: see loops.c.
 *
 * There are two kinds of attempt. A quick one bounds a form by adding a few facts to it, as above, and merges paths
 * where they meet. A thorough one decides each question by eliminating symbols, and keeps paths apart. `Effort` lists
 * their variants.
 *
 *   affine.c       forms, and their bounds under facts
 *   elimination.c  whether facts contradict each other
 *   values.c       arithmetic instructions
 *   conditions.c   comparisons, branches, and the merging of paths
 *   paths.c        which paths are merged
 *   loops.c        induction
 *   accesses.c     bounds and alignment
 *   prove.c        blocks and attempts */
#pragma once

#include "guard/plan/provable.h"
#include "guard/prove/affine.h"

typedef struct AbstractValue {
    enum {
        VALUE_NUMBER,   /* `form`; if it is a bitwise or, `left` and `right` are its operands */
        VALUE_AT_LEAST, /* a predicate: `form` >= 0 */
        VALUE_ZERO,     /* `form` is 0 modulo 2 to the `bits` */
        VALUE_BELOW,    /* 0 <= `left->form` < `right->form`, which says nothing when it is false */
        VALUE_NOT,      /* of `left` */
        VALUE_AND,
        VALUE_OR,
    } kind;
    int bits;
    Form form;
    const struct AbstractValue *left, *right;
} AbstractValue;

/* What holds at one point for the threads on one path. A NULL value is an unknown one, and a NULL state is never
 * reached. */
typedef struct AbstractState {
    struct AbstractState *other_path; /* the next in a list, of which each thread is in at least one */
    const Fact *facts;
    const AbstractValue *values[]; /* by Provable.slots */
} AbstractState;

/* In the order in which guard_prove tries them. All but EFFORT_QUICK and EFFORT_PATHS are tried only if they may help.
 */
typedef enum Effort {
    EFFORT_BITS, /* quick, with a symbol for each bit of threadIdx.x, so that its quotients need no facts */
    EFFORT_QUICK,
    EFFORT_PATHS, /* thorough */
    EFFORT_CASES, /* likewise, and each min, max and selp that could go either way forks the path */
    EFFORT_LOOPS, /* quick; short loops are unrolled, and one that fetches ahead has its first turns run apart */
} Effort;

typedef struct Prover {
    Solver solver;
    const Provable *provable;
    const GuardCase *launch;
    Form thread[3], block[3];
    Form shared_window, local_window; /* what makes an address in that space generic */
    const struct Quotient *quotients; /* see values.c */
    struct KnownBounds *bounds;       /* see accesses.c */
    Form *pointers, *variables;       /* their addresses; a variable's is made on first need */
    AbstractState **pending;          /* for each basic block, the paths that have reached it so far */
    uint64_t *live;                   /* see paths.c; NULL in a quick attempt */
    Effort effort;
    bool met_choice;     /* EFFORT_CASES would have forked */
    bool met_other_loop; /* EFFORT_LOOPS would have run a loop in another way */
    int probed;          /* the loop that is being run only to guess how it steps, or NO_BLOCK */
    Wide work;           /* a thread's instructions so far, in this turn of the current loop or else in the kernel */
    Wide split;          /* if the proof fails, it is tried for threadIdx.x below this and from this on; or 0 */
    bool failed;
} Prover;

/* prove.c: runs one iteration, or the whole kernel for NO_BLOCK, and gives the paths that come back to the header. */
AbstractState *run_region(Prover *prover, int header, AbstractState *paths);

/* accesses.c: for the threads of the state that also meet the facts. */
bool prove_access(Prover *prover, AbstractState *state, const Fact *facts, const MemoryAccess *access);

/* loops.c */
void run_loop(Prover *prover, int header, AbstractState *entry);

/* paths.c */
AbstractState *copy_state(Prover *prover, const AbstractState *state);
void find_live_slots(Prover *prover);
/* Adds the state, which it takes over, to what has reached the block. */
void flow_into(Prover *prover, int block, AbstractState *state);
AbstractState *take_pending(Prover *prover, int block);
/* One state that covers all of a list. */
AbstractState *merge_paths(Prover *prover, AbstractState *paths);

/* values.c */
const AbstractValue *number_value(Prover *prover, const Form *form);
Form operand_form(Prover *prover, AbstractState *state, const PtxOperand *operand, int bits);
Form variable_address(Prover *prover, const PtxVariable *variable);
/* What is added to an address in that space to make it generic. */
Form window_of(Prover *prover, Space space);
/* The form itself if it is within the range of the type, else a new unknown that is. */
Form exact_form(Prover *prover, const AbstractState *state, const Form *form, int bits, bool is_signed);
/* Gives the instruction's result of that number. */
const AbstractValue *evaluate(Prover *prover, AbstractState *state, int at, int result);
/* For a min, max or selp that the launch decides: the condition under which it gives one source. Else NULL. */
const AbstractValue *choice_condition(Prover *prover, AbstractState *state, int at);

/* conditions.c */
const AbstractValue *at_least_zero(Prover *prover, const Form *form);
const AbstractValue *either_value(Prover *prover, const Form *form, const AbstractValue *left,
                                  const AbstractValue *right);
const AbstractValue *compare(Prover *prover, AbstractState *state, const PtxInstruction *instruction);
const AbstractValue *combine_conditions(Prover *prover, int kind, const AbstractValue *left,
                                        const AbstractValue *right);
/* Adds what follows from the condition's being true or false, and gives false if it cannot be. */
bool assume(Prover *prover, const Fact **facts, const AbstractValue *condition, bool truth);
/* A value that covers both, each under its own facts. */
const AbstractValue *merge_values(Prover *prover, const AbstractValue *a, const Fact *a_facts, const AbstractValue *b,
                                  const Fact *b_facts);

static inline bool has_failed(const Prover *prover) {
    return prover->failed || prover->solver.budget < 0 || prover->solver.arena.exhausted;
}

/* A probe (see loops.c) yields only guesses at steps and limits, which the real run checks. So it may assume whatever
 * is likely. */
static inline bool is_probing(const Prover *prover) {
    return prover->probed != NO_BLOCK;
}

/* A probe merges at once, so that the loop's closing test is added after the merge, and reaches the back edge. */
static inline bool keeps_paths_apart(const Prover *prover) {
    return prover->effort >= EFFORT_PATHS && !is_probing(prover);
}

static inline const AbstractValue **register_value(const Prover *prover, AbstractState *state, int index) {
    return &state->values[prover->provable->slots[index]];
}

static inline Wide power_of_two(int exponent) {
    return (Wide)1 << exponent;
}

static inline Interval type_range(int bits, bool is_signed) {
    Wide low = is_signed ? -power_of_two(bits - 1) : 0;
    return (Interval){low, low + power_of_two(bits) - 1};
}
