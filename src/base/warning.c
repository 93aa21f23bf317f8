/* Words a warning, and gives it once for each line and cause. */
#include "base/warning.h"

#include "base/process.h"

#include <stdlib.h>

const char *allow_name(ErrorKind kind) {
    switch (kind) {
    case ERROR_BOUNDS: return "overread";
    case ERROR_ARGUMENT:
    case ERROR_SHAPE:
    case ERROR_ARITHMETIC:
    case ERROR_RACE:
    case ERROR_UNINITIALIZED:
    case ERROR_BARRIER: return error_kind_name(kind);
    default: return NULL;
    }
}

void error_offer_allow(Error *error) {
    HINT(error, "if this is meant, add allow = {\"%s\"} to the launch", allow_name(error->kind));
}

Warnings warnings_from_environment(void) {
    const char *value = getenv("CUDALUA_STRICT");
    bool strict = value && *value && strcmp(value, "0") != 0;
    return (Warnings){.mode = strict ? WARNINGS_ERROR : WARNINGS_PRINT, .strict = strict};
}

void warnings_close(Warnings *warnings) {
    const Text *pending = &warnings->pending;
    for (size_t at = 0; at < pending->length; at += strlen(pending->bytes + at) + 1)
        print_message("%s\n", pending->bytes + at);
    text_free(&warnings->pending);
    text_free(&warnings->told);
}

static uint64_t hash_cause(const Warning *warning, uint64_t listener) {
    uint64_t hash = hash_step(hash_step(hash_step(0, listener), (uint64_t)warning->line), warning->place);
    if (warning->line > 0) hash = hash_text(hash, warning->file);
    for (const char *c = warning->error.text; *c; c++)
        if (!strchr("0123456789.+-", *c)) hash = hash_step(hash, (unsigned char)*c);
    return hash;
}

static bool is_news(Warnings *warnings, const Warning *warning) {
    uint64_t hash = hash_cause(warning, warnings->mode == WARNINGS_HANDLER ? warnings->handler : 0);
    for (size_t at = 0; at < warnings->told.length; at += sizeof hash)
        if (memcmp(warnings->told.bytes + at, &hash, sizeof hash) == 0) return false;
    text_add_bytes(&warnings->told, &hash, sizeof hash);
    return true;
}

static void add_remedy(const Warning *warning, Error *error) {
    *error = warning->error;
    if (warning->of_launch && allow_name(error->kind))
        error_offer_allow(error);
    else
        HINT(error, "if this is meant, cuda.warnings(\"ignore\") silences warnings");
}

static void write_warning(Text *text, const Warning *warning) {
    Error error;
    add_remedy(warning, &error);
    if (warning->line > 0) text_format(text, "%s:%d: ", warning->file, warning->line);
    text_format(text, "%s warning: %s%s", error_kind_name(error.kind), error.text, process_suffix());
    text_add_indented(text, error.hint);
}

bool warnings_issue(Warnings *warnings, const Warning *warning, Error *error) {
    if (warnings->mode == WARNINGS_ERROR) {
        add_remedy(warning, error);
        return false;
    }
    if (warnings->mode == WARNINGS_IGNORE || !is_news(warnings, warning)) return true;
    Text text = {0};
    write_warning(&text, warning);
    if (!text.exhausted && warnings->mode == WARNINGS_HANDLER)
        text_add_bytes(&warnings->pending, text.bytes, text.length + 1);
    if (text.exhausted || warnings->pending.exhausted || warnings->mode == WARNINGS_PRINT)
        print_message("%s\n", text.exhausted ? warning->error.text : text.bytes);
    text_free(&text);
    return true;
}
