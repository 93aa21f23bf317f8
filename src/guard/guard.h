/* The guard adds to a PTX module variants of its kernels in which no fault can happen. A thread that is about to cause
 * one records that and exits.
 *
 *   plan/    once for a module: which array each access is meant for, and which checks a proof could replace
 *   prove/   for one launch: shows that those checks cannot fail
 *   emit/    writes the variants, as PTX
 *
 * A span is the memory that a pointer may touch: a start, a size, and a tag that names it for the error message. */
#pragma once

#include "guard/records.h"
#include "ptx/debug/debug_info.h"

typedef struct Guard Guard;

typedef enum GuardVariant {
    VARIANT_DENSE,    /* every check, for a launch whose arrays have no padding */
    VARIANT_PITCHED,  /* every check, for any launch; the dense one serves where it would be the same */
    VARIANT_LEAN,     /* for a launch that the prover has passed: only what depends on data is checked */
    VARIANT_POLLING,  /* like the lean one, for threads that run so long that their proved loops must poll too */
    VARIANT_OVERREAD, /* like the pitched one, but a read out of bounds gives zeros */
    VARIANT_COUNT,
} GuardVariant;

/* A set, with a bit for each. */
typedef unsigned GuardVariants;
enum {
    ALL_VARIANTS = (1 << VARIANT_COUNT) - 1,
    UNDEFERRED_VARIANTS = 1 << VARIANT_COUNT, /* for each kernel, those that are not in GuardPlan.deferred */
};

/* What the host must know to launch one kernel. */
typedef struct GuardPlan {
    const PtxFunction *entry;
    const PtxInstruction *refused;      /* what cannot be checked, or NULL */
    const char *symbols[VARIANT_COUNT]; /* NULL for a variant that it has no use for */
    /* Variants that take long to assemble and are seldom run, and that can wait for a second copy of the module,
     * because the kernel has nothing to share with the first but `constants`, which are copied over. */
    GuardVariants deferred;
    const PtxVariable **constants;
    int constant_count;
    const uint32_t *pointers; /* the offsets of the pointer parameters that it follows */
    int pointer_count;
    uint32_t launch_at;  /* where the GuardLaunch lies among the packed parameters */
    uint32_t stack;      /* bytes that a thread needs for recursion, or 0 */
    int register_limit;  /* set by the host before guard_write, or 0 */
    bool may_run_long;   /* it has loops or calls */
    bool needs_rows;     /* reads GuardLinks.bindings if one of them is pitched */
    bool needs_tables;   /* always reads GuardLinks.bindings and .blocks */
    bool leaks_pointers; /* a pointer that it looks up may have come from its own parameters */
    bool prints, allocates, uses_textures;
    bool counts_barriers;            /* its variants have a GuardBarriers in their shared memory */
    const struct Provable *provable; /* what a proof must show; NULL if no launch can be proved */
    bool proof_is_whole;             /* a proved launch needs no check at all */
    bool proof_fits_plain;           /* and the plain kernel may run it */
    bool proof_bounds_time;          /* no loop or call is left out of what a proof counts */
    bool lean_checks_arrays;         /* the lean variant still checks some, and takes them to be dense */
} GuardPlan;

/* All of it lives in `arena`. `params_limit` is the most bytes of parameters that a launch may have. */
Guard *guard_plan(Arena *arena, const PtxProgram *program, const DebugInfo *debug, uint32_t params_limit);
GuardPlan *guard_find_plan(Guard *guard, const PtxFunction *entry);

/* Writes what is to follow the module's own text. `support` holds the routines that guarded code calls. */
void guard_write(Text *out, const Guard *guard, const PtxProgram *support, GuardVariants wanted);

/* The instruction that GuardReport.site belongs to, or NULL. */
const PtxInstruction *guard_site_instruction(const Guard *guard, uint32_t site);

/* A launch, as the prover sees it. */
typedef struct GuardCase {
    uint32_t grid[3], block[3], shared;
    const void *params;
    const GuardPointer *pointers; /* for each of the plan's */
    const GuardPitch *pitches;
    bool is_hurried; /* only the quick attempt is made: the others may take milliseconds */
} GuardCase;

/* A thread may run this many instructions without polling, and a launch can still be stopped in good time. */
enum { MOST_UNPOLLED_WORK = 1 << 24 };

typedef struct GuardProof {
    bool holds;
    /* The most instructions that a thread runs, outside calls and the loops that data end. Anything above
     * MOST_UNPOLLED_WORK means just that it is more. A proof that fails has counted only as far as it got. */
    uint32_t work;
} GuardProof;

/* The plan's `provable` is set. */
GuardProof guard_prove(const GuardPlan *plan, const GuardCase *launch);
/* Launches with equal keys have equal proofs. */
size_t guard_case_words(const GuardPlan *plan);
void guard_case_key(const GuardPlan *plan, const GuardCase *launch, GuardWord *key);

/* Those of the wanted variants that the kernel has. */
GuardVariants guard_variants(const GuardPlan *plan, GuardVariants wanted);

/* Whether the launch may run with no poll in its proved loops. */
static inline bool proof_is_short(GuardProof proof) {
    return proof.holds && proof.work <= MOST_UNPOLLED_WORK;
}

static inline bool variant_is_proved(GuardVariant variant) {
    return variant == VARIANT_LEAN || variant == VARIANT_POLLING;
}

static inline bool variant_has_pitches(GuardVariant variant) {
    return variant == VARIANT_PITCHED || variant == VARIANT_OVERREAD;
}

static inline uint32_t guard_params_size(const GuardPlan *plan, GuardVariant variant) {
    size_t each = sizeof(GuardPointer) + (variant_has_pitches(variant) ? sizeof(GuardPitch) : 0);
    return (uint32_t)(plan->launch_at + sizeof(GuardLaunch) + plan->pointer_count * each);
}
