/* What the binding keeps for each lua_State. */
#pragma once

#include "binding/core/binding.h"

enum { RECENT_STORES = 4 };

/* The latest assignments to views: see swaps.c. */
typedef struct RecentStores {
    struct ViewStore {
        Array to, from;           /* closed views; `from` has no storage unless the value was an array */
        uint64_t before, version; /* of the memory of `to`, on either side of this store */
        uint64_t since;           /* the version from which on the elements of `to` were as it found them */
        bool is_multiple;         /* its statement has a further store to make */
    } stores[RECENT_STORES];
    int last;
    uint64_t caller; /* a hash of the last one's caller's state */
} RecentStores;

typedef struct State {
    Session *session; /* NULL once the Lua state is closing */
    lua_State *main;
    lua_State *collector;      /* runs collections, so that no coroutine has to be remembered */
    lua_CFunction ipairs_step; /* the iterator that ipairs gives */
    lua_CFunction table_remove, table_move;
    RecentStores recent;
    void (*queue_deferred)(lua_State *L, Session *session); /* set by cuda.fuse, a layer above */
    lua_Hook debug_hook;                                    /* what debug.sethook installs */
    const char *own_source; /* how the chunk names of cudalua's own Lua files start, or NULL */
    size_t own_source_length;
    ErrorKind raised_kind; /* of the latest error, which Lua gets as mere text */
} State;

/* Its user values keep these alive. */
enum {
    STATE_MODULE = 1,
    STATE_COLLECTOR,
    STATE_OWN_SOURCE,
    STATE_REQUIRE,
    STATE_WARNING_HANDLER,
    STATE_LATE_OBJECTS, /* this and the next two have weak keys */
    STATE_WAITING_COPIES,
    STATE_LOCAL_COPIES,
    STATE_DEVICES, /* from here on, each starts as an empty table */
    STATE_CLASSES,
    STATE_PRINTED_WARNINGS,
    STATE_RESULT_METATABLE,
    STATE_VALUE_COUNT = STATE_RESULT_METATABLE
};

void open_state(lua_State *L);
State *get_state(lua_State *L);
/* The line of the innermost caller outside cudalua; its number is 0 if there is none. */
Site user_site(lua_State *L, const State *state);
/* The identity of that caller's function, or NULL. */
const void *user_function(lua_State *L);
/* Whether one of cudalua's own Lua files called the running C function. */
bool is_caller_ours(lua_State *L);
/* Before a wait or an event: inside a fused function, queues the work that has been put off. It may raise. */
void queue_deferred_work(lua_State *L);
void push_state_value(lua_State *L, int which);
/* Pops the value. */
void set_state_value(lua_State *L, int which);
/* Whether Ctrl-C has been pressed, and Lua has not yet raised its error. */
bool state_interrupted(void *state);

/* suggest.c: the one of the `valid` names, which end with NULL, that `wanted` is a slip for. If there is none,
 * `advice` is set to what to write instead, or to NULL. */
const char *suggest_function(const char *wanted, const char *const *valid, const char **advice);
