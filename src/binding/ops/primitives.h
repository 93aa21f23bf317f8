/* The primitives under lua/cudalua/algorithms. The Lua side checks what the user gave, and brings it into the form that
 * a primitive states: arrays of one device, not empty, and dense in row order unless it says otherwise. */
#pragma once

#include "binding/ops/operations.h"
#include "runtime/ops/builtin.h"

/* Both push a list on the device of `beside`. Free it when its work is queued; after an error, the collector does. */
Array *push_scratch(lua_State *L, const Array *beside, Dtype dtype, int64_t count);
Array *push_zeroed_scratch(lua_State *L, const Array *beside, Dtype dtype, int64_t count);
void zero_scratch(lua_State *L, const Array *scratch);
/* Waits for an integer element of a list, counted from 0. */
int64_t read_scratch(lua_State *L, const Array *scratch, int64_t index);

/* BUILTIN_RUN on a grid of one dimension, raising if it fails. `kernel` reports to the same `error`. */
#define RUN_OR_RAISE(L, kernel, blocks, threads, params, error, ...)                             \
    do {                                                                                         \
        DeviceKernel *found = (kernel);                                                          \
        Dim3 grid = {(uint32_t)(blocks), 1, 1}, block = {(uint32_t)(threads), 1, 1};             \
        if (!BUILTIN_RUN(found, grid, block, params, error, __VA_ARGS__)) raise_error(L, error); \
    } while (0)

static inline int64_t array_size(const Array *array) {
    return shape_size(&array->layout.shape);
}

static inline const char *array_type_name(const Array *array) {
    return dtypes[array->layout.dtype].name;
}

/* The definition of Unit, a type that moves the array's elements without looking at them. */
Phrase unit_definition(const Array *array);
