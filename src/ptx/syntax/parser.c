/* The small steps that every grammar rule takes: expecting tokens, keeping results and reporting failure. */
#include "ptx/syntax/parser.h"

#include <limits.h>

enum { LONGEST_QUOTE = 100 };

void parser_report(Parser *parser, const Token *token, const char *problem) {
    const char *start = token->text, *end = token->text;
    while (start > parser->text && start[-1] != '\n' && token->text - start < LONGEST_QUOTE) start--;
    while (end < parser->lexer.end && *end != '\n' && end - token->text < LONGEST_QUOTE) end++;
    while (start < end && (*start == '\t' || *start == ' ')) start++;
    error_set(parser->error, ERROR_COMPILE, "line %d of the PTX cannot be read: %s at '%.*s'",
              1 + count_newlines(parser->text, token->text), problem, (int)MIN(token->length, LONGEST_QUOTE),
              token->text);
    error_add_hint(parser->error, "%.*s", (int)(end - start), start);
    error_add_hint(parser->error, "if this comes from an asm statement, check its text");
}

bool expect_symbol(Parser *parser, char symbol) {
    return accept_symbol(parser, symbol) || REJECT(parser, phrase("expected '%c'", symbol).text);
}

bool expect_token(Parser *parser, TokenKind kind, Token *token) {
    static const char *const problems[] = {[TOKEN_NAME] = "expected a name",
                                           [TOKEN_DOTTED] = "expected a directive",
                                           [TOKEN_INTEGER] = "expected an integer",
                                           [TOKEN_FLOAT64] = "expected a decimal number",
                                           [TOKEN_STRING] = "expected a string"};
    *token = parser->token;
    if (token->kind != kind) return REJECT(parser, problems[kind]);
    advance(parser);
    return true;
}

bool expect_count(Parser *parser, int *count) {
    Token token;
    if (!expect_token(parser, TOKEN_INTEGER, &token)) return false;
    if (token.value > INT_MAX) return REJECT_AT(parser, &token, "too large a number");
    *count = (int)token.value;
    return true;
}

/* The caller lowers `depth` again. */
bool parser_descend(Parser *parser) {
    return ++parser->depth <= DEEPEST_NESTING || REJECT(parser, "nested too deeply");
}

void *parser_new(Parser *parser, Arena *arena, size_t size) {
    return check_allocation(arena_alloc(arena, 1, size), parser->error);
}

void *parser_copy(Parser *parser, Arena *arena, const void *value, size_t size) {
    void *copy = parser_new(parser, arena, size);
    return copy ? memcpy(copy, value, size) : NULL;
}

const char *parser_keep_name(Parser *parser, const Token *token) {
    return check_allocation(arena_copy_text(parser->arena, token->text, token->length), parser->error);
}

const char *parse_string(Parser *parser) {
    Token token;
    if (!expect_token(parser, TOKEN_STRING, &token)) return NULL;
    char *string = parser_new(parser, parser->arena, token.length + 1);
    if (string) token_unescape(&token, string);
    return string;
}

bool parser_push(Parser *parser, Text *list, const void *item, size_t size) {
    text_add_bytes(list, item, size);
    return !list->exhausted || FAIL_NO_MEMORY(parser->error);
}

void *parser_keep_list(Parser *parser, Text *list, size_t start) {
    size_t size = list->length - start;
    void *items = parser_new(parser, parser->arena, size);
    if (items && size > 0) memcpy(items, list->bytes + start, size);
    list->length = start;
    return items;
}

bool parser_put(Parser *parser, Names *names, Name name, void *value) {
    return names_put(names, name, value) || FAIL_NO_MEMORY(parser->error);
}

PtxType ptx_type_named(const char *text, size_t length) {
    Token token = {.text = text, .length = length};
    for (int type = PTX_NONE + 1; type < PTX_TYPE_COUNT; type++)
        if (token_is(&token, ptx_types[type].name)) return (PtxType)type;
    return PTX_NONE;
}

bool ptx_space_named(const char *text, size_t length, Space *space) {
    const char *qualifier = memchr(text, ':', length);
    Token token = {.text = text, .length = qualifier ? (size_t)(qualifier - text) : length};
    for (size_t i = SPACE_GLOBAL; i < COUNT_OF(ptx_space_names); i++) {
        if (!token_is(&token, ptx_space_names[i])) continue;
        *space = (Space)i;
        return true;
    }
    return false;
}
