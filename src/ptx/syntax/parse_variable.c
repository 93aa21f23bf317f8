/* Declarations of variables, parameters and registers, with their initialisers. */
#include "ptx/syntax/parser.h"

#define LARGEST_VARIABLE (1ULL << 48)

/* What the names of one declaration share. */
typedef struct Specifiers {
    PtxVariable variable;
    int lanes;
} Specifiers;

static bool keep_attribute(Parser *parser, const char *start, const char *end, PtxVariable *variable) {
    variable->attributes = parser_keep_name(parser, &(Token){.text = start, .length = (size_t)(end - start)});
    return variable->attributes != NULL;
}

/* attribute = ".attribute" "(" ... ")" */
static bool parse_attribute(Parser *parser, PtxVariable *variable) {
    const char *start = parser->token.text - 1, *end;
    advance(parser);
    if (!at_symbol(parser, '(')) return REJECT(parser, "expected '('");
    int open = 0;
    do {
        if (parser->token.kind == TOKEN_END) return REJECT(parser, "expected ')'");
        open += at_symbol(parser, '(') - at_symbol(parser, ')');
        end = parser->lexer.at;
        advance(parser);
    } while (open > 0);
    return keep_attribute(parser, start, end, variable);
}

/* pointee = ".ptr" space? (".align" integer)? */
static bool parse_pointee(Parser *parser, PtxVariable *variable) {
    const char *start = parser->token.text - 1, *end;
    do {
        end = parser->lexer.at;
        advance(parser);
    } while (parser->token.kind == TOKEN_DOTTED || parser->token.kind == TOKEN_INTEGER);
    return keep_attribute(parser, start, end, variable);
}

/* alignment = ".align" integer */
static bool parse_alignment(Parser *parser, PtxVariable *variable) {
    int align;
    if (!expect_count(parser, &align)) return false;
    variable->align = (uint32_t)align;
    return (align > 0 && (align & (align - 1)) == 0) || REJECT(parser, "an alignment is not a power of two");
}

/* specifier = alignment | attribute | pointee | ".v2" | ".v4" | ".v8" | type */
static bool parse_specifier(Parser *parser, Specifiers *specifiers) {
    if (accept_dotted(parser, "align")) return parse_alignment(parser, &specifiers->variable);
    if (at_dotted(parser, "attribute")) return parse_attribute(parser, &specifiers->variable);
    if (at_dotted(parser, "ptr")) return parse_pointee(parser, &specifiers->variable);
    PtxType type = ptx_type_named(parser->token.text, parser->token.length);
    if (type != PTX_NONE)
        specifiers->variable.type = type;
    else if (at_dotted(parser, "v2") || at_dotted(parser, "v4") || at_dotted(parser, "v8"))
        specifiers->lanes = parser->token.text[1] - '0';
    else
        return REJECT(parser, "an unknown type");
    advance(parser);
    return true;
}

/* specifiers = (space | ".reg") specifier+ */
static bool parse_specifiers(Parser *parser, Specifiers *specifiers) {
    *specifiers = (Specifiers){.lanes = 1};
    PtxVariable *variable = &specifiers->variable;
    ptx_space_named(parser->token.text, parser->token.length, &variable->space);
    advance(parser);
    while (parser->token.kind == TOKEN_DOTTED)
        if (!parse_specifier(parser, specifiers)) return false;
    if (variable->type == PTX_NONE) return REJECT(parser, "expected a type");
    variable->size = (uint64_t)ptx_types[variable->type].size * (uint64_t)specifiers->lanes;
    variable->is_array = specifiers->lanes > 1;
    if (variable->align == 0) variable->align = (uint32_t)variable->size;
    return true;
}

/* declarator = name ("[" integer? "]")* */
static bool parse_declarator(Parser *parser, Token *name, PtxVariable *variable) {
    if (!expect_token(parser, TOKEN_NAME, name)) return false;
    while (accept_symbol(parser, '[')) {
        int64_t count = 0;
        if (!at_symbol(parser, ']') && !parse_integer(parser, &count)) return false;
        if ((uint64_t)count > LARGEST_VARIABLE / MAX(variable->size, 1)) return REJECT(parser, "too large an array");
        variable->size *= (uint64_t)count;
        variable->is_array = true;
        if (!expect_symbol(parser, ']')) return false;
    }
    variable->name = parser_keep_name(parser, name);
    return variable->name != NULL;
}

