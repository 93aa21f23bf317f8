/* Guesses why an access is out of bounds, from its index, the thread that made it and the launch's arguments. Each
 * guess gives NO_GUESS unless the numbers bear it out. */
#include "runtime/report/subject.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_EACH = 16, NEIGHBOURHOOD = 64, FAR_AWAY = 1 << 24, LINES_ABOVE = 20 };

static const Phrase NO_GUESS;

/* The usual blockIdx * blockDim + threadIdx of the faulting thread, and how many there are. */
typedef struct GridPosition {
    int64_t x, y, width, height;
} GridPosition;

static GridPosition thread_position(const Subject *subject) {
    const Actor *actor = &subject->fault->actor;
    Dim3 grid = subject->record->geometry.grid, block = subject->record->geometry.block;
    return (GridPosition){(int64_t)actor->block.x * block.x + actor->thread.x,
                          (int64_t)actor->block.y * block.y + actor->thread.y, (int64_t)grid.x * block.x,
                          (int64_t)grid.y * block.y};
}

static bool is_length_name(const char *name) {
    static const char *const parts[] = {"count", "len", "size", "num", "total", "bytes"};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (strcasestr(name, parts[i])) return true;
    return strcasecmp(name, "n") == 0;
}

/* The first integer parameter that was given a value from `least` to `most`, and whose name passes any `test`. */
static const char *find_parameter(const Subject *subject, int64_t least, int64_t most, bool (*test)(const char *),
                                  int64_t *value) {
    const Signature *signature = subject->record->kernel->signature;
    for (const CField *param = signature->params; param < signature->params + signature->param_count; param++) {
        if (!ctype_is_integer(param->type)) continue;
        *value = scalar_decode(param->type->dtype, subject->record->params + param->offset).integer;
        if (*value >= least && *value <= most && *param->name && (!test || test(param->name))) return param->name;
    }
    return NULL;
}

static Phrase guess_dynamic_shared(const Subject *subject) {
    const Region *region = &subject->fault->region;
    const Geometry *geometry = &subject->record->geometry;
    if (!region->is_dynamic_shared || region->offset < 0 || region->offset > FAR_AWAY) return NO_GUESS;
    uint64_t each = region->element_size ? region->element_size : region->access_size;
    if (geometry->shared == 0)
        return phrase("the launch has no `shared`, which sizes an extern __shared__ array: one element a thread is "
                      "shared = %" PRIu64,
                      dim3_count(geometry->block) * each);
    return phrase("the launch has shared = %" PRIu32 ", which counts bytes, not elements", geometry->shared);
}

/* printf's arguments are packed in local memory that has no name. */
static Phrase guess_missing_argument(const Subject *subject) {
    const Fault *fault = subject->fault;
    if (fault->region.space != SPACE_LOCAL || *subject->name.text ||
        !strstr(source_line(subject, &fault->actor).text, "printf"))
        return NO_GUESS;
    return phrase("does the format ask for more arguments than printf is given, or for wider ones?");
}

static Phrase guess_wrapped_index(const Subject *subject) {
    int64_t index = subject->index, as_signed = index - ((int64_t)1 << 32);
    if (as_signed < 0 && as_signed >= -FAR_AWAY && subject->count < INT32_MAX)
        return phrase("that index is %" PRId64 " wrapped round as a 32-bit unsigned: did a subtraction go below 0?",
                      as_signed);
    if (index <= -FAR_AWAY && index >= INT32_MIN)
        return phrase("did a 32-bit int wrap past 2147483647? Compute the index in size_t or long long");
    return NO_GUESS;
}

static Phrase guess_before_start(const Subject *subject) {
    if (subject->index >= 0) return NO_GUESS;
    bool is_row_before = subject->layout && subject->layout->shape.rank == 2 && subject->index < -1 &&
                         subject->fault->region.offset >= -layout_pitch(subject->layout) - subject->unit;
    if (subject_is_pitched(subject) || is_row_before)
        return phrase("that is before the start: is it an edge's neighbour, or are rows counted from 1?");
    if (subject->index >= -NEIGHBOURHOOD)
        return phrase("that is before the start: is it the first element's neighbour, or an index counted from 1?");
    return phrase(
        "that is before the start: is it an edge's neighbour, or an index from a signed char or a negative %%?");
}

