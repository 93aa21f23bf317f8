/* Turns an Error into a Lua error at the user's line. */
#include "binding/state.h"

#include <stdio.h>
#include <string.h>

Site user_site(lua_State *L, const State *state) {
    Site site = {"?", 0};
    lua_Debug frame;
    for (int level = 1; site.line == 0 && lua_getstack(L, level, &frame); level++) {
        lua_getinfo(L, "Sl", &frame);
        bool ours = state->own_source && strncmp(frame.source, state->own_source, state->own_source_length) == 0;
        if (frame.currentline <= 0 || ours) continue;
        memcpy(site.file, frame.short_src, MIN(sizeof frame.short_src, sizeof site.file - 1));
        site.line = frame.currentline;
    }
    return site;
}

int raise_error(lua_State *L, Error *error) {
    State *state = get_state(L);
    if (state->session) session_explain_loss(state->session, error);
    /* This error answers the Ctrl-C, so Lua must not raise a second one. */
    if (error->kind == ERROR_TIMEOUT && state_interrupted(state)) lua_sethook(state->main, NULL, 0, 0);
    luaL_checkstack(L, 4, "raising an error");
    Site site = user_site(L, state);
    if (site.line > 0)
        lua_pushfstring(L, "%s:%d: ", site.file, site.line);
    else
        lua_pushliteral(L, "");
    lua_pushfstring(L, "%s error: %s%s", error_kind_name(error->kind), error->text, error->hint[0] ? "\n  " : "");
    luaL_gsub(L, error->hint, "\n", "\n  ");
    lua_concat(L, 3);
    lua_error(L);
    __builtin_unreachable();
}

int raise_new(lua_State *L, ErrorKind kind, const char *format, ...) {
    Error error;
    char message[sizeof error.text + sizeof error.hint];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    int first_line = (int)strcspn(message, "\n");
    FAIL(&error, kind, "%.*s", first_line, message);
    if (message[first_line]) HINT(&error, "%s", message + first_line + 1);
    raise_error(L, &error);
}

int raise_unknown(lua_State *L, ErrorKind kind, const char *what, const Nearest *nearest) {
    if (!nearest->best) raise_new(L, kind, "\"%.64s\" is no %s: there are none", nearest->wanted, what);
    raise_new(L, kind, "\"%.64s\" is no %s\ndid you mean \"%s\"?", nearest->wanted, what, nearest->best);
}

int raise_unknown_key(lua_State *L, int key, int valid, const char *what) {
    if (lua_type(L, key) != LUA_TSTRING) raise_new(L, ERROR_ARGUMENT, "%s is no %s", describe_value(L, key).text, what);
    Nearest nearest = {.wanted = lua_tostring(L, key)};
    valid = lua_absindex(L, valid);
    for (lua_pushnil(L); lua_next(L, valid); lua_pop(L, 1))
        if (lua_type(L, -2) == LUA_TSTRING) nearest_offer(&nearest, lua_tostring(L, -2));
    raise_unknown(L, ERROR_ARGUMENT, what, &nearest);
}
