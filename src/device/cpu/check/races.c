/* Each element that a launch touches keeps its last write, and two other accesses: the first that no barrier has
 * settled, and one by a thread far from that. An access races with one of these that does not happen before it. */
#include "device/cpu/check/races.h"

/* An access in 64 bits, from the top: time, site, silent, strong, Access, thread. 0 is none. */
typedef uint64_t Stamp;

enum {
    THREAD_MASK = 1023,
    ACCESS_SHIFT = 10,
    STRONG = 1 << 12,
    SILENT = 1 << 13, /* a store of what was already there for every thread to see */
    SITE_SHIFT = 14,
    SITE_MASK = (1 << 14) - 1,
    TIME_SHIFT = 28,
};

#define LAST_TIME (UINT64_MAX >> TIME_SHIFT)

enum { PAGE_SIZE = 1024 };
typedef enum Plane { PLANE_WRITE, PLANE_FIRST, PLANE_SECOND, PLANE_COUNT } Plane;

/* Its cells are as large as the smallest access to it so far, and a plane is made when it is first written. */
typedef struct Page {
    Stamp *planes[PLANE_COUNT];
    uint8_t split; /* it has 2^split cells; 0 while it is untouched */
} Page;

typedef struct Check {
    Machine *machine;
    const Op *op;
    const Plan *plan;
    const Part *part;
    Stamp stamp;          /* of this access in lane 0 */
    Stamp floor, settled; /* the team's stamps start at the first, and are behind a barrier for `settled` more */
    unsigned split;       /* that a page needs */
} Check;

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

static unsigned cell_shift(const Page *page) {
    return (unsigned)__builtin_ctz(PAGE_SIZE) - page->split;
}

static Stamp *plane_of(const Check *check, Page *page, Plane plane) {
    if (!page->planes[plane]) page->planes[plane] = ARENA_NEW(&check->machine->arena, Stamp, (size_t)1 << page->split);
    if (!page->planes[plane]) halt_out_of_memory(check->machine);
    return page->planes[plane];
}

static bool refine(const Check *check, Page *page) {
    Page old = *page;
    *page = (Page){.split = (uint8_t)check->split};
    for (Plane plane = 0; plane < PLANE_COUNT; plane++) {
        if (!old.planes[plane]) continue;
        Stamp *cells = plane_of(check, page, plane);
        if (!cells) return false;
        for (size_t cell = 0; cell < (size_t)1 << page->split; cell++)
            cells[cell] = old.planes[plane][cell >> (page->split - old.split)];
    }
    return true;
}

static Stamp stamp_in(const Page *page, Plane plane, size_t cell) {
    return page->planes[plane] ? page->planes[plane][cell] : 0;
}

/* The quick test: nothing, an access behind the team's last barrier, or the thread's own. */
static inline bool is_settled(const Check *check, Stamp earlier, Stamp stamp) {
    return !earlier || earlier - check->floor < check->settled ||
           (earlier >= check->floor && !((earlier ^ stamp) & THREAD_MASK));
}

static Moment moment_of(const Check *check, Stamp stamp) {
    const Machine *machine = check->machine;
    uint64_t time = stamp >> TIME_SHIFT;
    return (Moment){stamp >= check->floor ? machine->team->index : order_team_at(machine, time), time,
                    stamp_thread(stamp)};
}

static bool precedes(const Check *check, Stamp earlier, Stamp stamp) {
    return is_settled(check, earlier, stamp) ||
           order_precedes(check->machine, moment_of(check, earlier), stamp % WARP_SIZE);
}

/* 0 within a warp, 1 within a team, else 2. `near` is the team's own. */
static int distance(const Check *check, Stamp stamp, Stamp near) {
    return stamp < check->floor ? 2 : ((stamp ^ near) & THREAD_MASK) >= WARP_SIZE;
}

/* Volatile code in one warp counts on its lanes keeping step, as they do here. */
static bool may_race(const Check *check, Stamp earlier, Stamp stamp) {
    if (earlier & stamp & STRONG) return false;
    if ((is_volatile(earlier) || is_volatile(stamp)) && distance(check, earlier, stamp) == 0) return false;
    return !precedes(check, earlier, stamp);
}

static bool report(const Check *check, Stamp earlier, Stamp stamp) {
    Machine *machine = check->machine;
    unsigned lane = stamp % WARP_SIZE;
    Moment moment = moment_of(check, earlier);
    halt(machine, FAULT_RACE, check->op, lane, "");
    machine->fault->other =
        actor_at(machine, earlier >> SITE_SHIFT & SITE_MASK, moment.team, moment.thread, stamp_access(earlier));
    machine->fault->region = region_of(check->part->area, check->plan->offsets[lane], access_size(check->op));
    return false;
}

