/* Writes guarded functions to follow the text of their module. */
#include "guard/emit/writer.h"
#include "guard/plan/provable.h"

#include <inttypes.h>

enum { SLEEP_FUEL = 4096 };

bool is_left_to_prover(const Writer *writer, int at) {
    return variant_is_proved(writer->variant) && writer->plan->provable->by_prover[at];
}

/* ---- Heads and declarations ---- */

static void write_function_head(Text *out, const GuardRoutine *routine, GuardVariant variant) {
    const PtxFunction *function = routine->function;
    text_add(out, function->result_count > 0 ? ".func (" : ".func ");
    ptx_print_variables(out, function->results, function->result_count);
    text_format(out, "%s%s%s(", function->result_count > 0 ? ") " : "", function->name, function_suffix(variant));
    ptx_print_variables(out, function->params, function->param_count);
    text_format(out, "%s.param .b64 $thread", function->param_count > 0 ? ", " : "");
    for (int i = 0; i < function->param_count; i++)
        if (routine->takes_span[i])
            text_format(out, ", .param .b64 $start%d, .param .b64 $size%d, .param .b32 $tag%d", i, i, i);
    text_add(out, ")");
}

static void write_entry_head(Text *out, const GuardPlan *plan, GuardVariant variant) {
    const PtxFunction *entry = plan->entry;
    text_format(out, ".visible .entry %s(", plan->symbols[variant]);
    ptx_print_variables(out, entry->params, entry->param_count);
    text_format(out, "%s.param .align 8 .b8 $launch[%" PRIu32 "])", entry->param_count > 0 ? ", " : "",
                guard_params_size(plan, variant) - plan->launch_at);
    ptx_print_directives(out, entry);
    if (plan->register_limit && !ptx_find_directive(entry, "maxnreg"))
        text_format(out, "\n.maxnreg %d", plan->register_limit);
}

static void write_declarations(Writer *writer) {
    const GuardRoutine *routine = writer->routine;
    const PtxFunction *function = routine->function;
    ptx_print_registers(writer->out, function);
    for (int i = 0; i < function->variable_count; i++) {
        PtxVariable variable = *function->variables[i];
        if (variable.space == SPACE_PARAM) continue; /* it is declared with its call */
        if (variant_is_proved(writer->variant)) variable.align = lean_alignment(writer->plan->provable, &variable);
        ptx_print_variable(writer->out, &variable);
        EMIT(writer, ";\n");
    }
    EMIT(writer,
         ".reg .b64 %%a<8>, %%address, %%start, %%size, %%address_b, %%start_b, %%size_b, %%thread, %%outer_nodes;\n"
         ".reg .b32 %%w<4>, %%site, %%tag, %%tag_b, %%phase, %%fuel;\n.reg .pred %%q<2>, %%bad;\n");
    for (int i = 0; i < function->register_count; i++) {
        if (!routine->carried[i]) continue;
        EMIT(writer, ".reg .b64 %%start%d, %%size%d;\n.reg .b32 %%tag%d;\n", i, i, i);
        /* A register that is read before it is written must not find a span there that was never set. */
        write_span(writer, (Root){0}, SPACE_GENERIC, phrase("%d", i).text);
    }
    for (int i = 0; i < function->label_count; i++) {
        const PtxLabel *label = &function->labels[i];
        if (label->kind != LABEL_BRANCH_TARGETS) continue;
        EMIT(writer, PTX_LABEL ": .branchtargets", i);
        for (int k = 0; k < label->target_count; k++)
            EMIT(writer, "%s " PTX_LABEL, k > 0 ? "," : "", label->targets[k].index);
        EMIT(writer, ";\n");
    }
}

/* ---- Variables that a lookup may find ---- */

/* A parameter can be pointed at only if its address is made generic, or local. */
static bool parameter_escapes(const GuardRoutine *routine, const PtxVariable *variable) {
    for (int at = 0; at < routine->function->instruction_count; at++) {
        const PtxInstruction *instruction = &routine->function->instructions[at];
        if (instruction->opcode != OPCODE_CVTA) continue;
        Root base = operand_origin(routine, &instruction->operands[1]).base;
        if (same_root(base, (Root){ROOT_VARIABLE, variable->id, false})) return true;
    }
    return false;
}

