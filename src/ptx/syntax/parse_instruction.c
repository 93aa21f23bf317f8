/* Instructions: their mnemonics, which are decoded once each, and their operands. */
#include "ptx/syntax/parser.h"

static bool parse_operand(Parser *parser, PtxOperand *out);

static void add_modifier(PtxInstruction *form, const char *modifier, int *type_count) {
    size_t length = strlen(modifier);
    PtxType type = ptx_type_named(modifier, length);
    form->modifiers[form->modifier_count++] = modifier;
    if (type != PTX_NONE && *type_count < MOST_INSTRUCTION_TYPES) form->types[(*type_count)++] = type;
    if (form->space == SPACE_GENERIC) ptx_space_named(modifier, length, &form->space);
    if (length == 2 && modifier[0] == 'v' && strchr("248", modifier[1])) form->vector = modifier[1] - '0';
}

/* An instruction in which only what follows from the mnemonic is set. */
static const PtxInstruction *decode_mnemonic(Parser *parser, const Token *mnemonic, size_t modifier_count) {
    PtxInstruction *form = parser_new(parser, &parser->scratch, sizeof *form);
    if (!form) return NULL;
    char *parts = (char *)parser_keep_name(parser, mnemonic);
    form->mnemonic = parser_keep_name(parser, mnemonic);
    form->modifiers = (const char **)parser_new(parser, parser->arena, modifier_count * sizeof(char *));
    if (!parts || !form->mnemonic || !form->modifiers) return NULL;
    form->vector = 1;
    form->opcode = ptx_find_opcode(form->mnemonic);
    strsep(&parts, ".");
    for (int type_count = 0; parts;) add_modifier(form, strsep(&parts, "."), &type_count);
    return parser_put(parser, &parser->mnemonics, (Name){form->mnemonic, mnemonic->length, 0}, form) ? form : NULL;
}

/* mnemonic = name dotted* */
static const PtxInstruction *parse_mnemonic(Parser *parser, const Token *opcode) {
    size_t modifier_count = 0;
    if (!parser_push(parser, &parser->bytes, opcode->text, opcode->length)) return NULL;
    for (; parser->token.kind == TOKEN_DOTTED; advance(parser), modifier_count++)
        if (!parser_push(parser, &parser->bytes, parser->token.text - 1, parser->token.length + 1)) return NULL;
    Token mnemonic = {.text = parser->bytes.bytes, .length = parser->bytes.length};
    parser->bytes.length = 0;
    const PtxInstruction *form = names_get(&parser->mnemonics, (Name){mnemonic.text, mnemonic.length, 0});
    return form ? form : decode_mnemonic(parser, &mnemonic, modifier_count);
}

/* A register joins the function's list when it is first mentioned. */
static bool mention_register(Parser *parser, const Token *name, Symbol *symbol) {
    if (symbol->index != NO_REGISTER) return true;
    PtxRegister added = {parser_keep_name(parser, name), symbol->type};
    PtxFunction *function = parser->body.function;
    symbol->index = function->register_count;
    for (int lane = 0; lane < symbol->lanes; lane++)
        if (!added.name || !PARSER_APPEND(parser, function->registers, function->register_count, added)) return false;
    return true;
}

static bool make_group(Parser *parser, OperandKind kind, const PtxOperand *items, int count, PtxOperand *out) {
    const PtxOperand *kept = parser_copy(parser, parser->arena, items, (size_t)count * sizeof *kept);
    *out = (PtxOperand){.kind = kind, .items = kept, .item_count = count};
    return kept != NULL;
}

static bool whole_vector(Parser *parser, const Symbol *symbol, PtxOperand *out) {
    PtxOperand lanes[LONGEST_VECTOR];
    for (int i = 0; i < symbol->lanes; i++)
        lanes[i] = (PtxOperand){.kind = OPERAND_REGISTER, .index = symbol->index + i};
    return make_group(parser, OPERAND_VECTOR, lanes, symbol->lanes, out);
}

