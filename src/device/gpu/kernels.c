/* Loads and launches PTX on a GPU, as it is. Checks are the guard's business, so nothing here ever has a fault. */
#include "device/gpu/gpu.h"

#include <stdlib.h>
#include <string.h>

typedef struct GpuKernel {
    DeviceKernel base;
    CUfunction function;
    cudaKernel_t handle;
    uint32_t params_size;
    uint32_t allowed_shared; /* dynamic, as CUDA was last told */
} GpuKernel;

/* A kernel or a variable that was looked up before. */
typedef struct Symbol {
    struct Symbol *next;
    const char *name;
    bool is_kernel;
    union {
        GpuKernel kernel;
        Block block;
    };
} Symbol;

typedef struct GpuModule {
    DeviceModule base;
    cudaLibrary_t library;
    bool prints;
    Arena arena;
    Symbol *symbols;
} GpuModule;

static DeviceModule *gpu_load(Device *device, Unit *unit, bool checkable, Error *error) {
    (void)checkable;
    const Build *build = unit_build(unit, (Target){.architecture = device->architecture}, error);
    const Cubin *cubin = build ? unit_cubin(unit, device->architecture, error) : NULL;
    if (!cubin) return NULL;
    VISIT(visit, device, error);
    if (!visit.gpu) return NULL;
    GpuModule *module = calloc(1, sizeof *module);
    if (!module) {
        FAIL_NO_MEMORY(error);
        return NULL;
    }
    cudaError_t status = cudaLibraryLoadData(&module->library, cubin->bytes, NULL, NULL, 0, NULL, NULL, 0);
    if (!gpu_check(visit.gpu, status, "loading a module", error)) {
        free(module);
        return NULL;
    }
    module->base = (DeviceModule){device, unit_retain(unit)};
    module->prints = strstr(build->ptx, "vprintf") != NULL;
    return &module->base;
}

static void gpu_unload(DeviceModule *base) {
    GpuModule *module = (GpuModule *)base;
    for (Symbol *symbol = module->symbols; symbol; symbol = symbol->next)
        if (!symbol->is_kernel) device_untrack(&symbol->block);
    VISIT(visit, base->device, NULL);
    if (visit.gpu) cudaLibraryUnload(module->library);
    unit_release(base->unit);
    arena_free(&module->arena);
    free(module);
}

/* The largest block up to 256 threads that fills a multiprocessor best; a larger one only if it does better. */
static uint32_t find_best_block(const GpuKernel *kernel) {
    static const int sizes[] = {256, 128, 512, 64, 1024, 32};
    int best = (int)kernel->base.largest_block, most_threads = 0;
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        int blocks = 0;
        if (sizes[i] > (int)kernel->base.largest_block) continue;
        cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel->handle, sizes[i], 0);
        if (blocks * sizes[i] <= most_threads) continue;
        best = sizes[i];
        most_threads = blocks * sizes[i];
    }
    return (uint32_t)best;
}

static cudaError_t describe_kernel(GpuModule *module, Symbol *symbol) {
    GpuKernel *kernel = &symbol->kernel;
    struct cudaFuncAttributes attributes;
    cudaError_t status = cudaLibraryGetKernel(&kernel->handle, module->library, symbol->name);
    if (!status) status = (cudaError_t)driver.cuKernelGetFunction(&kernel->function, (CUkernel)kernel->handle);
    if (!status) status = cudaFuncGetAttributes(&attributes, kernel->handle);
    if (status) return status;
    kernel->base = (DeviceKernel){
        .module = &module->base,
        .registers = attributes.numRegs,
        .static_shared = (uint32_t)attributes.sharedSizeBytes,
        .local_bytes = (uint32_t)attributes.localSizeBytes,
        .largest_block = (uint32_t)attributes.maxThreadsPerBlock,
        .prints = module->prints,
    };
    kernel->base.best_block = find_best_block(kernel);
    kernel->allowed_shared = (uint32_t)attributes.maxDynamicSharedSizeBytes;
    size_t offset, size;
    for (size_t i = 0; cudaFuncGetParamInfo(kernel->handle, i, &offset, &size) == cudaSuccess; i++)
        kernel->params_size = (uint32_t)(offset + size);
    return cudaSuccess;
}

static cudaError_t describe_global(GpuModule *module, Symbol *symbol) {
    void *address;
    size_t size;
    cudaError_t status = cudaLibraryGetGlobal(&address, &size, module->library, symbol->name);
    if (status) status = cudaLibraryGetManaged(&address, &size, module->library, symbol->name);
    if (status) return status;
    symbol->block = (Block){.device = module->base.device, .kind = BLOCK_SYMBOL, .address = address, .size = size};
    device_track(&symbol->block);
    return cudaSuccess;
}

