/* PNG, through libpng. */
#include "image/image.h"

#ifdef CUDALUA_HAVE_PNG

#include <png.h>
#include <stdlib.h>
#include <string.h>

enum {
    DEFLATE_BEST_RATIO = 1032,
    COMPRESSION_LEVEL = 4, /* zlib's default of 6 is far slower on a photo, for little gain */
};

typedef struct Codec {
    lua_State *L;
    png_structp png;
    png_infop info;
    bool starved; /* an allocation failed, which libpng may have passed over with a warning */
    const char *input;
    size_t input_left;
} Codec;

static png_voidp allocate(png_structp png, png_alloc_size_t size) {
    Codec *codec = png_get_mem_ptr(png);
    void *memory = malloc(size);
    if (!memory) codec->starved = true;
    return memory;
}

static void deallocate(png_structp png, png_voidp memory) {
    (void)png;
    free(memory);
}

static void on_error(png_structp png, png_const_charp message) {
    Codec *codec = png_get_error_ptr(png);
    if (codec->starved) out_of_memory(codec->L);
    refuse(codec->L, codec->input ? "its PNG data is corrupt (%s)" : "libpng failed (%s)", message);
}

/* libpng warns only of what leaves the samples right. */
static void on_warning(png_structp png, png_const_charp message) {
    (void)png;
    (void)message;
}

static void add_info(Codec *codec) {
    if (codec->png) codec->info = png_create_info_struct(codec->png);
    if (!codec->info) out_of_memory(codec->L);
    png_set_user_limits(codec->png, PNG_UINT_31_MAX, PNG_UINT_31_MAX); /* PIXEL_LIMIT is the one limit */
}

static void read_input(png_structp png, png_bytep out, size_t size) {
    Codec *codec = png_get_io_ptr(png);
    if (size > codec->input_left) refuse(codec->L, "it is truncated: the PNG data ends early");
    memcpy(out, codec->input, size);
    codec->input += size;
    codec->input_left -= size;
}

static int release_decoder(lua_State *L) {
    Codec *codec = lua_touserdata(L, 1);
    png_destroy_read_struct(&codec->png, &codec->info, NULL);
    return 0;
}

static Codec *push_decoder(lua_State *L, const char *input, size_t size) {
    Codec *codec = push_owner(L, sizeof *codec, release_decoder);
    *codec = (Codec){.L = L, .input = input, .input_left = size};
    codec->png =
        png_create_read_struct_2(PNG_LIBPNG_VER_STRING, codec, on_error, on_warning, codec, allocate, deallocate);
    add_info(codec);
    png_set_read_fn(codec->png, codec, read_input);
    /* By default a damaged tRNS or eXIf chunk would be dropped, and the picture change. */
    png_set_crc_action(codec->png, PNG_CRC_ERROR_QUIT, PNG_CRC_ERROR_QUIT);
    /* Text and colour profiles are skipped, not inflated. */
    png_set_keep_unknown_chunks(codec->png, PNG_HANDLE_CHUNK_NEVER, NULL, -1);
    png_set_keep_unknown_chunks(codec->png, PNG_HANDLE_CHUNK_AS_DEFAULT, (png_const_bytep) "eXIf", 1);
    return codec;
}

static Raster read_header(Codec *codec) {
    size_t file_size = codec->input_left;
    png_read_info(codec->png, codec->info);
    Raster raster = {.height = png_get_image_height(codec->png, codec->info),
                     .width = png_get_image_width(codec->png, codec->info)};
    check_pixel_limit(codec->L, &raster);
    size_t stored_size = raster.height * png_get_rowbytes(codec->png, codec->info);
    if (stored_size / DEFLATE_BEST_RATIO > codec->input_left) refuse_claim(codec->L, &raster, file_size);
    return raster;
}

static void push_pixels(Codec *codec, Raster *raster) {
    png_set_expand(codec->png); /* a palette to colours, tRNS to alpha, under 8 bits to 0..255 */
    png_set_swap(codec->png);
    int passes = png_set_interlace_handling(codec->png);
    png_read_update_info(codec->png, codec->info);
    raster->channels = png_get_channels(codec->png, codec->info);
    raster->sample_size = png_get_bit_depth(codec->png, codec->info) / 8;

    luaL_Buffer buffer;
    png_bytep pixels = (png_bytep)luaL_buffinitsize(codec->L, &buffer, raster_size(raster));
    for (int pass = 0; pass < passes; pass++)
        for (size_t y = 0; y < raster->height; y++)
            png_read_row(codec->png, pixels + y * raster_row_size(raster), NULL);
    png_read_end(codec->png, codec->info);
    if (codec->starved) out_of_memory(codec->L);
    luaL_pushresultsize(&buffer, raster_size(raster));
}

int image_decode_png(lua_State *L) {
    size_t size;
    const char *input = luaL_checklstring(L, 1, &size);
    Codec *codec = push_decoder(L, input, size);
    Raster raster = read_header(codec);
    push_pixels(codec, &raster);
    wrap_raster(L, &raster);

    png_bytep exif;
    png_uint_32 exif_size;
    if (!png_get_eXIf_1(codec->png, codec->info, &exif_size, &exif)) return 1;
    lua_pushlstring(L, (const char *)exif, exif_size);
    return 2;
}

static void write_output(png_structp png, png_bytep bytes, size_t size) {
    luaL_addlstring(png_get_io_ptr(png), (const char *)bytes, size);
}

static void flush_output(png_structp png) {
    (void)png;
}

static int release_encoder(lua_State *L) {
    Codec *codec = lua_touserdata(L, 1);
    png_destroy_write_struct(&codec->png, &codec->info);
    return 0;
}

static Codec *push_encoder(lua_State *L) {
    Codec *codec = push_owner(L, sizeof *codec, release_encoder);
    codec->L = L;
    codec->png =
        png_create_write_struct_2(PNG_LIBPNG_VER_STRING, codec, on_error, on_warning, codec, allocate, deallocate);
    add_info(codec);
    return codec;
}

int image_encode_png(lua_State *L) {
    static const int color_types[] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA, PNG_COLOR_TYPE_RGB,
                                      PNG_COLOR_TYPE_RGB_ALPHA};
    Raster raster;
    const uint8_t *pixels = check_raster(L, 1, &raster);
    Codec *codec = push_encoder(L);
    luaL_Buffer buffer;
    luaL_buffinit(L, &buffer);
    png_set_write_fn(codec->png, &buffer, write_output, flush_output);
    png_set_IHDR(codec->png, codec->info, (png_uint_32)raster.width, (png_uint_32)raster.height, raster.sample_size * 8,
                 color_types[raster.channels - 1], PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT,
                 PNG_FILTER_TYPE_DEFAULT);
    png_set_compression_level(codec->png, COMPRESSION_LEVEL);
    png_write_info(codec->png, codec->info);
    png_set_swap(codec->png);
    for (size_t y = 0; y < raster.height; y++) png_write_row(codec->png, pixels + y * raster_row_size(&raster));
    png_write_end(codec->png, NULL);
    luaL_pushresult(&buffer);
    return 1;
}

#endif
