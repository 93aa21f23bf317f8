/* A CUDA program that lends its own device memory and stream to a Lua script. Usage: embed SCRIPT */
#include <cuda_runtime_api.h>
#include <lauxlib.h>
#include <lualib.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

enum { ROWS = 3, COLUMNS = 4, ROW_BYTES = COLUMNS * sizeof(float) };

typedef struct Field {
    void *values; /* on the GPU */
    size_t pitch;
    cudaStream_t stream;
} Field;

static void check(cudaError_t status) {
    if (status == cudaSuccess) return;
    (void)fprintf(stderr, "CUDA failed: %s\n", cudaGetErrorString(status));
    exit(EXIT_FAILURE);
}

/* The script gets (pointer, rows, columns, pitch, stream). */
static bool run_script(lua_State *L, const char *path, const Field *field) {
    if (luaL_loadfile(L, path) != LUA_OK) return false;
    lua_pushlightuserdata(L, field->values);
    lua_pushinteger(L, ROWS);
    lua_pushinteger(L, COLUMNS);
    lua_pushinteger(L, (lua_Integer)field->pitch);
    lua_pushlightuserdata(L, field->stream);
    return lua_pcall(L, 5, 0, 0) == LUA_OK;
}

/* The upload, the script's work and the download are all on one stream, which keeps them in order. */
static bool process(lua_State *L, const char *script, const Field *field) {
    float values[ROWS][COLUMNS] = {{1, 2, 3, 4}, {5, 6, 7, 8}, {9, 10, 11, 12}};
    check(cudaMemcpy2DAsync(field->values, field->pitch, values, ROW_BYTES, ROW_BYTES, ROWS, cudaMemcpyHostToDevice,
                            field->stream));
    if (!run_script(L, script, field)) return false;
    check(cudaMemcpy2DAsync(values, ROW_BYTES, field->values, field->pitch, ROW_BYTES, ROWS, cudaMemcpyDeviceToHost,
                            field->stream));
    check(cudaStreamSynchronize(field->stream));
    for (int row = 0; row < ROWS; row++)
        for (int column = 0; column < COLUMNS; column++)
            printf("%g%s", values[row][column], column + 1 < COLUMNS ? " " : "\n");
    return true;
}

int main(int count, char **arguments) {
    int gpus = 0;
    if (count != 2) {
        (void)fprintf(stderr, "usage: %s SCRIPT\n", arguments[0]);
        return EXIT_FAILURE;
    }
    if (cudaGetDeviceCount(&gpus) != cudaSuccess || gpus == 0) {
        puts("This example needs a GPU, and found none.");
        return EXIT_SUCCESS;
    }
    lua_State *L = luaL_newstate();
    if (!L) return EXIT_FAILURE;
    luaL_openlibs(L);

    Field field;
    check(cudaMallocPitch(&field.values, &field.pitch, ROW_BYTES, ROWS));
    check(cudaStreamCreateWithFlags(&field.stream, cudaStreamNonBlocking));
    bool ok = process(L, arguments[1], &field);
    if (!ok) (void)fprintf(stderr, "%s\n", lua_tostring(L, -1));

    /* What was lent outlives the state. */
    lua_close(L);
    check(cudaStreamDestroy(field.stream));
    check(cudaFree(field.values));
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
