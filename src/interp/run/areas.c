/* Finds the area that each lane's pointer came from, or else the one that it points into, and checks the access. */
#include "interp/run/areas.h"

#include "interp/run/crew.h"

/* An address this close after an array, and in nothing else, is reported against that array. */
enum { NEARBY = 4096 };

static Area object_area(const Grid *grid, uint32_t index) {
    const Object *object = &grid->image->objects[index];
    Area area = {.size = object->size,
                 .block = (Block *)object->allocation,
                 .space = object->space,
                 .binding = NO_BINDING,
                 .object = object};
    if (object->allocation) area.start = (uintptr_t)object->allocation->base.address;
    if (object->space == SPACE_LOCAL) area.start = LOCAL_WINDOW + object->offset;
    if (object->space == SPACE_SHARED) {
        uint32_t offset = grid->entry->shared_offsets[index];
        area.start = SHARED_WINDOW + offset;
        area.size = offset == UNUSED_SHARED ? 0 : object->size ? object->size : grid->launch->shared;
    }
    return area;
}

static void bind(Grid *grid, int index) {
    const Binding *binding = &grid->launch->bindings[index];
    const Span *span = &binding->span;
    uint32_t at = grid->image->object_count + (uint32_t)index;
    bool is_padded = span->rows > 1 && span->pitch > span->width;
    grid->areas[at] = (Area){.start = span->block ? (uintptr_t)span_address(span) : 0,
                             .size = span->block ? span_extent(span) : 0,
                             .width = span->width,
                             .pitch = is_padded ? span->pitch : 0,
                             .block = span->block,
                             .space = SPACE_GLOBAL,
                             .binding = index};
    if (!grid->checked) return;
    grid->has_lists |= binding->at == NOT_A_PARAMETER;
    if (binding->at < grid->parameters.size && binding->at % 8 == 0)
        grid->parameter_origins[binding->at / 8] = origin_of_area(at);
}

static bool prepare_parameters(Grid *grid) {
    const Launch *launch = grid->launch;
    size_t size = MAX(launch->params_size, grid->entry->function->params_size);
    Memory *memory = ARENA_NEW(&grid->arena, Memory, 1);
    Marks *none = ARENA_NEW(&grid->arena, Marks, 1);
    char *bytes = arena_alloc(&grid->arena, size + BLOCK_GRANULE, 1);
    grid->parameter_origins = ARENA_NEW(&grid->arena, uint32_t, size / 8 + 1);
    if (!memory || !none || !bytes || !grid->parameter_origins) return false;
    if (launch->params_size) memcpy(bytes, launch->params, launch->params_size);
    *memory = (Memory){bytes, size, none, grid->memory_count++};
    grid->parameters =
        (Area){.start = PARAM_WINDOW, .size = size, .memory = memory, .space = SPACE_PARAM, .binding = NO_BINDING};
    return true;
}

bool areas_prepare(Grid *grid) {
    const Launch *launch = grid->launch;
    const KernelEntry *entry = grid->entry;
    grid->area_count = grid->image->object_count + (uint32_t)launch->binding_count;
    grid->areas = ARENA_NEW(&grid->arena, Area, grid->area_count);
    if (!grid->areas || !prepare_parameters(grid)) return false;
    for (uint32_t i = 0; i < grid->image->object_count; i++) grid->areas[i] = object_area(grid, i);
    for (int i = 0; i < launch->binding_count; i++) bind(grid, i);
    grid->all_shared = (Area){.start = SHARED_WINDOW,
                              .size = (uint64_t)entry->dynamic_start + launch->shared,
                              .space = SPACE_SHARED,
                              .binding = NO_BINDING};
    return true;
}

uint32_t areas_listed_origin(const Worker *worker, uint64_t pointer) {
    uint32_t best = NO_OBJECT;
    for (uint32_t i = worker->grid->image->object_count; i < worker->grid->area_count; i++) {
        const Area *area = &worker->grid->areas[i];
        bool is_listed = area->start == pointer && worker->grid->launch->bindings[area->binding].at == NOT_A_PARAMETER;
        if (is_listed && (best == NO_OBJECT || area->size > worker->grid->areas[best].size)) best = i;
    }
    return origin_of_area(best);
}

