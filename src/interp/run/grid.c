/* Runs a launch's blocks. One runs to its end before the next starts, unless it spins on memory that only another block
 * can change: then more are let in, up to what an H100 holds at once. */
#include "interp/run/copies.h"
#include "interp/run/crew.h"

#include <fenv.h>
#include <sched.h>
#include <stdio.h>

enum { FUEL = 256, IDLE_ROUNDS = 4, WORKSPACE_BYTES = 8 };

/* In ticks. A block may be waiting in a way that warp.c does not recognise, even with plain reads, which then race. */
enum { LONGEST_POLLING_TURN = 1 << 12, LONGEST_TURN = 1 << 16 };

bool grid_tick(Worker *worker, const Op *op) {
    const Launch *launch = worker->grid->launch;
    unsigned lane = op ? first_lane(worker->lanes) : 0;
    worker->fuel = FUEL;
    worker->ticks++;
    worker->overran |= ++worker->turn_ticks >= (worker->warp->last_polled ? LONGEST_POLLING_TURN : LONGEST_TURN);
    if (launch->timeout > 0 && monotonic_seconds() > worker->grid->deadline)
        return halt(worker, FAULT_TIMEOUT, op, lane, "");
    bool is_interrupted = launch->poll.interrupted && launch->poll.interrupted(launch->poll.context);
    if (is_interrupted || (launch->checked && atomic_load(worker->grid->stopping)))
        return halt(worker, FAULT_STOPPED, op, lane, "");
    if (worker->grid->crew && crew_has_dropped(worker)) worker->halted = true;
    NOTIFY(worker, tick, op);
    return !worker->halted;
}

bool marks_in_arena(Arena *arena, Marks *marks, size_t size) {
    *marks = (Marks){.bits = arena_alloc(arena, marks_bytes(size), 1), .size = size};
    return marks->bits != NULL;
}

static ThreadBlock *block_new(Worker *worker) {
    Arena *arena = &worker->arena;
    size_t size = round_up(worker->grid->all_shared.size, BLOCK_GRANULE);
    ThreadBlock *block = arena_alloc(arena, 1, sizeof *block + (size_t)worker->grid->warp_count * sizeof *block->warps);
    if (!block || !marks_in_arena(arena, &block->unwritten, size) || !marks_in_arena(arena, &block->computed, size))
        return NULL;
    block->shared = (Memory){arena_alloc(arena, size + 1, 1), size, &block->unwritten, worker->grid->memory_count++};
    block->observed = ARENA_NEW(arena, void *, (size_t)worker->listener_count + 1);
    for (int i = 0; block->observed && i < worker->listener_count; i++) {
        const Observer *observer = worker->listeners[i].observer;
        block->observed[i] =
            arena_alloc(arena, 1, observer->block_size + (size_t)worker->grid->warp_count * observer->warp_size);
    }
    return arena->exhausted ? NULL : block;
}

static void warp_start(Worker *worker, int index) {
    Warp *warp = worker->warp = &worker->block->warps[index];
    warp->index = index;
    warp->live = (Lanes)low_bits(MIN(worker->grid->thread_count - (uint32_t)index * WARP_SIZE, WARP_SIZE));
    warp->polled = warp->last_polled = 0;
    warp->repeats = warp->misses = warp->longest_cycle = 0;
    /* It gets its frame when it first runs, which is often the one that the warp before it has just left. */
    warp->strands[0] = (Strand){.lanes = warp->live};
    warp->strand_count = 1;
}

static void switch_to(Worker *worker, ThreadBlock *block) {
    worker->block = block;
    for (int i = 0; i < worker->listener_count; i++) worker->listeners[i].block_state = block->observed[i];
}

static void block_start(Worker *worker, ThreadBlock *block, uint64_t index) {
    switch_to(worker, block);
    block->index = index;
    block->place = dim3_place(index, worker->grid->launch->grid);
    block->live = worker->grid->thread_count;
    for (; block->pending; block->pending &= block->pending - 1)
        block->barriers[first_lane(block->pending)] = (Barrier){0};
    marks_fill(&block->unwritten, 0, block->unwritten.size, worker->grid->starts_unwritten);
    marks_fill(&block->computed, 0, block->computed.size, false);
    if (worker->grid->entry->shared_offsets[RESERVED_OBJECT] != UNUSED_SHARED) {
        memset(block->shared.bytes, 0, RESERVED_BYTES);
        marks_fill(&block->unwritten, 0, RESERVED_BYTES, false);
    }
    if (block->copies) copies_reset(worker, block->copies);
    for (int i = 0; i < worker->grid->warp_count; i++) warp_start(worker, i);
    NOTIFY(worker, block_started, index);
}

/* Lanes that wait at a matrix instruction cannot go on without the rest of their warp. */
static void fail_matrices(Worker *worker) {
    for (int i = 0; i < worker->grid->warp_count; i++) {
        const Warp *warp = worker->warp = &worker->block->warps[i];
        for (const Strand *strand = warp->strands; strand < warp->strands + warp->strand_count; strand++)
            if (!worker->halted && strand->wait == WAIT_WARP && strand->op->detail == EXCHANGE_MATRIX)
                matrices_meet(worker, strand, 1);
    }
}

