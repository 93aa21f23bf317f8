/* Writes barriers. One of the whole block stays as it is, since the hardware releases it when a faulting thread exits.
 * One with a thread count would wait for that thread for ever, and an mbarrier that is misused may lose the context. So
 * those become calls to the routines of device/guarded/barriers.cuh, which wait by spinning, and poll as they do. */
#include "guard/emit/writer.h"
#include "guard/plan/provable.h"

#include <inttypes.h>

void write_barriers_reset(Writer *writer) {
    EMIT(writer, "mov.b32 %%w0, 0;\n");
    for (size_t at = 0; at < sizeof(GuardBarriers); at += 16)
        EMIT(writer, "st.shared.v4.u32 [" BARRIERS "+%zu], {%%w0, %%w0, %%w0, %%w0};\n", at);
    EMIT(writer, "bar.sync 0;\n");
}

void write_stall(Writer *writer, const PtxInstruction *instruction, bool begins) {
    if (!(writer->plan ? writer->plan->counts_barriers : writer->routine->summary.counts_barriers)) return;
    ptx_print_predicate(writer->out, instruction);
    EMIT(writer, "red.shared.add.u32 [" BARRIERS "+%zu], %d;\n", offsetof(GuardBarriers, stalled), begins ? STALL : -1);
}

/* Writes `operation`, then the instruction's result, if it keeps one, and then `sources`. */
static void write_result(Writer *writer, const PtxInstruction *instruction, const char *operation,
                         const char *sources) {
    if (ptx_results(instruction).count > 0)
        EMIT(writer, "%s " PTX_REGISTER ", %s;\n", operation, instruction->operands->index, sources);
}

/* The routine counts votes. That all are true is asked as: none is false. */
static void write_counted_barrier(Writer *writer, int at) {
    const PtxInstruction *barrier = &writer->routine->function->instructions[at];
    const PtxOperand *vote = &barrier->operands[barrier->operand_count - 1];
    bool asks_all = ptx_has_modifier(barrier, "and");
    int skip = write_skip(writer, barrier);
    write_word(writer, "%w0", barrier_number(barrier));
    write_word(writer, "%w1", barrier_count(barrier));
    EMIT(writer, "mov.b32 %%w2, %d;\n", barrier->opcode == OPCODE_BAR_ARRIVE ? BARRIER_ARRIVES : BARRIER_WAITS);
    if (barrier->opcode == OPCODE_BAR_RED)
        EMIT(writer, "@%s" PTX_REGISTER " mov.b32 %%w2, %d;\n", vote->negated != asks_all ? "!" : "", vote->index,
             BARRIER_VOTES_YES);
    EMIT(writer, "mov.u64 %%a0, " BARRIERS ";\ncvta.shared.u64 %%a0, %%a0;\n");
    write_save_counters(writer);
    Phrase site = phrase("%" PRIu32, site_number(writer, at, 0));
    write_support_call(writer, "%a0", "counted_barrier", "848444",
                       (const char *[]){"%thread", site.text, "%a0", "%w0", "%w1", "%w2"});
    if (ptx_has_modifier(barrier, "popc"))
        write_result(writer, barrier, "cvt.u32.u64", "%a0");
    else
        write_result(writer, barrier, asks_all ? "setp.eq.u64" : "setp.ne.u64", "%a0, 0");
    EMIT(writer, "$G%d:\n", skip);
}

void write_barrier(Writer *writer, int at) {
    const PtxInstruction *barrier = &writer->routine->function->instructions[at];
    if (barrier_number(barrier)->kind != OPERAND_INTEGER) {
        write_word(writer, "%w0", barrier_number(barrier));
        EMIT(writer, "setp.ge.u32 %%q0, %%w0, %d;\n", BLOCK_BARRIERS);
        write_conditional_failure(writer, at, CHECK_BARRIER_NUMBER);
    }
    if (barrier_count(barrier)) {
        write_counted_barrier(writer, at);
    } else {
        write_stall(writer, barrier, true);
        write_instruction(writer, at);
        write_stall(writer, barrier, false);
    }
    EMIT(writer, "add.s32 %%phase, %%phase, 1;\n");
}

/* ---- mbarriers ---- */

/* try_wait may block for a while. Here it takes that many looks, and spends that much fuel if they all fail. */
enum { PATIENT_LOOKS = 32, PATIENT_FUEL = 1024 };

/* Reports the mistake that %a0 holds, if any, with %w0 as its count. It stays in line, because the overread variant
 * writes a second copy of the instruction in the cold part. */
static void write_mistake_report(Writer *writer, int at) {
    int passed = writer->label_count++;
    EMIT(writer, "setp.lt.u64 %%q0, %%a0, %#llx;\n@%%q0 bra $G%d;\n", MBARRIER_MISTAKE, passed);
    EMIT(writer, "cvt.u32.u64 %%site, %%a0;\nadd.s32 %%site, %%site, %" PRIu32 ";\ncvt.u64.u32 %%address, %%w0;\n",
         site_number(writer, at, 0));
    write_span(writer, (Root){0}, SPACE_GENERIC, "");
    EMIT(writer, "bra $report;\n$G%d:\n", passed);
}

