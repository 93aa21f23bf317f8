/* Decides when a launch is worth trying to prove, and remembers the answers for a kernel's recent launches. */
#include "device/guarded/guarded.h"

#include <stdlib.h>
#include <string.h>

enum { REMEMBERED = 8 };
/* With fewer, and no loop, the checks take the GPU less time than finding a proof takes the host. */
enum { FEW_THREADS = 1 << 14 };
/* A proof takes as long as ten small launches, so a small launch is proved only when it keeps coming back. A medium one
 * is proved at once, unless the kernel's last few proofs were never used again. A huge one always is. */
enum { REPEATS_BEFORE_PROOF = 16, MOST_UNUSED_PROOFS = 4 };
static const struct {
    uint64_t medium, huge;
} threads_if_looping[] = {[false] = {1 << 20, 1 << 26}, [true] = {1 << 15, 1 << 22}};

/* A few threads that loop can make a large launch too, which only the prover can tell. So a quick attempt looks at each
 * new launch of a kernel with loops, and counts it as a medium one if a thread may run LONG_THREAD instructions. A look
 * that fails, or that took longer than the launch will, is followed by a pause of PAUSE_PER_LOOK such looks. */
enum { LONG_THREAD = 1 << 13, PAUSE_PER_LOOK = 64, THREAD_INSTRUCTIONS_PER_SECOND = 400000000 };

/* A thorough attempt may take milliseconds. A kernel's first is small beside compiling it, and is made at once. The
 * more time they have taken, the more often a launch must have come back. */
enum { REPEATS_FOR_EACH_SECOND = 250, MOST_REPEATS = 256 };

typedef struct CachedProof {
    int launches; /* 0 for an empty place */
    bool was_tried, was_tried_thoroughly;
    bool is_earned; /* the launch is large enough, or has come back often enough, to run without its checks */
    GuardProof found;
} CachedProof;

typedef struct ProofCache {
    size_t words;
    int oldest, unused_proofs;
    double seconds;   /* spent on proofs that could be thorough */
    double next_look; /* when the pause ends */
    CachedProof proofs[REMEMBERED];
    GuardWord keys[]; /* one for each proof, then the current launch's */
} ProofCache;

static atomic_bool proves_at_once;
static _Atomic uint64_t proved_launches;

void guarded_prove_at_once(bool at_once) {
    proves_at_once = at_once;
}

uint64_t guarded_proved_launches(void) {
    return proved_launches;
}

static CachedProof *find_proof(ProofCache *memory, const GuardWord *key) {
    size_t size = memory->words * sizeof *key;
    for (int age = 1; age <= REMEMBERED; age++) {
        int at = (memory->oldest + REMEMBERED - age) % REMEMBERED;
        if (memory->proofs[at].launches > 0 && memcmp(memory->keys + at * memory->words, key, size) == 0)
            return &memory->proofs[at];
    }
    int at = memory->oldest;
    memory->oldest = (at + 1) % REMEMBERED;
    memcpy(memory->keys + at * memory->words, key, size);
    memory->proofs[at] = (CachedProof){0};
    return &memory->proofs[at];
}

static bool has_threads(const Launch *launch, uint64_t count) {
    return dim3_count(launch->grid) >= count || dim3_count(launch->grid) * dim3_count(launch->block) >= count;
}

static bool deserves_proof(const GuardedKernel *kernel, const Launch *launch, int launches) {
    if (launches >= REPEATS_BEFORE_PROOF || proves_at_once) return true;
    bool loops = kernel->plan->may_run_long, were_wasted = kernel->proofs->unused_proofs >= MOST_UNUSED_PROOFS;
    return has_threads(launch, were_wasted ? threads_if_looping[loops].huge : threads_if_looping[loops].medium);
}

static bool has_long_threads(const CachedProof *proof) {
    return proof->found.work >= LONG_THREAD;
}