typedef struct WholeAllocation {
    Area area;
    Memory memory;
} WholeAllocation;

static Area *whole_area(Worker *worker, Block *block) {
    Grid *grid = worker->grid;
    WholeAllocation *whole = table_claim(&grid->allocations, &grid->arena, (uintptr_t)block, sizeof *whole);
    if (!whole) {
        halt_out_of_memory(worker);
        return NULL;
    }
    if (whole->area.block) return &whole->area;
    MemoryMirror *mirror = grid->launch->mirror;
    Allocation *backing = (Allocation *)(mirror ? mirror->copy(mirror, block) : block);
    Marks *marks = !backing ? NULL : grid->crew ? crew_view(grid, &backing->marks) : &backing->marks;
    if (!marks) {
        halt_out_of_memory(worker);
        return NULL;
    }
    size_t size = backing->base.size, readable = backing->owned ? round_up(size, BLOCK_GRANULE) : size;
    whole->memory = (Memory){backing->base.address, readable, marks, grid->memory_count++};
    whole->area = (Area){.start = (uintptr_t)block->address,
                         .size = grid->checked ? size : readable,
                         .block = block,
                         .memory = &whole->memory,
                         .space = SPACE_GLOBAL,
                         .binding = NO_BINDING};
    return &whole->area;
}

Memory *areas_memory_of(Worker *worker, Block *block) {
    Area *whole = whole_area(worker, block);
    return whole ? whole->memory : NULL;
}

static bool is_within(const Area *area, uint64_t address) {
    return address - area->start < area->size;
}

static bool holds(const Area *area, uint64_t address, unsigned size) {
    uint64_t offset = address - area->start;
    return offset < area->size && size <= area->size - offset &&
           (!area->pitch || offset % area->pitch + size <= area->width);
}

/* Among the bindings and the variables: one that holds the access, else one that it starts in. */
static Area *find_named(const Worker *worker, uint64_t address, unsigned size) {
    Area *found = NULL;
    for (Area *area = worker->grid->areas + worker->grid->area_count - 1; area > worker->grid->areas; area--) {
        if (holds(area, address, size)) return area;
        if (is_within(area, address)) found = area;
    }
    return found;
}

bool areas_is_near(const Worker *worker, uint32_t index, uint64_t address) {
    if (index >= worker->grid->area_count) return false;
    const Area *area = &worker->grid->areas[index];
    if (area->space == SPACE_LOCAL) return false; /* its place depends on the call */
    return is_within(area, address) ||
           (address - area->start + NEARBY < area->size + 2 * (uint64_t)NEARBY && !find_named(worker, address, 1));
}

static Area *find_nearby(const Worker *worker, uint64_t address) {
    Area *best = NULL;
    for (Area *area = worker->grid->areas + 1; area < worker->grid->areas + worker->grid->area_count; area++)
        if (area->space != SPACE_LOCAL && address - area->start < area->size + NEARBY &&
            (!best || area->start > best->start))
            best = area;
    return best;
}

static Area *find_allocation(Worker *worker, uint64_t address) {
    const Allocator *allocator = &worker->grid->image->module->allocator;
    for (int i = 0; i < worker->grid->launch->binding_count; i++) {
        Block *bound = worker->grid->launch->bindings[i].span.block;
        if (bound && address - (uintptr_t)bound->address < bound->size) return whole_area(worker, bound);
    }
    MemoryMirror *mirror = worker->grid->launch->mirror;
    Block *block = (Block *)allocator->find(allocator->device, address);
    if (!block && mirror) block = mirror->find(mirror, address);
    return block ? whole_area(worker, block) : NULL;
}

