/* Writes calls: those that the function makes, and those to the support routines. */
#include "guard/emit/writer.h"

#include <inttypes.h>

enum { CALL_FUEL = 64, PRINTF_FUEL = 4096 };

static void write_argument(Writer *writer, int number, int bits, const char *value) {
    EMIT(writer, ".param .b%d $a%d;\nst.param.b%d [$a%d], %s;\n", bits, number, bits, number, value);
}

void write_support_call(Writer *writer, const char *result, const char *name, const char *sizes,
                        const char *const *arguments) {
    bool gives_span = result && strcmp(result, SPAN_RESULT) == 0;
    EMIT(writer, "{\n");
    for (int i = 0; sizes[i]; i++) write_argument(writer, i, sizes[i] == '8' ? 64 : 32, arguments[i]);
    if (gives_span)
        EMIT(writer, ".param .align 8 .b8 $result[%zu];\n", sizeof(GuardSpan));
    else if (result)
        EMIT(writer, ".param .b64 $result;\n");
    EMIT(writer, "call %s" SUPPORT_PREFIX "%s, (", result ? "($result), " : "", name);
    for (int i = 0; sizes[i]; i++) EMIT(writer, "%s$a%d", i > 0 ? ", " : "", i);
    EMIT(writer, ");\n");
    if (gives_span) {
        EMIT(writer, "ld.param.b64 %%start, [$result+%zu];\nld.param.b64 %%size, [$result+%zu];\n",
             offsetof(GuardSpan, start), offsetof(GuardSpan, size));
        EMIT(writer, "ld.param.b32 %%tag, [$result+%zu];\n", offsetof(GuardSpan, tag));
    } else if (result) {
        EMIT(writer, "ld.param.b64 %s, [$result];\n", result);
    }
    EMIT(writer, "}\n");
}

void write_launch_field(Writer *writer, const char *type, const char *target, size_t offset) {
    EMIT(writer, "ld%s.%s %s, [%s+%zu];\n", writer->plan ? ".param" : "", type, target,
         writer->plan ? "$launch" : "%thread", offset);
}

static void write_launch_fields(Writer *writer) {
    write_launch_field(writer, "u64", "%a4", offsetof(GuardLaunch, watch));
    write_launch_field(writer, "u64", "%a5", offsetof(GuardLaunch, serial));
    write_launch_field(writer, "u64", "%a6", offsetof(GuardLaunch, timeout));
    write_launch_field(writer, "u32", "%w3", offsetof(GuardLaunch, module));
}

void write_report(Writer *writer) {
    EMIT(writer, "$report:\n");
    write_launch_fields(writer);
    write_support_call(writer, NULL, "report", "884448884",
                       (const char *[]){"%a4", "%a5", "%w3", "%phase", "%site", "%address", "%start", "%size", "%tag"});
    EMIT(writer, "exit;\n");
}

void write_failure(Writer *writer, const char *predicate, int at, int check) {
    int label = writer->label_count++;
    if (predicate) EMIT(writer, "@%s ", predicate);
    EMIT(writer, "bra $G%d;\n", label);
    writer->out = &writer->cold;
    EMIT(writer, "$G%d:\nmov.b32 %%site, %" PRIu32 ";\nmov.b64 %%address, 0;\n", label, site_number(writer, at, check));
    write_span(writer, (Root){0}, SPACE_GENERIC, "");
    EMIT(writer, "bra $report;\n");
    writer->out = &writer->hot;
}

void write_poll(Writer *writer, int at) {
    write_launch_fields(writer);
    Phrase site = phrase("%" PRIu32, site_number(writer, at, 0));
    write_support_call(writer, "%a0", "poll", "88844", (const char *[]){"%a4", "%a5", "%a6", "%w3", site.text});
    EMIT(writer, "setp.ne.u64 %%q0, %%a0, 0;\n@%%q0 exit;\n");
}

/* The test is unsigned, so that it holds however far an inner loop has overdrawn the fuel. */
void write_fuel_check(Writer *writer, int at, int amount) {
    int label = writer->label_count;
    writer->label_count += 2;
    EMIT(writer, "sub.s32 %%fuel, %%fuel, %d;\nsetp.gt.u32 %%q0, %%fuel, %d;\n", amount, FULL_FUEL);
    EMIT(writer, "@%%q0 bra $G%d;\n$G%d:\n", label, label + 1);
    writer->out = &writer->cold;
    EMIT(writer, "$G%d:\n", label);
    write_poll(writer, at);
    EMIT(writer, "mov.b32 %%fuel, %d;\nbra $G%d;\n", FULL_FUEL, label + 1);
    writer->out = &writer->hot;
}

