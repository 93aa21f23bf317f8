/* The top level of a PTX module, and the numbering of what it declares. */
#include "ptx/syntax/parser.h"

enum { LARGEST_PTX = 1 << 30 };

/* version = ".version" major "." minor */
static bool parse_version(Parser *parser) {
    Token number;
    if (!accept_dotted(parser, "version")) return REJECT(parser, "expected .version");
    return expect_token(parser, TOKEN_FLOAT64, &number);
}

/* target = ".target" name ("," name)* (".address_size" "64")? */
static bool parse_target(Parser *parser) {
    Token name;
    int bits = 64;
    if (!accept_dotted(parser, "target")) return REJECT(parser, "expected .target");
    do {
        if (!expect_token(parser, TOKEN_NAME, &name)) return false;
    } while (accept_symbol(parser, ','));
    if (accept_dotted(parser, "address_size") && !expect_count(parser, &bits)) return false;
    return bits == 64 || REJECT(parser, "addresses are not of 64 bits");
}

/* linkage = (".visible" | ".extern" | ".weak" | ".common")? */
static const char *parse_linkage(Parser *parser) {
    static const char *const linkages[] = {"visible", "extern", "weak", "common"};
    for (size_t i = 0; i < COUNT_OF(linkages); i++)
        if (accept_dotted(parser, linkages[i])) return linkages[i];
    return NULL;
}

/* declaration = file | section | pragma | linkage (function | variables) */
static bool parse_declaration(Parser *parser) {
    if (accept_dotted(parser, "file")) return parse_file(parser);
    if (accept_dotted(parser, "section")) return parse_section(parser);
    if (accept_dotted(parser, "pragma")) return parse_pragma(parser);
    const char *linkage = parse_linkage(parser);
    if (at_dotted(parser, "entry") || at_dotted(parser, "func")) return parse_function(parser);
    return at_variable(parser) ? parse_variables(parser, linkage) : REJECT(parser, "expected a declaration");
}

static bool adopt(Parser *parser, const PtxFunction *owner, const PtxVariable **variables, int count) {
    for (int i = 0; i < count; i++) {
        ((PtxVariable *)variables[i])->owner = owner;
        if (!PARSER_APPEND(parser, parser->program->variables, parser->program->variable_count, variables[i]))
            return false;
    }
    return true;
}

static bool adopt_parameters(Parser *parser, const PtxFunction *owner, const PtxFunction *head) {
    return adopt(parser, owner, head->results, head->result_count) &&
           adopt(parser, owner, head->params, head->param_count);
}

/* Done last, so that the parameters of a declaration that a definition replaced are left out. */
static bool adopt_variables(Parser *parser, const PtxFunction *function) {
    if (!adopt_parameters(parser, function, function)) return false;
    for (int i = 0; i < function->label_count; i++) {
        const PtxFunction *prototype = function->labels[i].prototype;
        if (prototype && !adopt_parameters(parser, function, prototype)) return false;
    }
    return adopt(parser, function, function->variables, function->variable_count);
}

static bool finish(Parser *parser) {
    PtxProgram *program = parser->program;
    for (int i = 0; i < program->function_count; i++) {
        ((PtxFunction *)program->functions[i])->id = i;
        if (!adopt_variables(parser, program->functions[i])) return false;
    }
    for (int i = 0; i < program->variable_count; i++) ((PtxVariable *)program->variables[i])->id = i;
    return true;
}

/* module = version target declaration* */
static bool parse_module(Parser *parser) {
    advance(parser);
    if (!parse_version(parser) || !parse_target(parser)) return false;
    while (parser->token.kind != TOKEN_END)
        if (!parse_declaration(parser)) return false;
    return finish(parser);
}

static void parser_free(Parser *parser) {
    Names *tables[] = {&parser->globals, &parser->mnemonics, &parser->file_numbers};
    for (size_t i = 0; i < COUNT_OF(tables); i++) names_free(tables[i]);
    text_free(&parser->operands);
    text_free(&parser->bytes);
    body_free(&parser->body);
    arena_free(&parser->scratch);
}

PtxProgram *ptx_parse(Arena *arena, const char *text, size_t length, Error *error) {
    if (length > LARGEST_PTX) {
        FAIL(error, ERROR_COMPILE, "the PTX is over the limit of %s", phrase_bytes(LARGEST_PTX).text);
        return NULL;
    }
    Parser parser = {.text = text, .lexer = {.at = text, .end = text + length}, .arena = arena, .error = error};
    parser.program = parser_new(&parser, arena, sizeof *parser.program);
    bool parsed = parser.program && parse_module(&parser);
    parser_free(&parser);
    return parsed ? parser.program : NULL;
}
