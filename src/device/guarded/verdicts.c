/* Decides when a launch is worth trying to prove, and remembers the answers for a kernel's recent launches. */
#include "device/guarded/guarded.h"

#include <stdlib.h>
#include <string.h>

enum { REMEMBERED = 8 };
/* With fewer, and no loop, the checks take the GPU less time than finding a verdict takes the host. */
enum { TRIFLING_THREADS = 1 << 14 };
/* A proof takes as long as ten small launches, so one of those gets it only when it keeps coming back. One of middling
 * size gets it at once, unless the kernel's last few proofs were never used again. A huge one always does. */
enum { REPEATS_BEFORE_PROOF = 16, MOST_UNUSED_PROOFS = 4 };
static const struct {
    uint64_t middling, huge;
} threads_if_looping[] = {[false] = {1 << 20, 1 << 26}, [true] = {1 << 15, 1 << 22}};

typedef struct Verdict {
    int sightings; /* 0 for an empty place */
    bool is_settled;
    uint32_t work; /* from guard_prove */
} Verdict;

typedef struct Verdicts {
    size_t words;
    int oldest, unused_proofs;
    Verdict verdicts[REMEMBERED];
    GuardWord keys[]; /* one for each verdict, then the current launch's */
} Verdicts;

static Verdict *find_verdict(Verdicts *memory, const GuardWord *key) {
    size_t size = memory->words * sizeof *key;
    for (int age = 1; age <= REMEMBERED; age++) {
        int at = (memory->oldest + REMEMBERED - age) % REMEMBERED;
        if (memory->verdicts[at].sightings > 0 && memcmp(memory->keys + at * memory->words, key, size) == 0)
            return &memory->verdicts[at];
    }
    int at = memory->oldest;
    memory->oldest = (at + 1) % REMEMBERED;
    memcpy(memory->keys + at * memory->words, key, size);
    memory->verdicts[at] = (Verdict){0};
    return &memory->verdicts[at];
}

static bool has_threads(const Launch *launch, uint64_t count) {
    return dim3_count(launch->grid) >= count || dim3_count(launch->grid) * dim3_count(launch->block) >= count;
}

static bool deserves_proof(const GuardedKernel *kernel, const Launch *launch, int sightings) {
    if (sightings >= REPEATS_BEFORE_PROOF) return true;
    bool loops = kernel->plan->may_run_long, is_wary = kernel->verdicts->unused_proofs >= MOST_UNUSED_PROOFS;
    return has_threads(launch, is_wary ? threads_if_looping[loops].huge : threads_if_looping[loops].middling);
}

uint32_t proved_work(GuardedKernel *kernel, const Launch *launch, const GuardPointer *pointers) {
    const GuardPlan *plan = kernel->plan;
    if (!plan->may_run_long && !has_threads(launch, TRIFLING_THREADS)) return 0;
    if (!kernel->verdicts) {
        size_t words = guard_case_words(plan);
        kernel->verdicts = calloc(1, sizeof(Verdicts) + (REMEMBERED + 1) * words * sizeof(GuardWord));
        if (!kernel->verdicts) return 0;
        kernel->verdicts->words = words;
    }
    const GuardCase question = {.grid = {launch->grid.x, launch->grid.y, launch->grid.z},
                                .block = {launch->block.x, launch->block.y, launch->block.z},
                                .shared = launch->shared,
                                .params = launch->params,
                                .pointers = pointers,
                                .pitches = (const GuardPitch *)(pointers + plan->pointer_count)};
    GuardWord *key = kernel->verdicts->keys + REMEMBERED * kernel->verdicts->words;
    guard_case_key(plan, &question, key);
    Verdict *verdict = find_verdict(kernel->verdicts, key);
    int *unused = &kernel->verdicts->unused_proofs;
    if (verdict->is_settled) {
        *unused = 0;
    } else if (deserves_proof(kernel, launch, ++verdict->sightings)) {
        *unused = MIN(*unused + 1, MOST_UNUSED_PROOFS);
        verdict->is_settled = true;
        verdict->work = guard_prove(plan, &question);
    }
    return verdict->work;
}
