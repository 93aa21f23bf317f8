/* Judges one lane's access against the stamps of its cells, and records it: see races.h. Three things that are races by
 * the letter are let pass, because correct kernels rely on them: threads that all store the same value, as in
 * `found = 1`; volatile accesses within a warp; and a plain store that gives back a lock.
 *
 * Where a stamp goes. A SILENT store is kept as its cell's write only while nothing has changed that cell, and
 * otherwise among the two other accesses. So is an earlier write, when a strong or same-value one takes its place. */
#include "interp/observers/races/races.h"
#include "interp/observers/suspicion.h"

/* The threads of one warp that have stored the same value in one place since the last barrier. */
typedef struct SameValue {
    Lanes lanes;
    uint64_t barrier;
} SameValue;

static uint32_t stamp_thread(Stamp stamp) {
    return stamp & THREAD_MASK;
}

static Access stamp_access(Stamp stamp) {
    return stamp >> ACCESS_SHIFT & 3;
}

static bool is_volatile(Stamp stamp) {
    return stamp & STRONG && stamp_access(stamp) != ACCESS_ATOMIC;
}

static Moment moment_of(const RaceCheck *check, Stamp stamp) {
    const Worker *worker = check->listener->worker;
    uint64_t time = stamp >> TIME_SHIFT;
    return (Moment){stamp >= check->floor ? worker->block->index : order_block_at(check->listener, time), time,
                    stamp_thread(stamp)};
}

static bool precedes(const RaceCheck *check, Stamp earlier, Stamp stamp) {
    return is_settled(check, earlier, stamp) ||
           order_precedes(check->listener, moment_of(check, earlier), stamp % WARP_SIZE);
}

/* Volatile code in one warp counts on its lanes keeping step, as they do here. */
static bool may_race(const RaceCheck *check, Stamp earlier, Stamp stamp) {
    if (earlier & stamp & STRONG) return false;
    if ((is_volatile(earlier) || is_volatile(stamp)) && is_same_warp(check, earlier, stamp)) return false;
    return !precedes(check, earlier, stamp);
}

static Fault pair_fault(const RaceCheck *check, FaultKind kind, Stamp earlier, Stamp stamp) {
    const Worker *worker = check->listener->worker;
    unsigned lane = stamp % WARP_SIZE;
    Moment moment = moment_of(check, earlier);
    Fault fault = finding(worker, kind, check->op, lane, "%s", "");
    Route route = route_of(check->listener, earlier);
    fault.other = actor_at(worker, route.site, moment.block, moment.thread, stamp_access(earlier));
    fault.other.caller = site_location(worker->grid->image, route.caller);
    fault.region = region_of(check->part->area, check->part->offsets[lane], access_size(check->op));
    return fault;
}

static unsigned differing_axes(Dim3 a, Dim3 b) {
    return (a.x != b.x) | (a.y != b.y) << 1 | (a.z != b.z) << 2;
}

/* A kernel that reads no index at all means every thread to do the same. */
static const char *unread_index(const KernelEntry *entry, const Actor *a, const Actor *b) {
    static const char *const names[] = {"threadIdx.x", "threadIdx.y", "threadIdx.z",
                                        "blockIdx.x",  "blockIdx.y",  "blockIdx.z"};
    unsigned differing = differing_axes(a->thread, b->thread) | differing_axes(a->block, b->block) << 3;
    return differing && entry->indices_read && !(differing & entry->indices_read) ? names[__builtin_ctz(differing)]
                                                                                  : NULL;
}

static bool report(const RaceCheck *check, Stamp earlier, Stamp stamp) {
    Worker *worker = check->listener->worker;
    if (suspects(worker, FAULT_RACE)) return true;
    *worker->fault = pair_fault(check, FAULT_RACE, earlier, stamp);
    worker->fault->lacks_fence = block_order(check->listener)->has_polled && is_load(check->op) &&
                                 stamp_access(earlier) == ACCESS_WRITE &&
                                 moment_of(check, earlier).block != worker->block->index;
    worker->fault->unread_index = unread_index(worker->grid->entry, &worker->fault->actor, &worker->fault->other);
    worker->halted = true;
    return suspicion_begin(worker);
}

static bool warn_of_pair(const RaceCheck *check, FaultKind kind, Stamp earlier, Stamp stamp) {
    Worker *worker = check->listener->worker;
    if (is_first_finding(worker, &((RaceDetector *)check->listener->state)->told, kind, check->op))
        give_warning(worker, pair_fault(check, kind, earlier, stamp));
    return !worker->halted;
}

