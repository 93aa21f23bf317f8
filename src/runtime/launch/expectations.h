/* What a kernel's names, types and code suggest about the arguments that it wants. */
#pragma once

#include "ptx/analysis/parameters.h"
#include "runtime/launch/module.h"

enum { MOST_SIZE_PAIRS = 4, MOST_RESTRICTED = 32, MOST_SIZES = 32 };

/* Two integer parameters, by number, that are named for a matrix's two sizes. */
typedef struct SizePair {
    int rows, columns;
    bool is_image; /* they are its height and width */
} SizePair;

typedef struct Expectations {
    ParameterUses uses;
    CField sizes[MOST_SIZES]; /* unsigned 64-bit parameters or their fields, at offsets in the packed parameters */
    int size_count;
    SizePair pairs[MOST_SIZE_PAIRS];
    int pair_count;
    uint32_t restricted[MOST_RESTRICTED]; /* where its __restrict__ pointers lie in the packed parameters */
    int restricted_count;
    bool knows_column_order;
} Expectations;

const Expectations *kernel_study(Kernel *kernel, Error *error);

/* They are worked out once, and kept in the kernel. */
static inline const Expectations *kernel_expectations(Kernel *kernel, Error *error) {
    return kernel->expected ? kernel->expected : kernel_study(kernel, error);
}

static inline bool is_restricted(const Expectations *expected, uint32_t offset) {
    for (int i = 0; i < expected->restricted_count; i++)
        if (expected->restricted[i] == offset) return true;
    return false;
}
