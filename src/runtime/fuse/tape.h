/* Operations that have been asked for inside cuda.fuse, and not yet run.
 *
 * A fused function runs as plain Lua on every call, so nothing that it captures can go stale. But its operators and
 * reductions only add a node to the session's tape, and give a pending array: one with its real type and layout, whose
 * storage has no memory yet. When values are needed, the nodes behind them are gathered into as few kernels as will
 * do, and the arrays between them never get any memory.
 *
 * The invariant: while a node is pending, the memory that it reads does not change. So before anything writes to an
 * array, its readers (tape_readers) are either computed or dropped. */
#pragma once

#include "runtime/ops/engine.h"
#include "runtime/ops/reduce.h"

enum { TAPE_LENGTH = 64, MOST_NODE_INPUTS = 3, NO_NODE = -1 };

/* A bit for each node of the tape. */
typedef uint64_t NodeSet;

typedef struct NodeInput {
    Array array; /* closed for a number */
    unsigned char number[LARGEST_ELEMENT];
} NodeInput;

typedef struct NodeOperation {
    Formula *formula;  /* NULL for a reduction */
    bool may_contract; /* the formula may end in a product, which a compiler would merge with a later sum */
    bool is_quotient;  /* the formula is its first input over its second */
    Fold fold;
} NodeOperation;

typedef struct TapeNode {
    NodeOperation operation;
    Array result; /* a view, and so one holder of the storage. A reduction's keeps the folded dimensions */
    NodeInput inputs[MOST_NODE_INPUTS];
    int input_count;
    NodeSet sources; /* the nodes that it reads, which come before it */
    bool is_freed;   /* by the script; nodes that read it may still need its value */
} TapeNode;

typedef struct Tape {
    int count;
    NodeSet pending;
    NodeSet consumed; /* something has read these, so they may be mere temporaries */
    uint64_t history; /* a hash of the operations so far and of how they connect, without their numbers and lengths */
    TapeNode nodes[TAPE_LENGTH];
} Tape;

static inline NodeSet node_bit(int node) {
    return node == NO_NODE ? 0 : (NodeSet)1 << node;
}

static inline int first_node(NodeSet nodes) {
    return __builtin_ctzll(nodes);
}

/* The node that is to compute the array, or NO_NODE if it is not pending. */
static inline int pending_node(const Array *array) {
    return array->storage ? array->storage->node - 1 : NO_NODE;
}

/* ---- tape.c ---- */

/* Whether the array can be a node's input: it is pending, or has been written all over. */
bool tape_accepts(const Array *input);
/* The tape has room, and `result` is from array_promise. There is an operand for each of the operation's inputs. */
void tape_add(Tape *tape, const NodeOperation *operation, const Array *result, const Operand *operands);
/* Gives a pending node another way to its value. */
void tape_redefine(Tape *tape, int node, const NodeOperation *operation, const Operand *operands);

/* The pending nodes whose values depend on the array's memory. */
NodeSet tape_readers(const Tape *tape, const Array *array);
/* Those whose result some array of the script refers to. That array may be garbage, which is yet to be collected. */
NodeSet tape_held(const Tape *tape, NodeSet nodes);
/* The nodes are no longer pending. Those that have not been computed never will be. */
void tape_retire(Tape *tape, NodeSet nodes);

/* ---- schedule.c ---- */

/* An assignment of a node's whole result to an array of the same shape and type. */
typedef struct TapeStore {
    int node;
    const Array *to;
    bool is_done; /* set if a kernel wrote `to` in place of the result, which then stays pending */
} TapeStore;

/* Queues the kernels that compute the wanted nodes, and any `store`, which comes after them all. `status` is as for
 * formula_run, and needed if a wanted node is fallible. Allocation may run a finaliser, which must not see the tape. */
bool tape_compute(Tape *tape, NodeSet wanted, TapeStore *store, unsigned *status, Error *error);

/* ---- launch.c ---- */

/* For the specs: every launch of fused.cuh, however small, gets a tuned kernel. */
void fusion_tune_at_once(bool at_once);