/* Whether only a shuffle or a vote (an "exchange", no kin of atomicExch) orders `write` before this access, which earns
 * a warning. Earlier reads are not asked about: the shuffle usually needs their value, so they are over. */
static bool rests_on_exchange(const RaceCheck *check, Stamp write, Stamp stamp) {
    return !is_settled(check, write, stamp) && is_same_warp(check, write, stamp) && !((write | stamp) & STRONG) &&
           !(write & SILENT) && order_rests_on_exchange(check->listener, moment_of(check, write), stamp % WARP_SIZE);
}

/* `atomicExch(p, *p + 1)` loses an update if another thread has changed *p, or is about to by the same line. */
static bool check_exchanged_read(const RaceCheck *check, const Page *page, size_t cell, Stamp stamp) {
    Stamp write = stamp_in(page, PLANE_WRITE, cell), read = stamp_in(page, PLANE_FIRST, cell);
    if (write & STRONG && !precedes(check, write, stamp)) return warn_of_pair(check, FAULT_LOST_UPDATE, write, stamp);
    bool is_same_line = route_of(check->listener, read).site == route_of(check->listener, stamp).site;
    return !is_same_line || precedes(check, read, stamp) || warn_of_pair(check, FAULT_LOST_UPDATE, read, stamp);
}

/* Keeps a read. It replaces the first if that is in the past for this whole warp, and otherwise becomes the second,
 * unless that would leave both to one warp, which a __syncwarp could then hide. */
static bool remember(const RaceCheck *check, Page *page, size_t cell, Stamp stamp) {
    Stamp *firsts = shadow_plane(check, page, PLANE_FIRST);
    if (!firsts) return false;
    Stamp first = firsts[cell], second = stamp_in(page, PLANE_SECOND, cell);
    bool has_met = is_same_warp(check, first, stamp) && first >> TIME_SHIFT < warp_order(check->listener)->met.synced;
    if (is_settled(check, first, stamp) || has_met) {
        firsts[cell] = stamp;
        return true;
    }
    if (is_same_warp(check, first, stamp) && !is_settled(check, second, stamp) && !is_same_warp(check, second, stamp))
        return true;
    Stamp *seconds = shadow_plane(check, page, PLANE_SECOND);
    if (seconds) seconds[cell] = stamp;
    return seconds != NULL;
}

static uint64_t same_value_key(const RaceCheck *check, unsigned lane, uint32_t thread) {
    return ((uintptr_t)check->part->memory->bytes + place_of(check->part, lane)) * MOST_WARPS + thread / WARP_SIZE;
}

static bool note_same_value(const RaceCheck *check, unsigned lane, uint32_t thread) {
    Worker *worker = check->listener->worker;
    SameValue *same = table_claim(&((RaceDetector *)check->listener->state)->same_value, &worker->arena,
                                  same_value_key(check, lane, thread), sizeof *same);
    if (!same) return halt_out_of_memory(worker);
    if (same->barrier != block_order(check->listener)->barrier)
        *same = (SameValue){0, block_order(check->listener)->barrier};
    same->lanes |= lane_bit(thread % WARP_SIZE);
    return true;
}

static bool stored_same_value(const RaceCheck *check, Stamp stamp) {
    const SameValue *same = table_find(&((RaceDetector *)check->listener->state)->same_value,
                                       same_value_key(check, stamp % WARP_SIZE, stamp_thread(stamp)));
    return same && same->barrier == block_order(check->listener)->barrier && has_lane(same->lanes, stamp % WARP_SIZE);
}

static bool check_read(const RaceCheck *check, Page *page, size_t cell, Stamp stamp) {
    Stamp write = stamp_in(page, PLANE_WRITE, cell);
    if (!(write & SILENT) && may_race(check, write, stamp) && !stored_same_value(check, stamp))
        return report(check, write, stamp);
    if (rests_on_exchange(check, write, stamp) && !stored_same_value(check, stamp) &&
        !warn_of_pair(check, FAULT_EXCHANGE_ORDER, write, stamp))
        return false;
    if (check->op->feeds_exchange && !check_exchanged_read(check, page, cell, stamp)) return false;
    return remember(check, page, cell, stamp);
}

