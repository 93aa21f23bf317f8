/* Cleans source text, follows its #include lines, and binds each to a copy of the header in memory. NVRTC cannot list
 * the files that it reads, so conditions are ignored: a header that might be included is taken. */
#include "compile/inputs.h"

#include "compile/source/standins.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { MOST_HEADERS = 2000, LARGEST_TOTAL = 4 * LARGEST_SOURCE };

#define BLANKS " \t"

typedef struct Gatherer {
    Arena *arena;
    const Source *source;
    Inputs *inputs;
    size_t total_size;
    bool binds;
    Error *error;
} Gatherer;

static bool check_size(const char *file, size_t length, Error *error) {
    return length <= LARGEST_SOURCE || FAIL(error, ERROR_COMPILE, "%s has %s of source, over the limit of %s", file,
                                            phrase_bytes(length).text, phrase_bytes(LARGEST_SOURCE).text);
}

static bool check_encoding(const Input *input, size_t length, Error *error) {
    const char *text = input->text, *zero = memchr(text, 0, length);
    bool marked = length >= 2 && (memcmp(text, "\xff\xfe", 2) == 0 || memcmp(text, "\xfe\xff", 2) == 0);
    if (marked || (length >= 4 &&
                   ((text[0] && !text[1] && text[2] && !text[3]) || (!text[0] && text[1] && !text[2] && text[3])))) {
        FAIL(error, ERROR_COMPILE, "%s is saved as UTF-16 or UTF-32, which the compiler cannot read", input->file);
        return HINT(error, "save it as UTF-8");
    }
    if (!zero) return true;
    long long line = (long long)input->first_line + count_newlines(text, zero);
    FAIL(error, ERROR_COMPILE, "%s:%lld: the source has a NUL byte", input->file, line);
    return HINT(error, "pass CUDA C++ text saved as UTF-8; in a quoted Lua string, write \\0 as \\\\0");
}

static char *clean_copy(Arena *arena, const char *text, size_t length) {
    const char *end = text + length;
    char *copy = arena_alloc(arena, length + 1, 1), *out = copy;
    if (!copy) return NULL;
    if (length >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0) text += 3;
    for (; text < end; text++) {
        if (*text != '\r')
            *out++ = *text;
        else if (text + 1 == end || text[1] != '\n')
            *out++ = '\n';
    }
    return copy;
}

static bool add_input(Gatherer *gatherer, Input input, size_t length) {
    Inputs *inputs = gatherer->inputs;
    if (!check_size(input.file, length, gatherer->error) || !check_encoding(&input, length, gatherer->error))
        return false;
    gatherer->total_size += length;
    if (inputs->count > MOST_HEADERS || gatherer->total_size > LARGEST_TOTAL) {
        FAIL(gatherer->error, ERROR_COMPILE, "the headers of %s are over the limit of %d files and %s",
             gatherer->source->file, MOST_HEADERS, phrase_bytes(LARGEST_TOTAL).text);
        return HINT(gatherer->error,
                    "leave the folders of host libraries out of include: kernels compile without them");
    }
    input.text = clean_copy(gatherer->arena, input.text, length);
    input.file = arena_format(gatherer->arena, "%s", input.file);
    input.name = input.name ? arena_format(gatherer->arena, "%s", input.name)
                            : arena_format(gatherer->arena, OWN_FOLDER "%d.cu", inputs->count);
    bool is_whole = input.text && input.file && input.name;
    return (is_whole && ARENA_APPEND(gatherer->arena, inputs->items, inputs->count, input)) ||
           FAIL_NO_MEMORY(gatherer->error);
}

static bool read_header(Gatherer *gatherer, const char *path, const struct stat *status) {
    size_t size = (size_t)status->st_size;
    if (!check_size(path, size, gatherer->error)) return false;
    char *text = malloc(size + 1);
    if (!text) return FAIL_NO_MEMORY(gatherer->error);
    FILE *file = fopen(path, "rbe");
    size_t length = file ? fread(text, 1, size, file) : 0;
    bool added = (file && !ferror(file)) || FAIL(gatherer->error, errno == ENOMEM ? ERROR_MEMORY : ERROR_FILE,
                                                 "cannot read the header %s: %s", path, strerror(errno));
    if (file) fclose(file);
    Input input = {.file = path, .text = text, .first_line = 1, .device = status->st_dev, .inode = status->st_ino};
    added = added && add_input(gatherer, input, length);
    free(text);
    return added;
}

/* With its final slash, or 0. */
static int folder_length(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash + 1 - path) : 0;
}

