// Barriers with a thread count, and mbarriers, as words in shared memory. Unlike the hardware's, they can be left when
// another thread has faulted or time is up, and no misuse of them is fatal. A part of support.cu.

HELPER void pause() {
#if __CUDA_ARCH__ >= 700
    __nanosleep(20);
#endif
}

// ---- Counted barriers ----
//
// A barrier's state has three fields: the warps that have arrived, their votes, and a generation. One lane of each warp
// adds its arrival, and the last takes the arrivals and votes out again and adds a generation, which the others wait
// for. A warp that does not wait may arrive again just before that, and then belongs to the generation after.
constexpr unsigned WARP = 32, ALL_LANES = ~0U, VOTE = 1 << 8, GENERATION = 1 << 20;
constexpr unsigned SPINS_BETWEEN_POLLS = 256, SPINS_IN_DEADLOCK = 1 << 14;

// Gives the generation that ends this warp's wait.
HELPER unsigned arrive(GuardBarriers *barriers, unsigned number, unsigned warps, unsigned votes) {
    unsigned before = atomicAdd(&barriers->states[number], 1 + votes * VOTE), earlier = before % VOTE;
    if ((earlier + 1) % warps == 0) {
        votes += before % GENERATION / VOTE;
        poke(barriers->votes[number], (unsigned short)votes);
        __threadfence_block();
        atomicAdd(&barriers->states[number], GENERATION - votes * VOTE - warps);
    }
    return (before / GENERATION + earlier / warps + 1) * GENERATION;
}

// `stalled` counts the threads that wait at any barrier or have ended, and above that, how often one began to. If that
// is all of the block, and nothing changes for long, then nobody is left who could arrive.
HELPER void await(const GuardThread *thread, unsigned site, GuardBarriers *barriers, unsigned number, unsigned count,
                  unsigned generation) {
    const GuardLaunch &launch = thread->launch;
    atomicAdd(&barriers->stalled, STALL);
    for (unsigned spins = 1, idle = 0, seen = 0; (int)(peek(barriers->states[number]) - generation) < 0; spins++) {
        unsigned stalled = peek(barriers->stalled);
        idle = stalled == seen && stalled % STALL_EVENT == blockDim.x * blockDim.y * blockDim.z ? idle + 1 : 0;
        seen = stalled;
        if (idle == SPINS_IN_DEADLOCK) fail(thread, site + CHECK_DEADLOCK, count, {});
        if (spins % SPINS_BETWEEN_POLLS == 0 && must_exit(launch.watch, launch.serial, launch.timeout, launch.module, site))
            asm volatile("exit;");
        pause();
    }
    atomicSub(&barriers->stalled, 1);
    __threadfence_block();
}

// Gives the number of threads that voted yes.
ROUTINE(counted_barrier)
(const GuardThread *thread, unsigned site, GuardBarriers *barriers, unsigned number, unsigned count, unsigned part)
    ->GuardWord {
    __builtin_assume(__isShared(barriers));
    unsigned block_warps = (blockDim.x * blockDim.y * blockDim.z + WARP - 1) / WARP, generation = 0, lanes_below;
    if (count == 0 && part != BARRIER_ARRIVES) count = block_warps * WARP;
    if (count == 0 || count % WARP != 0 || count / WARP > block_warps) fail(thread, site + CHECK_BARRIER_COUNT, count, {});
    __threadfence_block();
    __syncwarp();
    unsigned lanes = __ballot_sync(ALL_LANES, true), votes = __popc(__ballot_sync(ALL_LANES, part == BARRIER_VOTES_YES));
    asm("mov.u32 %0, %%lanemask_lt;" : "=r"(lanes_below));
    if (!(lanes & lanes_below)) generation = arrive(barriers, number, count / WARP, votes);
    generation = __shfl_sync(lanes, generation, __ffs(lanes) - 1);
    if (part == BARRIER_ARRIVES) return 0;
    await(thread, site, barriers, number, count, generation);
    return peek(barriers->votes[number]);
}

// ---- mbarriers ----
//
// The kernel's own 8 bytes hold two words: a parity and a pending count, then a mark and the expected count. The last
// arrival of a phase flips the parity and refills the pending count, which is kept BIAS too high so that too many
// arrivals cannot borrow from the parity. A state is a parity and, in its low half, a pending count.
//
// These routines run in a pipeline's inner loop, so they must be small enough to save no registers on the stack. That
// is why they leave the report of a mistake to their caller. `barrier` is an address in shared memory.
#if __CUDA_ARCH__ >= 800
constexpr unsigned PARITY = 1U << 31, BIAS = 1 << 30, MARK_UNIT = 1 << 20, MARK = 0xba7;
constexpr unsigned NAP = 64; // nanoseconds