/* Sets %w1 to the mbarrier's address in shared memory, and %w0 to 0. */
static void write_mbarrier_address(Writer *writer, int at, const MemoryAccess *access) {
    write_address(writer, access, false);
    EMIT(writer, "mov.b32 %%w0, 0;\n");
    if (access->space != SPACE_SHARED) {
        EMIT(writer, "isspacep.shared %%q0, %%address;\nselp.b64 %%a0, 0, %#llx, %%q0;\n",
             MBARRIER_MISTAKE | CHECK_MBARRIER_UNSET);
        write_mistake_report(writer, at);
        EMIT(writer, "cvta.to.shared.u64 %%address, %%address;\n");
    }
    EMIT(writer, "cvt.u32.u64 %%w1, %%address;\n");
}

/* The routine's arguments are %w1, %w0 and `option`, or as many of them as `sizes` lists. Its result is in %a0. */
static void write_mbarrier_call(Writer *writer, int at, const char *name, const char *sizes, int option) {
    Phrase last = phrase("%d", option);
    write_support_call(writer, "%a0", name, sizes, (const char *[]){"%w1", "%w0", last.text});
    write_mistake_report(writer, at);
}

/* A loop that the prover has bounded may never poll, so nothing in it may block. */
static bool may_block(const Writer *writer, int at) {
    if (writer->routine->function->instructions[at].opcode != OPCODE_MBARRIER_TRY_WAIT) return false;
    return !variant_is_proved(writer->variant) ||
           !provable_is_bounded(writer->plan->provable, writer->routine->cfg.block_of[at]);
}

static void write_mbarrier_test(Writer *writer, int at) {
    const PtxInstruction *instruction = &writer->routine->function->instructions[at];
    bool blocks = may_block(writer, at);
    write_value(writer, "%a0", &instruction->operands[2]);
    EMIT(writer, "shr.u64 %%a0, %%a0, %d;\ncvt.u32.u64 %%w0, %%a0;\n",
         ptx_has_modifier(instruction, "parity") ? 0 : 32);
    write_mbarrier_call(writer, at, "mbarrier_test", "444", blocks ? PATIENT_LOOKS : 1);
    write_result(writer, instruction, "setp.ne.u64", "%a0, 0");
    EMIT(writer, "cvt.u32.u64 %%w0, %%a0;\nadd.s32 %%phase, %%phase, %%w0;\n");
    if (blocks) EMIT(writer, "setp.eq.u32 %%q0, %%w0, 0;\n@%%q0 sub.s32 %%fuel, %%fuel, %d;\n", PATIENT_FUEL);
}

static void write_mbarrier_step(Writer *writer, int at) {
    const PtxInstruction *instruction = &writer->routine->function->instructions[at];
    const PtxOperand *operands = instruction->operands, one = {.kind = OPERAND_INTEGER, .value = 1};
    switch (instruction->opcode) {
    case OPCODE_MBARRIER_INIT:
        write_word(writer, "%w0", &operands[1]);
        write_mbarrier_call(writer, at, "mbarrier_init", "44", 0);
        break;
    case OPCODE_MBARRIER_INVAL: write_mbarrier_call(writer, at, "mbarrier_invalidate", "4", 0); break;
    case OPCODE_MBARRIER_ARRIVE:
    case OPCODE_MBARRIER_ARRIVE_DROP:
        write_word(writer, "%w0", instruction->operand_count > 2 ? &operands[2] : &one);
        write_mbarrier_call(writer, at, "mbarrier_arrive", "444", instruction->opcode == OPCODE_MBARRIER_ARRIVE_DROP);
        write_result(writer, instruction, "mov.b64", "%a0");
        break;
    case OPCODE_CP_ASYNC_MBARRIER:
        /* Once the copies have landed, only .noinc is left with an arrival to make. */
        EMIT(writer, "cp.async.wait_all;\nmov.b32 %%w0, %d;\n", ptx_has_modifier(instruction, "noinc"));
        write_mbarrier_call(writer, at, "mbarrier_arrive", "444", 0);
        break;
    default: write_mbarrier_test(writer, at);
    }
}

void write_mbarrier(Writer *writer, int at) {
    const PtxInstruction *instruction = &writer->routine->function->instructions[at];
    MemoryAccess accesses[MOST_ACCESSES];
    int skip = write_skip(writer, instruction);
    if (ptx_accesses(instruction, accesses) == 0) {
        write_value(writer, "%a0", &instruction->operands[1]);
        write_result(writer, instruction, "cvt.u32.u64", "%a0"); /* the pending count of a state */
    } else {
        write_mbarrier_address(writer, at, accesses);
        write_mbarrier_step(writer, at);
    }
    EMIT(writer, "$G%d:\n", skip);
}
