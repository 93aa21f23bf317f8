/* Modules and kernels as Lua objects. */
#include "binding/kernel/kernel.h"

#include "binding/core/state.h"
#include "binding/kernel/records.h"
#include "runtime/launch/expectations.h"

#include <stdio.h>
#include <string.h>

enum { MODULE_TEXT = 1, MODULE_KERNELS, MODULE_LOG, MODULE_USER_VALUES = MODULE_LOG };
enum { KERNEL_MODULE = 1 };

/* Both kinds of object hold a reference to the module. */
typedef struct Handle {
    Module *module;
    Kernel *kernel;
    Text scratch; /* here, so that an error while it is pushed leaks nothing */
} Handle;

static const Class module_class, kernel_class;

static Handle *check_handle(lua_State *L, int index, const Class *class) {
    Handle *handle = object_check(L, index, class);
    if (!handle->module) raise_new(L, ERROR_FREED, "the %s has been collected", class->name);
    return handle;
}

static int release_handle(Handle *handle) {
    Module *module = handle->module;
    text_free(&handle->scratch);
    *handle = (Handle){0};
    module_release(module);
    return 0;
}

/* ---- Warnings ---- */

/* A warning is a line, and the indented ones after it. */
static size_t warning_length(const char *log) {
    const char *end = strchr(log, '\n');
    while (end && end[1] == ' ') end = strchr(end + 1, '\n');
    return end ? (size_t)(end + 1 - log) : strlen(log);
}

static void print_once(lua_State *L, const char *warning, size_t length) {
    if (get_session(L)->warnings.mode == WARNINGS_IGNORE) return;
    push_state_value(L, STATE_PRINTED_WARNINGS);
    lua_pushlstring(L, warning, length);
    lua_pushvalue(L, -1);
    if (lua_rawget(L, -3) == LUA_TNIL) (void)fwrite(warning, 1, length, stderr);
    lua_pop(L, 1);
    lua_pushboolean(L, true);
    lua_rawset(L, -3);
    lua_pop(L, 1);
}

/* Every edition repeats the warnings of the code that they share. */
static void report_warnings(lua_State *L, int index, const Module *module) {
    size_t length;
    for (const char *warning = module->newest->build->log; *warning; warning += length) {
        length = warning_length(warning);
        size_t known_length;
        lua_getiuservalue(L, index, MODULE_LOG);
        const char *known = lua_tolstring(L, -1, &known_length);
        if (!memmem(known, known_length, warning, length)) {
            print_once(L, warning, length);
            lua_pushlstring(L, warning, length);
            lua_concat(L, 2);
        }
        lua_setiuservalue(L, index, MODULE_LOG);
    }
}

/* ---- Modules ---- */

Module *check_module(lua_State *L, int index) {
    return check_handle(L, index, &module_class)->module;
}

Module *push_module(lua_State *L, const Source *source, int text) {
    Handle *handle = object_new(L, &module_class);
    int index = lua_gettop(L);
    lua_pushvalue(L, text);
    lua_setiuservalue(L, index, MODULE_TEXT);
    lua_newtable(L);
    lua_setiuservalue(L, index, MODULE_KERNELS);
    lua_pushliteral(L, "");
    lua_setiuservalue(L, index, MODULE_LOG);
    Error error;
    handle->module = module_new(get_session(L), source, &error);
    if (!handle->module) raise_error(L, &error);
    report_warnings(L, index, handle->module);
    return handle->module;
}

void push_module_text(lua_State *L, int module) {
    lua_getiuservalue(L, module, MODULE_TEXT);
}

void push_kernel(lua_State *L, int module, const char *name) {
    Module *owner = check_module(L, module);
    Error error;
    bool deduces = false;
    if (!name && !(name = module_only_name(owner, &error))) raise_error(L, &error);
    if (!module_has_kernel(owner, name) &&
        !(module_check_compiled(owner, name, &error) && module_deduces(owner, name, &deduces, &error)))
        raise_error(L, &error);
    (deduces ? push_template : push_instance)(L, module, name);
}

void push_instance(lua_State *L, int module, const char *name) {
    Module *owner = check_module(L, module);
    Error error;
    Kernel *kernel = module_find_kernel(owner, name, &error);
    if (!kernel) raise_error(L, &error);
    report_warnings(L, module, owner);
    lua_getiuservalue(L, module, MODULE_KERNELS);
    if (lua_rawgetp(L, -1, kernel) == LUA_TNIL) {
        lua_pop(L, 1);
        Handle *handle = object_new(L, &kernel_class);
        *handle = (Handle){.module = module_retain(owner), .kernel = kernel};
        lua_pushvalue(L, module);
        lua_setiuservalue(L, -2, KERNEL_MODULE);
        lua_pushvalue(L, -1);
        lua_rawsetp(L, -3, kernel);
    }
    lua_remove(L, -2);
}