static Area *find_on_heap(const Worker *worker, uint64_t address, AreaAccess *part) {
    const Heap *heap = &worker->grid->image->module->heap;
    size_t offset, size;
    if (!heap_find(heap, address, &offset, &size)) return NULL;
    part->made = (Area){.start = (uintptr_t)heap->allocation->base.address + offset,
                        .size = size,
                        .block = &heap->allocation->base,
                        .space = SPACE_GLOBAL,
                        .binding = NO_BINDING};
    return &part->made;
}

static Area *find_frame(const Worker *worker, uint64_t address, AreaAccess *part) {
    Frame *frame = worker->frame;
    while (frame->parent && address < LOCAL_WINDOW + frame->local_base) frame = frame->parent;
    part->frame = frame;
    part->made =
        (Area){.start = LOCAL_WINDOW, .size = frame->routine->local_size, .space = SPACE_LOCAL, .binding = NO_BINDING};
    return &part->made;
}

static Area *find_by_address(Worker *worker, uint64_t address, unsigned size, AreaAccess *part) {
    if (address - LOCAL_WINDOW < WINDOW_SIZE) return find_frame(worker, address, part);
    bool is_shared = address - SHARED_WINDOW < WINDOW_SIZE;
    if (!worker->grid->checked) return is_shared ? &worker->grid->all_shared : find_allocation(worker, address);
    if (heap_contains(&worker->grid->image->module->heap, address)) return find_on_heap(worker, address, part);
    Area *area = find_named(worker, address, size);
    return area || is_shared ? area : find_allocation(worker, address);
}

static Area *find_cached(Worker *worker, const Op *op, uint64_t address, AreaAccess *part) {
    if (worker->recent && holds(worker->recent, address, op->used_bytes)) return worker->recent;
    if (address - PARAM_WINDOW < WINDOW_SIZE) return &worker->grid->parameters;
    Area *area = find_by_address(worker, address, op->used_bytes, part);
    /* A whole allocation may hold a binding, which has to be found first. */
    if (area && area != &part->made && (!worker->grid->checked || area->binding != NO_BINDING)) worker->recent = area;
    return area ? area : find_nearby(worker, address);
}

/* Under recursion, the call whose copy of the variable holds the address; else the innermost that has one. */
static Frame *find_owner(const Worker *worker, const Area *area, uint64_t address) {
    Frame *innermost = NULL;
    for (Frame *frame = worker->frame; frame; frame = frame->parent) {
        if (frame->routine->function != area->object->variable->owner) continue;
        if (is_within(area, address - frame->local_base)) return frame;
        if (!innermost) innermost = frame;
    }
    return innermost;
}

static inline bool attach(Worker *worker, Area *area, AreaAccess *part) {
    part->area = area;
    part->memory = NULL;
    part->base = area->start - space_window(area->space);
    if (area->space == SPACE_LOCAL) return true;
    if (area->space == SPACE_SHARED) {
        part->memory = &worker->block->shared;
    } else if (area->block) {
        part->memory = area->memory ? area->memory : (area->memory = areas_memory_of(worker, area->block));
        part->base -= (uintptr_t)area->block->address;
    } else {
        part->memory = area->memory;
    }
    return !worker->halted;
}

static uint64_t start_of(const AreaAccess *part) {
    return part->area->start + (part->area->space == SPACE_LOCAL ? part->frame->local_base : 0);
}

Lanes lanes_in_padding(const Area *area, const uint64_t *offsets, Lanes lanes, unsigned size) {
    Lanes outside = 0;
    uint64_t row = 0;
    EACH_LANE(lane, lanes) {
        if (offsets[lane] - row >= area->pitch) row = offsets[lane] - offsets[lane] % area->pitch;
        if (offsets[lane] - row + size > area->width) outside |= lane_bit(lane);
    }
    return outside;
}

