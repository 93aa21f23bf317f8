/* Elements are little-endian, as on every host that CUDA supports. */
#include "base/dtype.h"

#include "base/half.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

/* Naming the first field lets a row leave the last ones out, with no warning. */
#define X(id, ...) {.name = __VA_ARGS__},
const DtypeInfo dtypes[DTYPE_COUNT] = {DTYPES(X)};
#undef X

const char *dtype_article(Dtype dtype) {
    return dtypes[dtype].kind == KIND_SIGNED ? "an" : "a";
}

/* The bits that a value's size can take up, without its sign or exponent. */
static int value_bits(Dtype dtype) {
    if (dtype == DTYPE_BOOL) return 1;
    return dtype_is_integer(dtype) ? 8 * dtypes[dtype].size - (dtypes[dtype].kind == KIND_SIGNED)
                                   : dtypes[dtype].precision;
}

bool dtype_holds(Dtype to, Dtype from) {
    DtypeKind kind = dtypes[from].kind;
    if (to == from) return true;
    if (to == DTYPE_BYTE || from == DTYPE_BYTE || to == DTYPE_BOOL) return false;
    if (kind == KIND_COMPLEX && dtypes[to].kind != KIND_COMPLEX) return false;
    if (kind == KIND_SIGNED && dtypes[to].kind == KIND_UNSIGNED) return false;
    return value_bits(to) >= value_bits(from) && dtypes[to].largest >= dtypes[from].largest;
}

static int64_t largest_integer(Dtype dtype) {
    int bits = value_bits(dtype);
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
    return (HalfFormat)(dtypes[dtype].precision - 1);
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

static bool encode_complex(Scalar value, Dtype part, char *element) {
    Scalar imaginary = {SCALAR_FLOAT, .real = value.kind == SCALAR_COMPLEX ? value.imaginary : 0};
    if (value.kind == SCALAR_COMPLEX) value.kind = SCALAR_FLOAT;
    return encode_float(value, part, element) && encode_float(imaginary, part, element + dtypes[part].size);
}

bool scalar_encode(Scalar value, Dtype dtype, void *element) {
    if ((value.kind == SCALAR_BOOLEAN) != (dtype == DTYPE_BOOL)) return false;
    if (dtypes[dtype].kind == KIND_COMPLEX) return encode_complex(value, dtype_part(dtype), element);
    if (value.kind == SCALAR_COMPLEX) return false;
    if (dtypes[dtype].kind == KIND_FLOAT) return encode_float(value, dtype, element);
    int64_t integer;
    if (!to_integer(value, dtype, &integer)) return false;
    memcpy(element, &integer, (size_t)dtypes[dtype].size);
    return true;
}

#define LOAD(Type) (*(Type *)memcpy(&(Type){0}, element, sizeof(Type)))

Scalar scalar_decode(Dtype dtype, const void *element) {
    int size = dtypes[dtype].size;
    DtypeKind kind = dtypes[dtype].kind;
    if (kind == KIND_COMPLEX)
        return (Scalar){SCALAR_COMPLEX, .real = scalar_decode(dtype_part(dtype), element).real,
                        scalar_decode(dtype_part(dtype), (const char *)element + size / 2).real};
    if (kind == KIND_FLOAT)
        return (Scalar){SCALAR_FLOAT, .real = size == 4   ? LOAD(float)
                                              : size == 8 ? LOAD(double)
                                                          : half_to_double(half_format(dtype), LOAD(uint16_t))};
    uint64_t bits = size == 1   ? LOAD(uint8_t)
                    : size == 2 ? LOAD(uint16_t)
                    : size == 4 ? LOAD(uint32_t)
                                : LOAD(uint64_t);
    if (kind == KIND_BOOL) return (Scalar){SCALAR_BOOLEAN, .integer = bits != 0};
    uint64_t sign = (uint64_t)(kind == KIND_SIGNED) << (8 * size - 1);
    return (Scalar){SCALAR_INTEGER, .integer = (int64_t)((bits ^ sign) - sign)};
}

Phrase scalar_phrase(Scalar value) {
    if (value.kind == SCALAR_BOOLEAN) return phrase("%s", value.integer ? "true" : "false");
    if (value.kind == SCALAR_INTEGER) return phrase("%" PRId64, value.integer);
    Phrase text = isnan(value.real) ? phrase("NaN") : phrase_real(value.real);
    if (value.kind == SCALAR_COMPLEX)
        phrase_add(&text, "%c%si", value.imaginary < 0 ? '-' : '+',
                   scalar_phrase((Scalar){SCALAR_FLOAT, .real = fabs(value.imaginary)}).text);
    return text;
}

Phrase stored_phrase(Dtype dtype, const void *element) {
    Scalar value = scalar_decode(dtype, element);
    if (dtype == DTYPE_UINT64) return phrase("%" PRIu64, (uint64_t)value.integer);
    bool is_short = value.kind == SCALAR_FLOAT && dtype != DTYPE_FLOAT64 && !isnan(value.real);
    return is_short ? phrase("%.*g", FLT_DECIMAL_DIG, value.real) : scalar_phrase(value);
}

Phrase dtype_range_phrase(Dtype dtype) {
    double largest = dtypes[dtype].largest;
    if (dtype == DTYPE_BOOL) return phrase("true or false");
    if (dtype == DTYPE_UINT64) return phrase("integers from 0 to %" PRIu64, UINT64_MAX);
    if (dtype_is_integer(dtype))
        return phrase("integers from %" PRId64 " to %" PRId64, smallest_integer(dtype), largest_integer(dtype));
    if (largest == DBL_MAX) return phrase("numbers");
    return largest > 1e38 ? phrase("numbers up to 3.4e38 in size") : phrase("numbers up to %.0f in size", largest);
}
