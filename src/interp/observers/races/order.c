/* Happens-before, from barriers and from a fence followed by a strong write that another thread's strong read sees.
 * The reader needs no fence of its own: NVIDIA's last-block reduction has none. */
#include "interp/observers/races/order.h"

/* A thread's further releases after one fence are logged once, as if through every address. */
enum { RELEASES_PER_FENCE = 4, EVERY_CHANNEL = 0 };

typedef struct ThreadOrder {
    uint64_t fenced[SCOPE_COUNT];
    uint64_t last_fence, last_channel; /* of its latest release */
    int releases;                      /* since that fence */
    SeenReleases known;
} ThreadOrder;

typedef struct Turn {
    uint64_t time, block; /* the time is first, for count_up_to */
} Turn;

/* It publishes what the thread, its warp and its block did before these times, to readers in each scope. */
typedef struct Release {
    uint64_t time, channel, block; /* the time is first, for count_up_to */
    uint32_t thread;
    struct Published {
        uint64_t thread, warp, block;
    } before[SCOPE_COUNT];
} Release;

static void learn(SeenReleases *known, uint64_t channel, uint64_t time) {
    known->latest = MAX(known->latest, time);
    if (time <= known->any) return;
    struct SeenUpTo *oldest = known->facts;
    for (struct SeenUpTo *fact = known->facts; fact < known->facts + known->count; fact++) {
        if (fact->channel == channel) {
            fact->time = MAX(fact->time, time);
            return;
        }
        if (fact->time < oldest->time) oldest = fact;
    }
    if (known->count < MOST_FACTS) {
        known->facts[known->count++] = (struct SeenUpTo){channel, time};
        return;
    }
    known->any = MAX(known->any, MIN(oldest->time, time));
    if (time > oldest->time) *oldest = (struct SeenUpTo){channel, time};
}

static void learn_all(SeenReleases *known, const SeenReleases *from) {
    if (!from->latest) return;
    known->any = MAX(known->any, from->any);
    known->latest = MAX(known->latest, from->latest);
    for (int i = 0; i < from->count; i++) learn(known, from->facts[i].channel, from->facts[i].time);
}

static bool has_seen(const SeenReleases *known, const Release *release) {
    if (release->time <= (release->channel == EVERY_CHANNEL ? known->latest : known->any)) return true;
    for (int i = 0; i < known->count; i++)
        if (known->facts[i].channel == release->channel && known->facts[i].time >= release->time) return true;
    return false;
}

void order_start_block(Listener *listener, uint64_t index) {
    (void)index;
    BlockOrder *order = block_order(listener);
    uint64_t now = ++launch_order(listener)->now;
    *order = (BlockOrder){.started = now, .barrier = now, .threads = order->threads};
    for (int i = 0; i < listener->worker->grid->warp_count; i++)
        order->warps[i].met.partial_count = order->warps[i].promised.partial_count = order->warps[i].just_fenced = 0;
}

void order_resume_block(Listener *listener, uint64_t index) {
    (void)index;
    block_order(listener)->resumed = ++launch_order(listener)->now;
    block_order(listener)->is_listed = false;
}

bool order_list_turn(Listener *listener) {
    LaunchOrder *order = launch_order(listener);
    Turn turn = {block_order(listener)->resumed, listener->worker->block->index};
    if (!ARENA_APPEND(&listener->worker->arena, order->turns, order->turn_count, turn))
        return halt_out_of_memory(listener->worker);
    return block_order(listener)->is_listed = true;
}

uint64_t order_block_at(const Listener *listener, uint64_t time) {
    if (time >= block_order(listener)->resumed) return listener->worker->block->index;
    const LaunchOrder *order = launch_order(listener);
    size_t begun = count_up_to(time, order->turns, order->turn_count, sizeof(Turn));
    return order->turns[begun > 0 ? begun - 1 : 0].block;
}