/* An atomic on one or two bytes is built from a load and a compare-and-swap of the word around them. */
static Lanes lanes_on_edge_words(const Op *op, const AreaAccess *part, const uint64_t *offsets, Lanes lanes) {
    bool keeps_neighbours =
        is_load(op) || op->detail == COMBINE_CAS || op->detail == COMBINE_AND || op->detail == COMBINE_OR;
    if (!op->is_strong || !keeps_neighbours || access_size(op) != WORD || !part->memory || !part->area->block) return 0;
    Lanes on_edge = 0;
    EACH_LANE(lane, lanes) {
        uint64_t first = part->area->start + offsets[lane];
        bool overlaps = holds(part->area, first, 1) || holds(part->area, first + WORD - 1, 1);
        if (overlaps && first % WORD == 0 && part->base + offsets[lane] < part->memory->size) on_edge |= lane_bit(lane);
    }
    return on_edge;
}

static inline bool forbids(const Op *op, const Area *area) {
    if (op->space != SPACE_GENERIC && space_window(op->space) != space_window(area->space)) return true;
    return !is_load(op) && (area->space == SPACE_CONST || area->space == SPACE_PARAM);
}

/* The lowest lane at fault so far. */
typedef struct Blame {
    unsigned lane;
    FaultKind kind;
    Region region;
    Lanes outside, misaligned; /* all that are */
} Blame;

static void blame_lanes(Blame *blame, const Op *op, FaultKind kind, Lanes lanes, const Area *area,
                        const uint64_t *offsets) {
    *(kind == FAULT_BOUNDS ? &blame->outside : &blame->misaligned) |= lanes;
    if (!lanes || first_lane(lanes) >= blame->lane) return;
    blame->lane = first_lane(lanes);
    blame->kind = kind;
    blame->region = region_of(area, offsets[blame->lane], access_size(op));
}

static Lanes misaligned_lanes(uint64_t start, const uint64_t *offsets, Lanes lanes, unsigned size) {
    Lanes misaligned = 0;
    EACH_LANE(lane, lanes) misaligned |= (start + offsets[lane]) & (size - 1) ? lane_bit(lane) : 0;
    return misaligned;
}

/* A -G build packs local variables tightly. The optimiser keeps one in registers, or aligns it to its widest access. */
static Lanes misaligned_in_part(const AreaAccess *part, const uint64_t *offsets, unsigned size) {
    Lanes lanes = misaligned_lanes(start_of(part), offsets, part->lanes, size);
    return part->area->space == SPACE_LOCAL && part->area->object ? misaligned_lanes(0, offsets, lanes, size) : lanes;
}

/* Lanes without an origin that miss the first one's area are left for another part. */
static void check_part(const Worker *worker, const Op *op, AreaAccess *part, bool by_origin, uint64_t *offsets,
                       Blame *blame) {
    const Area *area = part->area;
    unsigned size = access_size(op);
    uint64_t start = start_of(part);
    Survey survey = lanes_survey(offsets, wide_row(worker->frame, op->a), (uint64_t)op->offset - start,
                                 area->size - op->used_bytes, size, part->lanes);
    Lanes outside = area->size < op->used_bytes || forbids(op, area) ? part->lanes : 0;
    if (survey.bits & SURVEY_OUTSIDE)
        EACH_LANE(lane, part->lanes) outside |= (Lanes)(offsets[lane] > area->size - op->used_bytes) << lane;
    if (area->pitch) outside |= lanes_in_padding(area, offsets, part->lanes & ~outside, op->used_bytes);
    if (outside && !forbids(op, area)) outside &= ~lanes_on_edge_words(op, part, offsets, outside);
    if (outside && !by_origin) {
        part->lanes &= ~outside | lane_bit(first_lane(part->lanes));
        outside &= part->lanes;
    }
    part->in_a_row = survey.in_a_row && part->lanes == ALL_LANES;
    blame_lanes(blame, op, FAULT_BOUNDS, outside, area, offsets);
    if ((survey.bits | start) & (size - 1))
        blame_lanes(blame, op, FAULT_ALIGNMENT, misaligned_in_part(part, offsets, size), area, offsets);
}