static bool remember(const Check *check, Page *page, size_t cell, Stamp stamp) {
    Stamp *firsts = plane_of(check, page, PLANE_FIRST);
    if (!firsts) return false;
    Stamp first = firsts[cell], second = stamp_in(page, PLANE_SECOND, cell);
    bool has_met = distance(check, first, stamp) == 0 && first >> TIME_SHIFT < check->machine->warp->order.synced;
    if (is_settled(check, first, stamp) || has_met) {
        firsts[cell] = stamp;
        return true;
    }
    if (distance(check, first, stamp) == 0 && !is_settled(check, second, stamp) && distance(check, second, stamp) > 0)
        return true;
    Stamp *seconds = plane_of(check, page, PLANE_SECOND);
    if (seconds) seconds[cell] = stamp;
    return seconds != NULL;
}

static uint64_t same_value_key(const Check *check, unsigned lane, uint32_t thread) {
    return ((uintptr_t)check->part->store->bytes + place_of(check->plan, check->part, lane)) * MOST_WARPS +
           thread / WARP_SIZE;
}

static bool note_same_value(const Check *check, unsigned lane, uint32_t thread) {
    Machine *machine = check->machine;
    SameValue *same =
        table_claim(&machine->order.same_value, &machine->arena, same_value_key(check, lane, thread), sizeof *same);
    if (!same) return halt_out_of_memory(machine);
    if (same->barrier != machine->team->order.barrier) *same = (SameValue){0, machine->team->order.barrier};
    same->lanes |= lane_bit(thread % WARP_SIZE);
    return true;
}

static bool stored_same_value(const Check *check, Stamp stamp) {
    const Machine *machine = check->machine;
    const SameValue *same =
        table_find(&machine->order.same_value, same_value_key(check, stamp % WARP_SIZE, stamp_thread(stamp)));
    return same && same->barrier == machine->team->order.barrier && has_lane(same->lanes, stamp % WARP_SIZE);
}

static bool check_read(const Check *check, Page *page, size_t cell, Stamp stamp) {
    Stamp write = stamp_in(page, PLANE_WRITE, cell);
    if (!(write & SILENT) && may_race(check, write, stamp) && !stored_same_value(check, stamp))
        return report(check, write, stamp);
    return remember(check, page, cell, stamp);
}

/* It races with nothing so far, but what changes the value later races with it and with the store before it. */
static bool check_same_value(const Check *check, Page *page, size_t cell, Stamp stamp) {
    Stamp *write = &page->planes[PLANE_WRITE][cell], earlier = *write;
    bool is_ordered = precedes(check, earlier, stamp);
    bool is_own_repeat = earlier - check->floor >= check->settled && earlier && is_ordered && !(earlier & SILENT);
    *write = stamp | (earlier & SILENT || (is_ordered && !is_own_repeat) ? SILENT : 0);
    if (is_ordered) return true;
    bool is_teams = earlier >= check->floor;
    if (!(*write & SILENT) && !(earlier & stamp & STRONG)) {
        if (!note_same_value(check, stamp % WARP_SIZE, stamp_thread(stamp))) return false;
        if (is_teams && !note_same_value(check, stamp % WARP_SIZE, stamp_thread(earlier))) return false;
    }
    if (is_teams) return remember(check, page, cell, earlier);
    Stamp *firsts = plane_of(check, page, PLANE_FIRST);
    if (firsts) firsts[cell] = earlier;
    return firsts != NULL;
}

static bool check_write(const Check *check, Page *page, size_t cell, Stamp stamp) {
    for (Plane plane = 0; plane < PLANE_COUNT; plane++) {
        Stamp earlier = stamp_in(page, plane, cell);
        if (may_race(check, earlier, stamp)) return report(check, earlier, stamp);
    }
    Stamp *write = &page->planes[PLANE_WRITE][cell], earlier = *write;
    *write = stamp;
    if (!(stamp & STRONG)) {
        for (Plane plane = PLANE_FIRST; plane < PLANE_COUNT; plane++)
            if (page->planes[plane]) page->planes[plane][cell] = 0;
        return true;
    }
    /* The strong writes that follow do not race with this one, but may with the plain one before it. */
    if (!earlier || earlier & STRONG) return true;
    Stamp *firsts = plane_of(check, page, PLANE_FIRST);
    if (firsts) firsts[cell] = earlier;
    return firsts != NULL;
}

/* `fence; *lock = 0` gives back a lock that was taken with an atomic, so it counts as volatile. */
static bool is_unlock(const Check *check, const Page *page, size_t cell, unsigned lane) {
    return has_lane(check->machine->warp->order.just_fenced, lane) &&
           stamp_access(stamp_in(page, PLANE_WRITE, cell)) == ACCESS_ATOMIC;
}

