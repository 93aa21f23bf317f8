/* What names stand for, through the nested scopes of a function body and then the module. */
#include "ptx/syntax/parser.h"

enum { LONGEST_REGISTER_NUMBER = 10 };

static Name name_in(const Scope *scope, const Token *token) {
    return (Name){token->text, token->length, scope ? scope->id : 0};
}

bool scope_open(Parser *parser) {
    Scope inner = {parser->scope, ++parser->scope_count};
    parser->scope = parser_copy(parser, &parser->scratch, &inner, sizeof inner);
    return parser->scope && parser_descend(parser);
}

void scope_close(Parser *parser) {
    parser->scope = parser->scope->outer;
    parser->depth--;
}

static Symbol *add_symbol(Parser *parser, Names *names, Name name, Symbol symbol) {
    Symbol *kept = parser_copy(parser, &parser->scratch, &symbol, sizeof symbol);
    return kept && parser_put(parser, names, name, kept) ? kept : NULL;
}

bool scope_declare(Parser *parser, const Token *name, Symbol symbol) {
    Names *local = symbol.range > 0 ? &parser->body.ranges : &parser->body.symbols;
    Names *names = parser->scope ? local : &parser->globals;
    if (names_get(names, name_in(parser->scope, name)))
        return REJECT(parser, phrase("%.*s is declared twice", (int)name->length, name->text).text);
    return add_symbol(parser, names, name_in(parser->scope, name), symbol) != NULL;
}

/* The `%r<N>` that a name such as %r12 falls in. */
static const Symbol *find_range(const Parser *parser, Name name) {
    const char *text = name.bytes;
    uint64_t number = 0, unit = 1;
    for (int digits = 0; digits < LONGEST_REGISTER_NUMBER && name.length > 1; digits++, unit *= 10) {
        char digit = text[--name.length];
        if (digit < '0' || digit > '9') break;
        number += unit * (uint64_t)(digit - '0');
        const Symbol *range = names_get(&parser->body.ranges, name);
        if (range && number < range->range && (digit != '0' || digits == 0)) return range;
    }
    return NULL;
}

bool scope_find(Parser *parser, const Token *name, Symbol **symbol) {
    for (const Scope *scope = parser->scope; scope; scope = scope->outer) {
        *symbol = names_get(&parser->body.symbols, name_in(scope, name));
        if (*symbol) return true;
        const Symbol *range = find_range(parser, name_in(scope, name));
        if (!range) continue;
        *symbol = add_symbol(parser, &parser->body.symbols, name_in(scope, name), *range);
        return *symbol != NULL;
    }
    *symbol = names_get(&parser->globals, name_in(NULL, name));
    return true;
}

bool scope_define_label(Parser *parser, const Token *name, PtxLabel label) {
    Body *body = &parser->body;
    Name key = name_in(parser->scope, name);
    if (names_get(&body->label_names, key)) return REJECT_AT(parser, name, "a label is defined twice");
    int *index = parser_copy(parser, &parser->scratch, &body->function->label_count, sizeof *index);
    return index && parser_put(parser, &body->label_names, key, index) &&
           PARSER_APPEND(parser, body->function->labels, body->function->label_count, label);
}

bool scope_use_label(Parser *parser, const Token *name, PtxOperand *operand) {
    LabelUse use = {*name, parser->scope};
    *operand = (PtxOperand){.kind = OPERAND_LABEL, .index = parser->body.label_use_count};
    return ARENA_APPEND(&parser->scratch, parser->body.label_uses, parser->body.label_use_count, use) ||
           FAIL_NO_MEMORY(parser->error);
}

static bool resolve_label(Parser *parser, PtxOperand *operand) {
    const LabelUse *use = &parser->body.label_uses[operand->index];
    for (const Scope *scope = use->scope; scope; scope = scope->outer) {
        const int *index = names_get(&parser->body.label_names, name_in(scope, &use->name));
        if (!index) continue;
        operand->index = *index;
        return true;
    }
    return REJECT_AT(parser, &use->name, "an undeclared name");
}

/* The operands are const to the program's readers only. */
static bool resolve_operands(Parser *parser, const PtxOperand *operands, int count) {
    for (int i = 0; i < count; i++) {
        if (operands[i].kind == OPERAND_LABEL && !resolve_label(parser, (PtxOperand *)&operands[i])) return false;
        if (!resolve_operands(parser, operands[i].items, operands[i].item_count)) return false;
    }
    return true;
}

bool scope_resolve_labels(Parser *parser) {
    const PtxFunction *function = parser->body.function;
    for (int i = 0; i < function->instruction_count; i++)
        if (!resolve_operands(parser, function->instructions[i].operands, function->instructions[i].operand_count))
            return false;
    for (int i = 0; i < function->label_count; i++)
        if (!resolve_operands(parser, function->labels[i].targets, function->labels[i].target_count)) return false;
    return true;
}
