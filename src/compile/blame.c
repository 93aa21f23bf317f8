/* Tells a mistake, which fails the compile, from an error that only shows that a declaration cannot be had here: it
 * needs host code, a header that was left out, or a later architecture. Such a declaration is left out, and its error
 * is kept for whoever asks for a kernel that needed it. */
#include "compile/diagnostics.h"
#include "compile/program.h"

enum { MOST_HEADERS_NAMED = 6 };

static const int later_architectures[LATER_ARCHITECTURE_COUNT] = {80, 90, 100};

typedef struct Suspect {
    WholeProgram *program;
    CppReader *reader;
    Diagnostic diagnostic;
    Phrase subject;         /* the name that the message is about, or "" */
    const Identifier *name; /* the same, if the program has it */
    int declaration;        /* that is to blame, or NOWHERE */
    int instance;           /* or else the instance, if a trial shows which */
    int at;                 /* the subject's token in the declaration, or NOWHERE */
    Error failure;
} Suspect;

static bool says(const Suspect *suspect, const char *text) {
    return strstr(suspect->diagnostic.message, text) != NULL;
}

static bool is_about_unknown_name(const Suspect *suspect) {
    static const char *const wordings[] = {"is undefined",
                                           "must be a class or namespace name",
                                           "has no member",
                                           "is not a template",
                                           "must be a namespace name",
                                           "not a class or struct name",
                                           "has no \"",
                                           "is not a type name",
                                           "qualified name is not allowed"};
    for (size_t i = 0; i < COUNT_OF(wordings); i++)
        if (says(suspect, wordings[i])) return true;
    return false;
}

/* ---- Where ---- */

/* A line may have several declarations. The one that has the subject is to blame, or else the first. */
static void find_declaration(Suspect *suspect, const char *file, long line) {
    const CppReader *reader = suspect->reader;
    for (int at = 0; at < reader->tokens.count && suspect->at == NOWHERE; at++) {
        const CppToken *token = &reader->tokens.items[at];
        if (token->line != line || token->declaration == NOWHERE || !token_is_kept(reader, at) ||
            strcmp(reader->files.items[token->file].text, file) != 0)
            continue;
        bool is_subject = token->name && token->name == suspect->name;
        bool has_failed = suspect->declaration != NOWHERE && reader->declarations.items[suspect->declaration].failure;
        if (is_subject && !reader->declarations.items[token->declaration].failure) suspect->at = at;
        if (suspect->at == at || suspect->declaration == NOWHERE || (is_subject && !has_failed))
            suspect->declaration = token->declaration;
    }
}

/* An error in a template's instance is that of whatever called for the instance. */
static void locate(Suspect *suspect) {
    Diagnostic origin = suspect->diagnostic;
    suspect->declaration = suspect->instance = suspect->at = NOWHERE;
    suspect->subject = diagnostic_subject(&suspect->diagnostic);
    suspect->name = identifier_find(suspect->reader, suspect->subject.text);
    diagnostic_move_to_origin(&origin);
    if (strcmp(origin.file, INSTANCES_FILE) != 0)
        find_declaration(suspect, origin.file, origin.line);
    else if (origin.line >= 1 && origin.line <= suspect->program->instance_count)
        suspect->instance = (int)origin.line - 1;
}

/* ---- Why ---- */

static const Declaration *declaration_named(const Suspect *suspect, bool (*is_wanted)(const Declaration *)) {
    for (int i = 0; suspect->name && i < suspect->name->declarations.count; i++) {
        const Declaration *declaration = &suspect->reader->declarations.items[suspect->name->declarations.items[i]];
        if (is_wanted(declaration)) return declaration;
    }
    return NULL;
}

static bool has_failed(const Declaration *declaration) {
    return declaration->failure != NULL;
}

static bool is_hosts(const Declaration *declaration) {
    return declaration->side == SIDE_HOST && !declaration->is_member;
}

static bool is_host_member(const Declaration *declaration) {
    return declaration->side == SIDE_HOST && declaration->is_member;
}

static bool is_kept(const Declaration *declaration) {
    return declaration->is_kept;
}