static bool check_lane(const Check *check, unsigned lane, bool changed) {
    Machine *machine = check->machine;
    const Op *op = check->op;
    size_t at = place_of(check->plan, check->part, lane);
    uint64_t channel = (uintptr_t)check->part->store->bytes + at;
    Page *page = &check->part->store->pages[at / PAGE_SIZE];
    if (page->split < check->split && !refine(check, page)) return false;
    size_t first = at % PAGE_SIZE >> cell_shift(page), end = first + ((size_t)1 << (page->split - check->split));
    bool writes = op->kind == OP_STORE || changed;
    Stamp stamp = (check->stamp + lane) | (op->kind == OP_STORE && is_unlock(check, page, first, lane) ? STRONG : 0);
    if (op->is_strong && op->kind != OP_STORE && machine->order.release_count && !order_acquire(machine, lane, channel))
        return false;
    if (writes && !plane_of(check, page, PLANE_WRITE)) return false;
    for (size_t cell = first; cell < end; cell++)
        if (!(changed ? check_write : writes ? check_same_value : check_read)(check, page, cell, stamp)) return false;
    bool releases = stamp & STRONG && op->kind != OP_LOAD && (writes || op->detail != COMBINE_CAS);
    return !releases || order_release(machine, lane, channel);
}

/* The plain reads whose cell has a settled write, and room to remember them. Gives the other lanes. */
static Lanes read_quickly(const Check *check, Lanes lanes) {
    const Check near = *check;
    Page *pages = near.part->store->pages;
    unsigned shift = (unsigned)__builtin_ctz(PAGE_SIZE) - near.split;
    Lanes slow = 0;
    EACH_LANE(lane, lanes) {
        size_t at = place_of(near.plan, near.part, lane), cell = at % PAGE_SIZE >> shift;
        Page *page = &pages[at / PAGE_SIZE];
        Stamp stamp = near.stamp + lane, *firsts = page->planes[PLANE_FIRST], *seconds = page->planes[PLANE_SECOND];
        if (page->split != near.split || !firsts || !is_settled(&near, stamp_in(page, PLANE_WRITE, cell), stamp)) {
            if (!check_lane(check, lane, false)) return ALL_LANES;
        } else if (is_settled(&near, firsts[cell], stamp)) {
            firsts[cell] = stamp;
        } else if (seconds && distance(&near, firsts[cell], stamp) > 0) {
            seconds[cell] = stamp;
        } else if (!remember(check, page, cell, stamp)) {
            return ALL_LANES;
        }
    }
    return slow;
}

static bool prepare(Machine *machine, const Op *op, const Plan *plan, const Part *part, Check *check) {
    const TeamOrder *team = &machine->team->order;
    bool is_shared = part->area->space == SPACE_SHARED;
    Store *store = part->store;
    if (!store->pages) store->pages = ARENA_NEW(&machine->arena, Page, store->size / PAGE_SIZE + 1);
    if (!store->pages) return halt_out_of_memory(machine);
    Site site = site_of(machine->frame, op);
    Access access = op->kind == OP_LOAD ? ACCESS_READ : op->kind == OP_STORE ? ACCESS_WRITE : ACCESS_ATOMIC;
    Stamp stamp = machine->order.now << TIME_SHIFT | (Stamp)(site <= SITE_MASK ? site : 0) << SITE_SHIFT |
                  (op->is_strong ? STRONG : 0) | access << ACCESS_SHIFT | thread_of(machine, 0);
    /* Whatever earlier teams left in shared memory is behind this one's start, which counts as a barrier. */
    uint64_t floor = is_shared ? 0 : team->resumed;
    *check = (Check){machine,
                     op,
                     plan,
                     part,
                     stamp,
                     floor << TIME_SHIFT,
                     (MAX(team->barrier, floor) - floor) << TIME_SHIFT,
                     (unsigned)(__builtin_ctz(PAGE_SIZE) - __builtin_ctz(access_size(op)))};
    return is_shared || team->is_listed || order_list_turn(machine);
}

bool races_check(Machine *machine, const Op *op, const Plan *plan, const Part *part, Lanes changed) {
    if (part->area->space == SPACE_CONST || part->area->space == SPACE_PARAM) return true;
    if (machine->order.now >= LAST_TIME)
        return halt(machine, FAULT_UNSUPPORTED, op, first_lane(part->lanes), "a checked launch of over 2^36 barriers");
    Check check;
    if (!prepare(machine, op, plan, part, &check)) return false;
    if (op->kind == OP_LOAD && !op->is_strong) {
        read_quickly(&check, part->lanes);
    } else {
        EACH_LANE(lane, part->lanes) if (!check_lane(&check, lane, has_lane(changed, lane))) return false;
    }
    machine->warp->order.just_fenced &= ~part->lanes;
    return !machine->halted;
}

void races_forget(const Store *store, size_t at, size_t size) {
    for (size_t end = at + size; store->pages && at < end; at = round_up(at + 1, PAGE_SIZE)) {
        const Page *page = &store->pages[at / PAGE_SIZE];
        size_t first = at % PAGE_SIZE >> cell_shift(page),
               last = (MIN(end, round_up(at + 1, PAGE_SIZE)) - 1) % PAGE_SIZE >> cell_shift(page);
        for (Plane plane = 0; plane < PLANE_COUNT; plane++)
            if (page->planes[plane]) memset(page->planes[plane] + first, 0, (last + 1 - first) * sizeof(Stamp));
    }
}
