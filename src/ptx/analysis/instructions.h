/* What one instruction writes, touches and calls, as the table of opcodes says. Inline assembly reaches here unchecked,
 * so none of this takes an instruction to be well formed. */
#pragma once

#include "ptx/syntax/program.h"

typedef struct PtxOperands {
    const PtxOperand *items;
    int count;
} PtxOperands;

/* Its opcode's role, except that an instruction which lacks operands is ROLE_OPAQUE, and one that reads a clock or
 * sets the carry flag is not ROLE_PURE. */
PtxRole ptx_role(const PtxInstruction *instruction);
/* What it writes: registers, and perhaps sinks. The results of a call are in its PtxCall. */
PtxOperands ptx_results(const PtxInstruction *instruction);

typedef struct MemoryAccess {
    const PtxOperand *base; /* a register, variable or integer */
    int64_t offset;
    const PtxOperand *stride;  /* if not NULL, a 32-bit register that is added `strides` times */
    int strides, stride_shift; /* it is first shifted right, for elements of less than a byte */
    const PtxOperand *unless;  /* if not NULL, nothing is touched where this predicate is true, or this size is 0 */
    int lanes; /* if not 0, the warp makes the access together, and only so many lanes give an address */
    Space space;
    bool reads, writes;
    int alignment;
    int first, size; /* the bytes that matter, which a widened load has fewer of */
} MemoryAccess;

enum { MOST_ACCESSES = 3 };

/* Gives their number, which is 0 if it has no address, or a form that is not understood. */
int ptx_accesses(const PtxInstruction *instruction, MemoryAccess accesses[MOST_ACCESSES]);

/* The operand of a cp.async that says how much it reads: a size, or a predicate for reading nothing. NULL if none. */
const PtxOperand *ptx_copied_size(const PtxInstruction *copy);

bool ptx_uses_tensor_map(const PtxInstruction *instruction);
/* Whether it says shared::cluster, which its `space` does not tell from the block's own shared memory. */
bool ptx_names_cluster_space(const PtxInstruction *instruction);

/* Whether this trap is the one with which cooperative groups refuse to sync a grid that was not launched for it. */
bool ptx_is_grid_trap(const PtxInstruction *trap);

/* The functions that the driver supplies. */
typedef enum PtxService { SERVICE_NONE, SERVICE_PRINTF, SERVICE_ASSERT, SERVICE_MALLOC, SERVICE_FREE } PtxService;

typedef struct PtxCall {
    PtxOperands results, arguments; /* variables */
    const PtxOperand *target;       /* a function or a register; NULL if this is no call that can be read */
    const PtxFunction *callee;      /* NULL for a call through a pointer */
    PtxService service;
} PtxCall;

/* All zeros for another instruction, and for a call that passes anything but variables. */
PtxCall ptx_call(const PtxInstruction *instruction);
/* Whether the call's arguments and results have the sizes that the function declares. */
bool ptx_call_fits(const PtxCall *call, const PtxFunction *function);