static Area *area_of_origin(const Worker *worker, uint32_t origin) {
    uint32_t index = origin & MOST_ORIGINS;
    return origin && index < worker->grid->area_count && origin_of_area(index) == origin ? &worker->grid->areas[index]
                                                                                         : NULL;
}

/* Takes the first of `lanes`, and the others that go with it. Gives those. */
static Lanes plan_part(Worker *worker, const Op *op, Lanes lanes, Footprint *plan, Blame *blame) {
    AreaAccess *part = &plan->parts[plan->count];
    unsigned first = first_lane(lanes);
    uint64_t address = wide_row(worker->frame, op->a)[first] + (uint64_t)op->offset;
    uint32_t origin;
    part->op = op;
    part->offsets = plan->offsets;
    part->changed = 0;
    part->lanes = origin_group(worker->frame, op->a, lanes, &origin);
    Area *area = area_of_origin(worker, origin);
    bool by_origin = area != NULL;
    if (!area) area = find_cached(worker, op, address, part);
    if (by_origin && area->space == SPACE_LOCAL && !(part->frame = find_owner(worker, area, address))) area = NULL;
    if (!area || !attach(worker, area, part)) {
        plan->offsets[first] = address;
        blame_lanes(blame, op, FAULT_BOUNDS, lane_bit(first), NULL, plan->offsets);
        return lane_bit(first);
    }
    _Alignas(64) uint64_t offsets[WARP_SIZE];
    /* Under recursion, lanes of one origin may point into the frames of different calls. */
    check_part(worker, op, part, by_origin && area->space != SPACE_LOCAL, plan->count ? offsets : plan->offsets, blame);
    if (plan->count++) lanes_blend(plan->offsets, offsets, part->lanes, true);
    return part->lanes;
}

/* The op's next run can then take the short way. */
static void remember_plan(Worker *worker, const Op *op, const Footprint *plan) {
    const AreaAccess *part = plan->parts;
    const Area *area = part->area;
    if (plan->count > 1 || !part->memory || area == &part->made || area->size < op->used_bytes ||
        area->start % access_size(op))
        return;
    uint32_t origin;
    origin_group(worker->frame, op->a, worker->lanes, &origin);
    *shortcut_of(worker, op) = (Shortcut){op,
                                          origin,
                                          area,
                                          area->space == SPACE_SHARED ? NULL : part->memory,
                                          part->base,
                                          (uint64_t)op->offset - area->start,
                                          area->size - op->used_bytes};
}

/* A float4 at the end of an array may be partly inside it, and keeps those bytes. */
static void load_inside(const Frame *frame, const AreaAccess *part, unsigned lane) {
    const Op *op = part->op;
    for (unsigned byte = 0; byte < access_size(op); byte++) {
        if (!holds(part->area, part->area->start + part->offsets[lane] + byte, 1)) continue;
        Slot slot = op->values[byte / op->size];
        unsigned shift = byte % op->size * 8;
        uint64_t bits = (uint8_t)part->memory->bytes[place_of(part, lane) + byte];
        lane_put(frame->rows + slot, lane, op->size == 8,
                 lane_get(frame->rows + slot, lane, op->size == 8) | bits << shift);
        Shadow shadow = shadow_get(frame, slot, lane, op->size == 8);
        shadow.bits &= ~((uint64_t)UINT8_MAX << shift) & low_bits(8 * op->size);
        shadow_put(frame, slot, lane, op->size == 8, shadow);
    }
}

/* If an observer lets a load go on, its lanes that are out of bounds leave the plan. */
static bool skip_overread(Worker *worker, const Op *op, Footprint *plan, Lanes outside) {
    uint32_t source = 0;
    EACH_LANE(i, AUDIENCE(worker, overread)) TELL(worker->listeners + i, overread, op, outside, &source);
    if (worker->halted) return false;
    for (int i = 0; i < op->count; i++) {
        lanes_fill(worker->frame->rows + op->values[i], 0, outside, op->size == 8);
        state_clear(state_of(worker->frame, op->values[i]), outside);
        if (source) values_spoil(worker->frame, op->values[i], outside, source);
    }
    for (AreaAccess *part = plan->parts; part < plan->parts + plan->count; part++) {
        EACH_LANE(lane, part->memory && !forbids(op, part->area) ? part->lanes & outside : 0)
        load_inside(worker->frame, part, lane);
        part->in_a_row &= !(part->lanes & outside);
        part->lanes &= ~outside;
    }
    return true;
}

