/* The race detector. Two accesses race if they touch the same byte, come from different threads, at least one writes,
 * they are not both strong (atomic or volatile), and neither happens before the other.
 *
 * The idea. Threads run one after another here, so a race does no visible harm, and has to be found by keeping books.
 * Every element of memory has a shadow cell with up to three stamps, each of which says who accessed it, where, and at
 * what time on the clock of order.h. A new access is compared with its cell's stamps, and then recorded there.
 *
 * The invariant. A cell holds its last write, and two other accesses, which are usually reads since then. A store of
 * the value that is there already, as when many threads run `found = 1`, changes nothing that a read could see, so it
 * is marked SILENT and does not push out a real write. rules.c says where such stores, and atomics, are kept.
 *
 * One read is not enough: if threads 0 and 1 both read x and thread 1 then writes it, keeping only thread 1's read
 * would hide the race with thread 0. So the cell keeps the first read that no barrier has yet put in the past, and a
 * second by another thread, from another warp if there is one. Forgetting the others can hide a race, but what is
 * reported is always a pair of real accesses.
 *
 * An example, in a block of 64 threads that starts at time 1:
 *
 *     tile[t] = in[t];         thread 63 stamps the cell of tile[63] with (write, thread 63, time 1)
 *     __syncthreads();         the clock moves to 2, and the block notes that its last barrier was then
 *     x = tile[63 - t];        thread 0 finds that write. As 1 < 2, it is "settled": it happens before the whole block.
 *                              The cell gains (read, thread 0, time 2)
 *     tile[t] = x;             thread 63 finds that read. It is another thread's, and no older than the barrier, and no
 *                              __syncwarp or fence links the two: a race. A second barrier would have settled it
 *
 * sweep.c is the observer. It takes a whole warp's access, and records the usual case, where all is settled, quickly.
 * rules.c judges the rest one lane at a time, and has the exceptions. order.c says what happens before what, and
 * shadow.c makes the cells. */
#pragma once

#include "interp/observers/races/order.h"

/* An access in 64 bits, from the top: time, site, silent, strong, Access, thread in the block. 0 is none. With the time
 * on top, stamps compare by age. The block is left out, since the time tells which one was running. */
typedef uint64_t Stamp;

enum {
    THREAD_MASK = 1023,
    ACCESS_SHIFT = 10,
    STRONG = 1 << 12,
    SILENT = 1 << 13, /* a store that changed nothing, and so cannot change what a later read sees */
    SITE_SHIFT = 14,
    SITE_MASK = (1 << 14) - 1,
    TIME_SHIFT = 28,
};

#define LAST_TIME (UINT64_MAX >> TIME_SHIFT)

enum { PAGE_BITS = 10, PAGE_BYTES = 1 << PAGE_BITS };
/* The three stamps of a cell: its last write, and its two other accesses. */
typedef enum Plane { PLANE_WRITE, PLANE_FIRST, PLANE_SECOND, PLANE_COUNT } Plane;

/* The shadow of PAGE_BYTES of memory. Its cells are as large as the smallest access to it so far. Each plane is an
 * array with a stamp for each cell, made when it is first needed.
 *
 * A line is 32 aligned cells. While only whole warps have touched the page, each on a line with lane i at cell i, it is
 * `by_line`: it keeps just lane 0's stamp for each line, since lane i's is that plus i. */
typedef struct Page {
    Stamp *planes[PLANE_COUNT];
    Lanes *silent; /* of each line, the lanes in which its write is SILENT though the stamp is not; or NULL for none */
    uint8_t split; /* it has 2^split cells; 0 while it is untouched */
    bool by_line;
} Page;

/* An access in a helper function is known by the kernel's line too. A stamp has no room for two sites, so it has the
 * number of the pair, with the ROUTED bit. */
typedef struct Route {
    SiteId site, caller;
} Route;

enum { ROUTED = (SITE_MASK + 1) / 2 };

typedef struct RaceDetector {
    LaunchOrder order;
    Page **pages; /* by Memory.id */
    size_t memory_count, shadow_size;
    Table same_value, told; /* see rules.c */
    Route *routes;
    uint32_t route_count;
    Table route_numbers;
} RaceDetector;

/* One access on its way through the detector. */
typedef struct RaceCheck {
    Listener *listener;
    const Op *op;
    const AreaAccess *part;
    Page *pages;
    Stamp stamp;         /* of this access in lane 0 */
    Stamp floor;         /* stamps from here up are the running block's */
    uint64_t to_barrier; /* a distance: stamps from floor to floor + to_barrier are older than its last barrier */
    unsigned split;      /* the Page.split whose cells have the size of this access */
} RaceCheck;

static inline unsigned cell_shift(unsigned split) {
    return PAGE_BITS - split;
}

static inline Stamp stamp_in(const Page *page, Plane plane, size_t cell) {
    return page->planes[plane] ? page->planes[plane][cell] : 0;
}

/* The quick test: nothing, an access behind the block's last barrier, or the thread's own. */
static inline bool is_settled(const RaceCheck *check, Stamp earlier, Stamp stamp) {
    return (earlier == 0) | (earlier - check->floor < check->to_barrier) |
           ((earlier >= check->floor) & (((earlier ^ stamp) & THREAD_MASK) == 0));
}

/* Whether no read can race with a cell's write any more, if one ever could. A barrier ends that only in shared memory,
 * where `floor` is 0: in global memory, other blocks are yet to come. */
static inline bool is_spent(const RaceCheck *check, Stamp write) {
    return !write || write & SILENT || (!check->floor && write < check->to_barrier);
}

static inline bool is_same_warp(const RaceCheck *check, Stamp earlier, Stamp stamp) {
    return (earlier >= check->floor) & (((earlier ^ stamp) & (THREAD_MASK - WARP_SIZE + 1)) == 0);
}

/* The bits of a stamp that say where the running op is, and back. */
Stamp route_stamp(const Listener *listener, const Op *op);
Route route_of(const Listener *listener, Stamp stamp);

/* Those that give false or NULL have halted the launch. */
Page *shadow_pages(Listener *listener, const Memory *memory);
Stamp *shadow_plane(const RaceCheck *check, Page *page, Plane plane);
bool shadow_set_silent(const RaceCheck *check, Page *page, size_t line, Lanes lanes);
/* Gives the page a stamp for each cell, and cells no larger than the access. */
bool shadow_refine(const RaceCheck *check, Page *page);

void shadow_forget(Listener *listener, const Memory *memory, size_t at, size_t size);

/* `changed` says whether the access altered memory. A load does not, nor does an atomic that fails. */
bool races_check_lane(const RaceCheck *check, unsigned lane, bool changed);
bool races_check_cell(const RaceCheck *check, Page *page, size_t cell, Stamp stamp, bool changed);
