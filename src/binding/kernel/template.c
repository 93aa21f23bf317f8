/* A template kernel whose type parameters are deduced at each launch. Its launcher keeps a copy of the launch's table,
 * makes an ordinary launcher from that for each instance that is needed, and passes every call on to one of those. */
#include "binding/kernel/kernel.h"

enum { TEMPLATE_MODULE = 1, TEMPLATE_NAME, TEMPLATE_USER_VALUES = TEMPLATE_NAME };
/* A launcher has the same two first. */
enum {
    LAUNCHER_TABLE = TEMPLATE_USER_VALUES + 1,
    LAUNCHER_INSTANCES,
    LAUNCHER_LATEST,
    LAUNCHER_USER_VALUES = LAUNCHER_LATEST
};
enum { SELF = 1, MOST_ARGUMENTS = 256 };

static const Class template_class, template_launcher_class;

static const char *template_name(lua_State *L) {
    lua_getiuservalue(L, SELF, TEMPLATE_NAME);
    const char *name = lua_tostring(L, -1);
    lua_pop(L, 1);
    return name;
}

/* Of the overloads, the one that takes `count` arguments, or at most that many if `may_have_more`; else the first. */
static const KernelTemplate *choose_template(lua_State *L, int count, bool may_have_more) {
    lua_getiuservalue(L, SELF, TEMPLATE_MODULE);
    Error error;
    const Outline *outline = module_outline(check_module(L, lua_gettop(L)), &error);
    if (!outline) raise_error(L, &error);
    lua_pop(L, 1);
    const char *name = template_name(L);
    const KernelTemplate *first = NULL, *best = NULL;
    for (const KernelTemplate *template = outline->templates;
         template <outline->templates + outline->template_count; template ++) {
        if (!template_is_named(template, name) || template_undeducible(template, name)) continue;
        if (!first) first = template;
        bool fits = template->argument_count == count || (may_have_more && template->argument_count < count);
        if (fits && (!best || template->argument_count > best->argument_count)) best = template;
    }
    return best ? best : first;
}

/* ---- The launcher ---- */

/* DTYPE_COUNT if the value tells none. */
static Dtype dtype_given(lua_State *L, int index, int indirections) {
    if (indirections > 1 && lua_istable(L, index)) {
        lua_rawgeti(L, index, 1);
        Dtype dtype = indirections == 2 ? dtype_given(L, lua_gettop(L), 1) : DTYPE_COUNT;
        lua_pop(L, 1);
        return dtype;
    }
    const Array *array = indirections == 1 ? object_test(L, index, &array_class) : NULL;
    if (array) return array->layout.dtype;
    if (indirections > 0) return DTYPE_COUNT;
    if (lua_isinteger(L, index))
        return lua_tointeger(L, index) == (int32_t)lua_tointeger(L, index) ? DTYPE_INT32 : DTYPE_INT64;
    return lua_type(L, index) == LUA_TNUMBER ? DTYPE_FLOAT64 : lua_isboolean(L, index) ? DTYPE_BOOL : DTYPE_COUNT;
}

/* The kernel's arguments are the last on the stack. A method, such as trace, may take others before them. */
static void push_instance_name(lua_State *L, bool is_method) {
    int count = lua_gettop(L) - SELF;
    const KernelTemplate *template = choose_template(L, count, is_method);
    int wanted = template->argument_count;
    if (is_method ? wanted > count : wanted != count)
        raise_new(L, ERROR_ARGUMENT, "%s takes %d argument%s, but got %d\nit is %s(%s)", template->name, wanted,
                  plural(wanted), count, template->name, template->signature);
    if (wanted > MOST_ARGUMENTS)
        raise_new(L, ERROR_UNSUPPORTED,
                  "types are deduced from at most %d arguments\nname the instance, as in \"%s<...>\"", MOST_ARGUMENTS,
                  template->name);
    Dtype given[MOST_ARGUMENTS];
    for (int i = 0; i < wanted; i++)
        given[i] = dtype_given(L, lua_gettop(L) - wanted + 1 + i, template->arguments[i].indirections);
    Text *scratch = lua_touserdata(L, SELF);
    scratch->length = 0;
    Error error;
    if (!template_add_instance(template, template_name(L), given, scratch, &error)) {
        text_free(scratch);
        raise_error(L, &error);
    }
    lua_pushstring(L, scratch->bytes);
}

