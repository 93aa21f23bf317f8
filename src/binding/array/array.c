/* The array class: its life, its fields, and reading it whole. */
#include "binding/array/pending.h"
#include "runtime/ops/copy.h"

#include <math.h>
#include <sys/mman.h>

enum { HUGE_PAGE = 2 << 20 };
enum { OWNER = 1 }; /* the user value that keeps a wrapped array's memory alive */

Array *new_array(lua_State *L) {
    return object_new(L, &array_class);
}

Array *push_array(lua_State *L, const Placement *placement, const Shape *shape) {
    Session *session = get_session(L);
    storage_pace_collector(session);
    Array *array = new_array(L);
    Error error;
    if (!array_allocate(array, session, placement, shape, &error)) raise_error(L, &error);
    return array;
}

void set_array_owner(lua_State *L, int index) {
    lua_setiuservalue(L, index, OWNER);
}

Array *push_view(lua_State *L, int owner, const Array *value) {
    owner = lua_absindex(L, owner);
    storage_pace_collector(array_session(value));
    Array *view = new_array(L);
    array_share(view, value);
    lua_getiuservalue(L, owner, OWNER);
    set_array_owner(L, -2);
    return view;
}

static Array *refuse_if_freed(lua_State *L, Array *array) {
    if (!array || !array_is_freed(array)) return array;
    if (!array->is_live)
        raise_new(L, ERROR_FREED, "this array was freed, by :free() or at the end of a <close> variable's scope");
    if (array->storage->was_fused_away)
        raise_new(L, ERROR_FREED,
                  "this array was never computed: it was a mere temporary when its fused function first ran\n"
                  "return it from that function, or keep its :copy()");
    raise_new(L, ERROR_FREED,
              "this is a view of an array that was freed\n:copy() a view that has to outlive its array");
}

static bool is_pending(const Array *array) {
    const Tape *tape = array && array->is_live ? array_session(array)->tape : NULL;
    return tape && pending_node(array) != NO_NODE && !tape->nodes[pending_node(array)].is_freed;
}

static Array *admit_layout(lua_State *L, Array *array) {
    return !array || !array_is_freed(array) || is_pending(array) ? array : refuse_if_freed(L, array);
}

static Array *admit(lua_State *L, Array *array) {
    if (!admit_layout(L, array) || !array_session(array)->tape) return array;
    settle_array(L, array, NULL);
    return refuse_if_freed(L, array);
}

Array *test_array(lua_State *L, int index) {
    return admit(L, object_test(L, index, &array_class));
}

Array *check_array(lua_State *L, int index) {
    return admit(L, object_check(L, index, &array_class));
}

Array *test_layout(lua_State *L, int index) {
    return admit_layout(L, object_test(L, index, &array_class));
}

Array *check_layout(lua_State *L, int index) {
    return admit_layout(L, object_check(L, index, &array_class));
}

static int close_array(lua_State *L) {
    Array *array = object_check(L, 1, &array_class);
    settle_freed(L, array);
    array_free(array);
    return 0;
}

static int free_array(lua_State *L) {
    check_arity(L, "a:free", 1);
    return close_array(L);
}

static int collect_array(lua_State *L) {
    array_release(lua_touserdata(L, 1));
    return 0;
}

static int array_tostring(lua_State *L) {
    const Array *array = object_check(L, 1, &array_class);
    if (array_is_freed(array) && !is_pending(array)) {
        lua_pushstring(L,
                       array->is_live && array->storage->was_fused_away ? "array that was fused away" : "freed array");
        return 1;
    }
    push_lua_entry(L, "format", "array");
    lua_pushvalue(L, 1);
    lua_call(L, 1, 1);
    return 1;
}