static bool deserves_thorough_proof(const GuardedKernel *kernel, const Launch *launch, const CachedProof *proof) {
    if (proof->launches >= MOST_REPEATS || proves_at_once) return true;
    return proof->launches > kernel->proofs->seconds * REPEATS_FOR_EACH_SECOND &&
           (has_long_threads(proof) || has_threads(launch, threads_if_looping[kernel->plan->may_run_long].medium));
}

/* Gives the seconds that it took. */
static COLD double try_proof(const GuardPlan *plan, GuardCase *question, bool is_hurried, CachedProof *proof) {
    double start = monotonic_seconds();
    question->is_hurried = is_hurried;
    proof->found = guard_prove(plan, question);
    proof->was_tried = true;
    proof->was_tried_thoroughly = !is_hurried;
    return monotonic_seconds() - start;
}

static void look_for_long_threads(const GuardedKernel *kernel, GuardCase *question, CachedProof *proof) {
    ProofCache *cache = kernel->proofs;
    if (proof->was_tried || !kernel->plan->may_run_long || monotonic_seconds() < cache->next_look) return;
    double seconds = try_proof(kernel->plan, question, true, proof);
    proof->is_earned = has_long_threads(proof);
    bool was_repaid = proof->found.holds && proof->found.work > seconds * THREAD_INSTRUCTIONS_PER_SECOND;
    if (!was_repaid) cache->next_look = monotonic_seconds() + PAUSE_PER_LOOK * seconds;
}

static bool is_final(const CachedProof *proof) {
    return proof_is_short(proof->found) || proof->was_tried_thoroughly;
}

/* Counts the launch, and makes whatever attempt it has earned by now. */
static void advance_proof(const GuardedKernel *kernel, const Launch *launch, GuardCase *question, CachedProof *proof) {
    ProofCache *cache = kernel->proofs;
    proof->launches++;
    if (!proof->is_earned && deserves_proof(kernel, launch, proof->launches)) {
        proof->is_earned = true;
        cache->unused_proofs = MIN(cache->unused_proofs + 1, MOST_UNUSED_PROOFS);
    }
    if (!proof->is_earned) look_for_long_threads(kernel, question, proof);
    if (!proof->is_earned || is_final(proof)) return;
    if (deserves_thorough_proof(kernel, launch, proof))
        cache->seconds += try_proof(kernel->plan, question, false, proof);
    else if (!proof->was_tried)
        try_proof(kernel->plan, question, true, proof);
}

GuardProof find_launch_proof(GuardedKernel *kernel, const Launch *launch, const GuardPointer *pointers) {
    const GuardPlan *plan = kernel->plan;
    if (!plan->may_run_long && !has_threads(launch, FEW_THREADS) && !proves_at_once) return (GuardProof){0};
    if (!kernel->proofs) {
        size_t words = guard_case_words(plan);
        kernel->proofs = calloc(1, sizeof(ProofCache) + (REMEMBERED + 1) * words * sizeof(GuardWord));
        if (!kernel->proofs) return (GuardProof){0};
        kernel->proofs->words = words;
    }
    GuardCase question = {.grid = {launch->grid.x, launch->grid.y, launch->grid.z},
                          .block = {launch->block.x, launch->block.y, launch->block.z},
                          .shared = launch->shared,
                          .params = launch->params,
                          .pointers = pointers,
                          .pitches = (const GuardPitch *)(pointers + plan->pointer_count)};
    GuardWord *key = kernel->proofs->keys + REMEMBERED * kernel->proofs->words;
    guard_case_key(plan, &question, key);
    CachedProof *proof = find_proof(kernel->proofs, key);
    if (proof->is_earned) kernel->proofs->unused_proofs = 0;
    if (!proof->is_earned || !is_final(proof)) advance_proof(kernel, launch, &question, proof);
    if (!proof->is_earned || !proof->found.holds) return (GuardProof){0};
    proved_launches++;
    return proof->found;
}
