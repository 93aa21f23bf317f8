/* A libFuzzer target for the DWARF reader. An input is a list of changes to the debug sections of the PTX file that
 * $SEED_PTX names, so that entries stay where references to them point. */
#include "invariants.h"

#include <stdio.h>

enum { LARGEST_SEED = 1 << 20, MOST_SECTIONS = 8, CHANGE_SIZE = 3 };

static const PtxProgram *seed_program(void) {
    static Arena arena;
    static const PtxProgram *program;
    static char text[LARGEST_SEED];
    if (program) return program;
    const char *path = getenv("SEED_PTX");
    FILE *file = path ? fopen(path, "rb") : NULL;
    require(file);
    Error error;
    program = ptx_parse(&arena, text, fread(text, 1, sizeof text, file), &error);
    fclose(file);
    require(program && program->section_count <= MOST_SECTIONS);
    return program;
}

/* Each change is a place in two bytes and what to flip there in one. A place past the end cuts the section short. */
static uint8_t *changed_copy(PtxSection *section, const uint8_t *changes, size_t size) {
    bool is_abbreviations = strcmp(section->name, ".debug_abbrev") == 0;
    uint8_t *bytes = malloc(section->size + 1);
    require(bytes);
    memcpy(bytes, section->bytes, section->size);
    for (size_t i = 0; i + CHANGE_SIZE <= size; i += CHANGE_SIZE) {
        if ((changes[i] >> 7) != is_abbreviations) continue;
        size_t at = ((changes[i] & 0x7fU) << 8 | changes[i + 1]) % (section->size + 1);
        if (at == section->size)
            section->size -= MIN(changes[i + 2], section->size);
        else
            bytes[at] ^= changes[i + 2];
    }
    section->bytes = bytes;
    return bytes;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    PtxProgram program = *seed_program();
    PtxSection sections[MOST_SECTIONS];
    uint8_t *copies[MOST_SECTIONS] = {0};
    for (int i = 0; i < program.section_count; i++) {
        sections[i] = program.sections[i];
        copies[i] = changed_copy(&sections[i], data, size);
    }
    program.sections = sections;
    Arena arena = {0};
    check_debug_info(&arena, &program);
    arena_free(&arena);
    for (int i = 0; i < MOST_SECTIONS; i++) free(copies[i]);
    return 0;
}