static Phrase unguarded_plane_phrase(GridPosition at, int64_t width, int64_t height) {
    return phrase("%" PRId64 " x %" PRId64 " threads were launched over %" PRId64 " x %" PRId64
                  " (x by y): is an `if (x < width && y < height)` missing, or are the two swapped?",
                  at.width, at.height, width, height);
}

/* The thread stands where the access is, as x and y do in the usual kernel over an image. */
static Phrase guess_unguarded_plane(const Subject *subject) {
    GridPosition at = thread_position(subject);
    if (!subject->layout || subject->layout->shape.rank < 2 || at.height == 1 || subject->count == 0) return NO_GUESS;
    int64_t pitch = layout_pitch(subject->layout), offset = subject->fault->region.offset;
    int64_t width = subject_is_pitched(subject) ? (int64_t)subject->rows.width : pitch;
    if (pitch <= 0) return NO_GUESS;
    bool has_channels =
        subject->layout->shape.rank == 3 && subject->layout->order == ORDER_ROW && subject->layout->strides[1] > 0;
    int64_t along = offset - MIN(at.y, offset / pitch) * pitch, step = subject->unit;
    if (has_channels && along / subject->layout->strides[1] == at.x) step = subject->layout->strides[1];
    if (width < step || at.y > offset / pitch || along / step != at.x) return NO_GUESS;
    int64_t lines = layout_bytes(subject->layout) / width;
    return unguarded_plane_phrase(at, width / step, lines);
}

/* Likewise over a flat array, whose width is what makes the index y * width + x. */
static Phrase guess_unguarded_flat_plane(const Subject *subject) {
    GridPosition at = thread_position(subject);
    if (!subject->layout || subject->layout->shape.rank != 1 || at.y == 0 || subject->count == 0 ||
        subject->index <= at.x)
        return NO_GUESS;
    int64_t width = (subject->index - at.x) / at.y;
    if ((subject->index - at.x) % at.y != 0 || width > at.width || subject->count % width != 0) return NO_GUESS;
    return unguarded_plane_phrase(at, width, subject->count / width);
}

static bool is_pitch_name(const char *name) {
    return strcasestr(name, "pitch") || strcasestr(name, "stride") || strcasestr(name, "step") ||
           strcasestr(name, "byte");
}

static bool is_some_extent(const LaunchRecord *record, int64_t value) {
    for (int i = 0; i < record->count; i++)
        for (int d = 0; record->arguments[i].array && d < record->layouts[i].shape.rank; d++)
            if (record->layouts[i].shape.extents[d] == value) return true;
    return false;
}

/* In a product of matrices, one's row of 64 floats is as many bytes as another may have rows. */
static Phrase guess_pitch_as_elements(const Subject *subject) {
    if (!subject->layout || subject->layout->shape.rank < 2 || subject->unit == 1 || subject->count == 0)
        return NO_GUESS;
    int64_t pitch = layout_pitch(subject->layout), value;
    int64_t line = pitch > 0 ? subject->fault->region.offset / pitch : 0;
    const char *name =
        find_parameter(subject, pitch, pitch, is_some_extent(subject->record, pitch) ? is_pitch_name : NULL, &value);
    if (!name || line == 0 || line % subject->unit != 0) return NO_GUESS;
    return phrase("%s = %" PRId64 " counts bytes: is it used as elements? Add it to a char *, or divide it by %" PRId64,
                  name, pitch, subject->unit);
}

static Phrase guess_uneven_pitch(const Subject *subject) {
    int64_t pitch = (int64_t)subject->rows.pitch, each = pitch / subject->unit;
    if (!subject_is_pitched(subject) || pitch % subject->unit == 0 || each == 0) return NO_GUESS;
    /* With the pitch rounded down, a row starts at a multiple of `each`, and earlier than it should. */
    if (subject->index < each || subject->index % each >= (int64_t)subject->rows.width / subject->unit) return NO_GUESS;
    return phrase("the pitch of %" PRId64 " bytes is not a whole number of %" PRId64
                  "-byte elements, so it cannot be divided by their size: find a row at (char *)%s + row * pitch",
                  pitch, subject->unit, subject->name.text);
}

