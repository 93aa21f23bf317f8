/* Loads NVRTC and nvJitLink by their full paths, so that the loader's search plays no part. */
#include "compile/libraries.h"

#include "compile/installation.h"
#include "compile/toolkit.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static Nvrtc the_nvrtc;
static Linker the_linker;
static bool nvrtc_is_loaded, linker_is_loaded;

static void *open_library(const char *path, Error *error) {
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (library) return library;
    FAIL(error, ERROR_COMPILE, "cannot load the CUDA compiler: %s", dlerror());
    HINT(error, "the toolkit is incomplete or damaged: install it again");
    return NULL;
}

static bool bind(void *library, const char *name, void *function_pointer, Error *error) {
    void *address = dlsym(library, name);
    memcpy(function_pointer, (const void *)&address, sizeof address);
    return address || FAIL(error, ERROR_COMPILE, "the CUDA toolkit has no %s: cudalua needs 12.8 or newer", name);
}

/* NVRTC asks the loader for this library by its bare name, which works anywhere once it is loaded. */
static bool open_builtins(const char *nvrtc_path, Error *error) {
    char path[PATH_MAX];
    int folder_length = (int)(strrchr(nvrtc_path, '/') - nvrtc_path);
    snprintf(path, sizeof path, "%.*s/libnvrtc-builtins.so.%d.%d", folder_length, nvrtc_path, the_nvrtc.major,
             the_nvrtc.minor);
    return open_library(path, error) != NULL;
}

static bool open_nvrtc(const Installation *installation, Error *error) {
    void *library = open_library(installation->nvrtc, error);
    if (!library) return false;
#define X(name) \
    if (!bind(library, "nvrtc" #name, (void *)&the_nvrtc.name, error)) return false;
    NVRTC_FUNCTIONS(X)
#undef X
    if (the_nvrtc.Version(&the_nvrtc.major, &the_nvrtc.minor) != NVRTC_SUCCESS ||
        the_nvrtc.GetNumSupportedArchs(&the_nvrtc.architecture_count) != NVRTC_SUCCESS ||
        the_nvrtc.architecture_count > MOST_ARCHITECTURES ||
        the_nvrtc.GetSupportedArchs(the_nvrtc.architectures) != NVRTC_SUCCESS)
        return FAIL(error, ERROR_COMPILE, "%s does not say what it can compile for", installation->nvrtc);
    the_nvrtc.is_before_12_9 = the_nvrtc.major == 12 && the_nvrtc.minor < 9;
    return open_builtins(installation->nvrtc, error);
}

static bool open_linker(const Installation *installation, Error *error) {
    if (!*installation->linker) {
        FAIL(error, ERROR_COMPILE, "the CUDA toolkit in %s has no nvJitLink library", installation->root);
        return HINT(error, "install libnvjitlink beside it");
    }
    void *library = open_library(installation->linker, error);
    if (!library) return false;
#define X(name) \
    if (!bind(library, "nvJitLink" #name, (void *)&the_linker.name, error)) return false;
    LINKER_FUNCTIONS(X)
#undef X
    return true;
}

/* Unlike pthread_once, this tries again after a failure. */
static bool load_once(bool *is_loaded, bool (*load)(const Installation *, Error *), Error *error) {
    const Installation *installation = installation_find(error);
    if (!installation) return false;
    pthread_mutex_lock(&lock);
    bool loaded = *is_loaded = *is_loaded || load(installation, error);
    pthread_mutex_unlock(&lock);
    return loaded;
}

const Nvrtc *nvrtc_load(Error *error) {
    return load_once(&nvrtc_is_loaded, open_nvrtc, error) ? &the_nvrtc : NULL;
}

const Linker *linker_load(Error *error) {
    return load_once(&linker_is_loaded, open_linker, error) ? &the_linker : NULL;
}

int nvrtc_architecture_for(const Nvrtc *nvrtc, int wanted) {
    int best = 0;
    for (int i = 0; i < nvrtc->architecture_count && nvrtc->architectures[i] <= wanted; i++)
        best = nvrtc->architectures[i];
    return best;
}

bool toolkit_describe(ToolkitInfo *info, Error *error) {
    const Installation *installation = installation_find(error);
    const Nvrtc *nvrtc = installation ? nvrtc_load(error) : NULL;
    if (nvrtc) *info = (ToolkitInfo){installation->root, nvrtc->major, nvrtc->minor};
    return nvrtc != NULL;
}