static int module_kernel(lua_State *L) {
    check_handle(L, 1, &module_class);
    check_arity(L, "module:kernel", 2);
    push_kernel(L, 1, check_string(L, 2, "the kernel's name"));
    return 1;
}

static int module_variable(lua_State *L) {
    Module *module = check_handle(L, 1, &module_class)->module;
    check_arity(L, "module:global", 2);
    const char *name = check_string(L, 2, "the variable's name");
    Array *array = new_array(L);
    Error error;
    if (!module_global(module, name, current_device(L), array, &error)) raise_error(L, &error);
    return 1;
}

static void push_kernel_name(lua_State *L, Handle *handle, const Kernel *kernel) {
    text_free(&handle->scratch);
    kernel_add_name(kernel, &handle->scratch);
    if (handle->scratch.exhausted) raise_new(L, ERROR_MEMORY, "the host is out of memory");
    lua_pushstring(L, handle->scratch.bytes);
}

static Handle *check_whole_module(lua_State *L) {
    Handle *handle = check_handle(L, 1, &module_class);
    Error error;
    if (!module_add_launched(handle->module, &error)) raise_error(L, &error);
    report_warnings(L, 1, handle->module);
    return handle;
}

static int module_names(lua_State *L) {
    Handle *handle = check_whole_module(L);
    push_result_table(L, 0);
    lua_Integer count = 0;
    for (const Kernel *kernel = handle->module->kernels; kernel; kernel = kernel->next) {
        push_kernel_name(L, handle, kernel);
        lua_rawseti(L, -2, ++count);
    }
    return 1;
}

static int module_left_out(lua_State *L) {
    const Module *module = check_whole_module(L)->module;
    push_result_table(L, 0);
    for (const Edition *edition = module->newest; edition; edition = edition->older) {
        for (int i = 0; i < edition->build->rejected_count; i++) {
            const Rejected *rejected = &edition->build->rejected[i];
            if (rejected->kind == REJECTED_HOST_FUNCTION) continue;
            lua_pushfstring(L, "%s%s%s", rejected->text, *rejected->hint ? "\n" : "", rejected->hint);
            lua_setfield(L, -2, rejected->name);
        }
    }
    return 1;
}

static int module_optimised_ptx(lua_State *L) {
    Error error;
    const char *ptx = module_ptx(check_whole_module(L)->module, &error);
    if (!ptx) raise_error(L, &error);
    lua_pushstring(L, ptx);
    return 1;
}

static int module_log(lua_State *L) {
    check_handle(L, 1, &module_class);
    lua_getiuservalue(L, 1, MODULE_LOG);
    return 1;
}

static int module_tostring(lua_State *L) {
    Handle *handle = check_handle(L, 1, &module_class);
    const Kernel *first = handle->module->kernels;
    lua_pushstring(L, first ? "module of " : "module with no kernels so far");
    for (const Kernel *kernel = first; kernel; kernel = kernel->next) {
        push_kernel_name(L, handle, kernel);
        lua_pushstring(L, kernel->next ? ", " : "");
        lua_concat(L, 3);
    }
    return 1;
}

static int module_gc(lua_State *L) {
    return release_handle(object_check(L, 1, &module_class));
}

static int module_call(lua_State *L) {
    return raise_new(L, ERROR_TYPE, "a module cannot be launched\ntake a kernel from it with module:kernel(name)");
}

static bool is_listed(const luaL_Reg *members, const char *name) {
    while (members->name && strcmp(members->name, name) != 0) members++;
    return members->name != NULL;
}

static int module_index(lua_State *L) {
    const Module *module = check_handle(L, 1, &module_class)->module;
    const char *key = lua_type(L, 2) == LUA_TSTRING ? lua_tostring(L, 2) : "";
    bool is_member = is_listed(module_class.methods, key) || is_listed(module_class.fields, key);
    for (const Kernel *kernel = module->kernels; kernel && !is_member; kernel = kernel->next)
        if (strcmp(kernel->signature->name, key) == 0)
            raise_new(L, ERROR_ARGUMENT, "a module's kernels are not its fields\nwrite module:kernel(\"%s\")", key);
    return class_index(L, &module_class);
}

