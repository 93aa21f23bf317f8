/* The cpu device's memory operations. */
#include "device/cpu/memory.h"

#include "device/cpu/unwritten.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Asking the system costs more than a smaller block does. */
enum { WORTH_ASKING = 16 << 20 };

/* The number after `key` at the start of a line of a system file. */
static size_t read_figure(const char *path, const char *key, size_t unit, size_t otherwise) {
    FILE *file = fopen(path, "re");
    if (!file) return otherwise;
    size_t figure = otherwise, length = strlen(key);
    for (char line[256], *end; fgets(line, sizeof line, file);) {
        if (strncmp(line, key, length) != 0) continue;
        size_t value = strtoull(line + length, &end, 10);
        if (end != line + length) figure = value * unit;
        break;
    }
    (void)fclose(file);
    return figure;
}

static size_t less(size_t amount, size_t taken) {
    return amount > taken ? amount - taken : 0;
}

/* Linux grants memory that it does not have and kills the process that touches it. So what is free leaves out
 * blocks that are yet to be touched, and heeds a container's limit. */
static MemoryUsage host_usage(Device *device) {
    size_t physical = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    size_t total = MIN(physical, read_figure("/sys/fs/cgroup/memory.max", "", 1, physical));
    size_t resident = read_figure("/proc/self/status", "RssAnon:", 1024, 0);
    size_t available = read_figure("/proc/meminfo", "MemAvailable:", 1024, total);
    size_t untouched = less(device_bytes_used(device), resident);
    return (MemoryUsage){.total = total, .free = less(MIN(available, less(total, resident)), untouched)};
}

static bool can_back(Device *device, size_t size) {
    if (size < WORTH_ASKING) return true;
    size_t available = host_usage(device).free;
    return size <= available && size / 8 <= available - size;
}

static Allocation *track_block(Block base, void *owned, bool never_written, Error *error) {
    Allocation *allocation = calloc(1, sizeof *allocation);
    if (!allocation || !marks_init(&allocation->marks, base.size, never_written)) {
        free(allocation);
        free(owned);
        FAIL_NO_MEMORY(error);
        return NULL;
    }
    allocation->base = base;
    allocation->owned = owned;
    device_track(&allocation->base);
    return allocation;
}

static Allocation *allocation_new(Device *device, BlockKind kind, size_t size, bool never_written, Error *error) {
    char *bytes = can_back(device, size) ? calloc(size + BLOCK_ALIGNMENT + BLOCK_GRANULE, 1) : NULL;
    if (!bytes) {
        error_set(error, ERROR_MEMORY, "cannot allocate %s on cpu", phrase_bytes(size).text);
        return NULL;
    }
    char *address = bytes + (round_up((uintptr_t)bytes, BLOCK_ALIGNMENT) - (uintptr_t)bytes);
    Block base = {.device = device, .kind = kind, .address = address, .size = size};
    return track_block(base, bytes, never_written, error);
}

static void allocation_free(Allocation *allocation) {
    device_untrack(&allocation->base);
    marks_free(&allocation->marks);
    if (allocation->base.is_exposed && allocation->owned)
        device_remember_freed(&allocation->base, allocation->owned);
    else
        free(allocation->owned);
    free(allocation);
}

static Allocation *allocation_find(Device *device, uint64_t address) {
    pthread_mutex_lock(&device->lock);
    Block *block = device->blocks;
    while (block && address - (uintptr_t)block->address >=
                        (block->kind == BLOCK_ADOPTED ? block->size : round_up(block->size, BLOCK_GRANULE)))
        block = block->next;
    pthread_mutex_unlock(&device->lock);
    return (Allocation *)block;
}

Allocator cpu_allocator(Device *device) {
    return (Allocator){device, allocation_new, allocation_free, allocation_find, device_find_texture, can_back};
}

static Block *allocate(DeviceStream *stream, BlockKind kind, size_t size, Error *error) {
    /* The host writes mapped memory directly, which marks cannot follow. */
    return (Block *)allocation_new(stream->device, kind, size, kind != BLOCK_MAPPED, error);
}