#define LAYOUT_FIELDS(X)                                                       \
    X(shape, push_integers(L, layout->shape.extents, layout->shape.rank))      \
    X(strides, push_integers(L, layout->strides, layout->shape.rank))          \
    X(ndim, lua_pushinteger(L, layout->shape.rank))                            \
    X(size, lua_pushinteger(L, shape_size(&layout->shape)))                    \
    X(itemsize, lua_pushinteger(L, layout_itemsize(layout)))                   \
    X(nbytes, lua_pushinteger(L, layout_bytes(layout)))                        \
    X(dtype, lua_pushstring(L, dtypes[layout->dtype].name))                    \
    X(order, lua_pushstring(L, layout->order == ORDER_ROW ? "row" : "column")) \
    X(pitch, lua_pushinteger(L, layout_pitch(layout)))

#define X(name, push)                                       \
    static int get_##name(lua_State *L) {                   \
        const Layout *layout = &check_layout(L, 1)->layout; \
        push;                                               \
        return 1;                                           \
    }
LAYOUT_FIELDS(X)
#undef X

static int get_device(lua_State *L) {
    push_device(L, array_device(check_layout(L, 1)));
    return 1;
}

static int get_pointer(lua_State *L) {
    const Array *array = check_array(L, 1);
    Error error;
    if (!array_expose(array, &error)) return raise_error(L, &error);
    lua_pushlightuserdata(L, array_address(array));
    return 1;
}

static int array_length(lua_State *L) {
    lua_pushinteger(L, check_layout(L, 1)->layout.shape.extents[0]);
    return 1;
}

static int array_totable(lua_State *L) {
    check_arity(L, "a:totable", 1);
    push_table_from_array(L, check_array(L, 1));
    return 1;
}

