/* What the binding keeps for each lua_State, from `require` until the state closes. */
#include "binding/core/state.h"

#include "base/interrupt.h"

#include <lualib.h>

static const char state_key;

State *get_state(lua_State *L) {
    lua_rawgetp(L, LUA_REGISTRYINDEX, &state_key);
    State *state = lua_touserdata(L, -1);
    lua_pop(L, 1);
    return state;
}

void queue_deferred_work(lua_State *L) {
    Session *session = get_session(L);
    if (session->tape) get_state(L)->queue_deferred(L, session);
}

void push_state_value(lua_State *L, int which) {
    lua_rawgetp(L, LUA_REGISTRYINDEX, &state_key);
    lua_getiuservalue(L, -1, which);
    lua_remove(L, -2);
}

void set_state_value(lua_State *L, int which) {
    lua_rawgetp(L, LUA_REGISTRYINDEX, &state_key);
    lua_insert(L, -2);
    lua_setiuservalue(L, -2, which);
    lua_pop(L, 1);
}

Session *get_session(lua_State *L) {
    Session *session = get_state(L)->session;
    if (!session) raise_new(L, ERROR_FREED, "cudalua has shut down, since the Lua state is closing");
    return session;
}

/* On SIGINT, the lua program sets this hook on its main thread, and does nothing else. A debugger or a coverage
 * tool may ask for the same events, but it does so through debug.sethook. */
bool state_interrupted(void *state) {
    lua_State *main = ((State *)state)->main;
    int count = lua_gethookcount(main);
    return lua_gethookmask(main) == (LUA_MASKCALL | LUA_MASKRET | LUA_MASKLINE | LUA_MASKCOUNT) &&
           (count == INTERRUPT_ONCE || count == INTERRUPT_INSISTENT) &&
           lua_gethook(main) != ((State *)state)->debug_hook;
}

static size_t collect(void *state, bool forced) {
    lua_State *L = ((State *)state)->collector;
    if (forced || lua_gc(L, LUA_GCISRUNNING) == 1) lua_gc(L, LUA_GCCOLLECT);
    int kilobytes = lua_gc(L, LUA_GCCOUNT); /* -1 inside a finaliser */
    return (size_t)MAX(kilobytes, 0) * 1024;
}

static void finalise_late_objects(lua_State *L) {
    lua_getiuservalue(L, 1, STATE_LATE_OBJECTS);
    for (lua_pushnil(L); lua_next(L, 2); lua_settop(L, 3)) luaL_callmeta(L, 3, "__gc");
}

static int state_gc(lua_State *L) {
    State *state = lua_touserdata(L, 1);
    Session *session = state->session;
    state->session = NULL;
    if (!session) return 0;
    finalise_late_objects(L);
    for (int i = 0; i < RECENT_STORES; i++) {
        array_release(&state->recent.stores[i].to);
        array_release(&state->recent.stores[i].from);
    }
    session_finish(session);
    session_release(session);
    return 0;
}

static lua_CFunction find_ipairs_step(lua_State *L) {
    lua_getglobal(L, "ipairs");
    if (lua_iscfunction(L, -1)) {
        lua_pushboolean(L, true);
        lua_call(L, 1, 1);
    }
    lua_CFunction step = lua_tocfunction(L, -1);
    lua_pop(L, 1);
    return step;
}

static lua_CFunction find_table_function(lua_State *L, const char *name) {
    int top = lua_gettop(L);
    if (lua_getglobal(L, LUA_TABLIBNAME) == LUA_TTABLE) lua_getfield(L, -1, name);
    lua_CFunction function = lua_tocfunction(L, -1);
    lua_settop(L, top);
    return function;
}

static void make_keys_weak(lua_State *L) {
    lua_createtable(L, 0, 1);
    lua_pushliteral(L, "k");
    lua_setfield(L, -2, "__mode");
    lua_setmetatable(L, -2);
}

/* Found by setting a hook on the thread at the top of the stack, which is left with none. */
static lua_Hook find_debug_hook(lua_State *L) {
    lua_State *thread = lua_tothread(L, -1);
    luaopen_debug(L);
    lua_getfield(L, -1, "sethook");
    lua_pushvalue(L, -3);
    lua_pushvalue(L, -2);
    lua_pushliteral(L, "c");
    lua_call(L, 3, 0);
    lua_pop(L, 1);
    lua_Hook hook = lua_gethook(thread);
    lua_sethook(thread, NULL, 0, 0);
    return hook;
}

/* Finalisers run in reverse at lua_close, so this one runs after those of all that is made with it. */
void open_state(lua_State *L) {
    State *state = lua_newuserdatauv(L, sizeof *state, STATE_VALUE_COUNT);
    *state = (State){0};
    lua_createtable(L, 0, 1);
    lua_pushcfunction(L, state_gc);
    lua_setfield(L, -2, "__gc");
    lua_setmetatable(L, -2);
    state->ipairs_step = find_ipairs_step(L);
    state->table_remove = find_table_function(L, "remove");
    state->table_move = find_table_function(L, "move");
    state->collector = lua_newthread(L);
    state->debug_hook = find_debug_hook(L);
    lua_setiuservalue(L, -2, STATE_COLLECTOR);
    lua_getglobal(L, "require");
    lua_setiuservalue(L, -2, STATE_REQUIRE);
    for (int which = STATE_LATE_OBJECTS; which <= STATE_VALUE_COUNT; which++) {
        lua_newtable(L);
        if (which < STATE_DEVICES) make_keys_weak(L);
        lua_setiuservalue(L, -2, which);
    }
    lua_rawgeti(L, LUA_REGISTRYINDEX, LUA_RIDX_MAINTHREAD);
    state->main = lua_tothread(L, -1);
    lua_pop(L, 1);
    state->session = session_new((Host){{state_interrupted, state}, collect});
    if (!state->session) luaL_error(L, "memory error: the host is out of memory");
    lua_rawsetp(L, LUA_REGISTRYINDEX, &state_key);
}
