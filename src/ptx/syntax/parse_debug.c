/* The directives that carry debug information: .file, .loc and .section. */
#include "ptx/syntax/parser.h"

/* What a `.loc` gives, and the key by which a later `inlined_at` names it. */
typedef struct Position {
    int file, line, column;
} Position;

/* Files are declared after the code that mentions them, so either may come first. */
static PtxFile *file_numbered(Parser *parser, int number) {
    Name key = {"", 0, number};
    PtxFile *file = names_get(&parser->file_numbers, key);
    if (file) return file;
    file = parser_copy(parser, parser->arena, &(PtxFile){.name = "", .number = number}, sizeof *file);
    bool added = file && parser_put(parser, &parser->file_numbers, key, file) &&
                 PARSER_APPEND(parser, parser->program->files, parser->program->file_count, file);
    return added ? file : NULL;
}

/* file = ".file" integer string ("," integer)* */
bool parse_file(Parser *parser) {
    int number;
    Token unused;
    if (!expect_count(parser, &number)) return false;
    const char *name = parse_string(parser);
    PtxFile *file = name ? file_numbered(parser, number) : NULL;
    if (!file) return false;
    file->name = name;
    while (accept_symbol(parser, ','))
        if (!expect_token(parser, TOKEN_INTEGER, &unused)) return false;
    return true;
}

/* position = integer integer integer */
static bool parse_position(Parser *parser, Position *position) {
    return expect_count(parser, &position->file) && expect_count(parser, &position->line) &&
           expect_count(parser, &position->column);
}

static const PtxLocation *latest_location(const Parser *parser, const Position *position) {
    return names_get(&parser->body.locations, (Name){position, sizeof *position, 0});
}

static const PtxLocation *add_location(Parser *parser, const Position *position, const PtxLocation *inlined_at) {
    const PtxLocation *latest = latest_location(parser, position);
    if (latest && latest->inlined_at == inlined_at) return latest;
    PtxLocation *location = parser_new(parser, parser->arena, sizeof *location);
    Position *key = parser_copy(parser, &parser->scratch, position, sizeof *key);
    const PtxFile *file = file_numbered(parser, position->file);
    if (!location || !key || !file) return NULL;
    *location = (PtxLocation){file, position->line, position->column, inlined_at};
    return parser_put(parser, &parser->body.locations, (Name){key, sizeof *key, 0}, location) ? location : NULL;
}

/* term = (integer | name | dotted) (("+" | "-") (integer | name))*, in which a name counts as zero */
static bool parse_term(Parser *parser, Token *first, int64_t *value) {
    *first = parser->token;
    *value = 0;
    if (first->kind != TOKEN_NAME && first->kind != TOKEN_DOTTED) return parse_integer(parser, value);
    for (advance(parser); accept_symbol(parser, '+') || accept_symbol(parser, '-');) {
        if (parser->token.kind != TOKEN_INTEGER && parser->token.kind != TOKEN_NAME)
            return REJECT(parser, "expected an offset");
        if (parser->token.kind == TOKEN_INTEGER) *value = (int64_t)parser->token.value;
        advance(parser);
    }
    return true;
}

/* inlining = "function_name" term "," "inlined_at" position; the latest `.loc` at that position is the caller */
static const PtxLocation *parse_inlining(Parser *parser) {
    Token word;
    int64_t unused;
    Position position;
    if (!expect_token(parser, TOKEN_NAME, &word) || !parse_term(parser, &word, &unused) ||
        !expect_symbol(parser, ',') || !expect_token(parser, TOKEN_NAME, &word) || !parse_position(parser, &position))
        return NULL;
    const PtxLocation *caller = latest_location(parser, &position);
    return caller ? caller : add_location(parser, &position, NULL);
}

/* location = ".loc" position ("," inlining)? */
bool parse_location(Parser *parser) {
    Position position;
    const PtxLocation *caller = NULL;
    if (!parse_position(parser, &position)) return false;
    if (accept_symbol(parser, ',')) {
        caller = parse_inlining(parser);
        if (!caller) return false;
    }
    parser->body.location = add_location(parser, &position, caller);
    return parser->body.location != NULL;
}

static const char *keep_with_dot(Parser *parser, Token token) {
    if (token.kind == TOKEN_DOTTED) token = (Token){.text = token.text - 1, .length = token.length + 1};
    return parser_keep_name(parser, &token);
}

static bool parse_datum(Parser *parser, PtxSection *section, size_t size) {
    Token first;
    int64_t value;
    if (!parse_term(parser, &first, &value)) return false;
    if (first.kind == TOKEN_NAME || first.kind == TOKEN_DOTTED) {
        struct PtxSectionSymbol symbol = {parser->bytes.length, keep_with_dot(parser, first)};
        if (!symbol.name || !PARSER_APPEND(parser, section->symbols, section->symbol_count, symbol)) return false;
    }
    return parser_push(parser, &parser->bytes, &value, size);
}

/* data = name ":" | (".b8" | ".b16" | ".b32" | ".b64") term ("," term)* */
static bool parse_data(Parser *parser, PtxSection *section) {
    Token first = parser->token;
    advance(parser);
    if (first.kind == TOKEN_NAME) return expect_symbol(parser, ':');
    PtxType type = ptx_type_named(first.text, first.length);
    if (first.kind != TOKEN_DOTTED || type < PTX_B8 || type > PTX_B64)
        return REJECT_AT(parser, &first, "expected data");
    do {
        if (!parse_datum(parser, section, (size_t)ptx_types[type].size)) return false;
    } while (accept_symbol(parser, ','));
    return true;
}

/* section = ".section" dotted "{" data* "}" */
bool parse_section(Parser *parser) {
    Token name;
    if (!expect_token(parser, TOKEN_DOTTED, &name) || !expect_symbol(parser, '{')) return false;
    PtxSection section = {.name = keep_with_dot(parser, name)};
    while (!accept_symbol(parser, '}'))
        if (!parse_data(parser, &section)) return false;
    section.size = parser->bytes.length;
    section.bytes = parser_keep_list(parser, &parser->bytes, 0);
    return section.name && section.bytes &&
           PARSER_APPEND(parser, parser->program->sections, parser->program->section_count, section);
}
