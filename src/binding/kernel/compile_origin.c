/* Where source comes from: a file of its own, or a string literal in a Lua file, which is found by its content. */
#include "binding/kernel/kernel.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { MOST_FRAMES = 16 };

static const char *read_into(const char *path, char *bytes, size_t *size) {
    FILE *file = fopen(path, "rbe");
    if (!file) return strerror(errno);
    *size = fread(bytes, 1, *size, file);
    const char *problem = ferror(file) ? strerror(errno) : NULL;
    (void)fclose(file);
    return problem;
}

const char *push_source_file(lua_State *L, const char *path) {
    struct stat status;
    if (stat(path, &status) != 0) return strerror(errno);
    if (!S_ISREG(status.st_mode)) return S_ISDIR(status.st_mode) ? "it is a folder" : "it is not a regular file";
    if (status.st_size > LARGEST_SOURCE) return "it is over the limit of 16 MiB for source";
    luaL_Buffer buffer;
    size_t size = (size_t)status.st_size;
    const char *problem = read_into(path, luaL_buffinitsize(L, &buffer, size), &size);
    luaL_pushresultsize(&buffer, problem ? 0 : size);
    if (problem) lua_pop(L, 1);
    return problem;
}

/* Lua reads each of these as one newline, in long strings too. */
static void normalise_line_ends(lua_State *L) {
    static const char *const ends[] = {"\r\n", "\r"};
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        luaL_gsub(L, lua_tostring(L, -1), ends[i], "\n");
        lua_remove(L, -2);
    }
}

static bool is_whole_literal(const char *script, const char *start, const char *end) {
    if (start > script && start[-1] == '\n') start--;
    return start > script && *end && strchr("[\"'", start[-1]) && strchr("]\"'", *end);
}

/* The first line of the literal that is nearest to the calling line, or 0. */
static int find_literal(const char *script, const Source *source, int calling_line) {
    int best = 0, best_distance = 0, line = 1, height = count_newlines(source->text, source->text + source->length);
    for (const char *counted = script, *at = script; (at = strstr(at, source->text)); at += source->length) {
        line += count_newlines(counted, at);
        counted = at;
        int distance = MIN(abs(calling_line - line), abs(calling_line - line - height));
        if (!is_whole_literal(script, at, at + source->length) || (best && distance > best_distance)) continue;
        best = line;
        best_distance = distance;
    }
    return best;
}

void locate_source(lua_State *L, Source *source) {
    if (source->length == 0 || strlen(source->text) != source->length) return;
    const char *searched = NULL;
    lua_Debug frame;
    for (int level = 1; level <= MOST_FRAMES && lua_getstack(L, level, &frame); level++) {
        lua_getinfo(L, "Sl", &frame);
        if (*frame.source != '@' || frame.source == searched) continue;
        searched = frame.source;
        if (push_source_file(L, frame.source + 1)) continue;
        normalise_line_ends(L);
        int line = find_literal(lua_tostring(L, -1), source, frame.currentline);
        lua_pop(L, 1);
        if (line == 0) continue;
        source->file = frame.source + 1;
        source->first_line = line;
        return;
    }
}