struct Mbarrier {
    unsigned parity_and_pending, mark_and_expected;
};

HELPER Mbarrier &mbarrier_at(unsigned barrier) {
    return *(Mbarrier *)__cvta_shared_to_generic(barrier);
}

HELPER bool is_initialised(unsigned barrier) {
    return peek(mbarrier_at(barrier).mark_and_expected) / MARK_UNIT == MARK;
}

HELPER GuardWord mistake(unsigned check) {
    return MBARRIER_MISTAKE | check;
}

ROUTINE(mbarrier_init)(unsigned barrier, unsigned count)->GuardWord {
    if (count == 0 || count >= MARK_UNIT) return mistake(CHECK_MBARRIER_COUNT);
    poke(mbarrier_at(barrier).parity_and_pending, BIAS + count);
    poke(mbarrier_at(barrier).mark_and_expected, MARK * MARK_UNIT + count);
    return 0;
}

ROUTINE(mbarrier_invalidate)(unsigned barrier)->GuardWord {
    if (!is_initialised(barrier)) return mistake(CHECK_MBARRIER_UNSET);
    poke(mbarrier_at(barrier).mark_and_expected, 0U);
    return 0;
}

// Takes `count` from the pending count, as a release, and gives the word as it was.
HELPER unsigned subtract_pending(unsigned barrier, unsigned count) {
    unsigned before;
    asm volatile("atom.release.cta.shared.add.u32 %0, [%1], %2;" : "=r"(before) : "r"(barrier), "r"(-count) : "memory");
    return before;
}

// Atomics on one address run one lane at a time. So if a whole warp is here with the same barrier and count, its last
// lane subtracts for all, and each works out what it would have found had they gone in order. __syncwarp puts the other
// lanes' earlier writes before that release.
HELPER unsigned subtract_pending_together(unsigned barrier, unsigned count) {
    int agree = false;
    if (__activemask() == ALL_LANES) __match_all_sync(ALL_LANES, (GuardWord)count << 32 | barrier, &agree);
    if (!agree) return subtract_pending(barrier, count);
    unsigned lane, before = 0;
    asm("mov.u32 %0, %%laneid;" : "=r"(lane));
    __syncwarp();
    if (lane == WARP - 1) before = subtract_pending(barrier, WARP * count);
    return __shfl_sync(ALL_LANES, before, WARP - 1) - lane * count;
}

// Gives a state. Only atomics change the first word, so a thread that acquires the new parity is ordered after every
// arrival of the phase, not just the last.
ROUTINE(mbarrier_arrive)(unsigned barrier, unsigned count, unsigned drops)->GuardWord {
    Mbarrier &words = mbarrier_at(barrier);
    if (!is_initialised(barrier)) return mistake(CHECK_MBARRIER_UNSET);
    if (count >= MARK_UNIT) return mistake(CHECK_MBARRIER_COUNT);
    if (count == 0) {
        unsigned word = peek(words.parity_and_pending);
        return (GuardWord)(word / PARITY) << 32 | (word % PARITY - BIAS);
    }
    if (drops) atomicSub(&words.mark_and_expected, count);
    unsigned before = subtract_pending_together(barrier, count), pending = before % PARITY - BIAS;
    if ((int)pending < (int)count) return mistake(CHECK_MBARRIER_ARRIVALS);
    if (pending == count) {
        // The expected count must be read after the drops of all the earlier arrivals.
        asm volatile("fence.acq_rel.cta;" ::: "memory");
        atomicAdd(&words.parity_and_pending, PARITY + peek(words.mark_and_expected) % MARK_UNIT);
    }
    return (GuardWord)(before / PARITY) << 32 | pending;
}

// Gives whether the phase of that parity is over, after at most that many looks. Warps that nap here leave the
// multiprocessor to those that they wait for, which they would not by spinning in the kernel's own, longer loop.
ROUTINE(mbarrier_test)(unsigned barrier, unsigned parity, unsigned looks)->GuardWord {
    if (!is_initialised(barrier)) return mistake(CHECK_MBARRIER_UNSET);
#pragma unroll 1
    for (; looks > 0; looks--) {
        unsigned word;
        asm volatile("ld.acquire.cta.shared.u32 %0, [%1];" : "=r"(word) : "r"(barrier) : "memory");
        if (word / PARITY != parity % 2) return true;
        __nanosleep(NAP);
    }
    return false;
}
#endif
