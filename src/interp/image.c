/* Lays out one build of a module: its variables, its frames' words, and each kernel's shared memory. */
#include "interp/image.h"

static uint32_t add_object(CodeImage *image, Object object) {
    return ARENA_APPEND(&image->arena, image->objects, image->object_count, object) ? image->object_count - 1
                                                                                    : NO_OBJECT;
}

static void place_words(CodeImage *image, const PtxVariable *variable) {
    uint32_t *size = &image->local_sizes[variable->owner->id];
    uint64_t offset = MIN(round_up(*size, MAX(variable->align, WORD)), OVERSIZED);
    image->places[variable->id].offset = (uint32_t)offset;
    *size = (uint32_t)MIN(offset + round_up(MIN(variable->size, OVERSIZED), WORD), OVERSIZED);
}

static void place_local(CodeImage *image, const DebugInfo *debug, const PtxVariable *variable) {
    VariablePlace *place = &image->places[variable->id];
    place_words(image, variable);
    Object whole = {.space = SPACE_LOCAL, .variable = variable, .size = variable->size, .offset = place->offset};
    place->object = add_object(image, whole);
    for (int i = 0; debug && strstr(variable->name, "__local_depot") && i < debug->local_count; i++) {
        const DebugLocal *local = &debug->locals[i];
        if (strcmp(local->function, variable->owner->name) != 0 || local->type->size > variable->size ||
            local->offset > variable->size - local->type->size)
            continue;
        add_object(image, (Object){SPACE_LOCAL, variable, local->name, local->type->size,
                                   ctype_element_size(local->type), place->offset + local->offset, NULL});
    }
    place->object_count = image->object_count - place->object;
}

static void place_variable(CodeImage *image, const DebugInfo *debug, const PtxVariable *variable) {
    const DebugVariable *described = debug ? debug_find_variable(debug, variable->name) : NULL;
    Object object = {.space = variable->space, .variable = variable, .size = variable->size};
    if (described) {
        object.name = described->name;
        object.element_size = ctype_element_size(described->type);
    }
    image->places[variable->id] = (VariablePlace){add_object(image, object), 1, 0};
}

/* By name, so that a pointer stored by one build calls the same function in the other. */
static uint64_t function_address(const char *name) {
    return FUNCTION_WINDOW + (hash_text(0, name) << 4) % WINDOW_SIZE;
}

static bool lay_out(CodeImage *image, const DebugInfo *debug) {
    const PtxProgram *program = image->program;
    size_t functions = (size_t)program->function_count + 1;
    image->places = ARENA_NEW(&image->arena, VariablePlace, (size_t)program->variable_count + 1);
    image->routines = ARENA_NEW(&image->arena, DecodedRoutine *, functions);
    image->local_sizes = ARENA_NEW(&image->arena, uint32_t, functions);
    image->function_addresses = ARENA_NEW(&image->arena, uint64_t, functions);
    add_object(image, (Object){0});
    static const PtxVariable reserved = {.name = RESERVED_REGISTER, .space = SPACE_SHARED, .align = 16};
    add_object(image, (Object){.space = SPACE_SHARED, .variable = &reserved, .size = RESERVED_BYTES});
    if (image->arena.exhausted) return false;
    for (int i = 0; i < program->variable_count; i++) {
        const PtxVariable *variable = program->variables[i];
        if (variable->space == SPACE_LOCAL && variable->owner) place_local(image, debug, variable);
        if (variable->space != SPACE_LOCAL && variable->space != SPACE_PARAM) place_variable(image, debug, variable);
    }
    for (int i = 0; i < program->function_count; i++) {
        const PtxFunction *function = program->functions[i];
        image->function_addresses[i] = function_address(function->name);
        if (function->is_kernel || !function->is_defined) continue;
        for (int k = 0; k < function->param_count; k++) place_words(image, function->params[k]);
        for (int k = 0; k < function->result_count; k++) place_words(image, function->results[k]);
    }
    return !image->arena.exhausted;
}

static bool needs_allocation(const Object *object) {
    return object->space == SPACE_GLOBAL || object->space == SPACE_CONST;
}

/* The compiler numbers its own constants, such as `$str$1`, differently in each build. */
static bool are_one_variable(const PtxVariable *a, const PtxVariable *b) {
    return strcmp(a->name, b->name) == 0 && a->size == b->size && a->initial_size == b->initial_size &&
           !strchr(a->name, '$') && (!a->initial_size || memcmp(a->initial, b->initial, a->initial_size) == 0);
}

