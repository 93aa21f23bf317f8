/* Decides when a launch is worth trying to prove, and remembers the answers for a kernel's recent launches. */
#include "device/guarded/guarded.h"

#include <stdlib.h>
#include <string.h>

enum { REMEMBERED = 8 };
/* A proof takes as long as a few launches, so a small launch gets one only when it keeps coming back. */
enum { REPEATS_BEFORE_PROOF = 8, MANY_LOOPING_THREADS = 1 << 15, MANY_THREADS = 1 << 24 };

typedef struct Verdict {
    int sightings; /* 0 for an empty place */
    bool is_settled, is_proved;
} Verdict;

typedef struct Verdicts {
    size_t words;
    int oldest;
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

static bool is_large(const GuardPlan *plan, const Launch *launch) {
    uint64_t threshold = plan->may_run_long ? MANY_LOOPING_THREADS : MANY_THREADS;
    return dim3_count(launch->grid) >= divide_up(threshold, dim3_count(launch->block));
}

bool launch_is_proved(GuardedKernel *kernel, const Launch *launch, const GuardPointer *pointers) {
    const GuardPlan *plan = kernel->plan;
    if (!kernel->verdicts) {
        size_t words = guard_case_words(plan);
        kernel->verdicts = calloc(1, sizeof(Verdicts) + (REMEMBERED + 1) * words * sizeof(GuardWord));
        if (!kernel->verdicts) return false;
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
    if (!verdict->is_settled && (++verdict->sightings >= REPEATS_BEFORE_PROOF || is_large(plan, launch))) {
        verdict->is_settled = true;
        verdict->is_proved = guard_prove(plan, &question);
    }
    return verdict->is_proved;
}
