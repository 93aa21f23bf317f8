/* cuda.fuse, and the functions that it makes. */
#include "binding/array/pending.h"
#include "binding/core/state.h"
#include "binding/ops/operations.h"

/* The upvalues of a fused function. */
#define FUNCTION lua_upvalueindex(1)
#define SURVIVORS lua_upvalueindex(2)

/* A fused call's stack: these two, then the function and its arguments. */
enum { FUSION = 1, OUTER_SURVIVORS, CALL };

/* What a fused call changes, and must put back. */
typedef struct FusedCall {
    Tape *tape;
    const Stream *stream;
    const Recorder *recorder;
    uint64_t history;
} FusedCall;

/* Calls the function at index 1, and leaves its results as the whole stack. */
static int call_and_settle(lua_State *L) {
    lua_call(L, lua_gettop(L) - 1, LUA_MULTRET);
    luaL_checkstack(L, LUA_MINSTACK, "too many results");
    settle_tape(L, get_session(L));
    return lua_gettop(L);
}

static FusedCall enter(lua_State *L, Session *session, Fusion *fusion) {
    FusedCall outer = {session->tape, fusion->stream, fusion->recorder, fusion->tape.history};
    lua_getiuservalue(L, FUSION, FUSION_SURVIVORS);
    lua_insert(L, OUTER_SURVIVORS);
    lua_pushvalue(L, SURVIVORS);
    lua_setiuservalue(L, FUSION, FUSION_SURVIVORS);
    session->tape = &fusion->tape;
    fusion->tape.history = 0;
    fusion->stream = session->stream;
    fusion->recorder = session->recorder;
    return outer;
}

static void leave(lua_State *L, Session *session, Fusion *fusion, const FusedCall *outer) {
    session->tape = outer->tape;
    fusion->stream = outer->stream;
    fusion->recorder = outer->recorder;
    fusion->tape.history = outer->history;
    lua_pushvalue(L, OUTER_SURVIVORS);
    lua_setiuservalue(L, FUSION, FUSION_SURVIVORS);
    lua_pushnil(L);
    lua_setiuservalue(L, FUSION, FUSION_ANCHORS);
}

/* Called by another fused function, it adds to that one's tape, unless it is on another stream or graph. Called by a
 * finaliser while the tape runs, it is unfused. It cannot yield: other coroutines' work would then be deferred too. */
static int call_fused(lua_State *L) {
    Session *session = get_session(L);
    lua_pushvalue(L, FUNCTION);
    lua_insert(L, 1);
    Fusion *fusion = push_fusion(L);
    lua_insert(L, FUSION);
    if (fusion->is_busy || is_deferring(session)) {
        lua_call(L, lua_gettop(L) - 2, LUA_MULTRET);
        return lua_gettop(L) - 1;
    }
    settle_tape(L, session);
    FusedCall outer = enter(L, session, fusion);
    lua_pushcfunction(L, call_and_settle);
    lua_insert(L, CALL);
    int status = lua_pcall(L, lua_gettop(L) - CALL, LUA_MULTRET, 0);
    if (status != LUA_OK) abandon_tape(session);
    leave(L, session, fusion, &outer);
    return status == LUA_OK ? lua_gettop(L) - OUTER_SURVIVORS : lua_error(L);
}

static int cuda_fuse(lua_State *L) {
    if (lua_gettop(L) > 1 && is_callable(L, 1))
        raise_new(L, ERROR_ARGUMENT,
                  "cuda.fuse takes only the function\ngive the arguments to what it returns: cuda.fuse(f)(x, y)");
    if (!is_callable(L, 1)) raise_wrong(L, 1, "what cuda.fuse fuses", "a function");
    lua_newtable(L);
    lua_pushcclosure(L, call_fused, 2);
    return 1;
}

static int tune_at_once(lua_State *L) {
    fusion_tune_at_once(lua_toboolean(L, 1));
    return 0;
}

OPEN_OPERATIONS(fuse) {
    add_functions(L, INTERNAL_TABLE, (const luaL_Reg[]){{"tune_at_once", tune_at_once}, {0}});
    get_state(L)->queue_deferred = compute_unused;
    add_functions(L, PUBLIC_TABLE, (const luaL_Reg[]){{"fuse", cuda_fuse}, {0}});
}
