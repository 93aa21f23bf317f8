/* Checks the values that scripts pass. */
#include "binding/core/binding.h"

#include <inttypes.h>
#include <string.h>

enum { LONGEST_QUOTE = 40 };

static Phrase describe_object(lua_State *L, int index) {
    const Class *class = object_class(L, index);
    if (!class) return phrase("a userdata that is not cudalua's");
    return class->describe ? class->describe(lua_touserdata(L, index)) : class_phrase(class);
}

static Phrase describe_string(lua_State *L, int index) {
    size_t length;
    const char *text = lua_tolstring(L, index, &length);
    bool quotable = length <= LONGEST_QUOTE;
    for (size_t i = 0; quotable && i < length; i++) quotable = (unsigned char)text[i] >= ' ';
    return quotable ? phrase("the string \"%s\"", text) : phrase("a string of %zu bytes", length);
}

Phrase describe_value(lua_State *L, int index) {
    Scalar value;
    if (to_scalar(L, index, &value))
        return phrase("%s%s", value.kind == SCALAR_BOOLEAN ? "" : "the number ", scalar_phrase(value).text);
    switch (lua_type(L, index)) {
    case LUA_TNONE:
    case LUA_TNIL: return phrase("nil");
    case LUA_TSTRING: return describe_string(L, index);
    case LUA_TUSERDATA: return describe_object(L, index);
    case LUA_TLIGHTUSERDATA: return phrase("a pointer");
    default: return phrase("a %s", luaL_typename(L, index));
    }
}

int raise_wrong(lua_State *L, int index, const char *what, const char *wanted) {
    raise_new(L, lua_isnoneornil(L, index) ? ERROR_ARGUMENT : ERROR_TYPE, "%s must be %s, not %s", what, wanted,
              describe_value(L, index).text);
}

void check_arity(lua_State *L, const char *name, int most) {
    int given = lua_gettop(L), self = strchr(name, ':') != NULL;
    if (given > most)
        raise_new(L, ERROR_ARGUMENT, "%s takes %s%d argument%s, but got %d\nthe first one too many is %s", name,
                  most > self ? "at most " : "", most - self, plural(most - self), given - self,
                  describe_value(L, most + 1).text);
    lua_settop(L, most);
}

bool to_integer(lua_State *L, int index, int64_t *value) {
    int exact = 0;
    *value = lua_type(L, index) == LUA_TNUMBER ? lua_tointegerx(L, index, &exact) : 0;
    return exact;
}

int64_t check_integer(lua_State *L, int index, const char *what, int64_t least, int64_t most) {
    int64_t value;
    if (to_integer(L, index, &value) && value >= least && value <= most) return value;
    Phrase wanted = phrase("an integer");
    if (most < INT64_MAX)
        phrase_add(&wanted, " from %" PRId64 " to %" PRId64, least, most);
    else if (least > INT64_MIN)
        phrase_add(&wanted, " of %" PRId64 " or more", least);
    raise_wrong(L, index, what, wanted.text);
}

double check_number(lua_State *L, int index, const char *what) {
    if (lua_type(L, index) != LUA_TNUMBER) raise_wrong(L, index, what, "a number");
    return lua_tonumber(L, index);
}

const char *check_string(lua_State *L, int index, const char *what) {
    if (lua_type(L, index) != LUA_TSTRING) raise_wrong(L, index, what, "a string");
    size_t length;
    const char *text = lua_tolstring(L, index, &length);
    if (strlen(text) != length)
        raise_new(L, ERROR_ARGUMENT, "%s has a NUL byte in it, at byte %zu", what, strlen(text) + 1);
    return text;
}

bool is_callable(lua_State *L, int index) {
    if (luaL_getmetafield(L, index, "__call") == LUA_TNIL) return lua_isfunction(L, index);
    lua_pop(L, 1);
    return true;
}

