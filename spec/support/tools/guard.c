/* Shows what the guard makes of a CUDA file without a GPU, for sm_90 or CUDALUA_TEST_ARCHITECTURE.
 *
 *   guard assemble FILE   assembles every variant, and lists each kernel as checked or refused
 *   guard prove FILE      answers "proved" or "unproved" to each line of the standard input:
 *                         KERNEL GRID BLOCK SHARED ARGUMENT...
 *
 * A grid or block is X,Y. An argument is an integer or, for a pointer, WIDTH[,ROWS,PITCH] in bytes. */
#include "device/guarded/guarded.h"
#include "read_file.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { PARAMS_LIMIT = 32764, MOST_POINTERS = 64, SOME_ADDRESS = 1 << 20 };

static int architecture(void) {
    const char *named = getenv("CUDALUA_TEST_ARCHITECTURE");
    return named ? (int)strtol(named, NULL, 10) : 90;
}

typedef struct Subject {
    Unit *unit;
    Arena arena;
    const PtxProgram *program;
    const DebugInfo *debug;
    Guard *guard;
} Subject;

static bool plan(Subject *subject, const char *path, Error *error) {
    Text text = {0};
    if (read_file(path, &text, error)) {
        Source source = {.text = text.bytes, .length = text.length, .file = "kernel.cu", .first_line = 1};
        subject->unit = unit_new(&source, error);
    }
    text_free(&text);
    subject->program =
        subject->unit ? unit_program(subject->unit, (Target){.architecture = architecture()}, error) : NULL;
    subject->debug = subject->program ? unit_debug_info(subject->unit, architecture(), error) : NULL;
    if (!subject->debug) return false;
    subject->guard = guard_plan(&subject->arena, subject->program, subject->debug, PARAMS_LIMIT);
    return subject->guard || FAIL_NO_MEMORY(error);
}

static const GuardPlan *plan_of(const Subject *subject, const Signature *kernel) {
    return guard_find_plan(subject->guard, ptx_find_function(subject->program, kernel->symbol));
}

static bool assemble(const Subject *subject, Error *error) {
    Unit *support_unit, *guarded = NULL;
    const PtxProgram *support = guarded_support(architecture(), &support_unit, error);
    const Build *build = unit_build(subject->unit, (Target){.architecture = architecture()}, error);
    if (support && build) {
        Text text = {0};
        text_add_bytes(&text, build->ptx, build->length);
        guard_write(&text, subject->guard, support, ALL_VARIANTS);
        guarded = unit_from_ptx(text.bytes, text.length, error);
        text_free(&text);
    }
    bool assembled = guarded && unit_cubin(guarded, architecture(), error);
    for (int i = 0; assembled && i < subject->debug->kernel_count; i++) {
        const Signature *kernel = &subject->debug->kernels[i];
        printf("%s %s\n", kernel->name, plan_of(subject, kernel)->symbols[VARIANT_DENSE] ? "checked" : "refused");
    }
    unit_release(guarded);
    unit_release(support_unit);
    return assembled;
}

/* The next word's numbers; those that it lacks are 1. */
static void read_numbers(char **rest, long long numbers[3]) {
    char *word = strtok_r(NULL, " \n", rest);
    for (int i = 0; i < 3; i++) {
        numbers[i] = word && *word ? strtoll(word, &word, 10) : 1;
        if (word && *word == ',') word++;
    }
}

static bool is_proved(const GuardPlan *plan, const Signature *kernel, char **rest) {
    char params[PARAMS_LIMIT] = {0};
    GuardPointer pointers[MOST_POINTERS] = {0};
    GuardPitch pitches[MOST_POINTERS] = {0};
    long long grid[3], block[3], shared[3], given[3];
    read_numbers(rest, grid);
    read_numbers(rest, block);
    read_numbers(rest, shared);
    for (int i = 0, pointer = 0; i < kernel->param_count; i++) {
        read_numbers(rest, given);
        if (kernel->params[i].type->kind == CTYPE_POINTER) {
            pointers[pointer].width = given[0];
            pitches[pointer++] = (GuardPitch){(given[1] - 1) * given[2] + given[0], given[1] > 1 ? given[2] : 0, 0};
            given[0] = SOME_ADDRESS;
        }
        memcpy(params + kernel->params[i].offset, given, MIN(kernel->params[i].type->size, sizeof *given));
    }
    GuardCase launch = {{grid[0], grid[1], 1}, {block[0], block[1], 1}, shared[0], params, pointers, pitches, false};
    return plan->provable && guard_prove(plan, &launch).holds;
}

static bool prove(const Subject *subject, Error *error) {
    for (char line[1024], *rest; fgets(line, sizeof line, stdin);) {
        const char *name = strtok_r(line, " \n", &rest);
        const Signature *kernel = subject->debug->kernels, *end = kernel + subject->debug->kernel_count;
        while (name && kernel < end && strcmp(kernel->name, name) != 0) kernel++;
        if (!name || kernel == end) return FAIL(error, ERROR_ARGUMENT, "no such kernel");
        puts(is_proved(plan_of(subject, kernel), kernel, &rest) ? "proved" : "unproved");
    }
    return true;
}

int main(int count, char **arguments) {
    Error error = {.text = "usage: guard assemble|prove  FILE"};
    Subject subject = {0};
    bool done = count == 3 && plan(&subject, arguments[2], &error) &&
                (strcmp(arguments[1], "prove") == 0 ? prove : assemble)(&subject, &error);
    if (!done) printf("%s\n%s\n", error.text, error.hint);
    arena_free(&subject.arena);
    unit_release(subject.unit);
    return done ? EXIT_SUCCESS : EXIT_FAILURE;
}
