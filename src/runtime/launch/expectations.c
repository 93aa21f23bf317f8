/* Reads a kernel's signature, source and debug build for what it expects. */
#include "runtime/launch/expectations.h"

#include <ctype.h>

/* Finds the word in a name such as `src_w`, `numRows` or `HEIGHT`, but not `w` in `shadow`. Gives its place, or -1. */
static int find_word(const char *name, const char *word) {
    size_t length = strlen(word);
    for (const char *at = name; (at = strcasestr(at, word)); at++) {
        unsigned char before = at > name ? at[-1] : '_', first = *at, last = at[length - 1], after = at[length];
        bool starts = !isalpha(before) || (islower(before) && isupper(first)) || (at == name + 1 && length > 1);
        if (starts && (!isalpha(after) || (islower(last) && isupper(after)))) return (int)(at - name);
    }
    return -1;
}

/* Whether the names are the same, but for one word in place of the other. */
static bool differ_by(const char *a, const char *a_word, const char *b, const char *b_word) {
    int at = find_word(a, a_word);
    return at >= 0 && find_word(b, b_word) == at && strncmp(a, b, (size_t)at) == 0 &&
           strcmp(a + at + strlen(a_word), b + at + strlen(b_word)) == 0;
}

/* A tile's or a filter's sizes say nothing about the arrays. */
static bool names_a_part(const char *name) {
    static const char *const parts[] = {"tile",   "block", "kernel", "k",    "filter", "mask",   "window", "win", "pad",
                                        "stride", "pool",  "patch",  "crop", "roi",    "radius", "offset", "grid"};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (find_word(name, parts[i]) >= 0) return true;
    return false;
}

static void note_pair(Expectations *expected, const Signature *signature, int rows, int columns) {
    static const struct {
        const char *rows, *columns;
        bool is_image;
    } words[] = {{"height", "width", true}, {"h", "w", true}, {"rows", "cols", false}, {"rows", "columns", false}};
    const CField *a = &signature->params[rows], *b = &signature->params[columns];
    for (size_t i = 0; i < COUNT_OF(words) && ctype_is_integer(b->type) && expected->pair_count < MOST_SIZE_PAIRS; i++)
        if (differ_by(a->name, words[i].rows, b->name, words[i].columns) && !names_a_part(a->name))
            expected->pairs[expected->pair_count++] = (SizePair){rows, columns, words[i].is_image};
}

/* For a seed or a mask, -1 is the way to write 64 ones in Lua. */
static bool is_size(const CField *param) {
    static const char *const words[] = {"n", "count", "size", "length", "len", "bytes", "pitch"};
    if (!ctype_is_integer(param->type) || param->type->dtype != DTYPE_UINT64) return false;
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (find_word(param->name, words[i]) >= 0) return true;
    return strstr(param->type->name, "size_t") && find_word(param->name, "seed") < 0 &&
           find_word(param->name, "mask") < 0;
}

static void note_sizes(Expectations *expected, CField field, uint32_t base) {
    field.offset += base;
    for (int i = 0; field.type->kind == CTYPE_STRUCT && i < field.type->field_count; i++)
        note_sizes(expected, field.type->fields[i], field.offset);
    if (is_size(&field) && expected->size_count < MOST_SIZES) expected->sizes[expected->size_count++] = field;
}

/* Its source says so, or it has a leading dimension as BLAS does. Any mention counts, since a file often says it once.
 */
static bool knows_column_order(const Kernel *kernel) {
    static const char *const phrases[] = {"column-order", "column order", "column-major", "column major",
                                          "col_major",    "col-major",    "colmajor"};
    for (const char *at = module_source(kernel->module)->text; (at = strcasestr(at, "col")); at++)
        for (size_t i = 0; i < COUNT_OF(phrases); i++)
            if (strncasecmp(at, phrases[i], strlen(phrases[i])) == 0) return true;
    for (int i = 0; i < kernel->signature->param_count; i++) {
        const char *name = kernel->signature->params[i].name;
        if (starts_with(name, "ld") && strlen(name) <= strlen("lda")) return true;
    }
    return false;
}

/* Whether a word such as __restrict__, __restrict or a macro RESTRICT stands between the name and its star. */
static bool follows_restrict(const char *line, const char *name) {
    size_t length = strlen(name);
    for (const char *at = line; length > 0 && (at = strcasestr(at, "restrict")); at++) {
        const char *next = at + strcspn(at, " \t");
        next += strspn(next, " \t");
        if (starts_with(next, "const ")) next += strlen("const ");
        if (starts_with(next, name) && !is_name_character(next[length])) return true;
    }
    return false;
}

/* The DWARF drops this qualifier, but gives the line of each declaration. */
static void note_restricted(Expectations *expected, const Unit *unit, const PtxProgram *program, const CField *field,
                            uint32_t base) {
    const CType *type = field->type;
    for (int i = 0; type->kind == CTYPE_STRUCT && i < type->field_count; i++)
        note_restricted(expected, unit, program, &type->fields[i], base + field->offset);
    if (type->kind != CTYPE_POINTER || expected->restricted_count == MOST_RESTRICTED) return;
    for (int i = 0; i < program->file_count; i++) {
        const PtxFile *file = program->files[i];
        if (!file->system && follows_restrict(unit_source_line(unit, file->name, field->line).text, field->name)) {
            expected->restricted[expected->restricted_count++] = base + field->offset;
            return;
        }
    }
}

const Expectations *kernel_study(Kernel *kernel, Error *error) {
    const Signature *signature = kernel->signature;
    const PtxProgram *program =
        unit_program(kernel->edition->unit, (Target){kernel->module->architecture, true}, error);
    if (!program) return NULL;
    Expectations *expected = ARENA_NEW(&kernel->module->arena, Expectations, 1);
    if (!expected || !parameter_uses_find(ptx_find_function(program, signature->symbol), &expected->uses)) {
        FAIL_NO_MEMORY(error);
        return NULL;
    }
    int count = MIN(signature->param_count, 64);
    for (int i = 0; i < count; i++) {
        note_restricted(expected, kernel->edition->unit, program, &signature->params[i], 0);
        note_sizes(expected, signature->params[i], 0);
        for (int j = 0; j < count && ctype_is_integer(signature->params[i].type); j++)
            note_pair(expected, signature, i, j);
    }
    expected->knows_column_order = knows_column_order(kernel);
    return kernel->expected = expected;
}