/* Most launches have no fence, and never need these. */
static ThreadOrder *threads_of(Listener *listener) {
    BlockOrder *order = block_order(listener);
    size_t count = (size_t)listener->worker->grid->warp_count * WARP_SIZE;
    if (order->has_threads) return order->threads;
    if (order->threads) memset(order->threads, 0, count * sizeof *order->threads);
    if (!order->threads) order->threads = ARENA_NEW(&listener->worker->arena, ThreadOrder, count);
    order->has_threads = order->threads || halt_out_of_memory(listener->worker);
    return order->threads;
}

void order_barrier(Listener *listener, const Barrier *barrier) {
    if (barrier->expected) return;
    BlockOrder *order = block_order(listener);
    order->barrier = ++launch_order(listener)->now;
    for (uint32_t thread = 0; order->has_news && thread < listener->worker->grid->thread_count; thread++) {
        SeenReleases *known = &order->threads[thread].known;
        learn_all(&order->known, known);
        known->count = 0;
        known->any = known->latest = 0;
    }
    order->has_news = false;
}

static void share_knowledge(ThreadOrder *threads, Lanes lanes) {
    SeenReleases common = {0};
    EACH_LANE(lane, lanes) learn_all(&common, &threads[lane].known);
    if (common.latest) EACH_LANE(lane, lanes) threads[lane].known = common;
}

/* A repeat takes the place of the same lanes' last meeting, unless some of them have met others since. */
static struct PartialSync *next_partial(Meetings *order, Lanes lanes) {
    int latest = order->partial_count - 1;
    while (latest >= 0 && !(order->partial[latest].lanes & lanes)) latest--;
    if (latest >= 0 && order->partial[latest].lanes == lanes) return &order->partial[latest];
    if (order->partial_count == MOST_PARTIAL_SYNCS) {
        order->synced = MAX(order->synced, order->partial[0].time);
        memmove(order->partial, order->partial + 1, --order->partial_count * sizeof *order->partial);
    }
    return &order->partial[order->partial_count++];
}

static void add_meeting(Meetings *meetings, Lanes lanes, Lanes live, uint64_t now) {
    if (live & ~lanes) {
        *next_partial(meetings, lanes) = (struct PartialSync){lanes, now};
    } else {
        meetings->synced = now;
        meetings->partial_count = 0;
    }
}

void order_warp_sync(Listener *listener, const Op *op, Lanes lanes) {
    const Worker *worker = listener->worker;
    uint64_t now = ++launch_order(listener)->now;
    if (block_order(listener)->has_news) share_knowledge(block_order(listener)->threads + thread_of(worker, 0), lanes);
    add_meeting(&warp_order(listener)->met, lanes, worker->warp->live, now);
    if (op->detail == EXCHANGE_SYNC || op->detail == EXCHANGE_MATRIX)
        add_meeting(&warp_order(listener)->promised, lanes, worker->warp->live, now);
}

/* Through any chain of meetings since the access. */
static bool lanes_have_met(const Meetings *order, unsigned earlier, uint64_t time, unsigned lane) {
    if (time < order->synced) return true;
    Lanes informed = lane_bit(earlier);
    for (int i = 0; i < order->partial_count; i++)
        if (order->partial[i].time > time && order->partial[i].lanes & informed) informed |= order->partial[i].lanes;
    return has_lane(informed, lane);
}

void order_fence(Listener *listener, FenceScope scope) {
    ThreadOrder *threads = threads_of(listener);
    if (!threads) return;
    uint64_t now = ++launch_order(listener)->now;
    for (FenceScope covered = SCOPE_BLOCK; covered <= scope; covered++) {
        block_order(listener)->fenced[covered] = warp_order(listener)->fenced[covered] = now;
        EACH_LANE(lane, listener->worker->lanes) threads[thread_of(listener->worker, lane)].fenced[covered] = now;
    }
    warp_order(listener)->just_fenced |= listener->worker->lanes;
}

static bool acquire(Listener *listener, uint32_t thread, uint64_t channel) {
    const SeenReleases *released = table_find(&launch_order(listener)->channels, channel);
    if (!released) return true;
    ThreadOrder *threads = threads_of(listener);
    if (!threads) return false;
    learn_all(&threads[thread].known, released);
    return block_order(listener)->has_news = true;
}

bool order_acquire(Listener *listener, unsigned lane, uint64_t channel) {
    return acquire(listener, thread_of(listener->worker, lane), channel);
}