static Symbol *find_symbol(GpuModule *module, const char *name, bool is_kernel, Error *error) {
    for (Symbol *symbol = module->symbols; symbol; symbol = symbol->next)
        if (symbol->is_kernel == is_kernel && strcmp(symbol->name, name) == 0) return symbol;
    VISIT(visit, module->base.device, error);
    if (!visit.gpu) return NULL;
    Symbol *symbol = ARENA_NEW(&module->arena, Symbol, 1);
    if (!symbol || !(symbol->name = arena_copy_text(&module->arena, name, strlen(name)))) {
        FAIL_NO_MEMORY(error);
        return NULL;
    }
    cudaError_t status = is_kernel ? describe_kernel(module, symbol) : describe_global(module, symbol);
    if (!gpu_check(visit.gpu, status, phrase("looking up %s", name).text, error)) return NULL;
    symbol->is_kernel = is_kernel;
    symbol->next = module->symbols;
    return module->symbols = symbol;
}

static DeviceKernel *gpu_find_kernel(DeviceModule *module, const char *name, Error *error) {
    Symbol *symbol = find_symbol((GpuModule *)module, name, true, error);
    return symbol ? &symbol->kernel.base : NULL;
}

static Block *gpu_find_global(DeviceModule *module, const char *name, Error *error) {
    Symbol *symbol = find_symbol((GpuModule *)module, name, false, error);
    return symbol ? &symbol->block : NULL;
}

/* The stack is one setting for the whole context, so it only ever grows. */
static cudaError_t allow_stack(Gpu *gpu, uint32_t bytes) {
    size_t current = 0;
    pthread_mutex_lock(&gpu->opening);
    cudaError_t status = cudaDeviceGetLimit(&current, cudaLimitStackSize);
    if (!status && current < bytes) status = cudaDeviceSetLimit(cudaLimitStackSize, bytes);
    if (!status) gpu->stack = (uint32_t)MAX(current, bytes);
    pthread_mutex_unlock(&gpu->opening);
    return status;
}

static cudaError_t allow_shared(const Gpu *gpu, GpuKernel *kernel, uint32_t bytes) {
    cudaError_t status = cudaKernelSetAttributeForDevice(kernel->handle, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                                         (int)bytes, gpu->ordinal);
    if (!status) kernel->allowed_shared = bytes;
    return status;
}

static bool gpu_launch(DeviceStream *stream, const Launch *launch, Error *error) {
    VISIT(visit, stream->device, error);
    if (!visit.gpu) return false;
    GpuKernel *kernel = (GpuKernel *)launch->kernel;
    if (launch->params_size < kernel->params_size)
        return FAIL(error, ERROR_LAUNCH, "the kernel takes %u bytes of parameters, not %u", kernel->params_size,
                    launch->params_size);
    cudaError_t status = launch->stack > visit.gpu->stack ? allow_stack(visit.gpu, launch->stack) : cudaSuccess;
    if (!status && launch->shared > kernel->allowed_shared) status = allow_shared(visit.gpu, kernel, launch->shared);
    size_t size = kernel->params_size;
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): CUDA's keys are pointers */
    void *packed[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, (void *)launch->params, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                      CU_LAUNCH_PARAM_END};
    Dim3 grid = launch->grid, block = launch->block;
    if (!status)
        status = (cudaError_t)driver.cuLaunchKernel(kernel->function, grid.x, grid.y, grid.z, block.x, block.y, block.z,
                                                    launch->shared, stream->handle, NULL, size ? packed : NULL);
    if (gpu_check(visit.gpu, status, "launching a kernel", error)) return true;
    if (error->kind == ERROR_DEVICE && !stream->device->lost) error->kind = ERROR_LAUNCH;
    return false;
}

static void do_nothing(DeviceStream *stream) {
    (void)stream;
}

static bool gpu_has_fault(DeviceStream *stream) {
    (void)stream;
    return false;
}

static bool gpu_take_fault(DeviceStream *stream, Fault *fault) {
    (void)stream, (void)fault;
    return false;
}

const KernelOps gpu_kernel_ops = {
    .load = gpu_load,
    .unload = gpu_unload,
    .find_kernel = gpu_find_kernel,
    .find_global = gpu_find_global,
    .launch = gpu_launch,
    .stop = do_nothing,
    .has_fault = gpu_has_fault,
    .take_fault = gpu_take_fault,
    .forget = do_nothing,
};