/* No handle is ever used again, so that a stale one is known. None is small, so that a stray number is not one. */
static Block *make_texture(DeviceStream *stream, const TextureFormat *format, Error *error) {
    static _Atomic uint64_t next_handle = UINT64_C(1) << 20;
    Texture *texture = check_allocation(malloc(sizeof *texture), error);
    Block *block = texture ? allocate(stream, BLOCK_TEXTURE, texture_bytes(format), error) : NULL;
    if (!block) {
        free(texture);
        return NULL;
    }
    *texture = (Texture){.format = *format, .handle = next_handle++, .block = block};
    device_track_texture(block->texture = texture);
    return block;
}

static Block *adopt(Device *device, void *address, size_t size, bool never_written, Error *error) {
    Block base = {.device = device, .kind = BLOCK_ADOPTED, .address = address, .size = size};
    return (Block *)track_block(base, NULL, never_written, error);
}

static void release(DeviceStream *stream, Block *block) {
    (void)stream;
    if (block->texture) device_untrack_texture(block->texture);
    free(block->texture);
    if (block->kind != BLOCK_SYMBOL) allocation_free((Allocation *)block);
}

static Marks *marks_of(const Span *span) {
    Block *block = span->block;
    return block->kind != BLOCK_HOST && block->device->is_host ? &((Allocation *)block)->marks : NULL;
}

static size_t row_start(const Span *span, size_t row) {
    return span->offset + row * span->pitch;
}

static void mark_written(const Span *span) {
    Marks *marks = marks_of(span);
    if (!marks) return;
    for (size_t row = 0; row < span->rows && marks->count; row++)
        marks_fill(marks, row_start(span, row), span->width, false);
    marks_settle(marks);
    unwritten_pass_source((Allocation *)span->block, NULL);
}

static void copy_marks(const Span *to, const Span *from) {
    Marks *target = marks_of(to), *source = marks_of(from);
    if (!target || !source || source->count == 0) {
        mark_written(to);
        return;
    }
    for (size_t row = 0; row < to->rows; row++)
        marks_copy(target, row_start(to, row), source, row_start(from, row), to->width);
    marks_settle(target);
    unwritten_pass_source((Allocation *)to->block, (Allocation *)from->block);
}

static bool copy(DeviceStream *stream, const Span *to, const Span *from, Error *error) {
    (void)stream, (void)error;
    if (to->width == 0) return true;
    for (size_t row = 0; row < to->rows; row++)
        memmove(to->block->address + row_start(to, row), from->block->address + row_start(from, row), to->width);
    copy_marks(to, from);
    return true;
}

static bool zero(DeviceStream *stream, const Span *span, Error *error) {
    (void)stream, (void)error;
    if (span->width == 0) return true;
    for (size_t row = 0; row < span->rows; row++) {
        char *start = span->block->address + row_start(span, row);
        if (span->block->kind == BLOCK_DEVICE)
            zero_lazily(start, span->width);
        else
            memset(start, 0, span->width);
    }
    mark_written(span);
    return true;
}

static bool usage(Device *device, MemoryUsage *out, Error *error) {
    (void)error;
    *out = host_usage(device);
    return true;
}

static void trim(Device *device) {
    (void)device;
}

static bool find_unwritten(const Span *span, uint8_t *flags) {
    const Marks *marks = marks_of(span);
    bool found = false;
    for (size_t row = 0; marks && marks->count && row < span->rows && !found; row++)
        found = marks_any(marks, row_start(span, row), span->width);
    for (size_t row = 0; found && flags && row < span->rows; row++)
        for (size_t at = 0; at < span->width; at++) *flags++ = (uint8_t)marks_get(marks, row_start(span, row) + at, 1);
    return found;
}

static const char *unwritten_source(const Block *block) {
    return ((const Allocation *)block)->unwritten_source;
}

const MemoryOps cpu_memory_ops = {.allocate = allocate,
                                  .make_texture = make_texture,
                                  .adopt = adopt,
                                  .release = release,
                                  .copy = copy,
                                  .zero = zero,
                                  .usage = usage,
                                  .trim = trim,
                                  .find_unwritten = find_unwritten,
                                  .unwritten_source = unwritten_source,
                                  .mark_written = mark_written};
