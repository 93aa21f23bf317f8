/* Looks for the toolkit that the build used, and then for another of the same major version. */
#include "compile/installation.h"

#include "base/text.h"

#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#ifdef __aarch64__
#define TARGET "targets/sbsa-linux"
#define MULTIARCH "aarch64-linux-gnu"
#else
#define TARGET "targets/x86_64-linux"
#define MULTIARCH "x86_64-linux-gnu"
#endif

enum { MAJOR_VERSION = CUDART_VERSION / 1000 };

/* Those of NVIDIA's installer and CUDA 13's wheels, of conda, of Debian, and of CUDA 12's wheels. */
static const char *const library_folders[] = {
    "lib64", "lib", (TARGET "/lib"), ("lib/" MULTIARCH), "cuda_nvrtc/lib", "nvjitlink/lib", NULL};
static const char *const header_folders[] = {"include",
                                             "include/cccl",
                                             (TARGET "/include"),
                                             (TARGET "/include/cccl"),
                                             "cuda_runtime/include",
                                             "cuda_cccl/include",
                                             "cuda_nvcc/include",
                                             "curand/include",
                                             NULL};
/* One header of each part that may have a folder to itself. */
static const char *const marker_headers[MOST_TOOLKIT_INCLUDES] = {"cuda_fp16.h", "cuda/std/cstdint", "crt/mma.h",
                                                                  "curand_kernel.h"};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Installation installed;
static bool is_found;

static bool join(char path[PATH_MAX], const char *folder, const char *name) {
    return snprintf(path, PATH_MAX, "%s/%s", folder, name) < PATH_MAX;
}

static bool find_folder(char folder[PATH_MAX], const char *const *choices, const char *name, struct stat *status) {
    for (char path[PATH_MAX]; *choices; choices++)
        if (join(folder, installed.root, *choices) && join(path, folder, name) && stat(path, status) == 0) return true;
    return false;
}

static bool find_library(char path[PATH_MAX], const char *stem, int64_t stamp[2]) {
    char folder[PATH_MAX];
    struct stat status;
    Phrase name = phrase("lib%s.so.%d", stem, MAJOR_VERSION);
    if (!find_folder(folder, library_folders, name.text, &status)) return false;
    stamp[0] = status.st_size;
    stamp[1] = status.st_mtime;
    return join(path, folder, name.text);
}

static void add_include(const char *marker) {
    struct stat status;
    char *folder = installed.includes[installed.include_count];
    if (!find_folder(folder, header_folders, marker, &status)) return;
    for (int i = 0; i < installed.include_count; i++)
        if (strcmp(installed.includes[i], folder) == 0) return;
    installed.include_count++;
}

static bool try_root(const char *root, Error *error) {
    if (!root || !*root) return false;
    if (!realpath(root, installed.root) || !find_library(installed.nvrtc, "nvrtc", installed.stamp))
        return HINT(error, "it is not in %s", root);
    find_library(installed.linker, "nvJitLink", installed.stamp + 2);
    for (int i = 0; i < MOST_TOOLKIT_INCLUDES; i++) add_include(marker_headers[i]);
    return true;
}

/* `make demo` puts a toolkit in the build folder, which may have moved with this module. */
static bool try_beside_module(Error *error) {
    Dl_info module;
    char root[PATH_MAX];
    const char *slash = dladdr(&installed, &module) ? strrchr(module.dli_fname, '/') : NULL;
    if (!slash) return false;
    snprintf(root, sizeof root, "%.*s/../toolkit/cuda", (int)(slash - module.dli_fname), module.dli_fname);
    return try_root(root, error);
}

static bool search(Error *error) {
    static const char *const variables[] = {"CUDA_DIR", "CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"};
    FAIL(error, ERROR_COMPILE, "cannot find the compiler of CUDA %d (libnvrtc.so.%d)", MAJOR_VERSION, MAJOR_VERSION);
    if (try_root(CUDALUA_TOOLKIT, error) || try_beside_module(error)) return true;
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        if (try_root(getenv(variables[i]), error)) return true;
    if (try_root(phrase("/usr/local/cuda-%d", MAJOR_VERSION).text, error) || try_root("/usr/local/cuda", error) ||
        try_root("/opt/cuda", error) || try_root("/usr", error))
        return true;
    return HINT(error, "set CUDA_DIR to the folder of a CUDA %d toolkit, or build cudalua again", MAJOR_VERSION);
}

const Installation *installation_find(Error *error) {
    Error search_error;
    pthread_mutex_lock(&lock);
    bool found = is_found = is_found || search(&search_error);
    pthread_mutex_unlock(&lock);
    if (!found) *error = search_error;
    return found ? &installed : NULL;
}

bool installation_has_header(const Installation *installation, const char *path) {
    for (int i = 0; i < installation->include_count; i++) {
        size_t length = strlen(installation->includes[i]);
        if (strncmp(path, installation->includes[i], length) == 0 && path[length] == '/') return true;
    }
    return false;
}
