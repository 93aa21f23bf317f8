/* Writes a program as CUDA C++, and finds its kernel again by a short key. Each formula's text is the very one that it
 * has as a kernel of its own, in a namespace, so each step computes and rounds as it does there. */
#include "runtime/fuse/program.h"

#include "runtime/ops/builtin.h"
#include "runtime/ops/formula.h"

#include <stdlib.h>

/* ---- Keys ---- */

/* All that the source depends on, as text without a NUL. */
typedef struct ProgramKey {
    char bytes[64 + 16 * MOST_STEPS + 2 * MOST_PROGRAM_ARRAYS];
    size_t length;
} ProgramKey;

/* Seven bits to a byte, with the highest set. */
static void add_to_key(ProgramKey *key, uint64_t value, int bytes) {
    for (int i = 0; i < bytes; i++, value >>= 7) key->bytes[key->length++] = (char)(value | 0x80);
}

static void add_step_to_key(ProgramKey *key, const Program *program, const ProgramStep *step) {
    add_to_key(key, (uint64_t)step->dtype << 3 | (uint64_t)step->is_per_row << 2 | step->kind, 2);
    if (step->kind == STEP_FOLD) add_to_key(key, step_operation(program, step)->fold.reduction, 1);
    if (step->kind == STEP_FORMULA) add_to_key(key, (uintptr_t)step_operation(program, step)->formula, 9);
    for (int i = 0; i < step->input_count; i++) add_to_key(key, (uint64_t)step->inputs[i], 1);
}

static void write_key(ProgramKey *key, const Program *program, const FusedVariant *variant) {
    const ProgramOutline *outline = &program->outline;
    key->length = 0;
    add_to_key(key, (uint64_t)outline->step_count | (uint64_t)outline->output_count << 7 | (variant ? 1U << 14 : 0), 3);
    for (int i = 0; i < outline->step_count; i++) add_step_to_key(key, program, &program->steps[i]);
    for (int i = 0; i < outline->output_count; i++)
        add_to_key(key, (uint64_t)program->outputs[i].step << 1 | program->outputs[i].is_per_row, 2);
    if (variant) {
        add_to_key(key, (uint64_t)array_device(&program->outputs[0].to)->index, 2);
        add_to_key(key, (uint64_t)variant->rank << 4 | (uint64_t)variant->column_rank, 2);
        add_to_key(key, (uint64_t)variant->repeated << 2 | (uint64_t)variant->is_across << 1 | variant->is_narrow, 3);
    }
    key->bytes[key->length] = '\0';
}

static void add_tuning_to_key(ProgramKey *key, const FusedTuning *tuning) {
    int fields[] = {tuning->lane_bits,     tuning->threads / 32, tuning->cells,      tuning->sure_cells,
                    tuning->has_one_chunk, tuning->has_one_part, tuning->is_aligned, tuning->is_all_packed};
    for (size_t i = 0; i < COUNT_OF(fields); i++) add_to_key(key, (uint64_t)fields[i], 1);
    add_to_key(key, tuning->dense, 3);
    key->bytes[key->length] = '\0';
}

static void *find_kept(const Program *program, const ProgramKey *key) {
    void **kept = builtins_find(array_session(&program->outputs[0].to), key->bytes);
    return kept ? *kept : NULL;
}

/* Gives `found`, or NULL if that is NULL or cannot be kept. */
static void *keep(const Program *program, const ProgramKey *key, void *found, Error *error) {
    void **kept = found ? check_allocation(malloc(sizeof *kept), error) : NULL;
    if (!kept) return NULL;
    *kept = found;
    return builtins_keep(array_session(&program->outputs[0].to), key->bytes, kept, error) ? found : NULL;
}

/* ---- Steps ---- */

/* The first step with the same formula, after which its namespace is named. */
static int first_use(const Program *program, const ProgramStep *step) {
    int i = 0;
    while (program->steps[i].kind != STEP_FORMULA ||
           step_operation(program, &program->steps[i])->formula != step_operation(program, step)->formula)
        i++;
    return i;
}

