/* Kernels and functions: their heads, and the statements of their bodies. */
#include "ptx/syntax/parser.h"

#include <stdlib.h>

enum { LARGEST_PARAMETERS = 1 << 30 };

void body_free(Body *body) {
    Names *tables[] = {&body->symbols, &body->ranges, &body->label_names, &body->locations};
    for (size_t i = 0; i < COUNT_OF(tables); i++) names_free(tables[i]);
    text_free(&body->instructions);
    *body = (Body){0};
}

/* pragma = ".pragma" string ("," string)* ";" */
bool parse_pragma(Parser *parser) {
    static const char mask[] = "used_bytes_mask ";
    do {
        const char *pragma = parse_string(parser);
        if (!pragma) return false;
        if (!parser->scope) continue;
        if (starts_with(pragma, mask))
            parser->body.used_bytes = (uint32_t)strtoul(pragma + strlen(mask), NULL, 0);
        else
            parser->body.pragma = pragma;
    } while (accept_symbol(parser, ','));
    return expect_symbol(parser, ';');
}

/* directive = dotted (integer ("," integer)*)? */
static bool parse_directive(Parser *parser, PtxFunction *head) {
    PtxDirective directive = {.name = parser_keep_name(parser, &parser->token)};
    advance(parser);
    for (bool more = parser->token.kind == TOKEN_INTEGER; more; more = accept_symbol(parser, ',')) {
        if (directive.value_count == COUNT_OF(directive.values)) return REJECT(parser, "too many values");
        if (!parse_integer(parser, &directive.values[directive.value_count++])) return false;
    }
    return directive.name && PARSER_APPEND(parser, head->directives, head->directive_count, directive);
}

/* head = parameters name parameters (directive | pragma)* */
static bool parse_head(Parser *parser, Token *name, PtxFunction *head) {
    if (!parse_parameters(parser, &head->results, &head->result_count) || !expect_token(parser, TOKEN_NAME, name) ||
        !parse_parameters(parser, &head->params, &head->param_count))
        return false;
    while (parser->token.kind == TOKEN_DOTTED)
        if (!(accept_dotted(parser, "pragma") ? parse_pragma(parser) : parse_directive(parser, head))) return false;
    head->name = parser_keep_name(parser, name);
    return head->name != NULL;
}

/* prototype = ".callprototype" head ";" */
static bool parse_prototype(Parser *parser, PtxLabel *label) {
    Token name;
    PtxFunction *prototype = parser_new(parser, parser->arena, sizeof *prototype);
    label->kind = LABEL_PROTOTYPE;
    label->prototype = prototype;
    return prototype && parse_head(parser, &name, prototype) && expect_symbol(parser, ';');
}

/* targets = (".branchtargets" | ".calltargets") operands */
static bool parse_targets(Parser *parser, LabelKind kind, PtxLabel *label) {
    Token first = parser->token;
    label->kind = kind;
    if (!parse_operands(parser, &label->targets, &label->target_count)) return false;
    for (int i = 0; i < label->target_count; i++)
        if (label->targets[i].kind != (kind == LABEL_CALL_TARGETS ? OPERAND_FUNCTION : OPERAND_LABEL))
            return REJECT_AT(parser, &first, "not a list of targets");
    return true;
}

/* label = name ":" (prototype | targets)? */
static bool parse_label(Parser *parser, const Token *name) {
    PtxLabel label = {.kind = LABEL_CODE, .at = parser->body.function->instruction_count};
    label.name = parser_keep_name(parser, name);
    if (!label.name) return false;
    bool parsed = true;
    if (accept_dotted(parser, "callprototype"))
        parsed = parse_prototype(parser, &label);
    else if (accept_dotted(parser, "branchtargets"))
        parsed = parse_targets(parser, LABEL_BRANCH_TARGETS, &label);
    else if (accept_dotted(parser, "calltargets"))
        parsed = parse_targets(parser, LABEL_CALL_TARGETS, &label);
    return parsed && scope_define_label(parser, name, label);
}