static bool give_allocation(ModuleMemory *module, Object *object, const ModuleVariable *older, Error *error) {
    for (; older && !object->allocation; older = older->next)
        if (are_one_variable(older->variable, object->variable)) object->allocation = older->allocation;
    if (object->allocation) return true;
    ModuleVariable *symbol = ARENA_NEW(&module->arena, ModuleVariable, 1);
    if (!symbol) return FAIL_NO_MEMORY(error);
    object->allocation = module->allocator.allocate(module->allocator.device, BLOCK_SYMBOL, object->size, false, error);
    if (!object->allocation) return false;
    *symbol = (ModuleVariable){object->variable, object->allocation, module->symbols};
    module->symbols = symbol;
    return true;
}

static uint64_t relocated(const CodeImage *image, const PtxRelocation *relocation) {
    if (relocation->function) return image->function_addresses[relocation->function->id];
    const Allocation *allocation = image->objects[image->places[relocation->variable->id].object].allocation;
    return allocation ? (uintptr_t)allocation->base.address + (uint64_t)relocation->addend : 0;
}

static void initialise(const CodeImage *image, const ModuleVariable *symbol) {
    const PtxVariable *variable = symbol->variable;
    char *bytes = symbol->allocation->base.address;
    if (variable->initial_size) memcpy(bytes, variable->initial, MIN(variable->initial_size, variable->size));
    for (int i = 0; i < variable->relocation_count; i++) {
        const PtxRelocation *relocation = &variable->relocations[i];
        uint64_t address = relocated(image, relocation) >> (relocation->size == 1 ? 8 * relocation->byte : 0);
        if (relocation->at + (uint64_t)relocation->size <= variable->size)
            memcpy(bytes + relocation->at, &address, (size_t)relocation->size);
    }
}

static bool give_allocations(ModuleMemory *module, CodeImage *image, Error *error) {
    ModuleVariable *older = module->symbols;
    for (uint32_t i = 0; i < image->object_count; i++) {
        if (!needs_allocation(&image->objects[i]) || give_allocation(module, &image->objects[i], older, error))
            continue;
        for (; module->symbols != older; module->symbols = module->symbols->next)
            module->allocator.release(module->symbols->allocation);
        return false;
    }
    for (const ModuleVariable *symbol = module->symbols; symbol != older; symbol = symbol->next)
        initialise(image, symbol);
    return true;
}

CodeImage *image_new(ModuleMemory *module, const PtxProgram *program, const DebugInfo *debug,
                     const PtxProgram *optimised, Error *error) {
    CodeImage *image = ARENA_NEW(&module->arena, CodeImage, 1);
    if (image) *image = (CodeImage){.module = module, .program = program, .optimised = optimised, .debug = debug};
    bool is_laid_out = (image && lay_out(image, debug)) || FAIL_NO_MEMORY(error);
    if (is_laid_out && give_allocations(module, image, error)) return image;
    if (image) arena_free(&image->arena);
    return NULL;
}

typedef struct CallWalk {
    KernelEntry *entry;
    bool *is_reached;
} CallWalk;

static void reach_function(CallWalk *reach, const PtxFunction *function) {
    if (reach->is_reached[function->id]) return;
    reach->is_reached[function->id] = true;
    reach->entry->functions[reach->entry->function_count++] = function;
}

/* A thread's place in its warp or on the device stands for all the axes that it depends on. */
static uint8_t indices_in(const char *special) {
    enum { THREAD_AXES = 7, BLOCK_AXES = 7 << 3 };
    int axis = special[strlen(special) - 1] - 'x';
    bool is_one = axis >= 0 && axis < 3;
    if (starts_with(special, "%tid")) return is_one ? (uint8_t)(1 << axis) : THREAD_AXES;
    if (starts_with(special, "%ctaid")) return is_one ? (uint8_t)(8 << axis) : BLOCK_AXES;
    return starts_with_any(special, " %lane %warpid %smid %cluster ") ? THREAD_AXES | BLOCK_AXES : 0;
}