/* A buffer of bytes that has as many as it should have elements: as a parameter says, or as there are threads. */
static Phrase guess_buffer_in_elements(const Subject *subject) {
    if (!subject->layout || layout_itemsize(subject->layout) != 1 || subject->layout->shape.rank != 1 ||
        subject->unit == 1)
        return NO_GUESS;
    int64_t bytes = layout_bytes(subject->layout), value;
    const Geometry *geometry = &subject->record->geometry;
    int64_t block = (int64_t)dim3_count(geometry->block), spare = (int64_t)dim3_count(geometry->grid) * block - bytes;
    const char *name = find_parameter(subject, bytes, bytes, NULL, &value);
    if (subject->index >= bytes || (name ? strcasestr(name, "byte") != NULL : spare < 0 || spare >= block))
        return NO_GUESS;
    return phrase("%s has %" PRId64 " bytes: was it sized in elements? cuda.buffer counts bytes, so %" PRId64
                  " elements need cuda.buffer(%" PRId64 " * %" PRId64 ")",
                  subject->name.text, bytes, bytes, bytes, subject->unit);
}

/* Whether the text after a `<=` is just a length that the index has reached: a number, or a parameter. */
static bool is_reached_length(const Subject *subject, const char *text) {
    text += strspn(text, " ");
    size_t length = 0;
    while (is_name_character(text[length])) length++;
    if (length == 0 || !strchr(");&|?", text[length + strspn(text + length, " ")])) return false;
    const Signature *signature = subject->record->kernel->signature;
    int64_t value = strtoll(text, NULL, 0);
    for (const CField *param = signature->params; param < signature->params + signature->param_count; param++)
        if (ctype_is_integer(param->type) && strlen(param->name) == length && strncmp(param->name, text, length) == 0)
            value = scalar_decode(param->type->dtype, subject->record->params + param->offset).integer;
    if (value <= 0) return false;
    for (int d = 0; subject->layout && d < subject->layout->shape.rank; d++)
        if (subject->layout->shape.extents[d] == value) return true;
    return value == subject->count;
}

/* A local variable's or a macro's value is not known. But `i <= SIZE` is the likely cause, if i is in the subscript. */
static bool bounds_own_index(const Subject *subject, const char *line, const char *sign) {
    const char *end = sign, *limit = sign + 2 + strspn(sign + 2, " "), *after = limit;
    while (end > line && end[-1] == ' ') end--;
    const char *start = end;
    while (start > line && is_name_character(start[-1])) start--;
    while (is_name_character(*after) || *after == '.' || *after == ':') after++;
    if (start == end || after == limit || isdigit((unsigned char)*limit) || !strchr(");&|", after[strspn(after, " ")]))
        return false;
    Phrase use = phrase("%s[%.*s]", subject->name.text, (int)(end - start), start);
    return strstr(source_line(subject, &subject->fault->actor).text, use.text) != NULL;
}

/* `i <= n` lets i reach n, and so does `if (i > n) return`. */
static const char *find_inclusive_test(const Subject *subject, const char *line) {
    for (const char *at = strpbrk(line, "<>"); at; at = strpbrk(at + 1, "<>")) {
        if (at > line && strchr("<>-", at[-1])) continue;
        if (*at == '<' && at[1] == '=' && (is_reached_length(subject, at + 2) || bounds_own_index(subject, line, at)))
            return "<=";
        if (*at == '>' && strstr(at, "return") && is_reached_length(subject, at + 1)) return ">";
    }
    return NULL;
}

/* Just past the end, or past a row, with such a test a few lines above. */
static Phrase guess_inclusive_bound(const Subject *subject) {
    int64_t offset = subject->fault->region.offset, pitch = (int64_t)subject->rows.pitch;
    bool is_just_past = subject_is_pitched(subject) ? offset % pitch == (int64_t)subject->rows.width ||
                                                          offset == pitch * (int64_t)subject->rows.count
                                                    : subject->index == subject->count;
    Actor above = subject->fault->actor;
    for (int i = 0; is_just_past && i < LINES_ABOVE && above.line > 0; i++, above.line--) {
        Phrase line = source_line(subject, &above);
        const char *sign = find_inclusive_test(subject, line.text);
        if (sign)
            return phrase("the `%s` on line %d lets the index reach the length: write `%s`", sign, above.line,
                          *sign == '<' ? "<" : ">=");
        if (strstr(line.text, "__global__")) break;
    }
    return NO_GUESS;
}

static Phrase guess_pitched_as_dense(const Subject *subject) {
    size_t offset = (size_t)subject->fault->region.offset;
    if (!subject_is_pitched(subject) || offset / subject->rows.pitch >= subject->rows.count) return NO_GUESS;
    const char *line = subject->layout->order == ORDER_COLUMN ? "column" : "row";
    return phrase("is %s indexed as if it were dense? Its %ss are %zu bytes apart: pass its .pitch, and find a %s at "
                  "(char *)%s + %s * pitch",
                  subject->name.text, line, subject->rows.pitch, line, subject->name.text, line);
}