/* The channel then carries all that the thread knows, and the release itself. */
static bool pass_on(Listener *listener, uint32_t thread, uint64_t channel) {
    const BlockOrder *block = block_order(listener);
    SeenReleases *released =
        table_claim(&launch_order(listener)->channels, &listener->worker->arena, channel, sizeof *released);
    if (!released) return halt_out_of_memory(listener->worker);
    learn_all(released, &block->known);
    if (block->has_threads) learn_all(released, &block->threads[thread].known);
    learn(released, channel, launch_order(listener)->now);
    return true;
}

static Release *log_release(Listener *listener, uint32_t thread, uint64_t channel) {
    LaunchOrder *order = launch_order(listener);
    Release release = {
        .time = ++order->now, .channel = channel, .block = listener->worker->block->index, .thread = thread};
    if (ARENA_APPEND(&listener->worker->arena, order->releases, order->release_count, release))
        return &order->releases[order->release_count - 1];
    halt_out_of_memory(listener->worker);
    return NULL;
}

/* When the lane last met others of its warp. */
static uint64_t last_meeting(const WarpOrder *warp, unsigned lane) {
    uint64_t met = warp->met.synced;
    for (int i = 0; i < warp->met.partial_count; i++)
        if (has_lane(warp->met.partial[i].lanes, lane)) met = MAX(met, warp->met.partial[i].time);
    return met;
}

/* A release publishes the thread's accesses before its fence; its warp's before both this lane's last meeting and any
 * lane's last fence; and its block's likewise, with the barrier. Being generous can only hide a race. */
static struct Published published(const Listener *listener, unsigned lane, FenceScope scope) {
    const BlockOrder *block = block_order(listener);
    const WarpOrder *warp = warp_order(listener);
    uint64_t met = last_meeting(warp, lane);
    return (struct Published){block->threads[thread_of(listener->worker, lane)].fenced[scope],
                              MIN(met, warp->fenced[scope]), MIN(block->barrier, block->fenced[scope])};
}

bool order_release(Listener *listener, unsigned lane, uint64_t channel) {
    if (!block_order(listener)->fenced[SCOPE_BLOCK]) return true;
    uint32_t index = thread_of(listener->worker, lane);
    ThreadOrder *thread = &block_order(listener)->threads[index];
    struct Published near = published(listener, lane, SCOPE_BLOCK);
    uint64_t fence = MAX(near.thread, MAX(near.warp, near.block));
    if (fence <= block_order(listener)->started) return true;
    if (fence != thread->last_fence) thread->releases = 0;
    bool is_repeat = thread->releases > RELEASES_PER_FENCE || (thread->releases && thread->last_channel == channel);
    thread->last_fence = fence;
    thread->last_channel = channel;
    if (!is_repeat) {
        Release *release =
            log_release(listener, index, thread->releases++ < RELEASES_PER_FENCE ? channel : EVERY_CHANNEL);
        if (!release) return false;
        release->before[SCOPE_BLOCK] = near;
        release->before[SCOPE_DEVICE] = published(listener, lane, SCOPE_DEVICE);
    }
    return pass_on(listener, index, channel);
}

/* A barrier among some of a block's warps is a release by each that arrives, and an acquire by each that departs. */
void order_arrive(Listener *listener, const Barrier *barrier, const Op *op) {
    (void)op;
    const Worker *worker = listener->worker;
    Release *release = barrier->expected ? log_release(listener, thread_of(worker, 0), (uintptr_t)barrier) : NULL;
    if (!release) return;
    release->before[SCOPE_BLOCK].warp = release->time;
    EACH_LANE(lane, worker->lanes) pass_on(listener, thread_of(worker, lane), (uintptr_t)barrier);
}

void order_depart(Listener *listener, const Barrier *barrier, int warp, Lanes lanes) {
    EACH_LANE(lane, barrier->expected ? lanes : 0)
    acquire(listener, (uint32_t)warp * WARP_SIZE + lane, (uintptr_t)barrier);
}

