/* What the parts of the guarded device share. */
#pragma once

#include "device/guarded/adapter.h"
#include "guard/guard.h"

typedef struct GuardedKernel {
    DeviceKernel base;
    const char *symbol;
    DeviceKernel *plain, *variants[VARIANT_COUNT]; /* the executor's; a variant is NULL until it has been found */
    const GuardPlan *plan;                         /* NULL if the module has no guard */
    struct ProofCache *proofs;                     /* of recent launches; made on first need */
    struct GuardedKernel *next;
} GuardedKernel;

typedef struct GuardedModule {
    DeviceModule base;
    DeviceModule *loaded;              /* the executor's, with the plain kernels and their variants */
    DeviceModule *late[VARIANT_COUNT]; /* for each deferred variant, a further copy, once it is needed */
    Arena arena;
    Guard *guard; /* NULL if it is not checkable, or if `why_unguarded` says why none could be made */
    const char *why_unguarded;
    const PtxProgram *program;
    const DebugInfo *debug;
    GuardedKernel *kernels;
    uint32_t id; /* names it in a GuardReport */
    struct GuardedModule *next;
} GuardedModule;

/* module.c */
DeviceModule *guarded_load(Device *device, Unit *unit, bool checkable, Error *error);
void guarded_unload(DeviceModule *base);
DeviceKernel *guarded_find_kernel(DeviceModule *base, const char *symbol, Error *error);
Block *guarded_find_global(DeviceModule *base, const char *symbol, Error *error);
/* One of those that the kernel's plan has a symbol for. */
DeviceKernel *guarded_find_variant(GuardedKernel *kernel, GuardVariant variant, Error *error);
/* Brings the constants of a deferred variant up to date. */
bool guarded_copy_constants(DeviceStream *stream, const GuardedKernel *kernel, GuardVariant variant, Error *error);
/* NULL once it has been unloaded. */
const GuardedModule *guarded_module_numbered(uint32_t id);

/* support.c: the routines of support.cu. The program lives as long as `*unit`, which the caller releases. */
const PtxProgram *guarded_support(int architecture, Unit **unit, Error *error);

/* A table in device memory, with the host's copy of what it holds. */
typedef struct Mirror {
    Block *block;
    Text held, next; /* of GuardEntry or GuardTexture */
} Mirror;

/* DeviceStream.watch, made by the stream's first checked launch. */
typedef struct Watch {
    Block *state; /* a GuardWatch */
    volatile GuardFlags *flags;
    GuardLinks links; /* as the device has them */
    Mirror bindings, blocks, textures;
    bool knows_blocks;
    uint64_t generation; /* of the device's blocks, when they were listed */
    uint64_t printing;   /* the latest launch that may have printed since the stream was idle, or 0 */
    uint64_t missed;     /* a checked launch in which the executor itself saw a fault, or 0 */
    GuardFaults fetched; /* from the device; its slots are cleared as they are handed on */
} Watch;

/* watch.c */
Watch *watch_open(DeviceStream *stream, Error *error);
void watch_close(DeviceStream *stream);
/* Brings up to date all that this launch will read through its watch. */
bool watch_prepare(DeviceStream *stream, const GuardPlan *plan, const Launch *launch, Error *error);
/* On an idle stream: fetches and clears the record of a fault. */
bool watch_take_faults(DeviceStream *stream, GuardFaults *faults, Error *error);

/* Mapped memory stays shared across a fork, so a child must neither read nor write its parent's flags. */
static inline Watch *own_watch(const DeviceStream *stream) {
    return stream->device->inherited ? NULL : stream->watch;
}

static inline bool span_is_pitched(const Span *span) {
    return span->rows > 1 && span->width > 0 && span->pitch != span->width;
}

static inline GuardWord binding_tag(const Launch *launch, int index) {
    return (GuardWord)index * TAG_KINDS + (span_is_pitched(&launch->bindings[index].span) ? TAG_ROW : TAG_BINDING);
}

/* proofs.c: `pointers` is followed by the pitches, and the plan's `provable` is set. Gives what guard_prove
 * does, or a proof that does not hold if the launch is not worth one. */
GuardProof find_launch_proof(GuardedKernel *kernel, const Launch *launch, const GuardPointer *pointers);

/* describe.c */
void guarded_describe(const GuardSlot *slot, Fault *fault);
bool guarded_refuse(const GuardedKernel *kernel, Error *error);