/* action = label | predicate? instruction */
static bool parse_action(Parser *parser) {
    Body *body = &parser->body;
    PtxInstruction instruction = {.predicate = NO_REGISTER};
    Token name;
    if (accept_symbol(parser, '@') && !parse_predicate(parser, &instruction)) return false;
    if (!expect_token(parser, TOKEN_NAME, &name)) return false;
    if (instruction.predicate == NO_REGISTER && accept_symbol(parser, ':')) return parse_label(parser, &name);
    if (!parse_instruction(parser, &name, &instruction)) return false;
    instruction.location = body->location;
    instruction.is_asm = name.in_asm;
    instruction.pragma = body->pragma;
    instruction.used_bytes = body->used_bytes;
    body->pragma = NULL;
    body->used_bytes = 0;
    body->function->instruction_count++;
    return parser_push(parser, &body->instructions, &instruction, sizeof instruction);
}

static bool parse_block(Parser *parser);

/* statement = block | action | location | registers | variables | pragma | ";" */
static bool parse_statement(Parser *parser) {
    if (accept_symbol(parser, '{')) return scope_open(parser) && parse_block(parser);
    if (parser->token.kind != TOKEN_DOTTED) return accept_symbol(parser, ';') || parse_action(parser);
    if (accept_dotted(parser, "loc")) return parse_location(parser);
    if (accept_dotted(parser, "pragma")) return parse_pragma(parser);
    if (at_dotted(parser, "reg")) return parse_registers(parser);
    return at_variable(parser) ? parse_variables(parser, NULL) : REJECT(parser, "an unknown directive");
}

/* block = "{" statement* "}", once its scope is open */
static bool parse_block(Parser *parser) {
    while (!accept_symbol(parser, '}'))
        if (!parse_statement(parser)) return false;
    scope_close(parser);
    return true;
}

static bool declare_parameters(Parser *parser, const PtxVariable **list, int count) {
    for (int i = 0; i < count; i++) {
        Token name = {.text = list[i]->name, .length = strlen(list[i]->name)};
        Symbol symbol = {.kind = SYMBOL_VARIABLE, .variable = (PtxVariable *)list[i]};
        if (!scope_declare(parser, &name, symbol)) return false;
    }
    return true;
}

static bool parse_body(Parser *parser, PtxFunction *function) {
    function->is_defined = true;
    parser->body.function = function;
    if (!scope_open(parser) || !declare_parameters(parser, function->results, function->result_count) ||
        !declare_parameters(parser, function->params, function->param_count) || !parse_block(parser))
        return false;
    function->instructions = parser_keep_list(parser, &parser->body.instructions, 0);
    if (!function->instructions || !scope_resolve_labels(parser)) return false;
    body_free(&parser->body);
    return true;
}

static bool pack_parameters(Parser *parser, PtxFunction *kernel) {
    uint64_t size = 0;
    for (int i = 0; i < kernel->param_count; i++) {
        PtxVariable *parameter = (PtxVariable *)kernel->params[i];
        size = round_up(size, parameter->align);
        parameter->offset = (uint32_t)size;
        size += parameter->size;
        if (size > LARGEST_PARAMETERS) return REJECT(parser, "the parameters are too large");
    }
    kernel->params_size = (uint32_t)size;
    return true;
}

/* The one entry that all declarations of this name share. */
static PtxFunction *find_or_add(Parser *parser, const Token *name) {
    Symbol *earlier;
    if (!scope_find(parser, name, &earlier)) return NULL;
    if (earlier && earlier->function) return earlier->function;
    PtxFunction *function = parser_new(parser, parser->arena, sizeof *function);
    bool added = function && scope_declare(parser, name, (Symbol){.kind = SYMBOL_FUNCTION, .function = function}) &&
                 PARSER_APPEND(parser, parser->program->functions, parser->program->function_count, function);
    return added ? function : NULL;
}

/* function = (".entry" | ".func") head (";" | block) */
bool parse_function(Parser *parser) {
    PtxFunction head = {.is_kernel = at_dotted(parser, "entry")};
    Token name;
    advance(parser);
    if (!parse_head(parser, &name, &head) || (head.is_kernel && !pack_parameters(parser, &head))) return false;
    PtxFunction *function = find_or_add(parser, &name);
    if (!function) return false;
    if (function->is_defined) return accept_symbol(parser, ';') || REJECT_AT(parser, &name, "a second definition");
    *function = head;
    return accept_symbol(parser, ';') || (expect_symbol(parser, '{') && parse_body(parser, function));
}
