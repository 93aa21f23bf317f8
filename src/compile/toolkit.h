/* The CUDA toolkit's compiler, which is looked for and loaded on first need. */
#pragma once

#include "base/error.h"

typedef struct ToolkitInfo {
    const char *directory;
    int major, minor; /* of NVRTC */
} ToolkitInfo;

/* Loads NVRTC. A missing toolkit is a `compile` error that says where it was looked for. */
bool toolkit_describe(ToolkitInfo *info, Error *error);

/* Where compiled code is kept, or NULL if there is no usable place. */
const char *cache_directory(void);