void write_save_counters(Writer *writer) {
    EMIT(writer, "st.u32 [%%thread+%zu], %%phase;\nst.u32 [%%thread+%zu], %%fuel;\n", offsetof(GuardThread, phase),
         offsetof(GuardThread, fuel));
}

void write_load_counters(Writer *writer) {
    EMIT(writer, "ld.u32 %%phase, [%%thread+%zu];\nld.u32 %%fuel, [%%thread+%zu];\n", offsetof(GuardThread, phase),
         offsetof(GuardThread, fuel));
}

/* ---- The function's own calls ---- */

static bool lists(PtxOperands list, const PtxVariable *variable) {
    for (int i = 0; i < list.count; i++)
        if (list.items[i].variable == variable) return true;
    return false;
}

/* Nothing may come between a call and the instructions that pass its values, so all are written here. */
static void write_transfers(Writer *writer, int at, PtxOperands list, int step) {
    const GuardRoutine *routine = writer->routine;
    int end = at + step;
    while (end >= 0 && end < routine->function->instruction_count && routine->roles[end] != ROLE_CALL) end += step;
    for (int i = MIN(at, end) + 1; i < MAX(at, end); i++)
        if (lists(list, call_variable(routine, i))) write_instruction(writer, i);
}

static void write_opening(Writer *writer, const PtxCall *call) {
    EMIT(writer, "{\n");
    for (int i = 0; i < call->arguments.count + call->results.count; i++) {
        bool is_result = i >= call->arguments.count;
        const PtxOperand *item =
            is_result ? &call->results.items[i - call->arguments.count] : &call->arguments.items[i];
        ptx_print_variable(writer->out, item->variable);
        EMIT(writer, ";\n");
    }
}

/* `extra` counts the guard's own arguments, which are already stored. */
static void write_closing(Writer *writer, int at, const PtxCall *call, const PtxFunction *callee, int extra) {
    write_transfers(writer, at, call->arguments, -1);
    EMIT(writer, "call ");
    if (call->results.count > 0) {
        EMIT(writer, "(");
        ptx_print_operands(writer->out, call->results.items, call->results.count, ", ");
        EMIT(writer, "), ");
    }
    EMIT(writer, "%s%s, (", callee->name, callee->is_defined ? function_suffix(writer->variant) : "");
    ptx_print_operands(writer->out, call->arguments.items, call->arguments.count, ", ");
    for (int i = 0; i < extra; i++) EMIT(writer, "%s$a%d", i + call->arguments.count > 0 ? ", " : "", i);
    EMIT(writer, ");\n");
    write_transfers(writer, at, call->results, 1);
    EMIT(writer, "}\n");
}

static Root argument_holder(const Writer *writer, int at, const PtxOperand *argument) {
    const PtxOperand *value = argument_value(writer->routine, at, argument);
    return value ? span_holder(writer->routine, value) : (Root){0};
}

static void write_guarded_call(Writer *writer, int at, const PtxCall *call, const GuardRoutine *callee) {
    write_opening(writer, call);
    int extra = 0;
    write_argument(writer, extra++, 64, "%thread");
    for (int i = 0; i < call->arguments.count; i++) {
        if (!callee->takes_span[i]) continue;
        write_span(writer, argument_holder(writer, at, &call->arguments.items[i]), SPACE_GENERIC, "");
        write_argument(writer, extra++, 64, "%start");
        write_argument(writer, extra++, 64, "%size");
        write_argument(writer, extra++, 32, "%tag");
    }
    write_closing(writer, at, call, callee->function, extra);
}