static void reach_operand(CallWalk *reach, const PtxOperand *operand) {
    if (operand->kind == OPERAND_FUNCTION) reach_function(reach, operand->function);
    if (operand->kind == OPERAND_VARIABLE && operand->variable->space == SPACE_SHARED)
        reach->entry->shared_offsets[reach->entry->image->places[operand->variable->id].object] = 0;
    if (operand->kind == OPERAND_SPECIAL && strcmp(operand->name, RESERVED_REGISTER) == 0)
        reach->entry->shared_offsets[RESERVED_OBJECT] = 0;
    if (operand->kind == OPERAND_SPECIAL) reach->entry->indices_read |= indices_in(operand->name);
    for (int i = 0; i < operand->item_count; i++) reach_operand(reach, &operand->items[i]);
}

static void note_division(KernelEntry *entry, const PtxInstruction *instruction) {
    if (instruction->opcode != OPCODE_DIV && instruction->opcode != OPCODE_REM) return;
    if (ptx_types[instruction->types[0]].class == CLASS_FLOAT) return;
    entry->divides = true;
    for (const PtxLocation *at = instruction->location; at; at = at->inlined_at)
        entry->map_divides |= strstr(at->file->name, "cuda.map") != NULL;
}

/* A call through a pointer may reach any function. */
static void reach_instruction(CallWalk *reach, const PtxInstruction *instruction) {
    const PtxProgram *program = reach->entry->image->program;
    for (int i = 0; i < instruction->operand_count; i++) reach_operand(reach, &instruction->operands[i]);
    reach->entry->has_barriers |= ptx_role(instruction) == ROLE_BARRIER;
    reach->entry->copies |= instruction->opcode == OPCODE_CP_ASYNC;
    note_division(reach->entry, instruction);
    reach->entry->shuffles |= instruction->opcode == OPCODE_SHFL;
    PtxCall call = ptx_call(instruction);
    reach->entry->prints |= call.service == SERVICE_PRINTF;
    if (!call.target || call.callee) return;
    for (int i = 0; i < program->function_count; i++)
        if (!program->functions[i]->is_kernel) reach_function(reach, program->functions[i]);
}

/* Every `extern __shared__` array starts where the static ones end. */
static void lay_out_shared(KernelEntry *entry) {
    const CodeImage *image = entry->image;
    uint64_t size = 0, dynamic_alignment = 16;
    for (uint32_t i = 0; i < image->object_count; i++) {
        const Object *object = &image->objects[i];
        if (entry->shared_offsets[i] == UNUSED_SHARED) continue;
        if (object->size == 0) dynamic_alignment = MAX(dynamic_alignment, object->variable->align);
        if (object->size == 0) continue;
        entry->shared_offsets[i] = (uint32_t)MIN(round_up(size, MAX(object->variable->align, 1)), INT32_MAX);
        size = MIN(entry->shared_offsets[i] + object->size, INT32_MAX);
    }
    entry->static_shared =
        (uint32_t)size - (entry->shared_offsets[RESERVED_OBJECT] == UNUSED_SHARED ? 0 : RESERVED_BYTES);
    entry->dynamic_start = (uint32_t)round_up(size, dynamic_alignment);
    for (uint32_t i = 0; i < image->object_count; i++)
        if (entry->shared_offsets[i] != UNUSED_SHARED && image->objects[i].size == 0)
            entry->shared_offsets[i] = entry->dynamic_start;
}

bool entry_prepare(KernelEntry *entry, CodeImage *image, const char *symbol, Error *error) {
    const PtxFunction *function = ptx_find_function(image->program, symbol);
    if (!function || !function->is_kernel || !function->is_defined)
        return FAIL(error, ERROR_COMPILE, "the module has no kernel %s", symbol);
    size_t count = (size_t)image->program->function_count;
    *entry = (KernelEntry){.image = image, .shared_offsets = ARENA_NEW(&image->arena, uint32_t, image->object_count)};
    entry->functions = ARENA_NEW(&image->arena, const PtxFunction *, count);
    CallWalk reach = {entry, ARENA_NEW(&image->arena, bool, count)};
    if (!entry->shared_offsets || !entry->functions || !reach.is_reached) return FAIL_NO_MEMORY(error);
    for (uint32_t i = 0; i < image->object_count; i++) entry->shared_offsets[i] = UNUSED_SHARED;
    reach_function(&reach, function);
    for (int i = 0; i < entry->function_count; i++)
        for (int k = 0; k < entry->functions[i]->instruction_count; k++)
            reach_instruction(&reach, &entry->functions[i]->instructions[k]);
    lay_out_shared(entry);
    entry->independence = independence_of(&image->arena, entry->functions, entry->function_count);
    entry->local_bytes = image->local_sizes[function->id];
    entry->function = function;
    return true;
}