static bool needs_node(const Writer *writer, const PtxVariable *variable) {
    if (variable->owner ? variable->owner != writer->routine->function : !writer->plan) return false;
    if (variable->space == SPACE_PARAM) return parameter_escapes(writer->routine, variable);
    return variable->space == SPACE_SHARED || variable->space == SPACE_LOCAL;
}

static void write_node(Writer *writer, const PtxVariable *variable) {
    write_span(writer, (Root){ROOT_VARIABLE, variable->id, false}, SPACE_GENERIC, "");
    EMIT(writer, ".local .align 8 .b8 $node%d[%zu];\nmov.u64 %%a0, $node%d;\ncvta.local.u64 %%a0, %%a0;\n",
         variable->id, sizeof(GuardNode), variable->id);
    EMIT(writer, "st.u64 [%%a0+%zu], %%start;\nst.u64 [%%a0+%zu], %%size;\n", offsetof(GuardNode, span.start),
         offsetof(GuardNode, span.size));
    EMIT(writer, "cvt.u64.u32 %%a1, %%tag;\nst.u64 [%%a0+%zu], %%a1;\n", offsetof(GuardNode, span.tag));
    EMIT(writer, "ld.u64 %%a1, [%%thread+%zu];\nst.u64 [%%a0+%zu], %%a1;\nst.u64 [%%thread+%zu], %%a0;\n",
         offsetof(GuardThread, nodes), offsetof(GuardNode, next), offsetof(GuardThread, nodes));
}

/* A function lists its own variables; a kernel also lists the module's shared ones that it or its callees use. */
static void write_nodes(Writer *writer, Arena *scratch) {
    const PtxProgram *program = writer->guard->program;
    const bool *mentioned = mentioned_variables(scratch, writer->guard, writer->routine);
    for (int id = 0; mentioned && id < program->variable_count; id++)
        if (mentioned[id] && needs_node(writer, program->variables[id])) write_node(writer, program->variables[id]);
}

/* ---- Entering and leaving ---- */

static void write_thread(Writer *writer) {
    EMIT(writer, ".local .align 16 .b8 $thread[%zu];\nmov.u64 %%thread, $thread;\ncvta.local.u64 %%thread, %%thread;\n",
         sizeof(GuardThread));
    for (size_t at = 0; at < sizeof(GuardLaunch); at += sizeof(GuardWord))
        EMIT(writer, "ld.param.u64 %%a0, [$launch+%zu];\nst.u64 [%%thread+%zu], %%a0;\n", at, at);
    EMIT(writer, "st.u64 [%%thread+%zu], 0;\nst.u32 [%%thread+%zu], 0;\n", offsetof(GuardThread, nodes),
         offsetof(GuardThread, depth));
}

/* Threads too brief to poll can still make a long launch. One warp of every few blocks polls as it starts, and
 * all read whether the launch was halted, through the cache, which the fence of a polling thread refreshes. So
 * every multiprocessor needs polling blocks. They are picked by a hash: brief blocks are dealt out in turn, so every
 * 64th would go to the same few (7 of an H100's 132). */
static void write_starting_poll(Writer *writer) {
    EMIT(writer, "ld.param.u16 %%w2, [$launch+%zu];\nsetp.eq.u32 %%q0, %%w2, 0;\n@%%q0 bra $started;\n",
         offsetof(GuardLaunch, poll_mask));
    EMIT(writer, "ld.param.u64 %%a0, [$launch+%zu];\nld.global.u64 %%a0, [%%a0+%zu];\n", offsetof(GuardLaunch, watch),
         offsetof(GuardWatch, faults.halted));
    EMIT(writer, "ld.param.u64 %%a1, [$launch+%zu];\nsetp.eq.u64 %%q0, %%a0, %%a1;\n@%%q0 exit;\n",
         offsetof(GuardLaunch, serial));
    EMIT(writer, "mov.u32 %%w0, %%ctaid.x;\nmov.u32 %%w1, %%ctaid.y;\nadd.s32 %%w0, %%w0, %%w1;\n"
                 "mov.u32 %%w1, %%ctaid.z;\nadd.s32 %%w0, %%w0, %%w1;\n"
                 "mul.lo.u32 %%w0, %%w0, 0x9e3779b1;\nshr.u32 %%w0, %%w0, 26;\nand.b32 %%w0, %%w0, %%w2;\n");
    EMIT(writer, "setp.ne.u32 %%q0, %%w0, 0;\n@%%q0 bra $started;\nmov.u32 %%w0, %%tid.z;\n");
    for (const char *axis = "yx"; *axis; axis++)
        EMIT(writer, "mov.u32 %%w1, %%ntid.%c;\nmov.u32 %%w2, %%tid.%c;\nmad.lo.u32 %%w0, %%w0, %%w1, %%w2;\n", *axis,
             *axis);
    EMIT(writer, "setp.ge.u32 %%q0, %%w0, 32;\n@%%q0 bra $started;\n");
    write_poll(writer, 0);
    EMIT(writer, "$started:\n");
}