static const Class module_class = {
    .name = "module",
    .size = sizeof(Handle),
    .user_values = MODULE_USER_VALUES,
    .metamethods = (const luaL_Reg[]){{"__gc", module_gc},
                                      {"__tostring", module_tostring},
                                      {"__call", module_call},
                                      {"__index", module_index},
                                      {0}},
    .methods =
        (const luaL_Reg[]){{"kernel", module_kernel}, {"global", module_variable}, {"records", module_records}, {0}},
    .fields = (const luaL_Reg[]){{"names", module_names},
                                 {"ptx", module_optimised_ptx},
                                 {"log", module_log},
                                 {"left_out", module_left_out},
                                 {0}},
};

/* ---- Kernels ---- */

static Kernel *check_kernel(lua_State *L) {
    return check_handle(L, 1, &kernel_class)->kernel;
}

static int kernel_name(lua_State *L) {
    lua_pushstring(L, check_kernel(L)->signature->name);
    return 1;
}

static int kernel_params(lua_State *L) {
    const Signature *signature = check_kernel(L)->signature;
    push_result_table(L, signature->param_count);
    for (int i = 0; i < signature->param_count; i++) {
        push_result_table(L, 0);
        set_string(L, "name", signature->params[i].name);
        set_string(L, "type", signature->params[i].type->name);
        lua_rawseti(L, -2, i + 1);
    }
    return 1;
}

static int kernel_module(lua_State *L) {
    check_kernel(L);
    lua_getiuservalue(L, 1, KERNEL_MODULE);
    return 1;
}

static int kernel_source(lua_State *L) {
    kernel_module(L);
    lua_getiuservalue(L, -1, MODULE_TEXT);
    return 1;
}

static int kernel_attributes(lua_State *L) {
    Kernel *kernel = check_kernel(L);
    check_arity(L, "kernel:attributes", 1);
    Error error;
    const DeviceKernel *loaded = kernel_on(kernel, current_device(L), &error);
    if (!loaded) raise_error(L, &error);
    DeviceKernel figures = *loaded;
    uint32_t largest = kernel_largest_block(kernel, loaded);
    push_result_table(L, 0);
    set_integer(L, "registers", (uint64_t)figures.registers);
    set_integer(L, "static_shared", figures.static_shared);
    set_integer(L, "local_bytes", figures.local_bytes);
    set_integer(L, "largest_block", largest);
    set_integer(L, "best_block", MIN(figures.best_block, largest));
    return 1;
}

static int kernel_tostring(lua_State *L) {
    Kernel *kernel = check_kernel(L);
    const Signature *signature = kernel->signature;
    Error error;
    const Expectations *expected = kernel_expectations(kernel, &error);
    if (!expected) raise_error(L, &error);
    lua_pushfstring(L, "__global__ void %s(", signature->name);
    for (int i = 0; i < signature->param_count; i++) {
        const CField *param = &signature->params[i];
        bool promises = param->type->kind == CTYPE_POINTER && is_restricted(expected, param->offset);
        Phrase name = phrase("%s%s", promises ? "__restrict__ " : "", param->name);
        lua_pushfstring(L, "%s%s", i > 0 ? ", " : "", declaration_phrase(param->type, name.text).text);
        lua_concat(L, 2);
    }
    lua_pushliteral(L, ")");
    lua_concat(L, 2);
    return 1;
}

static int kernel_call(lua_State *L) {
    push_launcher(L, &check_handle(L, 1, &kernel_class)->kernel);
    return 1;
}

static int kernel_gc(lua_State *L) {
    return release_handle(object_check(L, 1, &kernel_class));
}

static const Class kernel_class = {
    .name = "kernel",
    .size = sizeof(Handle),
    .user_values = KERNEL_MODULE,
    .metamethods =
        (const luaL_Reg[]){{"__gc", kernel_gc}, {"__tostring", kernel_tostring}, {"__call", kernel_call}, {0}},
    .methods = (const luaL_Reg[]){{"attributes", kernel_attributes}, {0}},
    .fields = (const luaL_Reg[]){{"name", kernel_name},
                                 {"params", kernel_params},
                                 {"source", kernel_source},
                                 {"module", kernel_module},
                                 {0}},
};

void open_kernels(lua_State *L) {
    class_register(L, &module_class);
    class_register(L, &kernel_class);
    class_register(L, &launcher_class);
    class_register(L, &null_class);
    object_new(L, &null_class);
    lua_setfield(L, PUBLIC_TABLE, "null");
    open_templates(L);
    open_compilers(L);
    open_rehearsals(L);
    open_command_support(L);
}
