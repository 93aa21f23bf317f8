/* A libFuzzer target for the PTX parser. */
#include "invariants.h"

static void check_operands(const PtxProgram *program, const PtxFunction *function, const PtxOperand *operands,
                           int count) {
    for (int i = 0; i < count; i++) {
        const PtxOperand *operand = &operands[i];
        switch (operand->kind) {
        case OPERAND_REGISTER: require(operand->index >= 0 && operand->index < function->register_count); break;
        case OPERAND_LABEL: require(operand->index >= 0 && operand->index < function->label_count); break;
        case OPERAND_VARIABLE: require(program->variables[operand->variable->id] == operand->variable); break;
        case OPERAND_FUNCTION: require(program->functions[operand->function->id] == operand->function); break;
        case OPERAND_SPECIAL: require_text(operand->name); break;
        case OPERAND_ADDRESS:
        case OPERAND_VECTOR: require(operand->item_count > 0); break;
        default: break;
        }
        check_operands(program, function, operand->items, operand->item_count);
    }
}

static void check_function(const PtxProgram *program, const PtxFunction *function) {
    for (int i = 0; i < function->instruction_count; i++) {
        const PtxInstruction *instruction = &function->instructions[i];
        require(instruction->predicate < function->register_count);
        for (int j = 0; j < instruction->modifier_count; j++) require_text(instruction->modifiers[j]);
        for (const PtxLocation *at = instruction->location; at; at = at->inlined_at) require_text(at->file->name);
        check_operands(program, function, instruction->operands, instruction->operand_count);
    }
    for (int i = 0; i < function->label_count; i++) {
        require(function->labels[i].at <= function->instruction_count);
        check_operands(program, function, function->labels[i].targets, function->labels[i].target_count);
    }
}

static void check_variable(const PtxVariable *variable) {
    require(variable->initial_size <= variable->size && variable->align > 0);
    for (int i = 0; i < variable->relocation_count; i++)
        require(variable->relocations[i].at + (uint64_t)variable->relocations[i].size <= variable->initial_size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Arena arena = {0};
    Error error;
    const PtxProgram *program = ptx_parse(&arena, (const char *)data, size, &error);
    if (program) {
        for (int i = 0; i < program->function_count; i++) check_function(program, program->functions[i]);
        for (int i = 0; i < program->variable_count; i++) check_variable(program->variables[i]);
        check_debug_info(&arena, program);
    }
    arena_free(&arena);
    return 0;
}
