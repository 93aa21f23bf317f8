/* Keeps Lua's ways of exchanging values from losing data, though a[k] is a view and not a copy.
 *
 * For `a[1], b[1] = b[1], a[1]` Lua makes both views, then stores from the right: b[1] = a[1], and a[1] = b[1]. By the
 * second store the view of b[1] shows what the first one wrote. But during the first store that view is waiting among
 * the caller's temporaries, where the debug interface can see it. So each store copies the waiting views that it is
 * about to change, and a later store of the same statement uses the copy.
 *
 * In `local t = a[1]; a[1] = b[1]; b[1] = t` the last store would put back what b[1] already holds, which nobody means.
 * If the view was seen in a local variable, its copy completes the swap. If not, that store raises. With other stores
 * in between, it only warns. But a loop that copies to and fro between lasting views makes the same two stores, and is
 * right. So t counts as a swap's temporary only if it is new: unchanged until the first store, and in no assignment. */
#include "binding/array/swaps.h"

#include "binding/array/pending.h"
#include "binding/core/state.h"

enum { CONTAINER = 1, KEY, VALUE };

/* The Lua function that assigns. Its slots are its local variables, then its temporaries. */
typedef struct Caller {
    lua_Debug frame;
    uint64_t state;      /* a hash of the function, its line and its local variables */
    int line;            /* 0 if it is a C function, or has no debug information */
    int first_temporary; /* slots, from 1 */
    int key, value;      /* the temporaries that hold this store's key and value, or 0 */
    bool is_multiple;    /* another target precedes this one */
} Caller;

static bool same_elements(const Array *a, const Array *b) {
    const Layout *x = &a->layout, *y = &b->layout;
    return a->storage == b->storage && a->offset == b->offset && shape_equal(&x->shape, &y->shape) &&
           memcmp(x->strides, y->strides, (size_t)x->shape.rank * sizeof *x->strides) == 0;
}

/* The slot's value is on top of the stack. */
static void read_temporary(lua_State *L, Caller *caller, int slot) {
    if (!caller->first_temporary) caller->first_temporary = slot;
    if (lua_isuserdata(L, VALUE) && lua_rawequal(L, -1, VALUE))
        caller->value = slot;
    else if (!caller->key && lua_istable(L, KEY) && lua_rawequal(L, -1, KEY))
        caller->key = slot;
    else if (!caller->key && !lua_rawequal(L, -1, CONTAINER))
        caller->is_multiple = true;
}

static uint64_t hash_local(lua_State *L, uint64_t hash) {
    lua_Number number = lua_type(L, -1) == LUA_TNUMBER ? lua_tonumber(L, -1) : 0;
    uint64_t bits;
    memcpy(&bits, &number, sizeof bits);
    return hash_step(hash_step(hash, bits), (uintptr_t)lua_topointer(L, -1));
}

static Caller find_caller(lua_State *L) {
    Caller caller = {.line = 0};
    if (!lua_getstack(L, 1, &caller.frame)) return caller;
    lua_getinfo(L, "lf", &caller.frame);
    caller.line = MAX(caller.frame.currentline, 0);
    caller.state = hash_local(L, (uint64_t)caller.line);
    lua_pop(L, 1);
    const char *name;
    for (int slot = 1; caller.line && !caller.value && (name = lua_getlocal(L, &caller.frame, slot)); slot++) {
        if (*name == '(' && strcmp(name, "(temporary)") == 0)
            read_temporary(L, &caller, slot);
        else
            caller.state = hash_local(L, caller.state);
        lua_pop(L, 1);
    }
    return caller;
}

/* A statement's temporaries are its targets' containers and keys, then its values. Those beyond are left over from
 * other statements, and a copy of one of them would only waste time. */
static bool is_waiting(const Caller *caller, int slot, const Array *seen, const Array *to) {
    if (slot < caller->key) return false;
    if (caller->value || (caller->key && caller->is_multiple)) return arrays_overlap(seen, to);
    return !caller->key && seen->is_view && same_elements(seen, to);
}

/* Pushes the table from a view to its copy, for waiting values or for local variables. */
static void push_copies(lua_State *L, bool of_waiting) {
    push_state_value(L, of_waiting ? STATE_WAITING_COPIES : STATE_LOCAL_COPIES);
}

/* Of the view on top of the stack. A copy that an earlier store of the statement made is the one to keep. */
static void keep_copy(lua_State *L, const Array *view, bool waiting) {
    int top = lua_gettop(L);
    push_copies(L, waiting);
    lua_pushvalue(L, top);
    if (lua_rawget(L, -2) == LUA_TNIL) {
        lua_pushvalue(L, top);
        Placement placement = array_placement(view);
        push_clone(L, view, &placement);
        lua_rawset(L, top + 1);
    }
    lua_settop(L, top);
}

