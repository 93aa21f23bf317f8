/* CUDA C++ to PTX, through NVRTC. */
#include "compile/compiler.h"

#include "compile/diagnostics.h"
#include "compile/libraries.h"
#include "compile/source/standins.h"

#include <string.h>

enum { MOST_OWN_OPTIONS = 12 };

typedef struct Run {
    const Job *job;
    const Nvrtc *nvrtc;
    nvrtcProgram program;
    Arena arena;
    const char **options;
    int option_count;
    Text *output;
    Error *error;
} Run;

static bool check_flag(const char *flag, Error *error) {
    static const char *const reserved[] = {"arch", "gpu-architecture", "G",        "device-debug",       "dopt",
                                           "dlto", "dlink-time-opt",   "optix-ir", "fdevice-syntax-only"};
    const char *name = flag + strspn(flag, "-");
    size_t length = strcspn(name, "= ");
    for (size_t i = 0; i < COUNT_OF(reserved); i++) {
        if (length != strlen(reserved[i]) || strncmp(name, reserved[i], length) != 0) continue;
        FAIL(error, ERROR_ARGUMENT, "the flag %s cannot be given", flag);
        return HINT(error, "cudalua chooses the kind of output: leave it out, and give an architecture as arch = 80");
    }
    return true;
}

/* The compiler pastes these into its input. */
static bool check_one_line(Strings strings, const char *what, Error *error) {
    for (int i = 0; i < strings.count; i++) {
        const char *text = strings.items[i];
        if (strpbrk(text, "\r\n"))
            return FAIL(error, ERROR_ARGUMENT, "the %s that starts '%.*s' has a line break", what,
                        (int)strcspn(text, "\r\n"), text);
    }
    return true;
}

bool compiler_check_options(const Source *source, Error *error) {
    for (int i = 0; i < source->flags.count; i++)
        if (!check_flag(source->flags.items[i], error)) return false;
    return check_one_line(source->defines, "define", error) && check_one_line(source->instances, "kernel name", error);
}

static void add_terminated(Text *text, const char *string) {
    text_add_bytes(text, string, strlen(string) + 1);
}

static void add_strings(Text *key, Strings strings) {
    text_format(key, "%d:", strings.count);
    for (int i = 0; i < strings.count; i++) add_terminated(key, strings.items[i]);
}

void compiler_add_key(const Job *job, Text *key) {
    text_format(key, "ptx %d%s %d ", job->target.architecture, job->source->is_specific ? "a" : "", job->target.debug);
    add_strings(key, job->source->flags);
    add_strings(key, job->source->instances);
    add_strings(key, job->source->optional_instances);
    text_add(key, job->source->is_users ? "program " : "");
    for (int i = 0; i < job->inputs->count; i++) {
        add_terminated(key, job->inputs->items[i].name);
        add_terminated(key, job->inputs->items[i].presented);
    }
}

static bool check(Run *run, nvrtcResult result) {
    if (result == NVRTC_ERROR_OUT_OF_MEMORY) return FAIL_NO_MEMORY(run->error);
    return result == NVRTC_SUCCESS ||
           FAIL(run->error, ERROR_COMPILE, "the compiler failed: %s", run->nvrtc->GetErrorString(result));
}

static void add_option(Run *run, const char *start, const char *rest) {
    run->options[run->option_count++] = arena_format(&run->arena, "%s%s", start, rest);
}

static void add_options(Run *run, const char *start, Strings rests) {
    for (int i = 0; i < rests.count; i++) add_option(run, start, rests.items[i]);
}

static void add_own_options(Run *run, int architecture) {
    add_option(run, "-arch=compute_", phrase("%d%s", architecture, run->job->source->is_specific ? "a" : "").text);
    add_option(run, run->job->target.debug ? "-G" : "-lineinfo", "");
    /* Both builds must see the same source. */
    if (run->job->target.debug) add_option(run, "-U__CUDACC_DEBUG__", "");
    if (run->job->target.debug) add_option(run, "-D", DEBUG_BUILD_MACRO);
    /* The symbols of an unnamed namespace must agree between cached builds. They are made from a seed, or else from the
     * first external symbol, or else from the number of the process. */
    add_option(run, run->nvrtc->is_before_12_9 ? "--pre-include=" ANCHOR_HEADER : "--frandom-seed=1", "");
    add_option(run, "--pre-include=", IMPLICIT_HEADER);
    add_option(run, "--device-int128", ""); /* as nvcc has it */
    if (run->job->code->is_cut) add_option(run, "--diag-suppress=177,550", "");
    if (!run->output) add_option(run, "--fdevice-syntax-only", "");
    /* Using the driver's cache would start the driver. */
    if (!run->nvrtc->is_before_12_9) add_option(run, "--no-cache", "");
}

static bool fail_unknown_architecture(const Run *run) {
    Phrase known = {""};
    for (int i = 0; i < run->nvrtc->architecture_count; i++)
        phrase_add(&known, "%s%d", i > 0 ? ", " : "", run->nvrtc->architectures[i]);
    FAIL(run->error, ERROR_ARGUMENT, "CUDA %d.%d cannot compile for arch = %d", run->nvrtc->major, run->nvrtc->minor,
         run->job->target.architecture);
    return HINT(run->error, "it knows %s", known.text);
}

