/* A unit and its products, each made once: from the cache if it is there, else by the compiler. */
#include "compile/unit.h"

#include "base/version.h"
#include "compile/cache.h"
#include "compile/excision.h"
#include "compile/isolation.h"
#include "compile/libraries.h"
#include "compile/program.h"
#include "compile/source/standins.h"

#include <stdlib.h>
#include <string.h>

/* All that has been made for one target. */
typedef struct Products {
    struct Products *next;
    Target target;
    Build build;
    Cubin cubin;
    const PtxProgram *program;
    const DebugInfo *debug_info;
    Arena program_arena; /* apart, so that a failed parse leaves nothing behind */
} Products;

struct Unit {
    int references;
    Arena arena;
    const Installation *installation;
    Source source;
    Inputs inputs;
    Build given; /* by unit_from_ptx */
    Products *products;
    DeviceCode code;
    Outline outline;
    bool is_outlined;
};

static Unit *unit_allocate(Error *error) {
    const Installation *installation = installation_find(error);
    if (!installation) return NULL;
    Unit *unit = check_allocation(calloc(1, sizeof *unit), error);
    if (unit) *unit = (Unit){.references = 1, .installation = installation};
    return unit;
}

static Strings copy_strings(Arena *arena, Strings strings) {
    const char **items = ARENA_NEW(arena, const char *, (size_t)strings.count);
    for (int i = 0; items && i < strings.count; i++) items[i] = arena_format(arena, "%s", strings.items[i]);
    return (Strings){items, strings.count};
}

static bool take_source(Unit *unit, const Source *given, Error *error) {
    Source *own = &unit->source;
    *own = *given;
    Strings *lists[] = {&own->defines, &own->include, &own->flags, &own->instances, &own->optional_instances};
    for (size_t i = 0; i < COUNT_OF(lists); i++) *lists[i] = copy_strings(&unit->arena, *lists[i]);
    Header *headers = ARENA_NEW(&unit->arena, Header, (size_t)own->header_count);
    if (!headers || unit->arena.exhausted) return FAIL_NO_MEMORY(error);
    if (!inputs_gather(&unit->arena, own, unit->installation, &unit->inputs, error)) return false;
    const Input *inputs = unit->inputs.items;
    for (int i = 0; i < own->header_count; i++) headers[i] = (Header){inputs[i + 1].name, inputs[i + 1].text};
    own->headers = headers;
    own->file = inputs->file;
    own->text = inputs->text;
    own->length = strlen(own->text);
    return true;
}

Unit *unit_new(const Source *source, Error *error) {
    Unit *unit = compiler_check_options(source, error) ? unit_allocate(error) : NULL;
    if (!unit || take_source(unit, source, error)) return unit;
    unit_release(unit);
    return NULL;
}

Unit *unit_from_ptx(const char *ptx, size_t length, Error *error) {
    Unit *unit = unit_allocate(error);
    if (!unit) return NULL;
    unit->source = (Source){.text = "", .file = "", .first_line = 1};
    unit->given = (Build){.ptx = arena_copy_text(&unit->arena, ptx, length), .length = length, .log = ""};
    if (unit->given.ptx) return unit;
    FAIL_NO_MEMORY(error);
    unit_release(unit);
    return NULL;
}

Unit *unit_retain(Unit *unit) {
    unit->references++;
    return unit;
}

void unit_release(Unit *unit) {
    if (!unit || --unit->references > 0) return;
    for (Products *products = unit->products; products; products = products->next) arena_free(&products->program_arena);
    device_code_free(&unit->code);
    arena_free(&unit->arena);
    free(unit);
}

const Source *unit_source(const Unit *unit) {
    return &unit->source;
}

uint64_t unit_digest(const Unit *unit) {
    uint64_t digest = 0;
    for (int i = 0; i < unit->inputs.count; i++)
        for (const char *c = unit->inputs.items[i].presented; *c; c++) digest = hash_step(digest, (unsigned char)*c);
    return digest;
}

Phrase unit_source_line(const Unit *unit, const char *file, int line) {
    return inputs_line(&unit->inputs, file, line);
}

/* What every entry depends on. */
static Text start_key(const Installation *installation) {
    Text key = {0};
    text_format(&key, "cudalua %s\n%s\n", CUDALUA_VERSION, installation->root);
    text_add_bytes(&key, installation->stamp, sizeof installation->stamp);
    return key;
}

