/* What the cudalua command needs of the core, and scripts do not: see lua/cudalua/command. */
#include "binding/core/state.h"
#include "binding/kernel/kernel.h"
#include "compile/isolation.h"

/* source_digest(path, options) changes whenever the file or one of its headers does. It compiles nothing. */
static int source_digest(lua_State *L) {
    Source source = {.file = luaL_checkstring(L, 1), .first_line = 1};
    read_source_file(L, &source);
    read_compile_options(L, 2, &source);
    Error error;
    Unit *unit = unit_new(&source, &error);
    if (!unit) raise_error(L, &error);
    uint64_t digest = unit_digest(unit);
    unit_release(unit);
    lua_pushinteger(L, (lua_Integer)digest);
    return 1;
}

/* template_names(module), whether or not they have instances. */
static int template_names(lua_State *L) {
    Error error;
    const Outline *outline = module_outline(check_module(L, 1), &error);
    if (!outline) raise_error(L, &error);
    lua_createtable(L, outline->template_count, 0);
    for (int i = 0; i < outline->template_count; i++) {
        lua_pushstring(L, outline->templates[i].name);
        lua_rawseti(L, -2, i + 1);
    }
    return 1;
}

/* outdate(module [, name]) makes every later launch of its kernels, or of those of that name, an error. Gives whether
 * an array is over a variable of its. */
static int outdate(lua_State *L) {
    Module *module = check_module(L, 1);
    if (!lua_isnoneornil(L, 2)) {
        const char *before = module->replaced ? module->replaced : " ";
        const char *names = arena_format(&module->arena, "%s%s ", before, luaL_checkstring(L, 2));
        Error error;
        if (!names && !FAIL_NO_MEMORY(&error)) raise_error(L, &error);
        module->replaced = names;
    }
    module->is_outdated = module->session->has_outdated_module = true;
    bool is_viewed = false;
    for (int i = 0; i < MOST_DEVICES; i++)
        for (const Variable *variable = module->variables[i]; variable; variable = variable->next)
            is_viewed |= variable->storage->holders > 1;
    lua_pushboolean(L, is_viewed);
    return 1;
}

static int make_compiles_interruptible(lua_State *L) {
    isolate_compiles(get_session(L)->host.poll);
    return 0;
}

static int fail_on_unseen_faults(lua_State *L) {
    get_session(L)->warnings.strict = true;
    return 0;
}

void open_command_support(lua_State *L) {
    static const luaL_Reg functions[] = {{"source_digest", source_digest},
                                         {"template_names", template_names},
                                         {"outdate", outdate},
                                         {"make_compiles_interruptible", make_compiles_interruptible},
                                         {"fail_on_unseen_faults", fail_on_unseen_faults},
                                         {0}};
    add_functions(L, INTERNAL_TABLE, functions);
}