/* Puts the launcher of the instance that the arguments call for in the place of the template's. */
static void resolve(lua_State *L, bool is_method) {
    object_check(L, SELF, &template_launcher_class);
    push_instance_name(L, is_method);
    int name = lua_gettop(L), instances = name + 1;
    lua_getiuservalue(L, SELF, LAUNCHER_INSTANCES);
    lua_pushvalue(L, name);
    if (lua_rawget(L, instances) == LUA_TNIL) {
        lua_getiuservalue(L, SELF, TEMPLATE_MODULE);
        push_instance(L, lua_gettop(L), lua_tostring(L, name));
        lua_getiuservalue(L, SELF, LAUNCHER_TABLE);
        lua_call(L, 1, 1);
        lua_pushvalue(L, name);
        lua_pushvalue(L, -2);
        lua_rawset(L, instances);
    }
    lua_pushvalue(L, -1);
    lua_setiuservalue(L, SELF, LAUNCHER_LATEST);
    lua_replace(L, SELF);
    lua_settop(L, name - 1);
}

static int template_launcher_call(lua_State *L) {
    resolve(L, false);
    lua_call(L, lua_gettop(L) - 1, 0);
    return 0;
}

/* The upvalue is a method of ordinary launchers. */
static int pass_method_on(lua_State *L) {
    resolve(L, true);
    lua_pushvalue(L, lua_upvalueindex(1));
    lua_insert(L, 1);
    lua_call(L, lua_gettop(L) - 1, LUA_MULTRET);
    return lua_gettop(L);
}

static int template_launcher_index(lua_State *L) {
    object_check(L, SELF, &template_launcher_class);
    class_push_members(L, &launcher_class);
    lua_pushvalue(L, 2);
    int type = lua_rawget(L, -2);
    if (type == LUA_TNIL) return class_index(L, &launcher_class);
    if (type == LUA_TFUNCTION) {
        lua_pushcclosure(L, pass_method_on, 1);
        return 1;
    }
    if (lua_getiuservalue(L, SELF, LAUNCHER_LATEST) == LUA_TNIL)
        raise_new(L, ERROR_ARGUMENT,
                  "the %s of a template's launcher is settled by its first launch\nlaunch it, or name the instance",
                  lua_tostring(L, 2));
    lua_pushvalue(L, 2);
    lua_gettable(L, -2);
    return 1;
}

static int template_launcher_tostring(lua_State *L) {
    object_check(L, SELF, &template_launcher_class);
    if (lua_getiuservalue(L, SELF, LAUNCHER_LATEST) != LUA_TNIL)
        luaL_tolstring(L, -1, NULL);
    else
        lua_pushfstring(L, "%s{...}, not yet launched: call it with (%s)", template_name(L),
                        choose_template(L, -1, false)->signature);
    return 1;
}

static int template_launcher_gc(lua_State *L) {
    text_free(object_check(L, SELF, &template_launcher_class));
    return 0;
}

static const Class template_launcher_class = {
    .name = "template launcher",
    .size = sizeof(Text), /* for an instance's name, so that an error while it is pushed leaks nothing */
    .user_values = LAUNCHER_USER_VALUES,
    .metamethods = (const luaL_Reg[]){{"__call", template_launcher_call},
                                      {"__index", template_launcher_index},
                                      {"__tostring", template_launcher_tostring},
                                      {"__gc", template_launcher_gc},
                                      {0}},
};