static void write_depth_change(Writer *writer, int change) {
    if (!writer->routine->summary.recurses) return;
    EMIT(writer, "ld.u32 %%w0, [%%thread+%zu];\nadd.s32 %%w0, %%w0, %d;\nst.u32 [%%thread+%zu], %%w0;\n",
         offsetof(GuardThread, depth), change, offsetof(GuardThread, depth));
}

static void write_prologue(Writer *writer, Arena *scratch) {
    const Summary *summary = &writer->routine->summary;
    if (writer->plan) {
        EMIT(writer, "mov.b32 %%phase, 0;\nmov.b32 %%fuel, %d;\n", FULL_FUEL);
        if (writer->plan->counts_barriers) write_barriers_reset(writer);
        write_starting_poll(writer);
        if (summary->calls || summary->carries || writer->variant == VARIANT_OVERREAD) write_thread(writer);
        if (writer->plan->needs_tables) write_nodes(writer, scratch);
        return;
    }
    if (summary->recurses) EMIT(writer, ".local .align 4 .b8 $mark[4];\n");
    EMIT(writer, "ld.param.u64 %%thread, [$thread];\nld.u64 %%outer_nodes, [%%thread+%zu];\n",
         offsetof(GuardThread, nodes));
    write_load_counters(writer);
    if (writer->routine->gives_span) write_returned_span(writer, (Root){0});
    write_depth_change(writer, 1);
    write_nodes(writer, scratch);
}

static void write_epilogue(Writer *writer) {
    if (!writer->plan) {
        EMIT(writer, "st.u64 [%%thread+%zu], %%outer_nodes;\n", offsetof(GuardThread, nodes));
        write_save_counters(writer);
        write_depth_change(writer, -1);
    } else {
        write_stall(writer, &(PtxInstruction){.predicate = NO_REGISTER}, true);
    }
    EMIT(writer, "ret;\n");
}

/* ---- The body ---- */

void write_conditional_failure(Writer *writer, int at, int check) {
    write_predication(writer, &writer->routine->function->instructions[at]);
    write_failure(writer, "%q0", at, check);
}

/* Some GPUs take a lane that is missing from its own mask as an illegal instruction. */
static void write_lanes_check(Writer *writer, int at) {
    const PtxInstruction *instruction = &writer->routine->function->instructions[at];
    if (!checks_lanes(writer->routine, at)) return;
    EMIT(writer, "mov.u32 %%w0, %%lanemask_eq;\nand.b32 %%w0, %%w0, ");
    ptx_print_operand(writer->out, &instruction->operands[instruction->operand_count - 1]);
    EMIT(writer, ";\nsetp.eq.u32 %%q0, %%w0, 0;\n");
    write_conditional_failure(writer, at, CHECK_LANES);
}

/* Every loop has a backward jump, which is where it spends fuel. The polling variant tests what is left as a turn of a
 * proved loop begins, but not in an inner loop: with no further branch in it, the assembler can still unroll that. */
static void write_fuel_at_jump(Writer *writer, int at, int amount) {
    if (!is_left_to_prover(writer, at))
        write_fuel_check(writer, at, amount);
    else if (writer->variant == VARIANT_POLLING)
        EMIT(writer, "sub.s32 %%fuel, %%fuel, %d;\n", amount);
}

static void write_fuel_at_header(Writer *writer, int at) {
    const Cfg *cfg = &writer->routine->cfg;
    int block = cfg->block_of[at];
    if (writer->variant != VARIANT_POLLING || !cfg_starts_block(cfg, at) || cfg->blocks[block].loop != block) return;
    const Provable *provable = writer->plan->provable;
    if (provable_is_bounded(provable, block) && !provable_is_inner(provable, block)) write_fuel_check(writer, at, 0);
}