static Phrase guess_wrong_length(const Subject *subject) {
    int64_t value;
    if (!subject->layout || subject->index < subject->count || subject->index == INT64_MAX) return NO_GUESS;
    const char *name = find_parameter(subject, subject->index + 1, INT64_MAX, is_length_name, &value);
    if (!name) return NO_GUESS;
    Phrase cause = phrase("%s = %" PRId64 " is more than that", name, value);
    if (value == layout_bytes(subject->layout))
        phrase_add(&cause, ": it is the size in bytes, where .size counts elements");
    else if (value == shape_size(&subject->layout->shape))
        phrase_add(&cause, ": it counts %s values, not the pointer's elements", dtypes[subject->layout->dtype].name);
    else
        phrase_add(&cause, ": is it the length of another array?");
    return cause;
}

/* It is past the last thread that the array has elements for, be that one each or a few, as of a pixel. */
static bool is_spare_thread(const Subject *subject, GridPosition at) {
    if (subject->index == at.x) return at.x >= subject->count;
    if (at.x == 0) return false;
    int64_t each = subject->index / at.x;
    bool in_last_block = at.width - at.x <= subject->record->geometry.block.x;
    return in_last_block && each <= MOST_EACH && each * at.x == subject->count && subject->index % at.x < each;
}

/* A shared array that is indexed by the thread's number, in x alone or in the whole block. In the second step of a
 * reduction, it has an element for each warp, and the first warp reads those. */
static Phrase guess_small_shared(const Subject *subject) {
    const Actor *actor = &subject->fault->actor;
    Dim3 thread = actor->thread, block = subject->record->geometry.block;
    int64_t threads = (int64_t)dim3_count(block), number = (thread.z * block.y + thread.y) * block.x + thread.x;
    if (subject->fault->region.space != SPACE_SHARED || (subject->index != thread.x && subject->index != number))
        return NO_GUESS;
    if (actor->access == ACCESS_READ && subject->count * subject->record->device->limits.warp_size == threads)
        return phrase("that is one element for each warp of the block: let only the first %" PRId64
                      " lanes read it, and give the others a neutral value",
                      subject->count);
    return phrase("a block has %" PRId64 " threads: is the array sized for a smaller one?", threads);
}

static Phrase guess_unguarded_line(const Subject *subject) {
    GridPosition at = thread_position(subject);
    Space space = subject->fault->region.space;
    if (space == SPACE_SHARED || space == SPACE_LOCAL || !is_spare_thread(subject, at)) return NO_GUESS;
    return phrase("%" PRId64 " thread%s launched: is an `if (i < n)` missing?", at.width,
                  at.width == 1 ? " was" : "s were");
}

static Phrase guess_one_past(const Subject *subject) {
    if (subject->index != subject->count || subject->count == 0 || subject_is_pitched(subject)) return NO_GUESS;
    return phrase("that is one past the end: is the array too short, a `<=` meant as `<`, or an index counted from 1?");
}

/* Which lane reaches which part of a tile means nothing, so the guesses from a thread's place do not apply. */
static Phrase guess_tile_over_edge(const Subject *subject) {
    if (subject->fault->opcode != OPCODE_WMMA_LOAD && subject->fault->opcode != OPCODE_WMMA_STORE) return NO_GUESS;
    return phrase("wmma reaches the whole of a tile: pad the matrix to whole tiles, and check that the stride counts "
                  "elements");
}

Phrase guess_bounds_cause(const Subject *subject) {
    static Phrase (*const guesses[])(const Subject *) = {
        guess_dynamic_shared,  guess_missing_argument,     guess_wrapped_index,     guess_before_start,
        guess_tile_over_edge,  guess_buffer_in_elements,   guess_uneven_pitch,      guess_inclusive_bound,
        guess_unguarded_plane, guess_unguarded_flat_plane, guess_pitch_as_elements, guess_pitched_as_dense,
        guess_wrong_length,    guess_small_shared,         guess_unguarded_line,    guess_one_past,
    };
    Phrase cause = NO_GUESS;
    for (size_t i = 0; i < COUNT_OF(guesses) && !*cause.text; i++) cause = guesses[i](subject);
    return cause;
}