/* address = (name | "generic" "(" name ")") offset */
static bool parse_address(Parser *parser, PtxRelocation *relocation) {
    Token name;
    Symbol *symbol;
    if (!expect_token(parser, TOKEN_NAME, &name)) return false;
    bool is_generic = token_is(&name, "generic") && accept_symbol(parser, '(');
    if (is_generic && !(expect_token(parser, TOKEN_NAME, &name) && expect_symbol(parser, ')'))) return false;
    if (!scope_find(parser, &name, &symbol)) return false;
    if (!symbol || symbol->kind == SYMBOL_REGISTER) return REJECT_AT(parser, &name, "an undeclared name");
    relocation->variable = symbol->variable;
    relocation->function = symbol->function;
    return parse_offset(parser, &relocation->addend);
}

static bool add_relocation(Parser *parser, PtxVariable *variable, int size, int byte) {
    PtxRelocation relocation = {.at = parser->bytes.length, .size = size, .byte = byte};
    if (ptx_types[variable->type].size < size) return REJECT(parser, "an address does not fit the type");
    return parse_address(parser, &relocation) &&
           PARSER_APPEND(parser, variable->relocations, variable->relocation_count, relocation);
}

/* masked = mask "(" (address | integer) ")", from the parenthesis on */
static bool parse_masked(Parser *parser, PtxVariable *variable, PtxOperand *value) {
    int byte = value->value ? __builtin_ctzll((uint64_t)value->value) / 8 : 0;
    if ((uint64_t)value->value != 0xFFULL << 8 * byte) return REJECT(parser, "a mask is not one byte");
    int64_t whole = 0;
    bool is_address = parser->token.kind == TOKEN_NAME;
    if (!(is_address ? add_relocation(parser, variable, 1, byte) : parse_integer(parser, &whole))) return false;
    value->value = whole >> 8 * byte & 0xFF;
    return expect_symbol(parser, ')');
}

static double real_value(const PtxOperand *value) {
    uint64_t bits = (uint64_t)value->value;
    if (value->kind == OPERAND_INTEGER) return (double)value->value;
    return value->kind == OPERAND_FLOAT32 ? (Float32){.bits = (uint32_t)bits}.real : (Float64){.bits = bits}.real;
}

static bool add_element(Parser *parser, PtxType type, const PtxOperand *value) {
    union {
        int64_t bits[2];
        float narrow;
        double wide;
    } element = {{value->value}};
    if (type == PTX_F32 && value->kind != OPERAND_FLOAT32) element.narrow = (float)real_value(value);
    if (type == PTX_F64 && value->kind != OPERAND_FLOAT64) element.wide = real_value(value);
    return parser_push(parser, &parser->bytes, &element, (size_t)ptx_types[type].size);
}

/* element = address | masked | constant */
static bool parse_element(Parser *parser, PtxVariable *variable) {
    PtxOperand value = {.kind = OPERAND_INTEGER};
    if (parser->token.kind == TOKEN_NAME) {
        if (!add_relocation(parser, variable, 8, 0)) return false;
    } else {
        if (!parse_constant(parser, &value)) return false;
        if (accept_symbol(parser, '(') && !parse_masked(parser, variable, &value)) return false;
    }
    return add_element(parser, variable->type, &value);
}

/* initialiser = element | "{" (element ("," element)*)? "}" */
static bool parse_initialiser(Parser *parser, PtxVariable *variable) {
    bool braced = accept_symbol(parser, '{');
    if (!(braced && at_symbol(parser, '}'))) {
        do {
            if (!parse_element(parser, variable)) return false;
        } while (braced && accept_symbol(parser, ','));
    }
    variable->initial_size = parser->bytes.length;
    if (variable->size == 0) variable->size = variable->initial_size;
    if (variable->initial_size > variable->size) return REJECT(parser, "too many initial values");
    variable->initial = parser_keep_list(parser, &parser->bytes, 0);
    return variable->initial && (!braced || expect_symbol(parser, '}'));
}