static void break_deadlock(Worker *worker) {
    fail_matrices(worker);
    NOTIFY(worker, deadlocked, worker->block->index);
    if (worker->halted) return;
    bool released = false;
    for (int i = 0; i < worker->grid->warp_count; i++) {
        worker->warp = &worker->block->warps[i];
        released |= exchanges_release(worker, true);
    }
    if (!released) barriers_release(worker, true);
}

static void run_round(Worker *worker) {
    bool ran = false;
    for (int i = 0; i < worker->grid->warp_count && !worker->halted; i++) {
        worker->warp = &worker->block->warps[i];
        if (!warp_run(worker)) continue;
        ran = true;
        if (worker->block->pending && !worker->halted) barriers_release(worker, false);
    }
    if (!ran && !worker->halted) break_deadlock(worker);
}

/* Until it ends, or seems to wait for another block. */
static void run_block(Worker *worker, ThreadBlock *block) {
    switch_to(worker, block);
    worker->overran = false;
    worker->turn_ticks = 0;
    NOTIFY(worker, block_resumed, block->index);
    Standstill standstill = {0};
    block->is_stuck = true;
    for (int idle = 0; block->live && idle < IDLE_ROUNDS && !worker->overran && !worker->halted;) {
        uint64_t progress = worker->grid->progress;
        worker->spun = false;
        run_round(worker);
        bool stuck = stalls_end_round(worker) && !worker->halted;
        block->is_stuck &= stuck;
        /* Unless it spins on memory, it waits at mbarriers, which no other block can reach. */
        stalls_judge(worker, &standstill, stuck && !worker->spun, block);
        idle = worker->grid->progress != progress ? 0 : idle + worker->spun;
    }
}

typedef struct Roster {
    ThreadBlock *resident, *spare;
    uint64_t resident_count, next;
} Roster;

/* Gives the link to the block after this one. */
static ThreadBlock **take_turn(Worker *worker, Roster *roster, ThreadBlock **link) {
    ThreadBlock *block = *link;
    run_block(worker, block);
    if (block->live) return &block->next;
    NOTIFY(worker, block_ended, block->index);
    *link = block->next;
    block->next = roster->spare;
    roster->spare = block;
    roster->resident_count--;
    return link;
}

static uint64_t choose_block(Worker *worker, uint64_t index) {
    EACH_LANE(i, AUDIENCE(worker, choose_block)) index = TELL(worker->listeners + i, choose_block, index);
    return index;
}

/* Whether the next block is this worker's to run. If not, none after it is. */
static bool takes_next(Worker *worker, Roster *roster) {
    bool takes = worker->grid->crew ? crew_deal(worker, &roster->next)
                                    : roster->resident || !crew_is_wanted(worker, roster->next);
    if (!takes) roster->next = UINT64_MAX;
    return takes;
}

static bool admit(Worker *worker, Roster *roster, ThreadBlock **link) {
    if (!takes_next(worker, roster)) return false;
    ThreadBlock *block = roster->spare ? roster->spare : block_new(worker);
    if (!block) return halt_out_of_memory(worker);
    roster->spare = block->next;
    block->next = NULL;
    *link = block;
    roster->resident_count++;
    block_start(worker, block, roster->next);
    roster->next = choose_block(worker, roster->next + 1);
    return burn_fuel(worker, NULL);
}

static uint64_t most_resident(const Worker *worker) {

    uint32_t each = THREADS_PER_MULTIPROCESSOR / ((uint32_t)worker->grid->warp_count * WARP_SIZE);
    return (uint64_t)MULTIPROCESSORS * MIN(each, BLOCKS_PER_MULTIPROCESSOR);
}

static bool are_stuck(const ThreadBlock *blocks) {
    while (blocks && blocks->is_stuck) blocks = blocks->next;
    return !blocks;
}

static void run_blocks(Worker *worker) {
    uint64_t total = dim3_count(worker->grid->launch->grid), most = most_resident(worker);
    Roster roster = {.next = choose_block(worker, 0)};
    Standstill standstill = {0};
    while (!worker->halted && (roster.resident || roster.next < total)) {
        uint64_t progress = worker->grid->progress;
        ThreadBlock **link = &roster.resident;
        while (*link && !worker->halted) link = take_turn(worker, &roster, link);
        /* In a crew, a block spins only on one that another thread is running. */
        if (worker->grid->crew && roster.resident && !worker->overran) {
            sched_yield();
            continue;
        }
        bool is_full = roster.resident && (roster.resident_count == most || roster.next >= total);
        stalls_judge(worker, &standstill,
                     is_full && !worker->halted && worker->grid->progress == progress && are_stuck(roster.resident),
                     roster.resident);
        if (roster.resident && worker->grid->progress != progress && !worker->overran) continue;
        /* Doubling keeps a barrier over the whole grid linear. */
        uint64_t wanted = MIN(MAX(2 * roster.resident_count, 1), most);
        while (roster.resident_count < wanted && roster.next < total && !worker->halted &&
               admit(worker, &roster, link)) {
            link = take_turn(worker, &roster, link);
            if (roster.resident && (!worker->spun || worker->grid->crew) && !worker->overran) break;
        }
    }
}

