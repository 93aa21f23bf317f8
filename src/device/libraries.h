/* The work that a device's maker has a library for: matrix products and Fourier transforms. A device may have no
 * LibraryOps, and a library may not be installed; built-in kernels then do the same work. */
#pragma once

#include "base/dtype.h"
#include "device/device.h"

typedef enum Library { LIBRARY_PRODUCTS, LIBRARY_TRANSFORMS, LIBRARY_TRANSFERS, LIBRARY_COUNT } Library;

/* Rows whose elements are neighbours, `pitch` elements apart; or such columns, if it `is_transposed`. */
typedef struct BatchOfMatrices {
    char *address;
    int pitch;
    bool is_transposed;
    int64_t step; /* elements from one matrix to the next, 0 or more */
} BatchOfMatrices;

/* out = a b, for each of `count` matrices of a floating or complex type. No length is 0. */
typedef struct MatrixProduct {
    Dtype dtype;
    bool tf32;
    int rows, columns, depth, count;
    BatchOfMatrices a, b, out;
} MatrixProduct;

enum { MOST_TRANSFORMED = 3 };

typedef enum TransformKind { TRANSFORM_COMPLEX, TRANSFORM_FROM_REAL, TRANSFORM_TO_REAL } TransformKind;

/* Element [x][y][z] of transform n is at n * step + ((x * room[1] + y) * room[2] + z) * stride. */
typedef struct TransformSide {
    long long room[MOST_TRANSFORMED], stride, step;
} TransformSide;

/* All that a plan depends on. It has no padding, so that two can be compared with memcmp. */
typedef struct TransformPlan {
    long long kind, is_double, rank, count;
    long long lengths[MOST_TRANSFORMED]; /* on the real side, if there is one */
    TransformSide in, out;
} TransformPlan;

/* Not scaled. `in` and `out` are aligned as complex elements. They do not overlap, unless both are the same complex
 * array. TRANSFORM_TO_REAL spoils `in`. */
typedef struct Transform {
    TransformPlan plan;
    bool is_inverse;
    char *in, *out, *scratch;
} Transform;

typedef struct LibraryOps {
    /* Loads it on first need. The error says what to install. */
    bool (*open)(Library library, Error *error);
    bool (*can_multiply)(const Device *device, Dtype dtype);
    /* Each of these two is the `run` of a LibraryCall: on a MatrixProduct, and on a Transform. */
    bool (*multiply)(DeviceStream *stream, const void *product, Error *error);
    bool (*transform)(DeviceStream *stream, const void *transform, Error *error);
    /* Makes the plan unless it is kept, and gives the bytes of scratch memory that it needs. */
    bool (*plan)(Device *device, const TransformPlan *plan, size_t *scratch, Error *error);
} LibraryOps;