static bool is_extern(const PtxVariable *variable) {
    return variable->linkage && strcmp(variable->linkage, "extern") == 0;
}

/* At module scope, an `.extern` declaration and the definition that follows it are one variable. */
static PtxVariable *declare_variable(Parser *parser, const Token *name, const PtxVariable *declared) {
    Symbol *earlier = NULL;
    if (!parser->scope && !scope_find(parser, name, &earlier)) return NULL;
    if (earlier && earlier->variable && is_extern(earlier->variable)) {
        *earlier->variable = *declared;
        return earlier->variable;
    }
    PtxVariable *variable = parser_copy(parser, parser->arena, declared, sizeof *variable);
    if (!variable || !scope_declare(parser, name, (Symbol){.kind = SYMBOL_VARIABLE, .variable = variable})) return NULL;
    PtxFunction *owner = parser->body.function;
    bool added = owner ? PARSER_APPEND(parser, owner->variables, owner->variable_count, variable)
                       : PARSER_APPEND(parser, parser->program->variables, parser->program->variable_count, variable);
    return added ? variable : NULL;
}

bool at_variable(const Parser *parser) {
    Space space;
    return parser->token.kind == TOKEN_DOTTED && ptx_space_named(parser->token.text, parser->token.length, &space);
}

/* variables = specifiers declarator ("=" initialiser)? ("," declarator ("=" initialiser)?)* ";" */
bool parse_variables(Parser *parser, const char *linkage) {
    Specifiers specifiers;
    if (!parse_specifiers(parser, &specifiers)) return false;
    specifiers.variable.linkage = linkage;
    do {
        Token name;
        PtxVariable declared = specifiers.variable;
        if (!parse_declarator(parser, &name, &declared)) return false;
        PtxVariable *variable = declare_variable(parser, &name, &declared);
        if (!variable || (accept_symbol(parser, '=') && !parse_initialiser(parser, variable))) return false;
    } while (accept_symbol(parser, ','));
    return expect_symbol(parser, ';');
}

/* register_name = name ("<" integer ">")? */
static bool parse_register_name(Parser *parser, const Specifiers *specifiers) {
    Symbol symbol = {
        .kind = SYMBOL_REGISTER, .type = specifiers->variable.type, .lanes = specifiers->lanes, .index = NO_REGISTER};
    Token name, range;
    if (!expect_token(parser, TOKEN_NAME, &name)) return false;
    if (!accept_symbol(parser, '<')) return scope_declare(parser, &name, symbol);
    if (!expect_token(parser, TOKEN_INTEGER, &range) || !expect_symbol(parser, '>')) return false;
    symbol.range = range.value;
    return symbol.range == 0 || scope_declare(parser, &name, symbol);
}

/* registers = specifiers register_name ("," register_name)* ";" */
bool parse_registers(Parser *parser) {
    Specifiers specifiers;
    if (!parse_specifiers(parser, &specifiers)) return false;
    do {
        if (!parse_register_name(parser, &specifiers)) return false;
    } while (accept_symbol(parser, ','));
    return expect_symbol(parser, ';');
}

/* parameter = specifiers declarator */
static bool parse_parameter(Parser *parser, const PtxVariable ***list, int *count) {
    Specifiers specifiers;
    Token name;
    if (!at_dotted(parser, "param")) return REJECT(parser, "expected .param");
    if (!parse_specifiers(parser, &specifiers) || !parse_declarator(parser, &name, &specifiers.variable)) return false;
    PtxVariable *variable = parser_copy(parser, parser->arena, &specifiers.variable, sizeof *variable);
    return variable && PARSER_APPEND(parser, *list, *count, variable);
}

/* parameters = ("(" (parameter ("," parameter)*)? ")")? */
bool parse_parameters(Parser *parser, const PtxVariable ***list, int *count) {
    if (!accept_symbol(parser, '(') || accept_symbol(parser, ')')) return true;
    do {
        if (!parse_parameter(parser, list, count)) return false;
    } while (accept_symbol(parser, ','));
    return expect_symbol(parser, ')');
}