/* Whether it is arithmetic, or a load or store by which no thread could wait for another. */
static bool is_solitary(const GuardRoutine *routine, int at) {
    const PtxInstruction *instruction = &routine->function->instructions[at];
    if (instruction->opcode != OPCODE_LD && instruction->opcode != OPCODE_ST) return routine->roles[at] == ROLE_PURE;
    for (int i = 0; i < instruction->modifier_count; i++)
        if (is_among(instruction->modifiers[i], " volatile relaxed acquire release mmio cv ")) return false;
    return true;
}

/* Whether the instruction closes a tight loop: one block of solitary instructions, in no other loop of the kernel.
 * Lanes that leave a loop to poll rejoin the others late, which is harmless only there. */
static bool closes_tight_loop(const Writer *writer, int at) {
    const GuardRoutine *routine = writer->routine;
    int index = routine->cfg.block_of[at];
    const BasicBlock *block = &routine->cfg.blocks[index];
    if (!writer->plan || routine->cfg.is_irreducible || block->depth != 1 || routine->roles[at] != ROLE_BRANCH ||
        block->successor_count != 2 || !block->falls_through || block->successors[1] != index)
        return false;
    for (int i = block->first; i < at; i++)
        if (!is_solitary(routine, i)) return false;
    return true;
}

/* The loop's own branch also tests the fuel, and the poll comes after it. A poll inside the loop would cost each turn a
 * second branch, a point of reconvergence, and the saving of predicates round the call. */
static void write_tight_jump(Writer *writer, int at, int amount) {
    const PtxInstruction *branch = &writer->routine->function->instructions[at];
    int start = branch->operands[0].index;
    EMIT(writer, "sub.s32 %%fuel, %%fuel, %d;\nsetp.le.u32 %%q0, %%fuel, %d;\n", amount, FULL_FUEL);
    write_predication(writer, branch);
    EMIT(writer, "@%%q0 bra " PTX_LABEL ";\n", start);
    int done = write_skip(writer, branch);
    write_poll(writer, at);
    EMIT(writer, "mov.b32 %%fuel, %d;\nbra " PTX_LABEL ";\n$G%d:\n", FULL_FUEL, start, done);
}

static void write_jump(Writer *writer, int at) {
    const PtxInstruction *instruction = &writer->routine->function->instructions[at];
    int reach = branch_reach(writer->routine, at);
    if (reach > 0 && !is_left_to_prover(writer, at) && closes_tight_loop(writer, at)) {
        write_tight_jump(writer, at, reach);
        return;
    }
    if (reach > 0) write_fuel_at_jump(writer, at, reach);
    if (writer->routine->roles[at] == ROLE_SWITCH) {
        EMIT(writer, "setp.ge.u32 %%q0, ");
        ptx_print_operand(writer->out, &instruction->operands[0]);
        EMIT(writer, ", %d;\n", writer->routine->function->labels[instruction->operands[1].index].target_count);
        write_conditional_failure(writer, at, CHECK_TRAP);
    }
    ptx_print_instruction(writer->out, instruction);
}

/* Gives the next instruction to write. */
static int write_step(Writer *writer, int at) {
    const PtxInstruction *instruction = &writer->routine->function->instructions[at];
    write_line(writer, at);
    write_fuel_at_header(writer, at);
    switch (writer->routine->roles[at]) {
    case ROLE_PURE:
    case ROLE_MEMORY: return write_run(writer, at);
    case ROLE_BRANCH:
    case ROLE_SWITCH: write_jump(writer, at); break;
    case ROLE_CALL: write_call(writer, at); break;
    case ROLE_HINT: break;
    case ROLE_RETURN:
        ptx_print_predicate(writer->out, instruction);
        EMIT(writer, writer->plan && !writer->plan->counts_barriers ? "ret;\n" : "bra $leave;\n");
        break;
    case ROLE_EXIT:
        write_stall(writer, instruction, true);
        write_instruction(writer, at);
        break;
    case ROLE_TRAP:
        EMIT(writer, "setp.eq.u32 %%q0, 0, 0;\n");
        write_conditional_failure(writer, at, ptx_is_grid_trap(instruction) ? CHECK_GRID : CHECK_TRAP);
        break;
    case ROLE_TEXTURE: write_texture_access(writer, at); break;
    case ROLE_BARRIER: write_barrier(writer, at); break;
    default:
        write_lanes_check(writer, at);
        write_instruction(writer, at);
        if (instruction->opcode == OPCODE_NANOSLEEP) EMIT(writer, "sub.s32 %%fuel, %%fuel, %d;\n", SLEEP_FUEL);
    }
    return at + 1;
}