/* Gives whether one of them is in a local variable. */
static bool copy_endangered_views(lua_State *L, Caller *caller, const Array *to, bool from_array) {
    bool has_local = false, has_met_container = false;
    for (int slot = 1; caller->line && slot != caller->value && lua_getlocal(L, &caller->frame, slot); slot++) {
        const Array *seen = object_test(L, -1, &array_class);
        /* After the key, the same array is one of the values. But Lua loads a container that is an upvalue there. */
        bool is_container = lua_rawequal(L, -1, CONTAINER) && !(has_met_container && caller->key && slot > caller->key);
        has_met_container |= is_container;
        if (seen && !array_is_freed(seen) && !is_container) {
            bool is_local = !caller->first_temporary || slot < caller->first_temporary;
            if (is_local ? from_array && seen->is_view && same_elements(seen, to)
                         : is_waiting(caller, slot, seen, to)) {
                keep_copy(L, seen, !is_local);
                has_local |= is_local;
            }
        }
        lua_pop(L, 1);
    }
    return has_local;
}

/* Pushes the value's copy, which is then no longer kept, or pushes nothing. */
static bool take_copy(lua_State *L, bool of_waiting) {
    push_copies(L, of_waiting);
    lua_pushvalue(L, VALUE);
    bool found = lua_rawget(L, -2) != LUA_TNIL;
    lua_pushvalue(L, VALUE);
    lua_pushnil(L);
    lua_rawset(L, -4);
    lua_remove(L, -2);
    if (!found) lua_pop(L, 1);
    return found;
}

static void drop_copies(lua_State *L, bool of_waiting) {
    push_copies(L, of_waiting);
    for (lua_pushnil(L); lua_next(L, -2);) {
        array_free(lua_touserdata(L, -1));
        lua_pop(L, 1);
        lua_pushvalue(L, -1);
        lua_pushnil(L);
        lua_rawset(L, -4);
    }
    lua_pop(L, 1);
}

/* Whether this store is an earlier one backwards, with neither side written in between. */
static bool reverses(const struct ViewStore *earlier, const Array *to, const Array *from) {
    return earlier->from.storage && same_elements(&earlier->from, to) && same_elements(&earlier->to, from) &&
           !same_elements(to, from) && !to->storage->exposed && !from->storage->exposed &&
           to->storage->uses.version == earlier->from.version && from->storage->uses.version == earlier->to.version &&
           from->version < earlier->version;
}

static bool ends_swap(const struct ViewStore *earlier, const Array *to, const Array *from) {
    return from->is_view && !from->is_assigned && from->version >= earlier->since && reverses(earlier, to, from);
}

static int64_t common_stride(const Layout *layout) {
    int64_t stride = 0;
    for (int d = 0; d < layout->shape.rank; d++)
        if (layout->shape.extents[d] > 1) stride = common_divisor(stride, layout->strides[d]);
    return stride;
}

/* Of two views of one storage: whether they lie apart, or interleave as columns and channels do. */
static bool share_nothing(const Array *a, const Array *b) {
    if (!arrays_overlap(a, b)) return true;
    int64_t period = common_divisor(common_stride(&a->layout), common_stride(&b->layout));
    if (period == 0) return false;
    int64_t ahead = (((int64_t)b->offset - (int64_t)a->offset) % period + period) % period;
    return ahead >= layout_itemsize(&a->layout) && period - ahead >= layout_itemsize(&b->layout);
}

/* A version counts the writes to all of a storage, so a view that this store has spared takes the new one. */
static void spare(Array *kept, const Array *to, uint64_t version_before) {
    if (kept->storage == to->storage && kept->version == version_before && share_nothing(kept, to))
        kept->version = to->storage->uses.version;
}

/* A closed view keeps its storage's identity and none of its memory. */
static void keep_closed(Array *kept, const Array *array) {
    array_release(kept);
    if (!array || array_is_freed(array)) return;
    array_share(kept, array);
    array_free(kept);
}

/* Goes back from `version` over the stores that led up to it, as long as they spared the view. */
static uint64_t unchanged_since(const RecentStores *recent, const Array *view, uint64_t version) {
    for (int age = 0; age < RECENT_STORES; age++) {
        const struct ViewStore *store = &recent->stores[(recent->last + RECENT_STORES - age) % RECENT_STORES];
        if (store->to.storage == view->storage && store->version == version && share_nothing(&store->to, view))
            version = store->before;
    }
    return version;
}