/* A store of the value that is already there races with nothing before it, since either order gives the same. Like a
 * read, it does race with a later, different value.
 *
 * If it comes after the write that put the value there, that write stays, for it is the one with which reads race.
 * If the two are unordered it takes the write's place, and the write is kept as one of the cell's other accesses. Each
 * thread that took part is then noted, and may read the value back: it would see the same whichever store came last. */
static bool check_same_value(const RaceCheck *check, Page *page, size_t cell, Stamp stamp) {
    Stamp *write = &page->planes[PLANE_WRITE][cell], earlier = *write;
    bool is_ordered = precedes(check, earlier, stamp);
    if (is_ordered && !is_spent(check, earlier)) return remember(check, page, cell, stamp);
    *write = stamp | (is_spent(check, earlier) ? SILENT : 0);
    if (is_ordered) return true;
    bool is_own_blocks = earlier >= check->floor;
    if (!(*write & SILENT) && !(earlier & stamp & STRONG)) {
        if (!note_same_value(check, stamp % WARP_SIZE, stamp_thread(stamp))) return false;
        if (is_own_blocks && !note_same_value(check, stamp % WARP_SIZE, stamp_thread(earlier))) return false;
    }
    if (is_own_blocks) return remember(check, page, cell, earlier);
    Stamp *firsts = shadow_plane(check, page, PLANE_FIRST);
    if (firsts) firsts[cell] = earlier;
    return firsts != NULL;
}

/* A plain write that races with nothing comes after all of the cell's accesses, and stands for them from now on. */
static bool check_write(const RaceCheck *check, Page *page, size_t cell, Stamp stamp) {
    for (Plane plane = 0; plane < PLANE_COUNT; plane++) {
        Stamp earlier = stamp_in(page, plane, cell);
        if (may_race(check, earlier, stamp)) return report(check, earlier, stamp);
    }
    Stamp *write = &page->planes[PLANE_WRITE][cell], earlier = *write;
    if (rests_on_exchange(check, earlier, stamp) && !warn_of_pair(check, FAULT_EXCHANGE_ORDER, earlier, stamp))
        return false;
    *write = stamp;
    if (!(stamp & STRONG)) {
        for (Plane plane = PLANE_FIRST; plane < PLANE_COUNT; plane++)
            if (page->planes[plane]) page->planes[plane][cell] = 0;
        return true;
    }
    /* The strong writes that follow do not race with this one, but may with the plain one before it. */
    if (!earlier || earlier & STRONG) return true;
    Stamp *firsts = shadow_plane(check, page, PLANE_FIRST);
    if (firsts) firsts[cell] = earlier;
    return firsts != NULL;
}

/* `fence; *lock = 0` gives back a lock that was taken with an atomic, so it counts as volatile. */
static bool is_unlock(const RaceCheck *check, const Page *page, size_t cell, unsigned lane) {
    return has_lane(warp_order(check->listener)->just_fenced, lane) &&
           stamp_access(stamp_in(page, PLANE_WRITE, cell)) == ACCESS_ATOMIC;
}

bool races_check_cell(const RaceCheck *check, Page *page, size_t cell, Stamp stamp, bool changed) {
    if (!changed && check->op->kind != OP_STORE) return check_read(check, page, cell, stamp);
    return shadow_plane(check, page, PLANE_WRITE) &&
           (changed ? check_write : check_same_value)(check, page, cell, stamp);
}

bool races_check_lane(const RaceCheck *check, unsigned lane, bool changed) {
    const Op *op = check->op;
    size_t at = place_of(check->part, lane);
    uint64_t channel = (uintptr_t)check->part->memory->bytes + at;
    Page *page = &check->pages[at / PAGE_BYTES];
    if (!shadow_refine(check, page)) return false;
    size_t first = at % PAGE_BYTES >> cell_shift(page->split),
           end = first + ((size_t)1 << (page->split - check->split));
    bool writes = op->kind == OP_STORE || changed;
    Stamp stamp = (check->stamp + lane) | (op->kind == OP_STORE && is_unlock(check, page, first, lane) ? STRONG : 0);
    if (op->is_strong && op->kind != OP_STORE && launch_order(check->listener)->release_count &&
        !order_acquire(check->listener, lane, channel))
        return false;

    for (size_t cell = first; cell < end; cell++)
        if (!races_check_cell(check, page, cell, stamp, changed)) return false;
    bool releases = stamp & STRONG && !is_load(op) && (writes || op->detail != COMBINE_CAS);
    return !releases || order_release(check->listener, lane, channel);
}