static void write_formulas(Text *source, const Program *program) {
    text_add(source, "#include \"lib/fused_steps.cuh\"\n");
    for (int i = 0; i < program->outline.step_count; i++) {
        const ProgramStep *step = &program->steps[i];
        if (step->kind == STEP_FORMULA && first_use(program, step) == i)
            text_format(source, "namespace step%d {\n%s\n}\n", i, step_operation(program, step)->formula->head);
    }
}

static Phrase value_phrase(const Program *program, int step, bool in_rows) {
    return phrase("%sv%d", !in_rows ? "" : program->steps[step].is_per_row ? "row." : "cell.", step);
}

static Phrase call_phrase(const Program *program, const ProgramStep *step, bool in_rows) {
    bool may_contract = step_operation(program, step)->may_contract;
    Phrase call = phrase("widen(%s(step%d::formula(", may_contract ? "rounded" : "", first_use(program, step));
    for (int i = 0; i < step->input_count; i++)
        phrase_add(&call, "%s, ", value_phrase(program, step->inputs[i], in_rows).text);
    phrase_add(&call, "status)))");
    return call;
}

/* ---- For the element-wise engine ---- */

/* The steps go in a function of the preamble, which the expression calls. */
static void write_function(Text *preamble, Text *expression, const Program *program) {
    write_formulas(preamble, program);
    text_add(preamble, "__device__ __forceinline__ auto steps(");
    text_add(expression, "steps(");
    for (int i = 0; i < program->outline.step_count; i++) {
        if (program->steps[i].kind == STEP_FORMULA) continue;
        text_format(preamble, "%s v%d, ", dtypes[dtype_working(program->steps[i].dtype)].name, i);
        text_format(expression, "v%d, ", i);
    }
    text_add(preamble, "unsigned *status) {\n");
    text_add(expression, program->fallible ? "status)" : "nullptr)");
    for (int i = 0; i < program->outline.step_count; i++)
        if (program->steps[i].kind == STEP_FORMULA)
            text_format(preamble, "    auto v%d = %s;\n", i, call_phrase(program, &program->steps[i], false).text);
    text_format(preamble, "    return v%d;\n}", program->outputs[0].step);
}

static COLD Formula *new_formula(const Program *program, Error *error) {
    Phrase names[MOST_INPUTS];
    FormulaInput inputs[MOST_INPUTS];
    const Array *out = &program->outputs[0].to;
    FormulaText text = {.dtype = out->layout.dtype, .inputs = inputs, .fallible = program->fallible};
    if (program->fallible) text.failure = program->fallible->failure;
    for (int i = 0; i < program->outline.step_count; i++) {
        const ProgramStep *step = &program->steps[i];
        if (step->kind == STEP_FORMULA) continue;
        int at = text.input_count++;
        names[at] = value_phrase(program, i, false);
        inputs[at] = (FormulaInput){names[at].text, step->kind == STEP_LOAD ? INPUT_ARRAY : INPUT_NUMBER, step->dtype};
    }
    Text preamble = {0}, expression = {0};
    write_function(&preamble, &expression, program);
    text.preamble = preamble.bytes;
    text.expression = expression.bytes;
    bool is_written = !(preamble.exhausted || expression.exhausted) || FAIL_NO_MEMORY(error);
    Formula *formula = is_written ? formula_find(array_session(out), &text, error) : NULL;
    text_free(&preamble);
    text_free(&expression);
    return formula;
}

Formula *program_formula(const Program *program, Error *error) {
    ProgramKey key;
    write_key(&key, program, NULL);
    Formula *formula = find_kept(program, &key);
    return formula ? formula : keep(program, &key, new_formula(program, error), error);
}

/* ---- For fused.cuh ---- */

/* Whether the step divides floats by one that their whole row shares. */
static bool divides_by_row(const Program *program, const ProgramStep *step) {
    if (step->kind != STEP_FORMULA || step->is_per_row || !step_operation(program, step)->is_quotient) return false;
    const ProgramStep *dividend = &program->steps[step->inputs[0]], *divisor = &program->steps[step->inputs[1]];
    return divisor->is_per_row && dtype_working(step->dtype) == DTYPE_FLOAT32 &&
           dtype_working(dividend->dtype) == DTYPE_FLOAT32 && dtype_working(divisor->dtype) == DTYPE_FLOAT32;
}