static struct ViewStore *remember(RecentStores *recent, const Array *to, const Array *from, uint64_t version_before) {
    uint64_t since = unchanged_since(recent, to, version_before);
    for (struct ViewStore *store = recent->stores; store < recent->stores + RECENT_STORES; store++) {
        spare(&store->to, to, version_before);
        spare(&store->from, to, version_before);
    }
    recent->last = (recent->last + 1) % RECENT_STORES;
    struct ViewStore *store = &recent->stores[recent->last];
    keep_closed(&store->to, to);
    keep_closed(&store->from, from);
    store->since = since;
    store->before = version_before;
    store->version = store->to.version;
    return store;
}

static void mark_assigned(lua_State *L, int index) {
    Array *array = object_test(L, index, &array_class);
    if (array) array->is_assigned = true;
}

#define LOST_SIDE(assignment)                                                          \
    "this swap has lost one side: the value is a view, so " assignment " changed it\n" \
    "keep a copy while you swap: t = a[i]:copy()"

/* Leaves the copy that stands for the value on the stack, and gives the index of whichever is to be stored. */
static int choose_value(lua_State *L, const RecentStores *recent, bool same_statement, const Array *to,
                        const Array *from) {
    if (!from) return VALUE;
    if (same_statement && take_copy(L, true)) return lua_gettop(L);
    const struct ViewStore *last = &recent->stores[recent->last];
    if (ends_swap(last, to, from) || (same_statement && last->is_multiple && reverses(last, to, from)))
        return take_copy(L, false) ? lua_gettop(L)
                                   : raise_new(L, ERROR_ARGUMENT, LOST_SIDE("the assignment before this one"));
    for (int i = 0; i < RECENT_STORES; i++)
        if (ends_swap(&recent->stores[i], to, from)) warn_new(L, ERROR_ARGUMENT, LOST_SIDE("an earlier assignment"));
    return VALUE;
}

void assign_to_view(lua_State *L, const Array *to) {
    RecentStores *recent = &get_state(L)->recent;
    const Array *from = test_layout(L, VALUE);
    Caller caller = find_caller(L);
    /* The stores of one statement see the same variables. A line that runs again with another value does not. */
    bool same_statement = caller.line && caller.state == recent->caller;
    int value = choose_value(L, recent, same_statement, to, from);
    if (!same_statement) drop_copies(L, true);
    drop_copies(L, false);
    recent->caller = caller.state;
    bool has_local_view = copy_endangered_views(L, &caller, to, from != NULL);
    /* This may begin a swap, which `reverses` knows by the version of the value's memory. A pending one has none. */
    if (from && (has_local_view || from->is_view)) compute_array(L, from);
    uint64_t version = to->storage->uses.version;
    assign_value(L, to, value);
    if (value != VALUE) array_free(lua_touserdata(L, value));
    remember(recent, to, value == VALUE ? from : NULL, version)->is_multiple = caller.is_multiple;
    mark_assigned(L, CONTAINER);
    mark_assigned(L, VALUE);
}

static int64_t library_argument(lua_State *L, const lua_Debug *frame, int position) {
    if (!lua_getlocal(L, frame, position)) return 0;
    const Array *array = test_array(L, -1);
    int64_t value = array ? array->layout.shape.extents[0] : lua_istable(L, -1) ? INT64_MAX : lua_tointeger(L, -1);
    lua_pop(L, 1);
    return value;
}

/* table.move(source, first, last, at [, target]) has checked that these sums do not overflow. */
static void check_move(lua_State *L, const lua_Debug *frame) {
    int64_t first = library_argument(L, frame, 2), last = library_argument(L, frame, 3);
    int64_t at = library_argument(L, frame, 4), room = check_array(L, CONTAINER)->layout.shape.extents[0];
    int64_t length = library_argument(L, frame, 1);
    if (length == 0 ||
        (last <= length && (first >= 1 || length == INT64_MAX) && at >= 1 && at + (last - first) <= room))
        return;
    raise_new(
        L, ERROR_INDEX,
        "table.move would go past the end of an array, whose length is fixed\nkeep both ranges within their arrays");
}

void check_table_library(lua_State *L) {
    lua_Debug frame;
    if (!lua_getstack(L, 1, &frame)) return;
    lua_getinfo(L, "f", &frame);
    lua_CFunction caller = lua_tocfunction(L, -1);
    lua_pop(L, 1);
    if (!caller) return;
    const State *state = get_state(L);
    if (caller == state->table_move) check_move(L, &frame);
    if (caller == state->table_remove)
        raise_new(L, ERROR_TYPE,
                  "table.remove cannot shorten an array, whose length is fixed\n"
                  "join what is to stay: cuda.concat{a[{{1, i - 1}}], a[{{i + 1, #a}}]}");
}
