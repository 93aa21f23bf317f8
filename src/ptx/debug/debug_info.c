/* Joins a program's kernels and variables to their DWARF entries. Inside this file, false means out of memory. */
#include "ptx/debug/debug_info.h"

#include "ptx/debug/debug_types.h"
#include "ptx/debug/demangle.h"
#include "ptx/debug/inlining.h"
#include "ptx/syntax/names.h"

#include <string.h>

typedef struct Joiner {
    Arena *arena;
    const PtxProgram *program;
    Dwarf dwarf;
    TypeMaker types;
    Names entries; /* of functions and variables, by symbol */
    Names depots;  /* the PtxVariable of each local depot, by name */
    DebugInfo *info;
} Joiner;

static Name name_of(const char *symbol) {
    return (Name){symbol, strlen(symbol), 0};
}

/* The last entry of a symbol is its definition. */
static bool index_entries(Joiner *joiner) {
    for (int i = 0; i < joiner->dwarf.count; i++) {
        const DwarfEntry *entry = &joiner->dwarf.entries[i], *origin = dwarf_origin(&joiner->dwarf, entry);
        const char *symbol = origin->linkage_name;
        if (entry->tag == TAG_FUNCTION && !symbol) symbol = origin->name;
        bool is_named = symbol && (entry->tag == TAG_FUNCTION || entry->tag == TAG_VARIABLE);
        if (is_named && !names_put(&joiner->entries, name_of(symbol), (void *)entry)) return false;
    }
    return true;
}

static bool refuse(Joiner *joiner, Signature *signature, Phrase reason) {
    signature->refusal = arena_format(joiner->arena, "%s", reason.text);
    return signature->refusal != NULL;
}

static bool add_parameters(Joiner *joiner, const PtxFunction *kernel, const DwarfEntry *entry, Signature *signature) {
    CField *params = ARENA_NEW(joiner->arena, CField, (size_t)kernel->param_count);
    if (!params) return false;
    signature->params = params;
    int declared = 0;
    FOR_EACH_CHILD(child, &joiner->dwarf, entry) {
        if (child->tag != TAG_PARAMETER || declared++ >= kernel->param_count) continue;
        const DwarfEntry *origin = dwarf_origin(&joiner->dwarf, child);
        const PtxVariable *real = kernel->params[signature->param_count];
        const CType *type = type_of(&joiner->types, origin);
        if (!type) return false;
        params[signature->param_count++] =
            (CField){origin->name ? origin->name : "", type, real->offset, (int)origin->line};
        if (type->size != real->size &&
            !refuse(joiner, signature,
                    phrase("parameter %d (%s) takes %s, but its declaration suggests %s", declared, type->name,
                           phrase_bytes(real->size).text, phrase_bytes(type->size).text)))
            return false;
    }
    return declared == kernel->param_count ||
           refuse(joiner, signature,
                  phrase("it takes %d parameter%s, but the compiler describes %d", kernel->param_count,
                         plural(kernel->param_count), declared));
}

static bool make_signature(Joiner *joiner, const PtxFunction *kernel, Signature *signature) {
    const DwarfEntry *entry = names_get(&joiner->entries, name_of(kernel->name));
    const char *last = entry ? dwarf_origin(&joiner->dwarf, entry)->name : NULL;
    *signature = (Signature){.symbol = kernel->name, .params_size = kernel->params_size};
    signature->name = demangle(joiner->arena, kernel->name, last);
    if (!signature->name) return false;
    if (entry) return add_parameters(joiner, kernel, entry, signature);
    return kernel->param_count == 0 ||
           refuse(joiner, signature, phrase("the compiler does not describe its parameters"));
}

/* Including CUB, for one, brings a kernel along. */
static bool is_users_kernel(const PtxFunction *function) {
    if (!function->is_kernel || !function->is_defined) return false;
    const PtxLocation *location = function->instruction_count > 0 ? function->instructions[0].location : NULL;
    while (location && location->inlined_at) location = location->inlined_at;
    return !location || !location->file->system;
}