static bool select_lane(Parser *parser, const Token *selector, const Symbol *symbol, PtxOperand *out) {
    static const char letters[] = "xyzwrgba";
    const char *letter = selector->length == 1 ? strchr(letters, *selector->text) : NULL;
    int lane = letter ? (int)(letter - letters) % 4 : symbol->lanes;
    out->index += lane;
    return lane < symbol->lanes || REJECT_AT(parser, selector, "no such element of the vector");
}

/* register = name dotted? */
static bool parse_register(Parser *parser, const Token *name, Symbol *symbol, PtxOperand *out) {
    if (!mention_register(parser, name, symbol)) return false;
    *out = (PtxOperand){.kind = OPERAND_REGISTER, .index = symbol->index, .is_predicate = symbol->type == PTX_PRED};
    Token selector = parser->token;
    if (selector.kind != TOKEN_DOTTED) return symbol->lanes == 1 || whole_vector(parser, symbol, out);
    advance(parser);
    if (symbol->lanes > 1) return select_lane(parser, &selector, symbol, out);
    out->name = parser_keep_name(parser, &selector);
    return out->name != NULL;
}

/* special = "%" name dotted? */
static bool parse_special(Parser *parser, const Token *name, PtxOperand *out) {
    if (!parser_push(parser, &parser->bytes, name->text, name->length)) return false;
    if (parser->token.kind == TOKEN_DOTTED) {
        if (!parser_push(parser, &parser->bytes, parser->token.text - 1, parser->token.length + 1)) return false;
        advance(parser);
    }
    if (!parser_push(parser, &parser->bytes, "", 1)) return false;
    *out = (PtxOperand){.kind = OPERAND_SPECIAL, .name = parser_keep_list(parser, &parser->bytes, 0)};
    return out->name != NULL;
}

/* named = register | special | variable offset | function | label | "_" */
static bool parse_named(Parser *parser, PtxOperand *out) {
    Token name;
    Symbol *symbol;
    if (!expect_token(parser, TOKEN_NAME, &name) || !scope_find(parser, &name, &symbol)) return false;
    *out = (PtxOperand){.kind = OPERAND_SINK};
    if (!symbol && token_is(&name, "_")) return true;
    if (!symbol) return *name.text == '%' ? parse_special(parser, &name, out) : scope_use_label(parser, &name, out);
    if (symbol->kind == SYMBOL_REGISTER) return parse_register(parser, &name, symbol, out);
    out->kind = symbol->variable ? OPERAND_VARIABLE : OPERAND_FUNCTION;
    out->variable = symbol->variable;
    out->function = symbol->function;
    return !symbol->variable || parse_offset(parser, &out->value);
}

static bool at_named(const Parser *parser) {
    return parser->token.kind == TOKEN_NAME && !token_is(&parser->token, "WARP_SZ");
}

static Token peek_next(const Parser *parser) {
    Lexer ahead = parser->lexer;
    Token next;
    lexer_next(&ahead, &next);
    return next;
}

/* negated = ("!" | "-") register */
static bool parse_negated(Parser *parser, PtxOperand *out) {
    Token sign = parser->token;
    advance(parser);
    if (!parse_named(parser, out)) return false;
    out->negated = true;
    return out->kind == OPERAND_REGISTER || REJECT_AT(parser, &sign, "expected a register");
}

/* items = operand ("," operand)*; the first may be on the stack already, from `start` */
static bool parse_items(Parser *parser, size_t start, bool more, PtxOperand *group) {
    for (; more; more = accept_symbol(parser, ',')) {
        PtxOperand item;
        if (!parse_operand(parser, &item) || !parser_push(parser, &parser->operands, &item, sizeof item)) return false;
    }
    group->item_count = (int)((parser->operands.length - start) / sizeof(PtxOperand));
    group->items = parser_keep_list(parser, &parser->operands, start);
    return group->items != NULL;
}