static bool grid_prepare(Grid *grid) {
    grid->thread_ids = arena_alloc(&grid->arena, (size_t)grid->warp_count, sizeof *grid->thread_ids);
    Dim3 extent = grid->launch->block, id = {0};
    for (uint32_t thread = 0; grid->thread_ids && thread < grid->thread_count; thread++) {
        Row *rows = grid->thread_ids[thread / WARP_SIZE];
        rows[0].lanes[thread % WARP_SIZE] = id.x;
        rows[1].lanes[thread % WARP_SIZE] = id.y;
        rows[2].lanes[thread % WARP_SIZE] = id.z;
        if (++id.x == extent.x) id = id.y + 1 == extent.y ? (Dim3){0, 0, id.z + 1} : (Dim3){0, id.y + 1, id.z};
    }
    const Allocator *allocator = &grid->image->module->allocator;
    Error error;
    if (grid->launch->cooperative)
        grid->workspace = allocator->allocate(allocator->device, BLOCK_SYMBOL, WORKSPACE_BYTES, false, &error);
    return grid->thread_ids && (grid->workspace || !grid->launch->cooperative) && areas_prepare(grid);
}

static void add_listener(Worker *worker, const Observer *observer) {
    if (observer->applies && !observer->applies(worker->grid)) return;
    int index = worker->listener_count++;
    worker->listeners[index] = (Listener){observer, worker, arena_alloc(&worker->arena, 1, observer->state_size), NULL};
    for (int event = 0; event < EVENT_COUNT; event++)
        worker->audiences[event] |= (uint32_t)(observer->handlers[event] != NULL) << index;
    for (const uint8_t *operation = observer->operations; operation && *operation; operation++)
        worker->watchers[*operation] |= UINT32_C(1) << index;
    worker->tracking = true;
}

static void work(Worker *worker, const Observer *const *checks) {
    Grid *grid = worker->grid;
    while (checks && *checks) add_listener(worker, *checks++);
    for (int i = 0; i < grid->launch->observer_count; i++) add_listener(worker, &grid->launch->observers[i]);
    worker->spare_frames = ARENA_NEW(&worker->arena, Frame *, (size_t)grid->image->program->function_count);
    if (grid->checked && atomic_load(grid->stopping)) halt(worker, FAULT_STOPPED, NULL, 0, "");
    worker->out_of_memory = worker->arena.exhausted;
    if (worker->out_of_memory) return;
    run_blocks(worker);
    EACH_LANE(i, AUDIENCE(worker, finished)) TELL(worker->listeners + i, finished, worker->fault);
    if (worker->printed) (void)fflush(stdout);
}

bool grid_work(Grid *grid, const Observer *const *checks, Fault *fault) {
    Listener listeners[MOST_OBSERVERS];
    Worker worker = {.grid = grid, .fuel = FUEL, .fault = fault, .listeners = listeners};
    if (grid_prepare(grid) || halt_out_of_memory(&worker)) work(&worker, checks);
    if (worker.block) grid->last_block = worker.block->index;
    arena_free(&worker.arena);
    return !worker.out_of_memory;
}

bool grid_run(const KernelEntry *entry, const Launch *launch, const Observer *const *checks,
              const atomic_bool *stopping, Fault *fault) {
    uint32_t threads = (uint32_t)dim3_count(launch->block);
    double now = monotonic_seconds();
    const Grid blank = {.launch = launch,
                        .entry = entry,
                        .image = entry->image,
                        .checked = launch->checked,
                        .starts_unwritten = launch->checked && !allows(launch->allowed, ERROR_UNINITIALIZED),
                        .stopping = stopping,
                        .started = now,
                        .deadline = now + launch->timeout,
                        .thread_count = threads,
                        .warp_count = (int)divide_up(threads, WARP_SIZE)};
    Grid grid = blank;
    /* The host program may round otherwise, flush subnormals or trap. A crew's threads inherit this. */
    fenv_t environment;
    (void)fegetenv(&environment);
    (void)fesetenv(FE_DFL_ENV);
    bool had_memory =
        grid_work(&grid, checks, fault) && (!grid.handover.threads || crew_run(&blank, grid.handover, checks, fault));
    (void)fesetenv(&environment);
    for (int i = 0; i < launch->binding_count; i++)
        if (launch->bindings[i].span.block && !launch->mirror)
            marks_settle(&((Allocation *)launch->bindings[i].span.block)->marks);
    if (grid.workspace) grid.image->module->allocator.release(grid.workspace);
    arena_free(&grid.arena);
    return had_memory;
}