static void write_labels(Writer *writer, int at) {
    const PtxFunction *function = writer->routine->function;
    for (int i = 0; i < function->label_count && cfg_starts_block(&writer->routine->cfg, at); i++)
        if (function->labels[i].kind == LABEL_CODE && function->labels[i].at == at) EMIT(writer, PTX_LABEL ":\n", i);
    const char *pragma = at < function->instruction_count ? function->instructions[at].pragma : NULL;
    if (pragma && strcmp(pragma, "nounroll") == 0) EMIT(writer, ".pragma \"nounroll\";\n");
}

static void write_body(Text *out, Writer *writer) {
    const PtxFunction *function = writer->routine->function;
    Arena scratch = {0};
    writer->out = &writer->hot;
    writer->read_in = ARENA_NEW(&scratch, uint32_t, function->register_count + 1);
    writer->written_in = ARENA_NEW(&scratch, uint32_t, function->register_count + 1);
    write_declarations(writer);
    write_prologue(writer, &scratch);
    for (int at = 0; at < function->instruction_count && !scratch.exhausted; at = write_step(writer, at))
        write_labels(writer, at);
    write_labels(writer, function->instruction_count);
    EMIT(writer, "$leave:\n");
    write_epilogue(writer);
    writer->out = &writer->cold;
    write_report(writer);

    out->exhausted |= scratch.exhausted || writer->hot.exhausted || writer->cold.exhausted;
    if (!out->exhausted) text_format(out, "\n{\n%s%s}\n", writer->hot.bytes, writer->cold.bytes);
    text_free(&writer->hot);
    text_free(&writer->cold);
    arena_free(&scratch);
}

/* ---- The module ---- */

/* Those of a kernel's variants that are to be written; for a function, the forms of it that they call. */
static GuardVariants routine_variants(const Guard *guard, const GuardRoutine *routine, GuardVariants wanted) {
    if (routine->function->is_kernel) return guard_variants(&guard->plans[routine->function->id], wanted);
    GuardVariants callers = 0, overread = 1U << VARIANT_OVERREAD;
    for (int id = 0; id < guard->program->function_count && routine->function->is_defined; id++)
        if (routine_uses(&guard->routines[id], routine)) callers |= guard_variants(&guard->plans[id], wanted);
    return (callers & overread) | (callers & ~overread ? 1U << VARIANT_DENSE : 0);
}

static void write_routine(Text *heads, Text *bodies, const Guard *guard, const GuardRoutine *routine,
                          GuardVariant variant) {
    const GuardPlan *plan = routine->function->is_kernel ? &guard->plans[routine->function->id] : NULL;
    if (plan) {
        write_entry_head(bodies, plan, variant);
    } else {
        write_function_head(heads, routine, variant);
        text_add(heads, ";\n");
        write_function_head(bodies, routine, variant);
    }
    write_body(bodies, &(Writer){.guard = guard, .routine = routine, .plan = plan, .variant = variant});
}

void guard_write(Text *out, const Guard *guard, const PtxProgram *support, GuardVariants wanted) {
    Text heads = {0}, code = {0};
    text_add(&code, "\n");
    for (int id = 0; id < guard->program->function_count; id++) {
        GuardVariants variants = routine_variants(guard, &guard->routines[id], wanted);
        for (GuardVariant variant = 0; variant < VARIANT_COUNT; variant++)
            if (variants >> variant & 1) write_routine(&heads, &code, guard, &guard->routines[id], variant);
    }
    out->exhausted |= heads.exhausted || code.exhausted;
    text_add(out, "\n");
    if (!code.exhausted) write_support(out, guard, support, code.bytes);
    if (heads.length > 0) text_add_bytes(out, heads.bytes, heads.length);
    text_add_bytes(out, code.bytes, code.length);
    text_free(&heads);
    text_free(&code);
}