bool areas_plan_fully(Worker *worker, const Op *op, Footprint *plan) {
    if (state_of(worker->frame, op->a)->undefined & worker->lanes && !values_allow_address(worker, op)) return false;
    Blame blame;
    blame.lane = WARP_SIZE;
    blame.outside = blame.misaligned = 0;
    plan->count = 0;
    for (Lanes left = worker->lanes; left && !worker->halted;) left &= ~plan_part(worker, op, left, plan, &blame);
    if (worker->halted) return false;
    if (blame.lane == WARP_SIZE) {
        remember_plan(worker, op, plan);
        return true;
    }
    halt(worker, blame.kind, op, blame.lane, "");
    worker->fault->region = blame.region;
    return is_load(op) && !blame.misaligned && skip_overread(worker, op, plan, blame.outside);
}

/* The optimiser may align a variable further than the -G build does, so only offsets count in those. */
bool areas_check_whole(Worker *worker, const Op *op, const Footprint *plan) {
    for (const AreaAccess *part = plan->parts; part < plan->parts + plan->count; part++) {
        uint64_t start = (part->area->binding == NO_BINDING ? 0 : part->area->start) - op->place_in_whole;
        Lanes misaligned = part->memory ? misaligned_lanes(start, plan->offsets, part->lanes, op->whole_size) : 0;
        if (!misaligned) continue;
        unsigned lane = first_lane(misaligned);
        halt(worker, FAULT_ALIGNMENT, op, lane, "");
        worker->fault->region = region_of(part->area, plan->offsets[lane] - op->place_in_whole, op->whole_size);
        return false;
    }
    return true;
}

bool areas_read_byte(Worker *worker, const Op *op, unsigned lane, uint64_t address, uint8_t *byte) {
    AreaAccess part = {.frame = worker->frame};
    Area *area = find_cached(worker, op, address, &part);
    if (worker->halted || (area && !attach(worker, area, &part))) return false;
    uint64_t offset = area ? address - start_of(&part) : address;
    if (!area || !holds(area, area->start + offset, 1)) {
        halt(worker, FAULT_BOUNDS, op, lane, "");
        worker->fault->actor.access = ACCESS_READ;
        worker->fault->region = region_of(area, offset, 1);
        return false;
    }
    size_t at = part.base + offset;
    Shadow shadow =
        part.memory ? (Shadow){0} : shadow_get(part.frame, FIRST_WORD_SLOT + (Slot)(at / WORD), lane, false);
    if (shadow.bits >> at % WORD * 8 & UINT8_MAX && !values_allow_use(worker, op, lane, shadow.source, USE_PRINT))
        return false;
    *byte = part.memory ? (uint8_t)part.memory->bytes[at]
                        : (uint8_t)(part.frame->rows[FIRST_WORD_SLOT + at / WORD].lanes[lane] >> at % WORD * 8);
    return true;
}

const Op *step_is_constant(Worker *worker, const Op *op) {
    Frame *frame = worker->frame;
    EACH_LANE(lane, worker->lanes) {
        bool is_constant = false;
        for (uint32_t i = 0; i < worker->grid->image->object_count && !is_constant; i++)
            is_constant = worker->grid->areas[i].space == SPACE_CONST &&
                          is_within(&worker->grid->areas[i], wide_row(frame, op->a)[lane]);
        frame->rows[op->result].lanes[lane] = -(uint32_t)is_constant;
    }
    state_clear(state_of(frame, op->result), worker->lanes);
    return op + 1;
}
