/* What the parts that write a guarded function share.
 *
 * Registers that the guard adds:
 *   %start<N>, %size<N>, %tag<N>   the span carried beside register N
 *   %a0..%a7, %w0..%w3, %q0..%q1   scratch, of 64 bits, 32 bits and predicates
 *   %bad                           some check of the current run of instructions has failed
 *   %site, %address, %start, %size, %tag   what is about to be reported
 *   %thread, %phase, %fuel         the GuardThread's address, and two of its fields */
#pragma once

#include "guard/plan/plan.h"
#include "ptx/syntax/printer.h"

#define SUPPORT_PREFIX "cudalua_guard_"

/* A cooperative launch has the address of the grid's barrier in these two. */
#define GRID_HIGH "%envreg1"
#define GRID_LOW "%envreg2"

/* Loops and calls spend fuel, about one for each instruction. When it runs out the thread polls: it asks whether the
 * launch has timed out, was interrupted, or has faulted elsewhere. */
enum { FULL_FUEL = 1 << 15 };

typedef struct Writer {
    const Guard *guard;
    const GuardRoutine *routine;
    const GuardPlan *plan; /* NULL unless the function is a kernel */
    GuardVariant variant;  /* for a function, VARIANT_OVERREAD, or VARIANT_DENSE to serve all the others */
    Text *out;             /* `hot` or `cold` */
    Text hot, cold;        /* the cold part follows the body, and holds what runs rarely */
    int label_count;
    uint32_t *read_in, *written_in; /* for each register, the last run that deferred an instruction which uses it */
    uint32_t run;
    const PtxLocation *line; /* of the latest `.loc` */
} Writer;

#define EMIT(writer, ...) text_format((writer)->out, __VA_ARGS__)

static inline uint32_t site_number(const Writer *writer, int at, int check) {
    return (writer->routine->first_site + at) * CHECK_KINDS + check;
}

/* Follows the name of a guarded function. */
static inline const char *function_suffix(GuardVariant variant) {
    return variant == VARIANT_OVERREAD ? "$overread" : "$guarded";
}

/* Whether a proof stands in for this instruction's check. */
bool is_left_to_prover(const Writer *writer, int at);

/* spans.c */
/* Sets the registers %start, %size and %tag, each followed by `suffix`. The start is an address in `space`. */
void write_span(Writer *writer, Root holder, Space space, const char *suffix);
void write_returned_span(Writer *writer, Root holder);
/* Sets a 64-bit register to the operand's value. */
void write_value(Writer *writer, const char *target, const PtxOperand *operand);
/* Likewise, a 32-bit one. */
void write_word(Writer *writer, const char *target, const PtxOperand *operand);
/* The instruction, and the spans beside its results. */
void write_instruction(Writer *writer, int at);
/* Gives what follows the instruction's source line, for profilers and debuggers. */
void write_line(Writer *writer, int at);
void write_result_spans(Writer *writer, int at);

/* runs.c: writes a run of pure and memory instructions that starts at `at`, and gives its end. */
int write_run(Writer *writer, int at);

/* checks.c */
/* Jumps to the label that it gives, in the threads that do not run the instruction. */
int write_skip(Writer *writer, const PtxInstruction *instruction);
/* Narrows %q0 to the threads that run the instruction. */
void write_predication(Writer *writer, const PtxInstruction *instruction);

/* Sets %address, in the access's own space or else the generic one. */
void write_address(Writer *writer, const MemoryAccess *access, bool generic);

/* barriers.c */
#define BARRIERS SUPPORT_PREFIX "barriers"
void write_barrier(Writer *writer, int at);
/* For the instructions on an mbarrier and on its state. */
void write_mbarrier(Writer *writer, int at);
/* A kernel's first step, if it counts barriers. */
void write_barriers_reset(Writer *writer);
/* Tells the counted barriers that the threads which run the instruction wait or end, or that they go on. */
void write_stall(Writer *writer, const PtxInstruction *instruction, bool begins);

/* textures.c */
void write_texture_access(Writer *writer, int at);

/* support.c: writes what `users`, the text of the guarded functions, calls. */
void write_support(Text *out, const Guard *guard, const PtxProgram *support, const char *users);

/* calls.c */
void write_call(Writer *writer, int at);
/* Calls a support routine. Its arguments are registers or numbers, of 64 bits where `sizes` has an 8. */
void write_support_call(Writer *writer, const char *result, const char *name, const char *sizes,
                        const char *const *arguments);
/* A call whose `result` is this sets %start, %size and %tag. */
#define SPAN_RESULT "span"
/* Reports that check for the threads that run the instruction and for which %q0 holds. */
void write_conditional_failure(Writer *writer, int at, int check);
/* Reports that check, with no address, if the predicate holds. NULL stands for true. */
void write_failure(Writer *writer, const char *predicate, int at, int check);
/* Loads the field of the GuardLaunch at that offset, as a type such as "u32". */
void write_launch_field(Writer *writer, const char *type, const char *target, size_t offset);
void write_report(Writer *writer);
void write_poll(Writer *writer, int at);
/* Spends fuel, and polls once it has run out. */
void write_fuel_check(Writer *writer, int at, int amount);
/* %phase and %fuel go through the GuardThread into and out of a function. */
void write_save_counters(Writer *writer);
void write_load_counters(Writer *writer);