/* Filling fresh memory is mostly page faults, and with huge pages there are 512 times fewer. */
static char *with_huge_pages(char *bytes, size_t size) {
    size_t skipped = -(uintptr_t)bytes % HUGE_PAGE;
    if (size >= skipped + HUGE_PAGE) madvise(bytes + skipped, (size - skipped) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
    return bytes;
}

typedef struct LuaAllocator {
    lua_State *L;
    lua_Alloc allocate;
    void *context;
} LuaAllocator;

/* Stands in for the state's allocator for one call, and puts it back before anything can raise. */
static void *allocate_with_huge_pages(void *context, void *old, size_t old_size, size_t size) {
    const LuaAllocator *own = context;
    lua_setallocf(own->L, own->allocate, own->context);
    char *block = own->allocate(own->context, old, old_size, size);
    return block ? with_huge_pages(block, size) : NULL;
}

/* Lua copies the buffer into a new string, whose memory only the allocator sees before it is filled. */
static void push_buffer(lua_State *L, luaL_Buffer *buffer, size_t size) {
    LuaAllocator own = {.L = L};
    own.allocate = lua_getallocf(L, &own.context);
    if (size >= HUGE_PAGE) lua_setallocf(L, allocate_with_huge_pages, &own);
    luaL_pushresultsize(buffer, size);
}

static int array_tobytes(lua_State *L) {
    check_arity(L, "a:tobytes", 1);
    const Array *array = check_array(L, 1);
    size_t size = (size_t)layout_bytes(&array->layout);
    Error error;
    if (!array_check_written(array, &error)) return raise_error(L, &error);
    luaL_Buffer buffer;
    if (!array_fetch(array, with_huge_pages(luaL_buffinitsize(L, &buffer, size), size), &error))
        return raise_error(L, &error);
    push_buffer(L, &buffer, size);
    return 1;
}

/* Pushes the elements in row order, and after them a byte for each, which is set if it was never written. */
static const char *push_peeked(lua_State *L, const Array *array) {
    int64_t size = layout_bytes(&array->layout);
    char *bytes = lua_newuserdatauv(L, (size_t)(size + shape_size(&array->layout.shape)), 0);
    Error error;
    if (!array_peek(array, bytes, (uint8_t *)bytes + size, &error)) raise_error(L, &error);
    return bytes;
}

/* peek(array, unwritten) lists the elements in row order, with `unwritten` for each that was never written. */
static int internal_peek(lua_State *L) {
    const Array *array = check_array(L, 1);
    int64_t size = layout_bytes(&array->layout), count = shape_size(&array->layout.shape);
    const char *bytes = push_peeked(L, array);
    lua_newtable(L);
    for (int64_t i = 0; i < count; i++) {
        if (bytes[size + i])
            lua_pushvalue(L, 2);
        else
            push_scalar(L, scalar_decode(array->layout.dtype, bytes + i * layout_itemsize(&array->layout)));
        lua_rawseti(L, -2, i + 1);
    }
    return 1;
}

static double decode_float(Dtype dtype, const void *element) {
    Scalar value = scalar_decode(dtype, element);
    if (value.kind == SCALAR_FLOAT) return value.real;
    return dtype == DTYPE_UINT64 ? (double)(uint64_t)value.integer : (double)value.integer;
}

/* peek_floats(array) gives its real elements in row order as a string of doubles, with NaN for those never written. */
static int internal_peek_floats(lua_State *L) {
    const Array *array = check_array(L, 1);
    int64_t size = layout_bytes(&array->layout), count = shape_size(&array->layout.shape);
    Dtype dtype = array->layout.dtype;
    const char *bytes = push_peeked(L, array);
    luaL_Buffer buffer;
    char *out = luaL_buffinitsize(L, &buffer, (size_t)count * sizeof(double));
    for (int64_t i = 0; i < count; i++, out += sizeof(double)) {
        double value = bytes[size + i] ? NAN : decode_float(dtype, bytes + i * dtypes[dtype].size);
        memcpy(out, &value, sizeof value);
    }
    luaL_pushresultsize(&buffer, (size_t)count * sizeof(double));
    return 1;
}

/* Gives the table of cudalua.ElementType by name, which lua/cudalua/promotion.lua describes. */
static int internal_dtypes(lua_State *L) {
    static const char *const kinds[] = {"bool", "signed", "unsigned", "floating", "complex"};
    lua_newtable(L);
    for (Dtype dtype = 0; dtype < DTYPE_COUNT; dtype++) {
        const DtypeInfo *info = &dtypes[dtype];
        lua_newtable(L);
        set_string(L, "name", info->name);
        set_string(L, "kind", kinds[info->kind]);
        set_string(L, "working", dtypes[dtype_working(dtype)].name);
        set_string(L, "part", dtypes[dtype_part(dtype)].name);
        set_integer(L, "bits", 8 * (uint64_t)info->size);
        set_integer(L, "precision", (uint64_t)info->precision);
        set_integer(L, "shown", (uint64_t)info->shown);
        lua_pushnumber(L, info->largest);
        lua_setfield(L, -2, "largest");
        lua_setfield(L, -2, info->name);
    }
    return 1;
}

static const luaL_Reg metamethods[] = {
    {"__index", array_index},       {"__newindex", array_newindex}, {"__pairs", array_pairs}, {"__len", array_length},
    {"__tostring", array_tostring}, {"__close", close_array},       {"__gc", collect_array},  {0},
};

static const luaL_Reg methods[] = {{"free", free_array}, {"totable", array_totable}, {"tobytes", array_tobytes}, {0}};

#define X(name, push) {#name, get_##name},
static const luaL_Reg fields[] = {LAYOUT_FIELDS(X){"device", get_device}, {"pointer", get_pointer}, {0}};
#undef X

static Phrase describe(const void *object) {
    const Array *array = object;
    return array_is_freed(array) && !is_pending(array) ? phrase("a freed array") : layout_phrase(&array->layout);
}

static const char *advise(int type) {
    if (type == LUA_TSTRING) return "read a file with cuda.load, or packed bytes with cuda.frombytes";
    return type == LUA_TTABLE ? "make one with cuda.array" : NULL;
}

const Class array_class = {"array", sizeof(Array), 1, metamethods, methods, fields, describe, advise};

void open_arrays(lua_State *L) {
    class_register(L, &array_class);
    static const luaL_Reg internal[] = {
        {"peek", internal_peek}, {"dtypes", internal_dtypes}, {"peek_floats", internal_peek_floats}, {0}};
    add_functions(L, INTERNAL_TABLE, internal);
}