/* An mbarrier has two channels, within its 8 bytes. Arrivals are released on the first. The second gets a copy of that
 * whenever a phase ends, and is what a successful test acquires: so arriving shows a thread nothing, and it does not
 * see those who have already arrived for the next phase. */
enum { ARRIVALS_CHANNEL = 1, PHASES_CHANNEL = 2 };

/* If the whole warp arrives at once, one release does for all its lanes. */
void order_signal(Listener *listener, uint64_t mbarrier, Lanes lanes) {
    const Worker *worker = listener->worker;
    bool is_whole = lanes == worker->warp->live;
    EACH_LANE(lane, is_whole ? lanes & -lanes : lanes) {
        Release *release = log_release(listener, thread_of(worker, lane), mbarrier + ARRIVALS_CHANNEL);
        if (!release) return;
        uint64_t met = is_whole ? release->time : last_meeting(warp_order(listener), lane);
        release->before[SCOPE_BLOCK] = (struct Published){release->time, met, 0};
    }
    EACH_LANE(lane, lanes) pass_on(listener, thread_of(worker, lane), mbarrier + ARRIVALS_CHANNEL);
}

void order_end_phase(Listener *listener, uint64_t mbarrier) {
    Table *channels = &launch_order(listener)->channels;
    SeenReleases *ended = table_claim(channels, &listener->worker->arena, mbarrier + PHASES_CHANNEL, sizeof *ended);
    if (ended)
        *ended = *(const SeenReleases *)table_find(channels, mbarrier + ARRIVALS_CHANNEL);
    else
        halt_out_of_memory(listener->worker);
}

void order_see_phase(Listener *listener, uint64_t mbarrier, Lanes lanes) {
    EACH_LANE(lane, lanes) order_acquire(listener, lane, mbarrier + PHASES_CHANNEL);
}

static bool publishes(const Release *release, Moment earlier, FenceScope scope) {
    const struct Published *before = &release->before[scope];
    if (release->block != earlier.block) return false;
    return earlier.time < before->block ||
           (release->thread / WARP_SIZE == earlier.thread / WARP_SIZE && earlier.time < before->warp) ||
           (release->thread == earlier.thread && earlier.time < before->thread);
}

static const Release *first_release_after(const LaunchOrder *order, uint64_t time) {
    return order->releases + count_up_to(time, order->releases, order->release_count, sizeof(Release));
}

static bool was_released_to(const Listener *listener, Moment earlier, uint32_t thread) {
    const BlockOrder *block = block_order(listener);
    if (!block->has_threads) return false;
    const SeenReleases *own = &block->threads[thread].known;
    uint64_t latest = MAX(own->latest, block->known.latest);
    if (latest <= earlier.time) return false;
    FenceScope scope = earlier.block == listener->worker->block->index ? SCOPE_BLOCK : SCOPE_DEVICE;
    const Release *end = launch_order(listener)->releases + launch_order(listener)->release_count;
    for (const Release *release = first_release_after(launch_order(listener), earlier.time);
         release < end && release->time <= latest; release++)
        if (publishes(release, earlier, scope) && (has_seen(own, release) || has_seen(&block->known, release)))
            return true;
    return false;
}

bool order_precedes(const Listener *listener, Moment earlier, unsigned lane) {
    uint32_t thread = thread_of(listener->worker, lane);
    if (earlier.block == listener->worker->block->index) {
        if (earlier.thread == thread || earlier.time < block_order(listener)->barrier) return true;
        bool is_same_warp = earlier.thread / WARP_SIZE == thread / WARP_SIZE;
        if (is_same_warp && lanes_have_met(&warp_order(listener)->met, earlier.thread % WARP_SIZE, earlier.time, lane))
            return true;
    }
    return was_released_to(listener, earlier, thread);
}

/* A fence before the shuffle makes it a release. */
bool order_rests_on_exchange(const Listener *listener, Moment earlier, unsigned lane) {
    const WarpOrder *warp = warp_order(listener);
    return warp->fenced[SCOPE_BLOCK] <= earlier.time &&
           !lanes_have_met(&warp->promised, earlier.thread % WARP_SIZE, earlier.time, lane) &&
           !was_released_to(listener, earlier, thread_of(listener->worker, lane));
}