static bool explain_host_code(Suspect *suspect) {
    const Declaration *host = declaration_named(suspect, says(suspect, "class \"") ? is_host_member : is_hosts);
    if (!host || host->name_at == NOWHERE) return false;
    const CppToken *tokens = suspect->reader->tokens.items;
    Phrase place = token_position(suspect->reader, &tokens[host->name_at]);
    const char *name = suspect->subject.text;
    if (spells(&tokens[host->first], "texture") || spells(&tokens[host->first], "surface"))
        HINT(&suspect->failure,
             "%s (%s) is a %s reference, which CUDA 12 removed: take a cuda%sObject_t as a parameter", name, place.text,
             tokens[host->first].name->text, *tokens[host->first].text == 't' ? "Texture" : "Surface");
    else if (host->kind == DECLARES_FUNCTION)
        HINT(&suspect->failure,
             "%s (%s) is a host function, and host code is left out: mark it __device__ if kernels call it", name,
             place.text);
    else
        HINT(&suspect->failure,
             "%s (%s) is a host variable, and host code is left out: mark it __device__, __constant__ or constexpr",
             name, place.text);
    return true;
}

/* The compiler points at the namespace or at the name in it, depending on what it was parsing. */
static bool explain_host_library(Suspect *suspect) {
    const char *space = suspect->subject.text, *name = space;
    if (says(suspect, "namespace \"std\"") || says(suspect, "namespace \"thrust\"")) {
        space = says(suspect, "namespace \"std\"") ? "std" : "thrust";
    } else {
        const CppToken *token = suspect->at == NOWHERE ? NULL : &suspect->reader->tokens.items[suspect->at];
        if (!token || !is_among(space, " std thrust ") || token[1].kind != CPP_SCOPE || !token[2].name) return false;
        name = token[2].name->text;
    }
    HINT(&suspect->failure,
         "%s::%s is host code, which is left out: kernels have std's math, limits, traits and utilities", space, name);
    return true;
}

static bool explain_missing_header(Suspect *suspect) {
    const CppReader *reader = suspect->reader;
    if (reader->foreign_headers.count == 0 || declaration_named(suspect, is_kept)) return false;
    /* A class that is known has all its members, whatever was left out. Only PyTorch's are stand-ins, with fewer. */
    if (says(suspect, "class \"") && says(suspect, "has no member") && !says(suspect, "at::") &&
        !says(suspect, "c10::"))
        return true;
    Text list = {0};
    int listed = 0;
    for (HeaderKind kind = HEADER_MISSING; kind >= HEADER_HOST && listed == 0; kind--) {
        for (int i = 0; i < reader->foreign_headers.count && listed <= MOST_HEADERS_NAMED; i++) {
            Phrase quoted = phrase("\"%.100s\"", reader->foreign_headers.items[i]);
            if ((list.bytes && strstr(list.bytes, quoted.text)) ||
                header_kind(reader, reader->foreign_headers.items[i]) != kind)
                continue;
            text_format(&list, "%s%s", listed > 0 ? ", " : "", listed < MOST_HEADERS_NAMED ? quoted.text : "...");
            listed++;
        }
        if (list.bytes && kind == HEADER_MISSING) {
            HINT(&suspect->failure, "it may be from a header that was not found, and so was left out: %s", list.bytes);
            HINT(&suspect->failure, "if so, give its folder in the option include = {...}, or to the command with -I");
        } else if (list.bytes) {
            HINT(&suspect->failure, "it may be from a header that only host code can use, and that was left out: %s",
                 list.bytes);
        }
    }
    text_free(&list);
    return true;
}

/* Trials take time, and are not made for what is plainly a slip. */
static bool may_need_later_architecture(const Suspect *suspect) {
    if (!*suspect->diagnostic.file || says(suspect, "expected a") || says(suspect, "unrecognized token")) return false;
    if (!says(suspect, "is undefined")) return !says(suspect, "namespace \"std\"");
    const char *name = suspect->subject.text;
    return starts_with_any(name, " _ atomic cuda h2 ") || strstr(name, "cluster") ||
           suspect->reader->tests_architecture;
}