static bool add_kernels(Joiner *joiner) {
    const PtxProgram *program = joiner->program;
    Signature *kernels = ARENA_NEW(joiner->arena, Signature, (size_t)program->function_count);
    joiner->info->kernels = kernels;
    for (int i = 0; kernels && i < program->function_count; i++)
        if (is_users_kernel(program->functions[i]) &&
            !make_signature(joiner, program->functions[i], &kernels[joiner->info->kernel_count++]))
            return false;
    return kernels != NULL;
}

static const CType *guess_type(Joiner *joiner, const PtxVariable *variable) {
    CType *types = ARENA_NEW(joiner->arena, CType, 2);
    if (!types) return NULL;
    uint64_t unit = variable->size % variable->align == 0 ? variable->align : 1;
    types[0] = (CType){.kind = CTYPE_OPAQUE, .name = "?", .size = variable->is_array ? unit : variable->size};
    types[1] = (CType){.kind = CTYPE_ARRAY, .name = "?[]", .size = variable->size, .target = types};
    types[1].count = variable->size / unit;
    return &types[variable->is_array];
}

static bool add_variable(Joiner *joiner, const PtxVariable *variable) {
    if (variable->space == SPACE_LOCAL) return names_put(&joiner->depots, name_of(variable->name), (void *)variable);
    const DwarfEntry *entry = names_get(&joiner->entries, name_of(variable->name));
    bool is_declared = entry || starts_with(variable->name, "_Z");
    if (variable->space == SPACE_PARAM || !is_declared) return true;
    const CType *type = entry ? type_of(&joiner->types, dwarf_origin(&joiner->dwarf, entry)) : NULL;
    if (!entry || (type && type->size != variable->size)) type = guess_type(joiner, variable);
    const char *name = demangle(joiner->arena, variable->name, NULL);
    DebugVariable added = {name, variable->name, variable->space, type};
    return name && type && ARENA_APPEND(joiner->arena, joiner->info->variables, joiner->info->variable_count, added);
}

static bool add_local(Joiner *joiner, const DwarfEntry *entry) {
    const PtxVariable *depot = entry->symbol ? names_get(&joiner->depots, name_of(entry->symbol)) : NULL;
    if (!depot || !depot->owner) return true;
    const DwarfEntry *origin = dwarf_origin(&joiner->dwarf, entry);
    const CType *type = type_of(&joiner->types, origin);
    if (!type) return false;
    if (entry->offset > MIN(depot->size, UINT32_MAX) || type->size > depot->size - entry->offset) return true;
    DebugLocal local = {depot->owner->name, origin->name ? origin->name : "", type, (uint32_t)entry->offset};
    return ARENA_APPEND(joiner->arena, joiner->info->locals, joiner->info->local_count, local);
}

static bool join(Joiner *joiner, Arena *scratch) {
    joiner->info = ARENA_NEW(joiner->arena, DebugInfo, 1);
    if (!joiner->info || !type_maker_start(&joiner->types, joiner->arena, scratch, &joiner->dwarf) ||
        !index_entries(joiner) || !add_kernels(joiner))
        return false;
    for (int i = 0; i < joiner->program->variable_count; i++)
        if (!add_variable(joiner, joiner->program->variables[i])) return false;
    for (int i = 0; i < joiner->dwarf.count; i++)
        if (!add_local(joiner, &joiner->dwarf.entries[i])) return false;
    return inlined_calls_find(joiner->arena, joiner->program, &joiner->dwarf, joiner->info);
}

const DebugInfo *debug_info_read(Arena *arena, const PtxProgram *program, Error *error) {
    Arena scratch = {0};
    Joiner joiner = {.arena = arena, .program = program};
    bool read =
        dwarf_read(&scratch, program, &joiner.dwarf, error) && (join(&joiner, &scratch) || FAIL_NO_MEMORY(error));
    names_free(&joiner.entries);
    names_free(&joiner.depots);
    arena_free(&scratch);
    return read ? joiner.info : NULL;
}

const Signature *debug_find_kernel(const DebugInfo *info, const char *symbol) {
    for (int i = 0; i < info->kernel_count; i++)
        if (strcmp(info->kernels[i].symbol, symbol) == 0) return &info->kernels[i];
    return NULL;
}

const DebugVariable *debug_find_variable(const DebugInfo *info, const char *symbol) {
    for (int i = 0; i < info->variable_count; i++)
        if (strcmp(info->variables[i].symbol, symbol) == 0) return &info->variables[i];
    return NULL;
}
