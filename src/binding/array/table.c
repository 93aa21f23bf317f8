/* Nested tables to arrays and back. Tables are read raw, so no script runs while one is half read. */
#include "binding/array/array.h"
#include "runtime/ops/copy.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { MOST_TABLE_ENTRIES = 1 << 28 };

typedef struct TableReader {
    lua_State *L;
    const Shape *shape;
    Dtype dtype;
    char *next; /* where the next element goes; NULL on a pass that only looks for the type */
    bool saw_float, saw_complex;
    int64_t negative; /* a small negative number that went into a uint64, or 0 */
    int64_t path[LARGEST_RANK];
} TableReader;

static Phrase path_phrase(const TableReader *reader, int depth) {
    Phrase result = phrase(depth == 0 ? "the table" : depth == reader->shape->rank ? "element " : "row ");
    for (int d = 0; d < depth; d++) phrase_add(&result, "[%" PRId64 "]", reader->path[d]);
    return result;
}

/* The number of entries in the table on top of the stack. table.pack's count is not one of them. */
static int64_t count_entries(lua_State *L) {
    int64_t count = 0;
    for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1)) count++;
    lua_pushliteral(L, "n");
    lua_rawget(L, -2);
    if (lua_isinteger(L, -1) && lua_tointeger(L, -1) == count - 1) count--;
    lua_pop(L, 1);
    return count;
}

/* Also refuses a proxy, which read raw would pass for an empty table. */
static void check_row_length(const TableReader *reader, int depth) {
    lua_State *L = reader->L;
    int64_t wanted = reader->shape->extents[depth], count = count_entries(L);
    if (count == 0 && luaL_getmetafield(L, -1, "__index") != LUA_TNIL)
        raise_new(L, ERROR_TYPE, "%s keeps its values behind a metatable\ncopy them into a plain table",
                  path_phrase(reader, depth).text);
    if (count == wanted && (int64_t)lua_rawlen(L, -1) == wanted) return;
    count = check_list(L, -1, path_phrase(reader, depth).text);
    raise_new(L, ERROR_SHAPE, "%s has %" PRId64 " element%s, but a shape of %s needs %" PRId64 "%s",
              path_phrase(reader, depth).text, count, plural(count), shape_phrase(reader->shape).text, wanted,
              depth ? "\nevery row must have the same length" : "");
}

static void read_element(TableReader *reader) {
    lua_State *L = reader->L;
    if (!reader->next) {
        reader->saw_float |= lua_type(L, -1) == LUA_TNUMBER && !lua_isinteger(L, -1);
        reader->saw_complex |= lua_type(L, -1) == LUA_TUSERDATA;
    } else if (to_element(L, -1, reader->dtype, reader->next)) {
        reader->next += dtypes[reader->dtype].size;
        if (reader->dtype == DTYPE_UINT64 && is_small_negative(L, -1)) reader->negative = lua_tointeger(L, -1);
    } else {
        Phrase where = path_phrase(reader, reader->shape->rank);
        if (lua_istable(L, -1))
            raise_new(L, ERROR_SHAPE, "%s is a table, but a shape of %s has a value there", where.text,
                      shape_phrase(reader->shape).text);
        if (object_test(L, -1, &array_class))
            raise_new(L, ERROR_TYPE, "%s is an array\njoin arrays with cuda.concat", where.text);
        raise_unfit(L, -1, reader->dtype, where.text);
    }
}

/* Reads the table on top of the stack. */
static void read_row(TableReader *reader, int depth) {
    lua_State *L = reader->L;
    if (!lua_istable(L, -1))
        raise_new(L, ERROR_SHAPE, "%s is %s, but a shape of %s has a table there", path_phrase(reader, depth).text,
                  describe_value(L, -1).text, shape_phrase(reader->shape).text);
    check_row_length(reader, depth);
    for (int64_t i = 1; i <= reader->shape->extents[depth]; i++) {
        reader->path[depth] = i;
        lua_rawgeti(L, -1, i);
        if (depth + 1 < reader->shape->rank)
            read_row(reader, depth + 1);
        else
            read_element(reader);
        lua_pop(L, 1);
    }
}