static bool is_gone_with(const Suspect *suspect, int index) {
    WholeProgram *program = suspect->program;
    static const char unknown[] = "?";
    if (!program->later_logs[index]) program->later_logs[index] = program_log_for(program, later_architectures[index]);
    if (!program->later_logs[index]) program->later_logs[index] = unknown;
    const char *log = program->later_logs[index];
    if (log == unknown) return false;
    for (Diagnostic later = {0}; diagnostics_next_error(&log, &later);)
        if (later.line == suspect->diagnostic.line && strcmp(later.file, suspect->diagnostic.file) == 0) return false;
    return true;
}

/* The compiler does not say that something came with a later architecture, but it stops complaining there. */
static bool explain_architecture(Suspect *suspect) {
    int own = suspect->program->reading.job.target.architecture, latest = LATER_ARCHITECTURE_COUNT - 1, first = 0;
    if (own >= later_architectures[latest] || !may_need_later_architecture(suspect) || !is_gone_with(suspect, latest))
        return false;
    while (later_architectures[first] <= own || !is_gone_with(suspect, first)) first++;
    int needed = later_architectures[first];
    HINT(&suspect->failure,
         "it needs compute capability %d.%d, and was compiled for %d.%d: give the option arch = %d, and a GPU that has "
         "it",
         needed / 10, needed % 10, own / 10, own % 10, needed);
    return true;
}

/* Names reach too much: a kernel's variable `name` keeps the host's `const std::string name`. So whatever is no device
 * function may well be the host's. If a kernel does need it, the next compile shows that. */
static bool may_be_the_hosts(const Suspect *suspect) {
    if (suspect->declaration == NOWHERE) return false;
    const Declaration *declaration = &suspect->reader->declarations.items[suspect->declaration];
    if (declaration->side == SIDE_LENT) return true;
    if (!suspect->reader->has_host_code || declaration->kind == DECLARES_KERNEL) return false;
    if (declaration->kind == DECLARES_ASSERTION) return !says(suspect, "static assertion failed");
    bool is_in_body =
        declaration->kind == DECLARES_FUNCTION &&
        (suspect->at == NOWHERE || (declaration->body_at != NOWHERE && suspect->at > declaration->body_at));
    return (!is_in_body || declaration->is_hosts_too) && is_about_unknown_name(suspect);
}

/* int64_t is long with nvcc, and long long with NVRTC's headers, so a program's overloads for the two become one. */
static bool is_twin_for_long(const Suspect *suspect) {
    if (suspect->declaration == NOWHERE || !says(suspect, "has already been defined")) return false;
    const Declaration *twin = &suspect->reader->declarations.items[suspect->declaration];
    const CppToken *tokens = suspect->reader->tokens.items;
    bool has_long_long = false, has_int64 = false;
    for (int i = 0; twin->name && i < twin->name->declarations.count; i++) {
        const Declaration *other = &suspect->reader->declarations.items[twin->name->declarations.items[i]];
        for (int at = other->name_at; at != NOWHERE && at < other->body_at; at++) {
            has_long_long |= spells(&tokens[at], "long") && spells(&tokens[at + 1], "long");
            has_int64 |= spells(&tokens[at], "int64_t") || spells(&tokens[at], "uint64_t");
        }
    }
    return has_long_long && has_int64 && twin->kind != DECLARES_KERNEL;
}

/* Words the failure, and gives whether it is no mistake of the user's. */
static bool explain(Suspect *suspect) {
    bool is_unknown = is_about_unknown_name(suspect);
    const Declaration *failed = is_unknown ? declaration_named(suspect, has_failed) : NULL;
    if (failed) {
        suspect->failure = *failed->failure;
        return true;
    }
    diagnostic_fail(&suspect->diagnostic, &suspect->failure);
    if (says(suspect, "kernel launch") || says(suspect, "__global__ function call") || is_twin_for_long(suspect))
        return true;
    if (is_unknown && (explain_host_code(suspect) || explain_host_library(suspect))) return true;
    return explain_architecture(suspect) || (is_unknown && explain_missing_header(suspect)) ||
           may_be_the_hosts(suspect);
}

/* ---- What then ---- */

/* Without one of several overloads or specialisations, code might compile with another and mean something else. That
 * cannot happen if it is a type in its head that is unknown, since then nothing can have that type. */