/* Defines one of its lists, of the steps of one kind and level. */
static void write_list(Text *source, const Program *program, const FusedVariant *variant, const char *name,
                       ProgramStepKind kind, bool is_per_row) {
    text_format(source, "\n#define %s", name);
    int operand = 0, nth = 0; /* `nth` counts the steps of this kind, at either level */
    for (int i = 0; i < program->outline.step_count; operand += program->steps[i++].kind != STEP_FORMULA) {
        const ProgramStep *step = &program->steps[i];
        nth += step->kind == kind;
        if (step->kind != kind || step->is_per_row != is_per_row) continue;
        bool divides = divides_by_row(program, step);
        text_format(source, " %s(v%d, %s, ", divides ? "QUOTIENT" : "X", i, dtypes[step->dtype].name);
        if (divides)
            text_format(source, "%d, v%d, v%d)", step->stage, step->inputs[0], step->inputs[1]);
        else if (kind == STEP_FORMULA)
            text_format(source, "%d, %s)", step->stage, call_phrase(program, step, true).text);
        else if (kind == STEP_FOLD)
            text_format(source, "%d, %s, %s, %d, %d)", step->stage,
                        reduction_rule(step_operation(program, step)->fold.reduction),
                        value_phrase(program, step->inputs[0], true).text, operand, nth - 1);
        else if (is_per_row)
            text_format(source, "%d)", operand);
        else
            text_format(source, "%d, %d, %u)", operand, step->stage, variant->repeated >> (nth - 1) & 1);
    }
}

static void write_lives(Text *source, const Program *program) {
    text_add(source, "\n#define LIVES(X)");
    for (int i = 0; i < program->outline.step_count; i++) {
        const ProgramStep *step = &program->steps[i];
        if (!step->is_per_row) text_format(source, " X(v%d, %d, %d)", i, step->stage, step->last_stage);
    }
}

static void write_outputs(Text *source, const Program *program, int first_operand, bool is_per_row) {
    text_format(source, "\n#define %sSTORES(X)", is_per_row ? "ROW_" : "");
    for (int i = 0; i < program->outline.output_count; i++) {
        const ProgramOutput *output = &program->outputs[i];
        if (output->is_per_row == is_per_row)
            text_format(source, " X(%s, %s, %d)", value_phrase(program, output->step, true).text,
                        dtypes[output->to.layout.dtype].name, first_operand + i);
    }
}

static void write_unit_stride(Text *source, int operand, Dtype dtype) {
    text_format(source, ", p.operands[%d].strides[0] = sizeof(%s)", operand, dtypes[dtype].name);
}

static void write_constants(Text *source, const Program *program, const FusedTuning *tuning) {
    text_format(source, "p.partial_count = 0, p.lane_bits = %d, p.is_aligned = %d%s%s", tuning->lane_bits,
                tuning->is_aligned, tuning->has_one_chunk ? ", p.chunks = 1" : "",
                tuning->has_one_part ? ", p.parts = {1, 0, 0}" : "");
    int operand = 0, array = 0;
    for (int i = 0; i < program->outline.step_count; operand += program->steps[i++].kind != STEP_FORMULA)
        if (program->steps[i].kind == STEP_LOAD && (tuning->dense >> array++ & 1))
            write_unit_stride(source, operand, program->steps[i].dtype);
    for (int i = 0; i < program->outline.output_count; i++)
        if (tuning->dense >> array++ & 1) write_unit_stride(source, operand + i, program->outputs[i].to.layout.dtype);
}