/* Counts the tables too: a shape that ends in 0 has no elements, but may have any number of rows. */
static void check_table_size(lua_State *L, const Shape *shape) {
    double entries = 1;
    for (int d = 0; d < shape->rank; d++) {
        entries *= (double)shape->extents[d];
        if (entries > MOST_TABLE_ENTRIES)
            raise_new(L, ERROR_MEMORY,
                      "a shape of %s is over the limit of 2^28 entries for a nested table\nuse a view of part of it, "
                      "or packed bytes",
                      shape_phrase(shape).text);
    }
}

static void read_table(TableReader *reader, int index) {
    luaL_checkstack(reader->L, 2 * LARGEST_RANK, "reading a table");
    lua_pushvalue(reader->L, index);
    read_row(reader, 0);
    lua_pop(reader->L, 1);
}

/* ---- The quick way ----
 * The reader above visits each entry up to four times, in order to say exactly what is wrong. This one visits it once,
 * and gives up at anything but plain numbers that fit. Lua hands out a table's entries in any order. */

typedef struct QuickReader {
    lua_State *L;
    Layout layout;      /* of the packed elements */
    bool only_integers; /* the type was guessed from one */
} QuickReader;

/* The commonest case. Below 2^53 a double holds any integer, so it does not matter which kind of number Lua has. */
static bool read_plain_float(lua_State *L, Dtype dtype, char *element) {
    if (lua_type(L, -1) != LUA_TNUMBER) return false;
    double value = lua_tonumber(L, -1);
    if (!(fabs(value) < 0x1p53)) return false;
    if (dtype == DTYPE_FLOAT32)
        memcpy(element, &(float){(float)value}, sizeof(float));
    else
        memcpy(element, &value, sizeof value);
    return true;
}

static bool read_number_quickly(const QuickReader *reader, char *element) {
    lua_State *L = reader->L;
    Dtype dtype = reader->layout.dtype;
    if ((dtype == DTYPE_FLOAT32 || dtype == DTYPE_FLOAT64) && read_plain_float(L, dtype, element)) return true;
    if (lua_isinteger(L, -1))
        return (dtype != DTYPE_UINT64 || !is_small_negative(L, -1)) &&
               scalar_encode((Scalar){SCALAR_INTEGER, .integer = lua_tointeger(L, -1)}, dtype, element);
    return !reader->only_integers && lua_type(L, -1) == LUA_TNUMBER &&
           scalar_encode((Scalar){SCALAR_FLOAT, .real = lua_tonumber(L, -1)}, dtype, element);
}

/* Reads the table on top of the stack. If it gives up, it leaves values above that. */
static bool read_row_quickly(const QuickReader *reader, int depth, char *row) {
    lua_State *L = reader->L;
    int64_t extent = reader->layout.shape.extents[depth], stride = reader->layout.strides[depth], count = 0;
    bool is_last = depth + 1 == reader->layout.shape.rank;
    if (!lua_istable(L, -1)) return false;
    for (lua_pushnil(L); lua_next(L, -2); lua_pop(L, 1), count++) {
        int64_t key = lua_isinteger(L, -2) ? lua_tointeger(L, -2) : 0;
        if (key < 1 || key > extent) return false;
        char *entry = row + (key - 1) * stride;
        if (!(is_last ? read_number_quickly(reader, entry) : read_row_quickly(reader, depth + 1, entry))) return false;
    }
    return count == extent;
}

/* Pushes the packed elements, or gives NULL and pushes nothing. */
static char *pack_quickly(lua_State *L, int index, Dtype dtype, const Shape *shape, bool only_integers) {
    QuickReader reader = {L, {.dtype = dtype, .shape = *shape}, only_integers};
    Error error;
    if (shape_size(shape) == 0 || !layout_arrange(&reader.layout, &error)) return NULL;
    luaL_checkstack(L, 3 * LARGEST_RANK, "reading a table");
    char *packed = lua_newuserdatauv(L, (size_t)layout_bytes(&reader.layout), 0);
    int top = lua_gettop(L);
    lua_pushvalue(L, index);
    bool is_read = read_row_quickly(&reader, 0, packed);
    lua_settop(L, is_read ? top : top - 1);
    return is_read ? packed : NULL;
}

/* ---- Both ways ---- */

/* Pushes the packed elements. */
static char *pack_table(lua_State *L, int index, const Layout *layout) {
    char *packed = pack_quickly(L, index, layout->dtype, &layout->shape, false);
    if (packed) return packed;
    packed = lua_newuserdatauv(L, (size_t)layout_bytes(layout), 0);
    TableReader reader = {.L = L, .shape = &layout->shape, .dtype = layout->dtype, .next = packed};
    read_table(&reader, index);
    if (reader.negative) warn_negative(L, reader.negative, "a value in the table");
    return packed;
}

