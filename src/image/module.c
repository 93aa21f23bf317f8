/* The module cudalua.image: the parts of loading, saving and drawing that Lua cannot do, or not quickly. It is apart
 * from the core so that the formats' libraries are loaded only by scripts that use files. */
#include "image/image.h"

#include <stdarg.h>
#include <stdlib.h>

static _Noreturn void throw_top(lua_State *L) {
    lua_error(L);
    abort(); /* never reached: Lua's header does not say that lua_error cannot return */
}

void refuse(lua_State *L, const char *format, ...) {
    lua_createtable(L, 0, 1);
    va_list arguments;
    va_start(arguments, format);
    lua_pushvfstring(L, format, arguments);
    va_end(arguments);
    lua_setfield(L, -2, "cause");
    throw_top(L);
}

void out_of_memory(lua_State *L) {
    lua_pushliteral(L, "not enough memory");
    throw_top(L);
}

void check_pixel_limit(lua_State *L, const Raster *raster) {
    if ((uint64_t)raster->height * raster->width <= PIXEL_LIMIT) return;
    refuse(L, "its header claims %I rows of %I pixels, which is over the limit of 2^30 pixels",
           (lua_Integer)raster->height, (lua_Integer)raster->width);
}

void refuse_claim(lua_State *L, const Raster *raster, size_t file_size) {
    refuse(L, "it is truncated or corrupt: its header claims %I rows of %I pixels, which %I bytes cannot hold",
           (lua_Integer)raster->height, (lua_Integer)raster->width, (lua_Integer)file_size);
}

size_t count_field(lua_State *L, int index, const char *name, lua_Integer most) {
    lua_getfield(L, index, name);
    lua_Integer count = lua_tointeger(L, -1);
    luaL_argcheck(L, count >= 1 && count <= most, index, name);
    lua_pop(L, 1);
    return (size_t)count;
}

double number_field(lua_State *L, int index, const char *name) {
    luaL_argcheck(L, lua_getfield(L, index, name) == LUA_TNUMBER, index, name);
    double number = lua_tonumber(L, -1);
    lua_pop(L, 1);
    return number;
}

bool flag_field(lua_State *L, int index, const char *name) {
    lua_getfield(L, index, name);
    bool flag = lua_toboolean(L, -1);
    lua_pop(L, 1);
    return flag;
}

const char *floats_field(lua_State *L, int index, const char *name, size_t *count) {
    luaL_argcheck(L, lua_getfield(L, index, name) == LUA_TSTRING, index, name);
    const char *floats = lua_tolstring(L, -1, count);
    *count /= sizeof(double);
    lua_pop(L, 1);
    return floats;
}

const uint8_t *check_raster(lua_State *L, int index, Raster *raster) {
    luaL_checktype(L, index, LUA_TTABLE);
    raster->height = count_field(L, index, "height", PIXEL_LIMIT);
    raster->width = count_field(L, index, "width", PIXEL_LIMIT);
    raster->channels = (int)count_field(L, index, "channels", 4);
    raster->sample_size = (int)count_field(L, index, "sample_size", 2);
    lua_getfield(L, index, "bytes");
    size_t size = 0;
    const char *bytes = lua_tolstring(L, -1, &size);
    luaL_argcheck(L, size == raster_size(raster), index, "bytes");
    return (const uint8_t *)bytes;
}

void wrap_raster(lua_State *L, const Raster *raster) {
    lua_createtable(L, 0, 5);
    lua_insert(L, -2);
    lua_setfield(L, -2, "bytes");
    set_integer(L, "height", raster->height);
    set_integer(L, "width", raster->width);
    set_integer(L, "channels", (size_t)raster->channels);
    set_integer(L, "sample_size", (size_t)raster->sample_size);
}

/* A format's functions are absent when its library was. */
static const luaL_Reg functions[] = {
#ifdef CUDALUA_HAVE_PNG
    {"decode_png", image_decode_png},
    {"encode_png", image_encode_png},
#endif
#ifdef CUDALUA_HAVE_JPEG
    {"decode_jpeg", image_decode_jpeg},
    {"encode_jpeg", image_encode_jpeg},
#endif
#ifdef CUDALUA_HAVE_ZIP
    {"open_zip", image_open_zip},
    {"write_zip", image_write_zip},
#endif
#ifdef CUDALUA_HAVE_JSON
    {"parse_json", image_parse_json},
    {"format_json", image_format_json},
#endif
    {"split_row", image_split_row},
    {"parse_rows", image_parse_rows},
    {"format_rows", image_format_rows},
    {"orient", image_orient},
    {"swap_bytes", image_swap_bytes},
    {"clean_booleans", image_clean_booleans},
    {"widen_bytes", image_widen_bytes},
    {"parse_samples", image_parse_samples},
    {"stretch_samples", image_stretch_samples},
    {"replace_file", image_replace_file},
    {"terminal_size", image_terminal_size},
    {"ask_terminal", image_ask_terminal},
    {"unread_terminal", image_unread_terminal},
    {"survey", image_survey},
    {"paint_dots", image_paint_dots},
    {"paint_pixels", image_paint_pixels},
    {"encode_base64", image_encode_base64},
    {"encode_sixels", image_encode_sixels},
    {"measure_curve", image_measure_curve},
    {"draw_curve", image_draw_curve},
    {NULL, NULL},
};

__attribute__((visibility("default"))) int luaopen_cudalua_image(lua_State *L) {
    luaL_newlib(L, functions);
    set_integer(L, "pixel_limit", PIXEL_LIMIT);
    return 1;
}
