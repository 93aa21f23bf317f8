/* The element types, and the one rule by which a Lua value becomes an element and back. */
#pragma once

#include "base/text.h"

typedef enum DtypeKind { KIND_BOOL, KIND_SIGNED, KIND_UNSIGNED, KIND_FLOAT, KIND_COMPLEX } DtypeKind;

/* The one description of each type, which Lua reads too. A kernel knows the type by its name, from prelude.cuh.
 * X(id, name, c_name, size, kind, and for a floating or complex type the last fields of DtypeInfo) */
#define DTYPES(X)                                                                      \
    X(BOOL, "bool", "bool", 1, KIND_BOOL)                                              \
    X(INT8, "int8", "signed char", 1, KIND_SIGNED)                                     \
    X(INT16, "int16", "short", 2, KIND_SIGNED)                                         \
    X(INT32, "int32", "int", 4, KIND_SIGNED)                                           \
    X(INT64, "int64", "long long", 8, KIND_SIGNED)                                     \
    X(UINT8, "uint8", "unsigned char", 1, KIND_UNSIGNED)                               \
    X(UINT16, "uint16", "unsigned short", 2, KIND_UNSIGNED)                            \
    X(UINT32, "uint32", "unsigned", 4, KIND_UNSIGNED)                                  \
    X(UINT64, "uint64", "unsigned long long", 8, KIND_UNSIGNED)                        \
    X(FLOAT16, "float16", "__half", 2, KIND_FLOAT, 11, 4, 65504)                       \
    X(BFLOAT16, "bfloat16", "__nv_bfloat16", 2, KIND_FLOAT, 8, 3, 0x1.fep127)          \
    X(FLOAT32, "float32", "float", 4, KIND_FLOAT, FLT_MANT_DIG, 6, FLT_MAX)            \
    X(FLOAT64, "float64", "double", 8, KIND_FLOAT, DBL_MANT_DIG, 8, DBL_MAX)           \
    X(COMPLEX64, "complex64", "float2", 8, KIND_COMPLEX, FLT_MANT_DIG, 6, FLT_MAX)     \
    X(COMPLEX128, "complex128", "double2", 16, KIND_COMPLEX, DBL_MANT_DIG, 8, DBL_MAX) \
    X(BYTE, "byte", "unsigned char", 1, KIND_UNSIGNED)

typedef enum Dtype {
#define X(id, ...) DTYPE_##id,
    DTYPES(X)
#undef X
        DTYPE_COUNT
} Dtype;

typedef struct DtypeInfo {
    const char *name, *c_name;
    int size;
    DtypeKind kind;
    int precision;  /* bits of the significand */
    int shown;      /* significant digits that are printed */
    double largest; /* finite value */
} DtypeInfo;

extern const DtypeInfo dtypes[DTYPE_COUNT];

#define X(id, name, c_name, size, ...) char id[size];
enum { LARGEST_ELEMENT = sizeof(union {DTYPES(X)}) };
#undef X

/* "a" or "an", as the type's name needs. */
const char *dtype_article(Dtype dtype);

static inline bool dtype_is_integer(Dtype dtype) {
    return dtypes[dtype].kind == KIND_SIGNED || dtypes[dtype].kind == KIND_UNSIGNED;
}

/* The type that a kernel computes in: floating types below float32 are only stored. */
static inline Dtype dtype_working(Dtype dtype) {
    return dtypes[dtype].kind == KIND_FLOAT && dtypes[dtype].size < 4 ? DTYPE_FLOAT32 : dtype;
}

/* The type of a complex number's two parts; any other type is its own. */
static inline Dtype dtype_part(Dtype dtype) {
    return dtype == DTYPE_COMPLEX64 ? DTYPE_FLOAT32 : dtype == DTYPE_COMPLEX128 ? DTYPE_FLOAT64 : dtype;
}

/* A type of that size in which the engine moves any bits unchanged. */
static inline Dtype dtype_of_bits(int64_t size) {
    return size == 1   ? DTYPE_UINT8
           : size == 2 ? DTYPE_UINT16
           : size == 4 ? DTYPE_UINT32
           : size == 8 ? DTYPE_UINT64
                       : DTYPE_COMPLEX128;
}

/* Whether every value of `from` is a value of `to` as well. */
bool dtype_holds(Dtype to, Dtype from);

/* A Lua boolean, integer or float, or a complex number. */
typedef struct Scalar {
    enum { SCALAR_BOOLEAN, SCALAR_INTEGER, SCALAR_FLOAT, SCALAR_COMPLEX } kind;
    union {
        int64_t integer; /* 0 or 1 for a boolean */
        double real;
    };
    double imaginary;
} Scalar;

/* Writes one element, or gives false if the value does not fit the type. */
bool scalar_encode(Scalar value, Dtype dtype, void *element);
Scalar scalar_decode(Dtype dtype, const void *element);
Phrase scalar_phrase(Scalar value);
/* Its value in its own type: a uint64 has no sign, and a float32 only its own digits. */
Phrase stored_phrase(Dtype dtype, const void *element);
/* What fits: "integers from 0 to 255". */
Phrase dtype_range_phrase(Dtype dtype);
