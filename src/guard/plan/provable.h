/* Which of a kernel's checks depend only on the launch's geometry and scalars, so that the host can try to prove them
 * before it starts. In `out[i] = values[indices[i]]`, those of `out` and `indices` do, and that of `values` does not.
 * The lean and polling variants leave out exactly these checks, and run only once all of them are proved. */
#pragma once

#include "guard/plan/routine.h"

enum { NO_SLOT = -1 };

/* Some bytes of the packed parameters. */
typedef struct GuardScalar {
    uint32_t offset, size;
} GuardScalar;

typedef struct Provable {
    const GuardRoutine *routine;
    /* For each instruction. */
    bool *by_prover; /* the prover must show its accesses safe, or count the turns of the loop that it closes */
    bool *followed;  /* the prover can work out its result; a load is of a parameter */
    /* For each register. */
    bool *from_data;       /* it may depend on memory, or on what the prover cannot follow */
    bool *picks_parameter; /* it is a root that holds nothing but pointer parameters, plus offsets */
    bool *splits;          /* it is a predicate whose two cases the prover follows apart, to the end of its block */
    int *slots;            /* its place among those that the prover keeps, or NO_SLOT */
    int slot_count;
    /* For each block that heads a loop. */
    bool *countable;  /* it has a way out that the launch can force, whatever the data are */
    bool *holds_loop; /* there is another loop inside it */

    GuardScalar *scalars; /* the parts of the parameters that the prover reads, other than pointers */
    int scalar_count;
    bool divides_often;    /* by shifts and masks, as a tiled kernel does to find a thread's warp, lane and row */
    bool is_complete;      /* nothing else needs a check */
    bool has_open_loop;    /* one whose length is not left to the prover */
    bool has_counted_loop; /* one whose length is */
    bool checks_arrays;    /* something else is checked against a pointer parameter */
    /* It casts a shared array of floats to float4, or the like. Only the assembler knows whether such an array happens
     * to be aligned, so the lean variant declares that it is, and the plain kernel does not stand in for that variant.
     */
    bool aligns_shared;
} Provable;

/* NULL if the prover would have nothing to do, or cannot follow the kernel. */
Provable *provable_find(Arena *arena, const GuardRoutine *routine);

/* Whether the block is in no loop that the lean variant polls in, so that the prover must bound its runs. */
bool provable_is_bounded(const Provable *provable, int block);
/* Whether the block's loop lies in another and holds none. Most time is spent in such loops, so even the polling
 * variant does not poll there, and the prover must bound each visit to one. */
bool provable_is_inner(const Provable *provable, int block);
/* The alignment that the variable has in the lean variant. */
uint32_t lean_alignment(const Provable *provable, const PtxVariable *variable);
/* Where a load of a parameter finds its result of that number, among the packed parameters. */
GuardScalar loaded_scalar(const GuardRoutine *routine, int at, int result);
/* The number of the pointer parameter that it is, or -1. A proof holds for any address, so a key leaves those out. */
int scalar_pointer(const GuardRoutine *routine, GuardScalar scalar);