/* ---- The template ---- */

/* With the tables in it, such as a grid, so that the script may change its own afterwards. */
static void push_copy(lua_State *L, int table, int depth) {
    lua_newtable(L);
    int copy = lua_gettop(L);
    for (lua_pushnil(L); lua_next(L, table); lua_settop(L, copy + 1)) {
        lua_pushvalue(L, copy + 1);
        if (depth > 0 && lua_istable(L, copy + 2))
            push_copy(L, copy + 2, depth - 1);
        else
            lua_pushvalue(L, copy + 2);
        lua_rawset(L, copy);
    }
    if (lua_getmetatable(L, table)) lua_setmetatable(L, copy);
}

static int template_call(lua_State *L) {
    object_check(L, SELF, &template_class);
    if (lua_gettop(L) != 2 || !lua_istable(L, 2))
        raise_new(
            L, ERROR_ARGUMENT,
            "%s takes one table with its geometry first, and its arguments next\nwrite %s{threads = n}(arguments)",
            template_name(L), template_name(L));
    object_new(L, &template_launcher_class);
    for (int value = 1; value <= TEMPLATE_USER_VALUES; value++) {
        lua_getiuservalue(L, SELF, value);
        lua_setiuservalue(L, -2, value);
    }
    push_copy(L, 2, 1);
    lua_setiuservalue(L, -2, LAUNCHER_TABLE);
    lua_newtable(L);
    lua_setiuservalue(L, -2, LAUNCHER_INSTANCES);
    return 1;
}

static int template_tostring(lua_State *L) {
    object_check(L, SELF, &template_class);
    const KernelTemplate *template = choose_template(L, -1, false);
    lua_pushliteral(L, "template <");
    for (int i = 0; i < template->param_count; i++) {
        lua_pushfstring(L, "%s%s", i > 0 ? ", " : "", template->params[i].declaration);
        lua_concat(L, 2);
    }
    lua_pushfstring(L, "> __global__ void %s(%s)", template->name, template->signature);
    lua_concat(L, 2);
    return 1;
}

static int push_user_value(lua_State *L, int value) {
    object_check(L, SELF, &template_class);
    lua_getiuservalue(L, SELF, value);
    return 1;
}

static int template_own_name(lua_State *L) {
    return push_user_value(L, TEMPLATE_NAME);
}

static int template_module(lua_State *L) {
    return push_user_value(L, TEMPLATE_MODULE);
}

static int template_source(lua_State *L) {
    template_module(L);
    push_module_text(L, lua_gettop(L));
    return 1;
}

static int template_needs_instance(lua_State *L) {
    object_check(L, SELF, &template_class);
    const char *name = choose_template(L, -1, false)->name;
    return raise_new(
        L, ERROR_ARGUMENT,
        "the kernel %s is a template, and only its instances have params and attributes\nname one, as in \"%s<...>\"",
        name, name);
}

static const Class template_class = {
    .name = "template kernel",
    .size = 1,
    .user_values = TEMPLATE_USER_VALUES,
    .metamethods = (const luaL_Reg[]){{"__call", template_call}, {"__tostring", template_tostring}, {0}},
    .methods = (const luaL_Reg[]){{"attributes", template_needs_instance}, {0}},
    .fields = (const luaL_Reg[]){{"name", template_own_name},
                                 {"module", template_module},
                                 {"source", template_source},
                                 {"params", template_needs_instance},
                                 {0}},
};

void push_template(lua_State *L, int module, const char *name) {
    object_new(L, &template_class);
    lua_pushvalue(L, module);
    lua_setiuservalue(L, -2, TEMPLATE_MODULE);
    lua_pushstring(L, name);
    lua_setiuservalue(L, -2, TEMPLATE_NAME);
}

void open_templates(lua_State *L) {
    class_register(L, &template_class);
    class_register(L, &template_launcher_class);
}