static bool keep(Unit *unit, const Text *output, Bytes *kept, Error *error) {
    *kept = (Bytes){arena_copy_text(&unit->arena, output->bytes, output->length), output->length};
    return kept->start || FAIL_NO_MEMORY(error);
}

static Job job_for(Unit *unit, Target target) {
    if (unit->source.architecture) target.architecture = unit->source.architecture;
    return (Job){.source = &unit->source,
                 .inputs = &unit->inputs,
                 .code = &unit->code,
                 .installation = unit->installation,
                 .target = target,
                 .instances = unit->source.instances};
}

static bool compile_job(const void *job, Text *output, Error *error) {
    return (((const Job *)job)->source->is_users ? program_compile : compiler_run)(job, output, error);
}

static bool assemble_products(const void *input, Text *output, Error *error) {
    const Products *products = input;
    return assembler_run(&products->build, products->target.architecture, output, error);
}

/* The libraries are loaded before a step, so that a child process does not load them for each. */
static bool fetch_compiled(Unit *unit, Target target, Bytes *compiled, Error *error) {
    Job job = job_for(unit, target);
    Text key = start_key(unit->installation), output = {0};
    compiler_add_key(&job, &key);
    for (int i = 0; i < standin_count; i++) text_add(&key, standins[i].text);
    bool cacheable = !unit->inputs.incomplete, found = cacheable && cache_load(&key, &unit->arena, compiled);
    bool made = !found && nvrtc_load(error) && run_compile_step(compile_job, &job, unit->source.file, &output, error) &&
                keep(unit, &output, compiled, error);
    if (made && cacheable) cache_store(&key, *compiled);
    text_free(&key);
    text_free(&output);
    return found || made;
}

static bool fetch_assembled(Unit *unit, const Products *products, Bytes *assembled, Error *error) {
    int architecture = products->target.architecture;
    Text key = start_key(unit->installation), output = {0};
    text_format(&key, "cubin %d ", architecture);
    text_add_bytes(&key, products->build.ptx, products->build.length);
    bool found = cache_load(&key, &unit->arena, assembled);
    bool made = !found && linker_load(error) &&
                run_compile_step(assemble_products, products, "a kernel", &output, error) &&
                keep(unit, &output, assembled, error);
    if (made) cache_store(&key, *assembled);
    text_free(&key);
    text_free(&output);
    return found || made;
}

/* Gives "" once none is left. */
static const char *take_string(Bytes *strings) {
    const char *string = strings->start;
    size_t size = MIN(strlen(string) + 1, strings->size);
    *strings = (Bytes){string + size, strings->size - size};
    return string;
}

static bool take_rejected(Unit *unit, Bytes *strings, Build *build, Error *error) {
    for (Rejected *list = NULL; strings->size > 0;) {
        build->rejected = list = arena_grow(&unit->arena, list, (size_t)build->rejected_count, sizeof *list);
        if (!list) return FAIL_NO_MEMORY(error);
        Rejected *rejected = &list[build->rejected_count++];
        rejected->name = take_string(strings);
        rejected->kind = (RejectedKind)strtol(take_string(strings), NULL, 10);
        rejected->text = take_string(strings);
        rejected->hint = take_string(strings);
    }
    return true;
}

static bool make_build(Unit *unit, Target target, Build *build, Error *error) {
    *build = unit->given;
    if (build->ptx) return true;
    Bytes compiled;
    if (!fetch_compiled(unit, target, &compiled, error)) return false;
    const char **symbols = ARENA_NEW(&unit->arena, const char *, (size_t)unit->source.instances.count);
    if (!symbols) return FAIL_NO_MEMORY(error);
    build->ptx = take_string(&compiled);
    build->length = strlen(build->ptx);
    build->log = take_string(&compiled);
    for (int i = 0; i < unit->source.instances.count; i++) symbols[i] = take_string(&compiled);
    build->instance_symbols = symbols;
    return take_rejected(unit, &compiled, build, error);
}

static Products *find_products(const Unit *unit, Target target) {
    for (Products *known = unit->products; known; known = known->next)
        if (known->target.architecture == target.architecture && known->target.debug == target.debug) return known;
    return NULL;
}