bool to_scalar(lua_State *L, int index, Scalar *value) {
    int type = lua_type(L, index);
    if (type == LUA_TBOOLEAN)
        *value = (Scalar){SCALAR_BOOLEAN, .integer = lua_toboolean(L, index)};
    else if (type != LUA_TNUMBER)
        return type == LUA_TUSERDATA && to_complex(L, index, value);
    else if (lua_isinteger(L, index))
        *value = (Scalar){SCALAR_INTEGER, .integer = lua_tointeger(L, index)};
    else
        *value = (Scalar){SCALAR_FLOAT, .real = lua_tonumber(L, index)};
    return true;
}

void push_scalar(lua_State *L, Scalar value) {
    if (value.kind == SCALAR_BOOLEAN)
        lua_pushboolean(L, (int)value.integer);
    else if (value.kind == SCALAR_INTEGER)
        lua_pushinteger(L, value.integer);
    else if (value.kind == SCALAR_FLOAT)
        lua_pushnumber(L, value.real);
    else
        push_complex(L, value.real, value.imaginary);
}

bool to_element(lua_State *L, int index, Dtype dtype, void *element) {
    Scalar value;
    return to_scalar(L, index, &value) && scalar_encode(value, dtype, element);
}

int raise_unfit(lua_State *L, int index, Dtype dtype, const char *what) {
    Scalar value;
    if (!to_scalar(L, index, &value))
        raise_new(L, ERROR_TYPE, "%s must be %s, not %s", what, dtype == DTYPE_BOOL ? "true or false" : "a number",
                  describe_value(L, index).text);
    if (value.kind == SCALAR_COMPLEX && dtypes[dtype].kind != KIND_COMPLEX)
        raise_new(L, ERROR_TYPE, "%s is %s, but %s is not a complex type\ngive a part of it, such as z.re", what,
                  scalar_phrase(value).text, dtypes[dtype].name);
    raise_new(L, ERROR_TYPE, "%s is %s, which does not fit %s\n%s holds %s", what, scalar_phrase(value).text,
              dtypes[dtype].name, dtypes[dtype].name, dtype_range_phrase(dtype).text);
}

void check_element(lua_State *L, int index, Dtype dtype, const char *what, void *element) {
    if (!to_element(L, index, dtype, element)) raise_unfit(L, index, dtype, what);
    if (dtype == DTYPE_UINT64 && is_small_negative(L, index)) warn_negative(L, lua_tointeger(L, index), what);
}

bool is_small_negative(lua_State *L, int index) {
    return lua_isinteger(L, index) && lua_tointeger(L, index) < -1 && lua_tointeger(L, index) >= INT32_MIN;
}

void warn_negative(lua_State *L, int64_t value, const char *what) {
    warn_new(L, ERROR_TYPE,
             "%s is %" PRId64 ", which uint64 takes as %" PRIu64 "\n"
             "negative numbers need a signed type, such as \"int64\"; if those bits are meant, put it in an int64 "
             "array and take its :view(\"uint64\")",
             what, value, (uint64_t)value);
}

static _Noreturn void raise_unknown_dtype(lua_State *L, const char *name) {
    const char *names[DTYPE_COUNT + 1] = {0};
    for (int i = 0; i < DTYPE_COUNT; i++) {
        names[i] = dtypes[i].name;
        if (strcmp(name, dtypes[i].c_name) == 0)
            raise_new(L, ERROR_TYPE, "\"%s\" is a C type, not an element type\ndid you mean \"%s\"?", name, names[i]);
    }
    raise_unknown(L, ERROR_TYPE, name, "an element type", names);
}

Dtype check_dtype(lua_State *L, int index) {
    const char *name = check_string(L, index, "the element type");
    for (Dtype dtype = 0; dtype < DTYPE_COUNT; dtype++)
        if (strcmp(name, dtypes[dtype].name) == 0) return dtype;
    raise_unknown_dtype(L, name);
}

