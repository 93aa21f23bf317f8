/* What the parts of the PTX parser share. Every function that gives false or NULL has filled the parser's error. */
#pragma once

#include "ptx/syntax/lexer.h"
#include "ptx/syntax/names.h"
#include "ptx/syntax/program.h"

#include <string.h>

enum { DEEPEST_NESTING = 100, LONGEST_VECTOR = 8 };

typedef struct Scope {
    const struct Scope *outer;
    int id;
} Scope;

/* What a name other than a label's stands for. */
typedef struct Symbol {
    enum { SYMBOL_REGISTER, SYMBOL_VARIABLE, SYMBOL_FUNCTION } kind;
    PtxVariable *variable;
    PtxFunction *function;
    PtxType type;
    int lanes;      /* 1, or N for a .vN register */
    int index;      /* of the first lane; NO_REGISTER until the body mentions it */
    uint64_t range; /* the N of %r<N> */
} Symbol;

/* Labels may be used before they are defined, so until the body ends an operand's index is that of its use. */
typedef struct LabelUse {
    Token name;
    const Scope *scope;
} LabelUse;

/* The function body being read. */
typedef struct Body {
    PtxFunction *function;
    Names symbols, ranges, label_names, locations;
    Text instructions; /* PtxInstruction: too many to grow in the arena, which keeps every outgrown copy */
    LabelUse *label_uses;
    int label_use_count;
    const PtxLocation *location;
    const char *pragma;
    uint32_t used_bytes;
    bool in_call; /* where parentheses make a list, not arithmetic */
} Body;

typedef struct Parser {
    const char *text;
    Lexer lexer;
    Token token;
    Arena *arena, scratch;
    Error *error;
    PtxProgram *program;
    Names globals, mnemonics, file_numbers;
    Text operands; /* PtxOperand: a stack of the lists that are open */
    Text bytes;    /* of the mnemonic, initialiser or section being read */
    const Scope *scope;
    int scope_count, depth;
    Body body;
} Parser;

/* Adds to one of the program's lists. */
#define PARSER_APPEND(parser, list, count, item) \
    (ARENA_APPEND((parser)->arena, list, count, item) || FAIL_NO_MEMORY((parser)->error))

static inline bool token_is(const Token *token, const char *text) {
    return token->length == strlen(text) && memcmp(token->text, text, token->length) == 0;
}

static inline void advance(Parser *parser) {
    lexer_next(&parser->lexer, &parser->token);
}

static inline bool at_symbol(const Parser *parser, int symbol) {
    return parser->token.kind == TOKEN_SYMBOL && parser->token.value == (uint64_t)symbol;
}

static inline bool at_dotted(const Parser *parser, const char *name) {
    return parser->token.kind == TOKEN_DOTTED && token_is(&parser->token, name);
}

static inline bool accept_symbol(Parser *parser, int symbol) {
    bool found = at_symbol(parser, symbol);
    if (found) advance(parser);
    return found;
}

static inline bool accept_dotted(Parser *parser, const char *name) {
    bool found = at_dotted(parser, name);
    if (found) advance(parser);
    return found;
}

/* parser.c */
void parser_report(Parser *parser, const Token *token, const char *problem);
#define REJECT_AT(parser, token, problem) (parser_report(parser, token, problem), error_false())
#define REJECT(parser, problem) REJECT_AT(parser, &(parser)->token, problem)

bool expect_symbol(Parser *parser, char symbol);
bool expect_token(Parser *parser, TokenKind kind, Token *token);
bool expect_count(Parser *parser, int *count);
bool parser_descend(Parser *parser);
void *parser_new(Parser *parser, Arena *arena, size_t size);
void *parser_copy(Parser *parser, Arena *arena, const void *value, size_t size);
const char *parser_keep_name(Parser *parser, const Token *token);
const char *parse_string(Parser *parser);
bool parser_push(Parser *parser, Text *list, const void *item, size_t size);
/* Moves a list, from byte `start` on, into the program's arena. */
void *parser_keep_list(Parser *parser, Text *list, size_t start);
bool parser_put(Parser *parser, Names *names, Name name, void *value);
bool ptx_space_named(const char *text, size_t length, Space *space);

/* parse_scope.c */
bool scope_open(Parser *parser);
void scope_close(Parser *parser);
bool scope_declare(Parser *parser, const Token *name, Symbol symbol);
/* Sets `symbol` to NULL if nothing has that name. */
bool scope_find(Parser *parser, const Token *name, Symbol **symbol);
bool scope_define_label(Parser *parser, const Token *name, PtxLabel label);
bool scope_use_label(Parser *parser, const Token *name, PtxOperand *operand);
bool scope_resolve_labels(Parser *parser);

/* parse_constant.c: gives an integer or floating operand. */
bool parse_constant(Parser *parser, PtxOperand *operand);
bool parse_integer(Parser *parser, int64_t *value);
bool parse_offset(Parser *parser, int64_t *offset);

/* parse_variable.c */
bool at_variable(const Parser *parser);
bool parse_variables(Parser *parser, const char *linkage);
bool parse_registers(Parser *parser);
bool parse_parameters(Parser *parser, const PtxVariable ***list, int *count);

/* parse_instruction.c: `opcode` has been consumed. */
bool parse_instruction(Parser *parser, const Token *opcode, PtxInstruction *instruction);
bool parse_predicate(Parser *parser, PtxInstruction *instruction);
bool parse_operands(Parser *parser, const PtxOperand **operands, int *count);

/* parse_function.c */
bool parse_function(Parser *parser);
bool parse_pragma(Parser *parser);
void body_free(Body *body);

/* parse_debug.c */
bool parse_file(Parser *parser);
bool parse_location(Parser *parser);
bool parse_section(Parser *parser);