static Products *built_products(Unit *unit, Target target, Error *error) {
    Products *known = find_products(unit, target);
    if (known) return known;
    Build build;
    if (!make_build(unit, target, &build, error)) return NULL;
    Products *products = check_allocation(ARENA_NEW(&unit->arena, Products, 1), error);
    if (!products) return NULL;
    *products = (Products){.next = unit->products, .target = target, .build = build};
    return unit->products = products;
}

static Products *parsed_products(Unit *unit, Target target, Error *error) {
    Products *products = built_products(unit, target, error);
    if (!products || products->program) return products;
    PtxProgram *program = ptx_parse(&products->program_arena, products->build.ptx, products->build.length, error);
    if (!program) {
        arena_free(&products->program_arena);
        return NULL;
    }
    for (int i = 0; i < program->file_count; i++) inputs_identify(&unit->inputs, unit->installation, program->files[i]);
    products->program = program;
    return products;
}

const Build *unit_build(Unit *unit, Target target, Error *error) {
    const Products *products = built_products(unit, target, error);
    return products ? &products->build : NULL;
}

const Outline *unit_outline(Unit *unit, int architecture, Error *error) {
    Job job = job_for(unit, (Target){architecture, false});
    unit->is_outlined = unit->is_outlined || program_outline(&job, &unit->arena, &unit->outline, error);
    return unit->is_outlined ? &unit->outline : NULL;
}

const PtxProgram *unit_program(Unit *unit, Target target, Error *error) {
    const Products *products = parsed_products(unit, target, error);
    return products ? products->program : NULL;
}

const DebugInfo *unit_debug_info(Unit *unit, int architecture, Error *error) {
    static const DebugInfo none;
    if (unit->given.ptx) return &none;
    Products *products = parsed_products(unit, (Target){architecture, true}, error);
    if (!products) return NULL;
    if (!products->debug_info)
        products->debug_info = debug_info_read(&products->program_arena, products->program, error);
    return products->debug_info;
}

/* The new products hide the old, which whoever has them may go on using. */
bool unit_excise(Unit *unit, int architecture) {
    Error error;
    Text log = {0};
    const Products *old = parsed_products(unit, (Target){architecture, false}, &error);
    Products *products = old ? ARENA_NEW(&unit->arena, Products, 1) : NULL;
    bool excised = products && !assembler_run(&old->build, architecture, &log, &error) && log.bytes &&
                   excise(&unit->arena, &old->build, old->program, log.bytes, &products->build) &&
                   strcmp(products->build.ptx, old->build.ptx) != 0;
    text_free(&log);
    if (!excised) return false;
    products->target = old->target;
    products->next = unit->products;
    unit->products = products;
    return true;
}

bool unit_check_kernel(const Unit *unit, int architecture, const Signature *kernel, Error *error) {
    const Products *products = find_products(unit, (Target){architecture, false});
    for (int i = 0; products && i < products->build.rejected_count; i++) {
        const Rejected *rejected = &products->build.rejected[i];
        size_t length = strcspn(kernel->name, "<");
        if (rejected->kind == REJECTED_KERNEL && strlen(rejected->name) == length &&
            starts_with(kernel->name, rejected->name) &&
            !strstr(products->build.ptx, phrase(".entry %.200s", kernel->symbol).text)) {
            FAIL(error, ERROR_COMPILE, "%s", rejected->text);
            return HINT(error, "%s", rejected->hint);
        }
        if (rejected->kind != REJECTED_BY_ASSEMBLER || strcmp(rejected->name, kernel->symbol) != 0) continue;
        FAIL(error, ERROR_COMPILE, "%s cannot be assembled for the GPU: %s", kernel->name, rejected->text);
        return HINT(error, "%s", rejected->hint);
    }
    return true;
}

const Cubin *unit_cubin(Unit *unit, int architecture, Error *error) {
    Products *products = built_products(unit, (Target){architecture, false}, error);
    if (!products) return NULL;
    if (products->cubin.bytes) return &products->cubin;
    Bytes assembled;
    if (!fetch_assembled(unit, products, &assembled, error)) return NULL;
    products->cubin = (Cubin){assembled.start, assembled.size};
    return &products->cubin;
}