int64_t check_list(lua_State *L, int index, const char *what) {
    if (!lua_istable(L, index)) raise_wrong(L, index, what, "a list");
    index = lua_absindex(L, index);
    int64_t count = 0, largest = 0, key;
    for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1), count++) {
        if (!to_integer(L, -2, &key) || key < 1)
            raise_new(L, ERROR_ARGUMENT, "%s must be a list, counted from 1, but one of its keys is %s", what,
                      describe_value(L, -2).text);
        largest = MAX(largest, key);
    }
    if (count == largest) return count;
    for (key = 1; lua_rawgeti(L, index, key) != LUA_TNIL; key++) lua_pop(L, 1);
    raise_new(L, ERROR_TYPE, "%s has a hole: [%" PRId64 "] is nil", what, key);
}

static void refuse_options_in_shape(lua_State *L, int index) {
    for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1))
        if (lua_type(L, -2) == LUA_TSTRING)
            raise_new(L, ERROR_ARGUMENT,
                      "the shape must be a list, but one of its keys is %s\n"
                      "options are an argument of their own, as in cuda.zeros({3, 4}, {dtype = \"uint8\"})",
                      describe_value(L, -2).text);
}

Shape check_shape(lua_State *L, int index) {
    if (lua_type(L, index) == LUA_TNUMBER) return (Shape){1, {check_integer(L, index, "the size", 0, INT64_MAX)}};
    if (!lua_istable(L, index)) raise_wrong(L, index, "the shape", "a number or a list such as {rows, columns}");
    index = lua_absindex(L, index);
    refuse_options_in_shape(L, index);
    int64_t rank = check_list(L, index, "the shape");
    if (rank < 1 || rank > LARGEST_RANK)
        raise_new(L, ERROR_SHAPE, "a shape has 1 to %d dimensions, not %" PRId64 "%s", LARGEST_RANK, rank,
                  rank ? "\nto make an array of these values, use cuda.array" : "");
    Shape shape = {.rank = (int)rank};
    for (int d = 0; d < shape.rank; d++) {
        lua_rawgeti(L, index, d + 1);
        if (!to_integer(L, -1, &shape.extents[d]) || shape.extents[d] < 0)
            check_integer(L, -1, phrase("dimension %d of the shape", d + 1).text, 0, INT64_MAX);
        lua_pop(L, 1);
    }
    return shape;
}

static void check_option_key(lua_State *L, int index, const char *name, const char *const *keys) {
    if (lua_type(L, index) != LUA_TSTRING)
        raise_new(L, ERROR_ARGUMENT, "the options of %s go by name, but one key is %s\nwrite them as {%s = ...}", name,
                  describe_value(L, index).text, keys[0] ? keys[0] : "name");
    size_t length;
    const char *wanted = lua_tolstring(L, index, &length);
    for (const char *const *key = keys; *key; key++)
        if (strcmp(*key, wanted) == 0 && strlen(*key) == length) return;
    raise_unknown(L, ERROR_ARGUMENT, wanted, phrase("an option of %s", name).text, keys);
}

void check_options(lua_State *L, int index, const char *name, const char *const *keys) {
    if (lua_isnoneornil(L, index)) return;
    if (!lua_istable(L, index)) raise_wrong(L, index, phrase("the options of %s", name).text, "a table");
    index = lua_absindex(L, index);
    for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1)) check_option_key(L, -2, name, keys);
}

bool push_option(lua_State *L, int index, const char *key) {
    if (!lua_istable(L, index)) return false;
    if (lua_getfield(L, index, key) != LUA_TNIL) return true;
    lua_pop(L, 1);
    return false;
}

bool boolean_option(lua_State *L, int index, const char *key, bool otherwise) {
    if (!push_option(L, index, key)) return otherwise;
    if (!lua_isboolean(L, -1)) raise_wrong(L, -1, phrase("the option %s", key).text, "true or false");
    bool value = lua_toboolean(L, -1);
    lua_pop(L, 1);
    return value;
}