static bool is_file_in(const char *folder, int length, const char *name, char path[PATH_MAX], struct stat *status) {
    if (*name == '/') length = 0;
    const char *slash = length > 0 && folder[length - 1] != '/' ? "/" : "";
    return snprintf(path, PATH_MAX, "%.*s%s%s", length, folder, slash, name) < PATH_MAX && stat(path, status) == 0 &&
           S_ISREG(status->st_mode);
}

/* A quoted name is looked for beside the file that includes it, and then like one in angle brackets. */
static bool find_header(const Gatherer *gatherer, const char *includer, const char *name, bool quoted,
                        char path[PATH_MAX], struct stat *status) {
    for (int i = 0; i < gatherer->source->header_count; i++)
        if (strcmp(gatherer->source->headers[i].name, name) == 0) return false;
    if ((quoted || *name == '/') && is_file_in(includer, folder_length(includer), name, path, status)) return true;
    if ((!quoted && standin_text(name)) || is_pytorch_header(name)) return false;
    Strings folders = gatherer->inputs->folders;
    for (int i = 1; i < folders.count; i++)
        if (is_file_in(folders.items[i], (int)strlen(folders.items[i]), name, path, status)) return true;
    return false;
}

/* Sets `bound` to the name of the header's copy, or to NULL if it is not the user's. */
static bool bind_header(Gatherer *gatherer, const char *includer, const char *name, bool quoted, const char **bound) {
    char path[PATH_MAX];
    struct stat status;
    *bound = NULL;
    if (!find_header(gatherer, includer, name, quoted, path, &status)) return true;
    const Inputs *inputs = gatherer->inputs;
    int i = 0;
    while (i < inputs->count && (inputs->items[i].inode != status.st_ino || inputs->items[i].device != status.st_dev))
        i++;
    if (i == inputs->count && !read_header(gatherer, path, &status)) return false;
    *bound = inputs->items[i].name;
    return true;
}

static bool follows_directive_sign(const char *text, const char *word) {
    while (word > text && strchr(BLANKS, word[-1])) word--;
    if (word == text || *--word != '#') return false;
    while (word > text && strchr(BLANKS, word[-1])) word--;
    return word == text || word[-1] == '\n' || (word - text >= 2 && starts_with(word - 2, "*/"));
}

/* What follows `#include` or `__has_include(`, if this "include" is part of either; else NULL. */
static const char *include_operand(const char *text, const char *word) {
    const char *after = word + strlen("include");
    after += strspn(after, BLANKS);
    if (follows_directive_sign(text, word)) return after;
    bool is_test = word - text >= 6 && starts_with(word - 6, "__has_") && *after == '(';
    return is_test ? after + 1 + strspn(after + 1, BLANKS) : NULL;
}

static void add_line_directive(Text *out, const Input *input) {
    text_format(out, "#line %d \"", input->first_line);
    for (const unsigned char *c = (const unsigned char *)input->file; *c; c++) {
        if (*c < ' ' || *c > '~' || strchr("\"\\?", *c))
            text_format(out, "\\%03o", *c);
        else
            text_add_bytes(out, c, 1);
    }
    text_add(out, "\"\n");
}

static bool bind_includes(Gatherer *gatherer, Input input, Text *out) {
    const char *copied = input.text;
    for (const char *word = input.text; gatherer->binds && (word = strstr(word, "include")); word++) {
        const char *operand = word < copied ? NULL : include_operand(input.text, word), *bound;
        if (!operand) continue;
        if (*operand != '"' && *operand != '<') {
            gatherer->inputs->incomplete = true;
            continue;
        }
        size_t length = strcspn(operand + 1, *operand == '"' ? "\"\n" : ">\n");
        char name[PATH_MAX];
        if (length >= sizeof name || operand[1 + length] < ' ') continue;
        *(char *)mempcpy(name, operand + 1, length) = '\0';
        if (!bind_header(gatherer, input.file, name, *operand == '"', &bound)) return false;
        if (!bound) continue;
        text_add_bytes(out, copied, (size_t)(operand - copied));
        text_format(out, "\"%s\"", bound);
        copied = operand + length + 2;
    }
    text_add(out, copied);
    return true;
}

/* As options, they would also reach the compiler's own header, where a macro such as T breaks templates. */
static void add_defines(Text *out, Strings defines) {
    if (defines.count > 0) text_add(out, "#line 1 \"defines\"\n");
    for (int i = 0; i < defines.count; i++) {
        const char *name = defines.items[i], *equals = strchrnul(name, '=');
        text_format(out, "#define %.*s %s\n", (int)(equals - name), name, *equals ? equals + 1 : "1");
    }
}