static void write_tuning(Text *source, const Program *program, const FusedVariant *variant, const FusedTuning *tuning) {
    const FusedTuning *known = tuning ? tuning : &(FusedTuning){.threads = variant->threads, .cells = variant->cells};
    text_format(source, "#define CELLS %d\n#define THREADS %d\n#define REGISTERS %d\n", known->cells, known->threads,
                tuning ? variant->tuned_registers : variant->registers);
    text_format(source, "#define TUNED %d\n#define SURE_CELLS %d\n#define ALL_PACKED %d\n#define CONSTANTS ",
                tuning != NULL, known->sure_cells, known->is_all_packed);
    if (tuning) write_constants(source, program, tuning);
}

static void write_kernel(Text *source, const Program *program, const FusedVariant *variant, const FusedTuning *tuning) {
    const ProgramOutline *outline = &program->outline;
    int inputs = 0;
    for (int i = 0; i < outline->step_count; i++) inputs += program->steps[i].kind != STEP_FORMULA;
    Dtype element = outline->fold_count == 0 ? DTYPE_FLOAT32 : outline->folded_dtype;
    write_formulas(source, program);
    text_format(source, "typedef int%d Offset;\n%s", variant->is_narrow ? 32 : 64,
                reduction_definitions(&program->outputs[0].to, element).text);
    text_format(source, "#define RANK %d\n#define COLUMN_RANK %d\n#define OPERANDS %d\n#define STAGES %d\n",
                variant->rank, variant->column_rank, inputs + outline->output_count, program->stages);
    text_format(source, "#define PACK %d\n#define ACROSS %d\n", variant->pack, variant->is_across);
    write_tuning(source, program, variant, tuning);
    write_list(source, program, variant, "NUMBERS(X)", STEP_NUMBER, true);
    write_list(source, program, variant, "ROW_LOADS(X)", STEP_LOAD, true);
    write_list(source, program, variant, "LOADS(X)", STEP_LOAD, false);
    write_list(source, program, variant, "ROW_STEPS(X)", STEP_FORMULA, true);
    write_list(source, program, variant, "STEPS(X, QUOTIENT)", STEP_FORMULA, false);
    write_list(source, program, variant, "FOLDS(X)", STEP_FOLD, true);
    write_lives(source, program);
    write_outputs(source, program, inputs, true);
    write_outputs(source, program, inputs, false);
    text_add(source, "\n#include \"lib/fused.cuh\"\n");
}

static COLD DeviceKernel *new_kernel(const Program *program, const FusedVariant *variant, const FusedTuning *tuning,
                                     Error *error) {
    const Array *out = &program->outputs[0].to;
    Text source = {0};
    write_kernel(&source, program, variant, tuning);
    bool is_written = !source.exhausted || FAIL_NO_MEMORY(error);
    DeviceKernel *kernel =
        is_written ? builtin_kernel(array_session(out), array_device(out), "cuda.fuse", source.bytes, error) : NULL;
    text_free(&source);
    return kernel;
}

DeviceKernel *program_kernel(const Program *program, const FusedVariant *variant, Error *error) {
    ProgramKey key;
    write_key(&key, program, variant);
    DeviceKernel *kernel = find_kept(program, &key);
    return kernel ? kernel : keep(program, &key, new_kernel(program, variant, NULL, error), error);
}

typedef struct TunedKernel {
    DeviceKernel *kernel; /* NULL until it is compiled */
    int64_t columns;      /* of the last launch that could have used it */
} TunedKernel;

bool program_tune(const Program *program, const FusedVariant *variant, const FusedTuning *tuning, int64_t columns,
                  bool at_once, DeviceKernel **kernel, Error *error) {
    ProgramKey key;
    write_key(&key, program, variant);
    add_tuning_to_key(&key, tuning);
    Session *session = array_session(&program->outputs[0].to);
    TunedKernel *tuned = builtins_find(session, key.bytes);
    if (!tuned && !((tuned = check_allocation(calloc(1, sizeof *tuned), error)) &&
                    builtins_keep(session, key.bytes, tuned, error)))
        return false;
    bool is_due = !tuned->kernel && (at_once || tuned->columns == columns);
    if (is_due && !(tuned->kernel = new_kernel(program, variant, tuning, error))) return false;
    tuned->columns = columns;
    if (tuned->kernel) *kernel = tuned->kernel;
    return true;
}