static void upload(lua_State *L, const Array *to, const char *packed) {
    Error error;
    if (!array_upload(to, packed, &error)) raise_error(L, &error);
}

void assign_table(lua_State *L, const Array *to, int index) {
    check_table_size(L, &to->layout.shape);
    upload(L, to, pack_table(L, lua_absindex(L, index), &to->layout));
    lua_pop(L, 1);
}

/* The length that Lua knows, in place of a count of the entries. Gives a guess at the type, from the first element. */
static Dtype guess_shape(lua_State *L, int index, Shape *shape) {
    lua_pushvalue(L, index);
    double size = 1;
    for (shape->rank = 0; lua_istable(L, -1) && shape->rank < LARGEST_RANK; lua_remove(L, -2)) {
        size *= (double)(shape->extents[shape->rank++] = (int64_t)lua_rawlen(L, -1));
        lua_rawgeti(L, -1, 1);
    }
    if (size > MOST_TABLE_ENTRIES || lua_type(L, -1) != LUA_TNUMBER) *shape = (Shape){1, {0}};
    Dtype dtype = lua_isinteger(L, -1) ? DTYPE_INT32 : DTYPE_FLOAT32;
    lua_pop(L, 1);
    return dtype;
}

/* From the first row at each depth. Also gives the Lua type of the first element. */
static int find_shape(lua_State *L, int index, Shape *shape) {
    int type = LUA_TTABLE;
    lua_pushvalue(L, index);
    for (shape->rank = 0; type == LUA_TTABLE; lua_remove(L, -2)) {
        if (shape->rank == LARGEST_RANK)
            raise_new(L, ERROR_SHAPE,
                      "the table is nested more than %d deep, which is the largest rank\ndoes it contain itself?",
                      LARGEST_RANK);
        shape->extents[shape->rank++] = count_entries(L);
        type = lua_rawgeti(L, -1, 1);
    }
    lua_pop(L, 1);
    return type;
}

static Dtype infer_dtype(lua_State *L, int index, const Shape *shape, int first_type) {
    if (first_type == LUA_TBOOLEAN) return DTYPE_BOOL;
    TableReader reader = {.L = L, .shape = shape};
    read_table(&reader, index);
    if (reader.saw_complex) return DTYPE_COMPLEX64;
    return reader.saw_float || shape_size(shape) == 0 ? DTYPE_FLOAT32 : DTYPE_INT32;
}

Array *push_array_from_table(lua_State *L, int index, Placement placement, bool typed) {
    index = lua_absindex(L, index);
    if (!placement.device) placement.device = current_device(L);
    Layout layout = {0};
    Dtype guess = guess_shape(L, index, &layout.shape);
    layout.dtype = typed ? placement.dtype : guess;
    char *packed = pack_quickly(L, index, layout.dtype, &layout.shape, !typed && guess == DTYPE_INT32);
    if (!packed) {
        int first_type = find_shape(L, index, &layout.shape);
        check_table_size(L, &layout.shape);
        if (!typed) layout.dtype = infer_dtype(L, index, &layout.shape, first_type);
        packed = pack_table(L, index, &layout);
    }
    placement.dtype = layout.dtype;
    Array *array = push_array(L, &placement, &layout.shape);
    upload(L, array, packed);
    lua_remove(L, -2);
    return array;
}

static const char *push_rows(lua_State *L, const Layout *layout, int depth, const char *next) {
    int extent = (int)layout->shape.extents[depth];
    lua_createtable(L, extent, 0);
    for (int i = 1; i <= extent; i++) {
        if (depth + 1 < layout->shape.rank) {
            next = push_rows(L, layout, depth + 1, next);
        } else {
            push_scalar(L, scalar_decode(layout->dtype, next));
            next += layout_itemsize(layout);
        }
        lua_rawseti(L, -2, i);
    }
    return next;
}

void push_table_from_array(lua_State *L, const Array *array) {
    check_table_size(L, &array->layout.shape);
    luaL_checkstack(L, 2 * LARGEST_RANK, "making a table");
    char *packed = lua_newuserdatauv(L, (size_t)layout_bytes(&array->layout), 0);
    Error error;
    if (!array_download(array, packed, &error)) raise_error(L, &error);
    push_rows(L, &array->layout, 0, packed);
    lua_remove(L, -2);
}
