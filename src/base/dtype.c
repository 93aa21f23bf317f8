/* Elements are little-endian, as on every host that CUDA supports. */
#include "base/dtype.h"

#include "base/half.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#define X(id, name, c_name, size, kind) {name, c_name, size, kind},
const DtypeInfo dtypes[DTYPE_COUNT] = {DTYPES(X)};
#undef X

bool dtype_find(const char *name, Dtype *dtype) {
    for (int i = 0; i < DTYPE_COUNT; i++) {
        if (strcmp(name, dtypes[i].name) != 0) continue;
        *dtype = (Dtype)i;
        return true;
    }
    return false;
}

const char *dtype_article(Dtype dtype) {
    return dtypes[dtype].kind == KIND_SIGNED ? "an" : "a";
}

static int64_t largest_integer(Dtype dtype) {
    int bits = 8 * dtypes[dtype].size - (dtypes[dtype].kind == KIND_SIGNED);
    return bits >= 63 ? INT64_MAX : ((int64_t)1 << bits) - 1;
}

static int64_t smallest_integer(Dtype dtype) {
    return dtypes[dtype].kind == KIND_SIGNED ? -largest_integer(dtype) - 1 : 0;
}

/* A Lua integer is a uint64's bit pattern; a float stands for its value. */
static bool to_integer(Scalar value, Dtype dtype, int64_t *integer) {
    if (value.kind == SCALAR_FLOAT) {
        if (value.real != floor(value.real)) return false;
        if (dtype == DTYPE_UINT64 ? value.real < 0 || value.real >= 0x1p64
                                  : value.real < -0x1p63 || value.real >= 0x1p63)
            return false;
        value.integer = value.real < 0 ? (int64_t)value.real : (int64_t)(uint64_t)value.real;
    }
    *integer = value.integer;
    return dtypes[dtype].size == 8 || (*integer >= smallest_integer(dtype) && *integer <= largest_integer(dtype));
}

static HalfFormat half_format(Dtype dtype) {
    return dtype == DTYPE_FLOAT16 ? HALF_IEEE : HALF_BRAIN;
}

static bool encode_float(Scalar value, Dtype dtype, void *element) {
    double real = value.kind == SCALAR_FLOAT ? value.real : (double)value.integer;
    if (dtype == DTYPE_FLOAT64) {
        memcpy(element, &real, sizeof real);
        return true;
    }
    if (dtype == DTYPE_FLOAT32) {
        float single = value.kind == SCALAR_FLOAT ? (float)real : (float)value.integer;
        memcpy(element, &single, sizeof single);
        return !isinf(single) || isinf(real);
    }
    uint16_t bits = half_from_double(half_format(dtype), real, ROUND_NEAREST);
    memcpy(element, &bits, sizeof bits);
    return !isinf(half_to_double(half_format(dtype), bits)) || isinf(real);
}

bool scalar_encode(Scalar value, Dtype dtype, void *element) {
    if ((value.kind == SCALAR_BOOLEAN) != (dtype == DTYPE_BOOL)) return false;
    if (dtypes[dtype].kind == KIND_FLOAT) return encode_float(value, dtype, element);
    int64_t integer;
    if (!to_integer(value, dtype, &integer)) return false;
    memcpy(element, &integer, (size_t)dtypes[dtype].size);
    return true;
}

Scalar scalar_decode(Dtype dtype, const void *element) {
#define DECODE(Type, as, field, expression)                          \
    {                                                                \
        Type stored;                                                 \
        memcpy(&stored, element, sizeof stored);                     \
        return (Scalar){.kind = SCALAR_##as, .field = (expression)}; \
    }
    switch (dtype) {
    case DTYPE_BOOL: DECODE(uint8_t, BOOLEAN, integer, stored != 0)
    case DTYPE_INT8: DECODE(int8_t, INTEGER, integer, (int64_t)stored)
    case DTYPE_INT16: DECODE(int16_t, INTEGER, integer, stored)
    case DTYPE_INT32: DECODE(int32_t, INTEGER, integer, stored)
    case DTYPE_UINT16: DECODE(uint16_t, INTEGER, integer, stored)
    case DTYPE_UINT32: DECODE(uint32_t, INTEGER, integer, stored)
    case DTYPE_INT64:
    case DTYPE_UINT64: DECODE(int64_t, INTEGER, integer, stored)
    case DTYPE_FLOAT16:
    case DTYPE_BFLOAT16: DECODE(uint16_t, FLOAT, real, half_to_double(half_format(dtype), stored))
    case DTYPE_FLOAT32: DECODE(float, FLOAT, real, stored)
    case DTYPE_FLOAT64: DECODE(double, FLOAT, real, stored)
    default: DECODE(uint8_t, INTEGER, integer, stored)
    }
#undef DECODE
}

Phrase scalar_phrase(Scalar value) {
    if (value.kind == SCALAR_BOOLEAN) return phrase("%s", value.integer ? "true" : "false");
    if (value.kind == SCALAR_INTEGER) return phrase("%" PRId64, value.integer);
    return isnan(value.real) ? phrase("NaN") : phrase_real(value.real);
}

Phrase stored_phrase(Dtype dtype, const void *element) {
    Scalar value = scalar_decode(dtype, element);
    if (dtype == DTYPE_UINT64) return phrase("%" PRIu64, (uint64_t)value.integer);
    bool is_short = value.kind == SCALAR_FLOAT && dtype != DTYPE_FLOAT64 && !isnan(value.real);
    return is_short ? phrase("%.*g", FLT_DECIMAL_DIG, value.real) : scalar_phrase(value);
}

Phrase dtype_range_phrase(Dtype dtype) {
    switch (dtype) {
    case DTYPE_BOOL: return phrase("true or false");
    case DTYPE_UINT64: return phrase("integers from 0 to %" PRIu64, UINT64_MAX);
    case DTYPE_FLOAT16: return phrase("numbers up to 65504 in size");
    case DTYPE_BFLOAT16:
    case DTYPE_FLOAT32: return phrase("numbers up to 3.4e38 in size");
    case DTYPE_FLOAT64: return phrase("numbers");
    default: return phrase("integers from %" PRId64 " to %" PRId64, smallest_integer(dtype), largest_integer(dtype));
    }
}
