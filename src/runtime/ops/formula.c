/* Writes the CUDA C++ around a formula's expression. */
#include "runtime/ops/formula.h"

#include "runtime/ops/builtin.h"

#include <stdlib.h>
#include <string.h>

static const char *or_empty(const char *text) {
    return text ? text : "";
}

/* Qualified, since the expression's inputs may have any name, a type's included. */
static Phrase type_phrase(InputKind kind, Dtype dtype) {
    return phrase(kind == INPUT_ADDRESS ? "const %s%s *" : "%s%s", dtype == DTYPE_BOOL ? "" : "::", dtypes[dtype].name);
}

static Phrase value_type(const FormulaInput *input) {
    return type_phrase(input->kind, input->kind == INPUT_ADDRESS ? input->dtype : dtype_working(input->dtype));
}

/* The expression has a function to itself, so that its names cannot clash with ours. */
static void write_expression(Text *head, const FormulaText *text) {
    text_format(head, "#include \"lib/prelude.cuh\"\n%s\n", or_empty(text->preamble));
    text_add(head, "__device__ __forceinline__ auto expression(");
    for (int i = 0; i < text->input_count; i++)
        text_format(head, "%s const %s, ", value_type(&text->inputs[i]).text, text->inputs[i].name);
    text_format(head, "unsigned *%s) { return (\n", text->fallible && !text->finish ? "status" : "");
    text_format(head, "#line 1 \"%s\"\n%s\n); }\n%s\n", text->file ? text->file : "formula", text->expression,
                or_empty(text->epilogue));
}

/* The comments tell apart inputs of one working type, so that equal heads mean equal formulas. */
static void write_head(Text *head, const FormulaText *text) {
    write_expression(head, text);
    text_format(head, "typedef %s Out;\n__device__ __forceinline__ Out formula(", dtypes[text->dtype].name);
    for (int i = 0; i < text->input_count; i++)
        text_format(head, "%s in%d /* %d %s */, ", value_type(&text->inputs[i]).text, i + 1, (int)text->inputs[i].kind,
                    dtypes[text->inputs[i].dtype].name);
    text_add(head, "unsigned *status) {\n    auto value = expression(");
    for (int i = 0; i < text->input_count; i++) text_format(head, "in%d, ", i + 1);
    text_format(head, "status);\n    return narrow<Out>(%s);\n}", text->finish ? text->finish : "value");
}

static Formula *new_formula(Session *session, const FormulaText *text, const Text *head, Error *error) {
    Formula *formula = check_allocation(head->exhausted ? NULL : calloc(1, sizeof *formula + head->length + 1), error);
    if (!formula) return NULL;
    formula->session = session;
    formula->operand_count = 1 + text->input_count;
    formula->dtypes[0] = text->dtype;
    for (int i = 0; i < text->input_count; i++) {
        formula->kinds[i + 1] = text->inputs[i].kind;
        formula->dtypes[i + 1] = text->inputs[i].dtype;
    }
    formula->fallible = text->fallible;
    formula->failure = text->failure;
    memcpy(formula->head, head->bytes, head->length);
    return builtins_keep(session, formula->head, formula, error) ? formula : NULL;
}

Formula *formula_find(Session *session, const FormulaText *text, Error *error) {
    Text head = {0};
    write_head(&head, text);
    Formula *formula = head.exhausted ? NULL : builtins_find(session, head.bytes);
    if (!formula) formula = new_formula(session, text, &head, error);
    text_free(&head);
    return formula;
}

static void write_source(Text *source, const Formula *formula, const FormulaVariant *variant) {
    text_format(source, "%s\ntypedef int%d Offset;\n#define RANK %d\n#define PACK %d\n#define WHOLE_PACKS %d\n",
                formula->head, variant->is_narrow ? 32 : 64, variant->rank, variant->pack, variant->has_whole_packs);
    text_format(source, "#define DEPTH %d\n#define LOOP %d\n#define ACROSS %d\n#define DOWN %d\n", variant->depth,
                variant->loop, variant->across, variant->down);
    text_format(source, "#define MAP_CHANNELS %d\n#define MAP_THREADS %d\n", variant->channels, variant->threads);
    text_format(source, "#define OUT_SOURCE %d\n#define INPUTS(X)", variant->sources[0]);
    for (int i = 1; i < formula->operand_count; i++)
        text_format(source, " X(%d, %s, %d)", i, type_phrase(formula->kinds[i], formula->dtypes[i]).text,
                    variant->sources[i]);
    text_add(source, "\n#include \"lib/map.cuh\"\n");
}

DeviceKernel *formula_kernel(Formula *formula, Device *device, const FormulaVariant *variant, Error *error) {
    for (int i = 0; i < RECENT_VARIANTS; i++)
        if (memcmp(&formula->recent[i].variant, variant, sizeof *variant) == 0) return formula->recent[i].kernel;
    Text source = {0};
    write_source(&source, formula, variant);
    if (source.exhausted) FAIL_NO_MEMORY(error);
    DeviceKernel *kernel =
        source.exhausted ? NULL : builtin_kernel(formula->session, device, "formula", source.bytes, error);
    text_free(&source);
    if (!kernel) return NULL;
    unsigned slot = formula->next_recent++ % RECENT_VARIANTS;
    formula->recent[slot].variant = *variant;
    return formula->recent[slot].kernel = kernel;
}
