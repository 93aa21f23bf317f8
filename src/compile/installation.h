/* Where the parts of the CUDA toolkit lie. Finding them loads nothing. */
#pragma once

#include "base/error.h"

#include <limits.h>

enum { MOST_TOOLKIT_INCLUDES = 4 };

typedef struct Installation {
    char root[PATH_MAX];
    char nvrtc[PATH_MAX];
    char linker[PATH_MAX]; /* nvJitLink, or "" */
    char includes[MOST_TOOLKIT_INCLUDES][PATH_MAX];
    int include_count;
    int64_t stamp[4]; /* changes when either library is replaced */
} Installation;

const Installation *installation_find(Error *error);
bool installation_has_header(const Installation *installation, const char *path);