static bool list_options(Run *run) {
    const Job *job = run->job;
    int architecture = nvrtc_architecture_for(run->nvrtc, job->target.architecture);
    if (job->source->architecture && architecture != job->target.architecture) return fail_unknown_architecture(run);
    if (architecture == 0) {
        FAIL(run->error, ERROR_UNSUPPORTED, "CUDA %d.%d cannot compile for a GPU of compute capability %d.%d",
             run->nvrtc->major, run->nvrtc->minor, job->target.architecture / 10, job->target.architecture % 10);
        return HINT(run->error, "build cudalua with CUDA 12.9, or use the cpu device");
    }
    int most = MOST_OWN_OPTIONS + MOST_TOOLKIT_INCLUDES + job->inputs->folders.count + job->source->flags.count;
    run->options = ARENA_NEW(&run->arena, const char *, (size_t)most);
    if (!run->options) return FAIL_NO_MEMORY(run->error);
    add_own_options(run, architecture);
    add_options(run, "", job->source->flags);
    if (job->inputs->incomplete) add_options(run, "--include-path=", job->inputs->folders);
    for (int i = 0; i < job->installation->include_count; i++)
        add_option(run, "--include-path=", job->installation->includes[i]);
    return !run->arena.exhausted || FAIL_NO_MEMORY(run->error);
}

static bool create_program(Run *run) {
    const Inputs *inputs = run->job->inputs;
    int count = inputs->count - 1 + standin_count;
    const char **names = ARENA_NEW(&run->arena, const char *, (size_t)count);
    const char **texts = ARENA_NEW(&run->arena, const char *, (size_t)count);
    if (!names || !texts) return FAIL_NO_MEMORY(run->error);
    for (int i = 0; i < standin_count; i++) {
        names[i] = standins[i].name;
        texts[i] = standins[i].text;
    }
    for (int i = 1; i < inputs->count; i++) {
        names[standin_count + i - 1] = inputs->items[i].name;
        texts[standin_count + i - 1] = inputs->items[i].presented;
    }
    const Input *source = &inputs->items[0];
    const char *text = run->job->code->text.bytes ? run->job->code->text.bytes : source->presented;
    if (!check(run, run->nvrtc->CreateProgram(&run->program, text, source->name, count, texts, names))) return false;
    Strings instances = run->job->instances;
    for (int i = 0; i < instances.count; i++)
        if (!check(run, run->nvrtc->AddNameExpression(run->program, instances.items[i]))) return false;
    return true;
}

static const char *fetch(Run *run, nvrtcResult (*get_size)(nvrtcProgram, size_t *),
                         nvrtcResult (*get)(nvrtcProgram, char *)) {
    size_t size = 0;
    if (!check(run, get_size(run->program, &size))) return NULL;
    char *text = check_allocation(arena_alloc(&run->arena, size + 1, 1), run->error);
    return text && check(run, get(run->program, text)) ? text : NULL;
}

/* The assembler takes a quote as the end of a file's name even after a backslash, so it is written in octal. */
static void add_ptx(Text *output, const char *ptx) {
    const char *copied = ptx;
    for (const char *at = ptx; (at = strstr(at, "\n\t.file\t"));) {
        for (at++; *at && *at != '\n'; at++) {
            if (*at != '\\' || !at[1] || *++at != '"') continue;
            text_add_bytes(output, copied, (size_t)(at - copied));
            text_add(output, "042");
            copied = at + 1;
        }
    }
    add_terminated(output, copied);
}

static bool add_products(Run *run, const char *log, Text *output) {
    const char *ptx = fetch(run, run->nvrtc->GetPTXSize, run->nvrtc->GetPTX);
    if (!ptx) return false;
    add_ptx(output, ptx);
    text_add_bytes(output, run->job->code->warnings.bytes, run->job->code->warnings.length);
    diagnostics_add_warnings(log, run->job->installation, output);
    add_terminated(output, "");
    Strings instances = run->job->source->instances;
    for (int i = 0; i < instances.count; i++) {
        const char *symbol;
        if (!check(run, run->nvrtc->GetLoweredName(run->program, instances.items[i], &symbol))) return false;
        add_terminated(output, symbol);
    }
    return !output->exhausted || FAIL_NO_MEMORY(run->error);
}

/* Whether it has this one, or another value for it. */
static bool has_option(const Run *run, const char *option) {
    const char *name = option + strspn(option, "-");
    for (int i = 0; i < run->option_count; i++)
        if (strncmp(run->options[i] + strspn(run->options[i], "-"), name, strcspn(name, "=")) == 0) return true;
    return false;
}

static bool compile(Run *run) {
    nvrtcResult result = run->nvrtc->CompileProgram(run->program, run->option_count, run->options);
    const char *log = fetch(run, run->nvrtc->GetProgramLogSize, run->nvrtc->GetProgramLog);
    if (!log) return false;
    if (result == NVRTC_SUCCESS) return !run->output || add_products(run, log, run->output);
    if (!*log || result == NVRTC_ERROR_OUT_OF_MEMORY) return check(run, result);
    const char *remedy = diagnostics_remedy(log);
    if (remedy && !has_option(run, remedy)) {
        run->options[run->option_count++] = remedy;
        run->nvrtc->DestroyProgram(&run->program);
        run->program = NULL;
        return create_program(run) && compile(run);
    }
    diagnostics_fail(log, run->error);
    if (run->job->log) text_add(run->job->log, log);
    return run->job->log && run->job->log->exhausted && FAIL_NO_MEMORY(run->error);
}

bool compiler_run(const Job *job, Text *output, Error *error) {
    Run run = {.job = job, .nvrtc = nvrtc_load(error), .output = output, .error = error};
    if (!run.nvrtc) return false;
    bool compiled = list_options(&run) && create_program(&run) && compile(&run);
    if (run.program) run.nvrtc->DestroyProgram(&run.program);
    arena_free(&run.arena);
    return compiled;
}