/* group = "{" items "}" | "(" items? ")" */
static bool parse_group(Parser *parser, OperandKind kind, char closer, PtxOperand *out) {
    *out = (PtxOperand){.kind = kind};
    bool empty = kind == OPERAND_LIST && at_symbol(parser, closer);
    return parse_items(parser, parser->operands.length, !empty, out) && expect_symbol(parser, closer);
}

/* address = "[" (register offset | variable offset | integer) ("," items)? "]" */
static bool parse_address(Parser *parser, PtxOperand *out) {
    Token first = parser->token;
    PtxOperand base = {.kind = OPERAND_INTEGER};
    *out = (PtxOperand){.kind = OPERAND_ADDRESS};
    if (!(at_named(parser) ? parse_named(parser, &base) : parse_integer(parser, &base.value))) return false;
    if (base.kind == OPERAND_VARIABLE) {
        out->value = base.value;
        base.value = 0;
    } else if (base.kind != OPERAND_REGISTER && base.kind != OPERAND_INTEGER) {
        return REJECT_AT(parser, &first, "expected an address");
    } else if (!parse_offset(parser, &out->value)) {
        return false;
    }
    size_t start = parser->operands.length;
    return parser_push(parser, &parser->operands, &base, sizeof base) &&
           parse_items(parser, start, accept_symbol(parser, ','), out) && expect_symbol(parser, ']');
}

/* single = named | address | group | negated | constant */
static bool parse_single(Parser *parser, PtxOperand *out) {
    if (at_named(parser)) return parse_named(parser, out);
    if (accept_symbol(parser, '[')) return parse_address(parser, out);
    if (accept_symbol(parser, '{')) return parse_group(parser, OPERAND_VECTOR, '}', out);
    if (parser->body.in_call && accept_symbol(parser, '(')) return parse_group(parser, OPERAND_LIST, ')', out);
    if ((at_symbol(parser, '!') || at_symbol(parser, '-')) && peek_next(parser).kind == TOKEN_NAME)
        return parse_negated(parser, out);
    return parse_constant(parser, out);
}

/* operand = single ("|" named)? */
static bool parse_operand(Parser *parser, PtxOperand *out) {
    if (!parser_descend(parser) || !parse_single(parser, out)) return false;
    parser->depth--;
    if (!accept_symbol(parser, '|')) return true;
    PtxOperand pair[2] = {*out};
    return parse_named(parser, &pair[1]) && make_group(parser, OPERAND_PAIR, pair, 2, out);
}

/* operands = items? ";" */
bool parse_operands(Parser *parser, const PtxOperand **operands, int *count) {
    PtxOperand all;
    if (!parse_items(parser, parser->operands.length, !at_symbol(parser, ';'), &all)) return false;
    *operands = all.items;
    *count = all.item_count;
    return expect_symbol(parser, ';');
}

/* predicate = "@" "!"? register */
bool parse_predicate(Parser *parser, PtxInstruction *instruction) {
    Token name;
    Symbol *symbol;
    instruction->predicate_negated = accept_symbol(parser, '!');
    if (!expect_token(parser, TOKEN_NAME, &name) || !scope_find(parser, &name, &symbol)) return false;
    if (!symbol || symbol->type != PTX_PRED) return REJECT_AT(parser, &name, "expected a predicate register");
    if (!mention_register(parser, &name, symbol)) return false;
    instruction->predicate = symbol->index;
    return true;
}

/* instruction = mnemonic operands */
bool parse_instruction(Parser *parser, const Token *opcode, PtxInstruction *instruction) {
    const PtxInstruction *form = parse_mnemonic(parser, opcode);
    if (!form) return false;
    PtxInstruction guard = *instruction;
    *instruction = *form;
    instruction->predicate = guard.predicate;
    instruction->predicate_negated = guard.predicate_negated;
    parser->body.in_call = form->opcode == OPCODE_CALL;
    return parse_operands(parser, &instruction->operands, &instruction->operand_count);
}
