/* Finds the devices once for the whole process. */
#include "device/registry/registry.h"

#include "device/cpu/cpu.h"
#include "device/guarded/adapter.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static GpuSurvey survey;
static Device cpu;

static void find_gpus(void) {
    gpu_survey(&survey);
    for (int i = 0; i < survey.count; i++) survey.gpus[i]->index = i;
}

const GpuSurvey *registry_gpus(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_gpus);
    return &survey;
}

static DeviceModule *(*load_on_cpu)(Device *, Unit *, bool, Error *);

static DeviceModule *assemble_and_load(Device *device, Unit *unit, bool checkable, Error *error) {
    return unit_cubin(unit, device->architecture, error) ? load_on_cpu(device, unit, checkable, error) : NULL;
}

/* This is how code is tested for a GPU that is not at hand: the cpu runs its PTX, and assembles all that it loads. */
static void imitate_architecture(const char *name) {
    static KernelOps assembling;
    assembling = *cpu.executor;
    load_on_cpu = assembling.load;
    assembling.load = assemble_and_load;
    cpu.kernels = cpu.executor = &assembling;
    cpu.architecture = (int)strtol(name, NULL, 10);
}

static void make_cpu(void) {
    cpu_device_init(&cpu);
    cpu.index = MOST_GPUS;
    const char *architecture = getenv("CUDALUA_TEST_ARCHITECTURE");
    if (architecture) imitate_architecture(architecture);
    /* This is how the guard is tested where there is no GPU. */
    const char *guard = getenv("CUDALUA_TEST_GUARD");
    if (guard && strcmp(guard, "1") == 0) cpu.kernels = &guarded_kernel_ops;
}

Device *registry_cpu(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_cpu);
    return &cpu;
}

Device *registry_find(const char *id, Error *error) {
    if (strcmp(id, "cpu") == 0) return registry_cpu();
    const GpuSurvey *found = registry_gpus();
    Phrase known = {""};
    for (int i = 0; i < found->count; i++) {
        if (strcmp(id, found->gpus[i]->id) == 0) return found->gpus[i];
        phrase_add(&known, "\"%s\", ", found->gpus[i]->id);
    }
    FAIL(error, ERROR_DEVICE, "there is no device \"%.64s\"", id);
    if (found->count == 0) HINT(error, "no GPU can be used: %s", found->absence.text);
    HINT(error, "use one of these: %s\"cpu\"", known.text);
    return NULL;
}

Device *registry_gpu_for_pinning(Device *current) {
    Device *gpu = current;
    if (!gpu || gpu->is_host) gpu = registry_gpus()->count > 0 ? survey.gpus[0] : NULL;
    return gpu && !gpu->lost && !gpu->inherited ? gpu : NULL;
}

static void explain_fallback(void) {
    print_message("cudalua: using the cpu device, because %s\n", survey.absence.text);
}

Device *registry_first(Error *error) {
    const char *wanted = getenv("CUDALUA_DEVICE");
    if (wanted && *wanted) {
        Device *device = registry_find(wanted, error);
        if (!device) HINT(error, "the name came from the environment variable CUDALUA_DEVICE");
        return device;
    }
    if (registry_gpus()->count > 0) return survey.gpus[0];
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, explain_fallback);
    return registry_cpu();
}
