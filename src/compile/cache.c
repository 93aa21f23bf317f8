/* One file per entry, named by its key's hash. It holds the whole key and a checksum, so that neither a collision nor
 * damage can give wrong code, and it is renamed into place, so that processes need no lock. */
#include "compile/cache.h"

#include "compile/toolkit.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    CACHE_BYTES = 256 << 20,
    LARGEST_ENTRY = CACHE_BYTES / 4,
    SMALLEST_CHARGE = 64 << 10, /* for an entry, which bounds their number too */
    TRIM_INTERVAL = 8 << 20,
    NAME_SIZE = 40,
};

/* Also matches the temporary file of a process that was killed. */
#define ENTRY_PATTERN "????????????????.cudalua*"

typedef struct EntryHeader {
    uint64_t key_size, value_size, checksum;
} EntryHeader;

typedef struct Entry {
    char name[NAME_SIZE];
    time_t used;
    uint64_t charge;
} Entry;

static char directory[PATH_MAX - 2 * NAME_SIZE];
static bool is_usable;
static atomic_uint_fast64_t untrimmed = TRIM_INTERVAL; /* so that a process's first entry trims */

static bool name_directory(const char *variable, const char *below) {
    const char *value = getenv(variable);
    return value && *value && snprintf(directory, sizeof directory, "%s%s", value, below) < (int)sizeof directory;
}

static void make_directories(char *path) {
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, S_IRWXU);
        *slash = '/';
    }
    mkdir(path, S_IRWXU);
}

static void choose_directory(void) {
    if (!name_directory("CUDALUA_CACHE_DIR", "") && !name_directory("XDG_CACHE_HOME", "/cudalua") &&
        !name_directory("HOME", "/.cache/cudalua"))
        return;
    struct stat status;
    make_directories(directory);
    is_usable = stat(directory, &status) == 0 && S_ISDIR(status.st_mode);
}

const char *cache_directory(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, choose_directory);
    return is_usable ? directory : NULL;
}

/* Each step is one-to-one, so a change within one word always changes the result. */
static uint64_t hash(const char *bytes, size_t size) {
    uint64_t state = size;
    for (size_t at = 0; at < size; at += sizeof state) {
        uint64_t word = 0;
        memcpy(&word, bytes + at, MIN(sizeof word, size - at));
        state = (state ^ word) * 0x9e3779b97f4a7c15;
        state ^= state >> 29;
    }
    return state;
}

static bool entry_path(char path[PATH_MAX], const Text *key) {
    if (key->exhausted || !cache_directory()) return false;
    snprintf(path, PATH_MAX, "%s/%016" PRIx64 ".cudalua", directory, hash(key->bytes, key->length));
    return true;
}

/* The directory may be one that others can write to. */
static bool is_private_file(const struct stat *status) {
    return S_ISREG(status->st_mode) && status->st_uid == geteuid() && !(status->st_mode & (S_IWGRP | S_IWOTH));
}

static bool read_entry(int file, const Text *key, Arena *arena, Bytes *value) {
    struct stat status;
    EntryHeader header;
    if (fstat(file, &status) != 0 || !is_private_file(&status) || read(file, &header, sizeof header) != sizeof header)
        return false;
    uint64_t size = header.key_size + header.value_size;
    if (header.key_size != key->length || header.value_size > LARGEST_ENTRY ||
        sizeof header + size != (uint64_t)status.st_size)
        return false;
    char *stored_key = arena_alloc(arena, key->length, 1), *bytes = arena_alloc(arena, header.value_size + 1, 1);
    struct iovec parts[] = {{stored_key, key->length}, {bytes, header.value_size}};
    if (!stored_key || !bytes || readv(file, parts, COUNT_OF(parts)) != (ssize_t)size) return false;
    *value = (Bytes){bytes, header.value_size};
    return memcmp(stored_key, key->bytes, key->length) == 0 && hash(bytes, value->size) == header.checksum;
}

bool cache_load(const Text *key, Arena *arena, Bytes *value) {
    char path[PATH_MAX];
    int file = entry_path(path, key) ? open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK) : -1;
    if (file < 0) return false;
    bool found = read_entry(file, key, arena, value);
    if (found) futimens(file, NULL);
    close(file);
    return found;
}

static void list_entries(DIR *folder, Text *entries) {
    for (const struct dirent *item; (item = readdir(folder));) {
        struct stat status;
        if (strlen(item->d_name) >= NAME_SIZE || fnmatch(ENTRY_PATTERN, item->d_name, 0) != 0) continue;
        if (fstatat(dirfd(folder), item->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0) continue;
        Entry entry = {.used = status.st_mtime, .charge = (uint64_t)MAX(status.st_size, SMALLEST_CHARGE)};
        memcpy(entry.name, item->d_name, strlen(item->d_name));
        text_add_bytes(entries, &entry, sizeof entry);
    }
}

static int newest_first(const void *a, const void *b) {
    time_t first = ((const Entry *)a)->used, second = ((const Entry *)b)->used;
    return (first < second) - (first > second);
}

/* Drops the entries that were used longest ago, leaving room for what is written before the next trim. */
static void trim(void) {
    DIR *folder = opendir(directory);
    if (!folder) return;
    Text list = {0};
    list_entries(folder, &list);
    Entry *entries = (Entry *)(void *)list.bytes;
    size_t count = list.length / sizeof *entries;
    if (count > 0) qsort(entries, count, sizeof *entries, newest_first);
    uint64_t total = TRIM_INTERVAL;
    for (size_t i = 0; i < count; i++) {
        total += entries[i].charge;
        if (total > CACHE_BYTES) unlinkat(dirfd(folder), entries[i].name, 0);
    }
    text_free(&list);
    closedir(folder);
}

static bool write_entry(int file, const Text *key, Bytes value) {
    EntryHeader header = {key->length, value.size, hash(value.start, value.size)};
    struct iovec parts[] = {{&header, sizeof header}, {key->bytes, key->length}, {(void *)value.start, value.size}};
    bool written = writev(file, parts, COUNT_OF(parts)) == (ssize_t)(sizeof header + key->length + value.size);
    return close(file) == 0 && written;
}

void cache_store(const Text *key, Bytes value) {
    char path[PATH_MAX], temporary[PATH_MAX + NAME_SIZE];
    uint64_t charge = MAX(key->length + value.size, SMALLEST_CHARGE);
    if (charge > LARGEST_ENTRY || !entry_path(path, key)) return;
    snprintf(temporary, sizeof temporary, "%s.XXXXXX", path);
    int file = mkostemp(temporary, O_CLOEXEC);
    if (file < 0) return;
    if (!write_entry(file, key, value) || rename(temporary, path) != 0) unlink(temporary);
    if (atomic_fetch_add(&untrimmed, charge) + charge < TRIM_INTERVAL) return;
    atomic_store(&untrimmed, 0);
    trim();
}