static bool must_spread(const Suspect *suspect) {
    const Declaration *declaration = &suspect->reader->declarations.items[suspect->declaration];
    if (!declaration->name || is_twin_for_long(suspect)) return false;
    int head_end = declaration->body_at == NOWHERE ? declaration->end : declaration->body_at;
    for (int at = declaration->name_at + 1; suspect->name && is_about_unknown_name(suspect) && at < head_end; at++)
        if (suspect->reader->tokens.items[at].name == suspect->name) return false;
    /* A host constructor that was only lent. */
    if (declaration->side == SIDE_LENT && declaration->owner != NOWHERE &&
        declaration->name == suspect->reader->declarations.items[declaration->owner].name)
        return false;
    if (declaration->kind == DECLARES_FUNCTION || declaration->kind == DECLARES_KERNEL) return true;
    int rivals = 0;
    for (int i = 0; i < declaration->name->declarations.count; i++)
        rivals += suspect->reader->declarations.items[declaration->name->declarations.items[i]].side != SIDE_HOST;
    return rivals > 1;
}

static bool leave_out(Suspect *suspect) {
    WholeProgram *program = suspect->program;
    Error *failure = ARENA_NEW(&program->arena, Error, 1);
    if (!failure) return FAIL_NO_MEMORY(program->error);
    *failure = suspect->failure;
    if (suspect->instance == NOWHERE)
        return reach_exclude(suspect->reader, suspect->declaration, failure, must_spread(suspect));
    program->instance_failures[suspect->instance] = failure;
    return true;
}

static bool is_dealt_with(const Suspect *suspect) {
    if (diagnostic_is_misreading(&suspect->diagnostic)) return true;
    if (suspect->instance != NOWHERE) return suspect->program->instance_failures[suspect->instance] != NULL;
    return suspect->declaration != NOWHERE && suspect->reader->declarations.items[suspect->declaration].failure;
}

/* After an error in a function's head, or in syntax, the compiler may skip code, or lose its place. */
static bool may_derail(const Suspect *suspect) {
    if (says(suspect, "expected a") || suspect->declaration == NOWHERE) return suspect->instance == NOWHERE;
    const Declaration *declaration = &suspect->reader->declarations.items[suspect->declaration];
    return suspect->at != NOWHERE && (declaration->body_at == NOWHERE || suspect->at < declaration->body_at);
}

/* An unknown `lib::Thing` is an error wherever the compiler thinks it is. An unknown `i` is not. */
static bool stands_alone(const Suspect *suspect) {
    if (suspect->at == NOWHERE || suspect->at == 0 || declaration_named(suspect, is_kept)) return false;
    const CppToken *token = &suspect->reader->tokens.items[suspect->at];
    return token[1].kind == CPP_SCOPE || token[-1].kind == CPP_SCOPE;
}

/* A missing header's operators, overloads and macros show as other errors than an unknown name. Those may as well be
 * mistakes, so they fail the compile, but the header is named. */
static bool may_lack_declaration(Suspect *suspect) {
    bool is_telling =
        says(suspect, "no operator") || says(suspect, "no instance of") || says(suspect, "no storage class");
    suspect->name = NULL;
    return is_telling && suspect->reader->lacks_library && explain_missing_header(suspect);
}

/* One error often causes the next, so a mistake counts only if it comes first. The others wait for the next compile. */
bool blame_errors(WholeProgram *program) {
    Suspect suspect = {.program = program, .reader = &program->reading.reader};
    bool has_left_out = false, is_derailed = false;
    for (const char *log = program->reading.log.bytes; diagnostics_next_error(&log, &suspect.diagnostic);) {
        locate(&suspect);
        bool is_doubtful = is_derailed && has_left_out && !stands_alone(&suspect);
        is_derailed |= may_derail(&suspect);
        if (is_doubtful || is_dealt_with(&suspect)) continue;
        bool is_excused = explain(&suspect), is_optional = suspect.instance >= program->required_count;
        if (is_optional || (is_excused && suspect.declaration != NOWHERE && !says(&suspect, "#error"))) {
            if (!leave_out(&suspect)) return false;
            has_left_out = true;
        } else if (!has_left_out) {
            if (is_excused || may_lack_declaration(&suspect)) *program->error = suspect.failure;
            return false;
        }
    }
    return has_left_out;
}