/* A pointer holds the address of a function as it was written, so it only selects among direct calls. */
static void write_dispatch(Writer *writer, int at, const PtxCall *call) {
    int done = writer->label_count++;
    for (int id = 0; id < writer->guard->program->function_count; id++) {
        const GuardRoutine *callee = &writer->guard->routines[id];
        if (!call_reaches(call, callee)) continue;
        int next = writer->label_count++;
        EMIT(writer, "mov.u64 %%a0, %s;\nsetp.ne.u64 %%q0, %%a0, " PTX_REGISTER ";\n@%%q0 bra $G%d;\n",
             callee->function->name, call->target->index, next);
        write_guarded_call(writer, at, call, callee);
        EMIT(writer, "bra $G%d;\n$G%d:\n", done, next);
    }
    write_failure(writer, NULL, at, CHECK_CALL);
    EMIT(writer, "$G%d:\n", done);
}

/* The GuardThread lies in the kernel's frame, so its distance from this frame is the stack that is in use. */
static void write_stack_check(Writer *writer, int at) {
    EMIT(writer, "mov.u64 %%a0, $mark;\ncvta.local.u64 %%a0, %%a0;\nsub.s64 %%a0, %%thread, %%a0;\n");
    EMIT(writer, "setp.gt.s64 %%q0, %%a0, %d;\n", STACK_BUDGET);
    EMIT(writer, "ld.u32 %%w0, [%%thread+%zu];\nsetp.ge.or.u32 %%q0, %%w0, %d, %%q0;\n", offsetof(GuardThread, depth),
         DEEPEST_RECURSION);
    write_failure(writer, "%q0", at, CHECK_STACK);
}

static void write_argument_value(Writer *writer, const char *target, int at, const PtxOperand *argument) {
    const PtxOperand *value = argument_value(writer->routine, at, argument);
    write_value(writer, target, value ? value : &(PtxOperand){.kind = OPERAND_INTEGER});
}

/* The span names the variable that holds the condition's text, and the line takes the address's place. */
static void write_assertion(Writer *writer, int at, const PtxCall *call) {
    write_span(writer, argument_holder(writer, at, &call->arguments.items[0]), SPACE_GLOBAL, "");
    write_argument_value(writer, "%address", at, &call->arguments.items[2]);
    EMIT(writer, "mov.b32 %%site, %" PRIu32 ";\nbra $report;\n", site_number(writer, at, CHECK_ASSERT));
}

static void write_allocation(Writer *writer, int at, const PtxCall *call) {
    write_opening(writer, call);
    write_argument(writer, 0, 64, "%thread");
    write_transfers(writer, at, call->arguments, -1);
    EMIT(writer, "call (");
    ptx_print_operands(writer->out, call->results.items, call->results.count, ", ");
    EMIT(writer, "), " SUPPORT_PREFIX "malloc, (");
    ptx_print_operands(writer->out, call->arguments.items, call->arguments.count, ", ");
    EMIT(writer, ", $a0);\n");
    write_transfers(writer, at, call->results, 1);
    EMIT(writer, "}\n");
}

/* Lets a support routine look at the arguments of printf or free before the real call. */
static void write_inspection(Writer *writer, int at, const PtxCall *call, const char *name, const char *sizes) {
    Phrase site = phrase("%" PRIu32, site_number(writer, at, 0));
    for (int i = 0; i < call->arguments.count; i++)
        write_argument_value(writer, i == 0 ? "%a0" : "%a1", at, &call->arguments.items[i]);
    write_save_counters(writer);
    write_support_call(writer, NULL, name, sizes, (const char *[]){"%thread", site.text, "%a0", "%a1"});
    write_opening(writer, call);
    write_closing(writer, at, call, call->callee, 0);
    EMIT(writer, "sub.s32 %%fuel, %%fuel, %d;\n", PRINTF_FUEL);
}

void write_call(Writer *writer, int at) {
    PtxCall call = ptx_call(&writer->routine->function->instructions[at]);
    switch (call.service) {
    case SERVICE_ASSERT: write_assertion(writer, at, &call); return;
    case SERVICE_MALLOC: write_allocation(writer, at, &call); return;
    case SERVICE_PRINTF: write_inspection(writer, at, &call, "inspect_printf", "8488"); return;
    case SERVICE_FREE: write_inspection(writer, at, &call, "inspect_free", "848"); return;
    case SERVICE_NONE: break;
    }
    if (writer->routine->summary.recurses) write_stack_check(writer, at);
    write_fuel_check(writer, at, CALL_FUEL);
    write_save_counters(writer);
    if (call.callee)
        write_guarded_call(writer, at, &call, &writer->guard->routines[call.callee->id]);
    else
        write_dispatch(writer, at, &call);
    write_load_counters(writer);
}