static bool present(Gatherer *gatherer, int index) {
    Text out = {0};
    if (index == 0) add_defines(&out, gatherer->source->defines);
    add_line_directive(&out, &gatherer->inputs->items[index]);
    bool bound = bind_includes(gatherer, gatherer->inputs->items[index], &out);
    text_add(&out, "\n");
    const char *presented = arena_keep(gatherer->arena, &out);
    if (!bound) return false;
    if (gatherer->binds) gatherer->inputs->items[index].bound = presented;
    gatherer->inputs->items[index].presented = presented;
    return presented || FAIL_NO_MEMORY(gatherer->error);
}

/* The list grows as headers are found. */
static bool present_all(Gatherer *gatherer) {
    for (int i = 0; i < gatherer->inputs->count; i++)
        if (!present(gatherer, i)) return false;
    return true;
}

/* The toolkit's headers are searched anyway, and are not the user's text. */
static bool is_toolkit_folder(const Installation *installation, const struct stat *folder) {
    for (int i = 0; i < installation->include_count; i++) {
        struct stat own;
        if (stat(installation->includes[i], &own) == 0 && own.st_ino == folder->st_ino && own.st_dev == folder->st_dev)
            return true;
    }
    return false;
}

static const char *folder_in_flag(const char *flag) {
    if (starts_with(flag, "--include-path=")) return strchr(flag, '=') + 1;
    return starts_with(flag, "-I") ? flag + 2 + strspn(flag + 2, "= ") : NULL;
}

static bool list_folders(Gatherer *gatherer, const Installation *installation) {
    const Source *source = gatherer->source;
    const char **folders =
        ARENA_NEW(gatherer->arena, const char *, (size_t)source->include.count + (size_t)source->flags.count + 1);
    if (!folders) return FAIL_NO_MEMORY(gatherer->error);
    int count = 0;
    folders[count++] = arena_format(gatherer->arena, "%.*s.", folder_length(source->file), source->file);
    if (!folders[0]) return FAIL_NO_MEMORY(gatherer->error);
    for (int i = 0; i < source->flags.count; i++) {
        const char *folder = folder_in_flag(source->flags.items[i]);
        struct stat status;
        if (folder && stat(folder, &status) == 0 && !is_toolkit_folder(installation, &status))
            folders[count++] = folder;
    }
    for (int i = 0; i < source->include.count; i++) {
        const char *folder = source->include.items[i];
        struct stat status;
        if (stat(folder, &status) != 0 || !S_ISDIR(status.st_mode))
            return FAIL(gatherer->error, ERROR_FILE, "cannot search '%s' for headers: there is no such folder", folder);
        if (!is_toolkit_folder(installation, &status)) folders[count++] = folder;
    }
    gatherer->inputs->folders = (Strings){folders, count};
    return true;
}

static bool flags_read_files(Strings flags) {
    for (int i = 0; i < flags.count; i++)
        if (starts_with(flags.items[i], "-I") || strstr(flags.items[i], "include") || strstr(flags.items[i], "pch"))
            return true;
    return false;
}

bool inputs_gather(Arena *arena, const Source *source, const Installation *installation, Inputs *inputs, Error *error) {
    Gatherer gatherer = {.arena = arena, .source = source, .inputs = inputs, .binds = true, .error = error};
    *inputs = (Inputs){.incomplete = flags_read_files(source->flags)};
    Input first = {.file = source->file, .text = source->text, .first_line = MAX(source->first_line, 1)};
    if (!list_folders(&gatherer, installation) || !add_input(&gatherer, first, source->length)) return false;
    for (int i = 0; i < source->header_count; i++) {
        const Header *header = &source->headers[i];
        Input input = {.file = header->name, .name = header->name, .text = header->text, .first_line = 1};
        if (!add_input(&gatherer, input, strlen(header->text))) return false;
    }
    inputs->is_unbound = !present_all(&gatherer);
    if (!inputs->incomplete || (inputs->is_unbound && error->kind == ERROR_MEMORY)) return !inputs->is_unbound;
    /* A header must not reach the compiler both as a copy and from disk, or `#pragma once` fails: so once the list
     * turns out incomplete, everything is presented again, unbound. */
    gatherer.binds = false;
    return present_all(&gatherer);
}

void inputs_identify(const Inputs *inputs, const Installation *installation, PtxFile *file) {
    const char *path = file->name, *best = NULL;
    file->system = installation_has_header(installation, path) || starts_with(path, OWN_FOLDER) ||
                   starts_with(path + folder_length(path), "__nv_");
    for (int i = 0; i < inputs->count; i++) {
        const char *known = inputs->items[i].file;
        bool matches = file->system ? strcmp(path, known) == 0 : is_compiled_name(path, known);
        if (matches && (!best || strlen(known) > strlen(best))) best = known;
    }
    if (best) *file = (PtxFile){.name = best, .number = file->number};
}
