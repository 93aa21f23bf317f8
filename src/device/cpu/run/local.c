/* Loads and stores through pointers to local memory, where each word of a thread's memory is a lane of one row. */
#include "device/cpu/check/values.h"
#include "device/cpu/run/areas.h"

/* One element, for the lanes that have it at the same place. */
typedef struct Cell {
    Frame *frame;
    Slot word;
    unsigned shift; /* in bits */
    uint64_t mask;
    bool wide;
    Lanes lanes;
} Cell;

static Lanes lanes_at_same_place(const Plan *plan, Lanes lanes) {
    uint64_t offset = plan->offsets[first_lane(lanes)];
    Lanes same = 0;
    EACH_LANE(lane, lanes) same |= (Lanes)(plan->offsets[lane] == offset) << lane;
    return same;
}

static Cell cell_at(const Op *op, const Part *part, size_t at, Lanes lanes) {
    return (Cell){
        part->frame, FIRST_WORD_SLOT + (Slot)(at / WORD), at % WORD * 8, low_bits(8 * op->size), op->size == 8, lanes};
}

static Shade cell_shade(const Cell *cell, unsigned lane) {
    Shade low = shade_get(cell->frame, cell->word, lane, false),
          high = cell->wide ? shade_get(cell->frame, cell->word + 1, lane, false) : (Shade){0};
    return (Shade){(low.bits | high.bits << 32) >> cell->shift & cell->mask, low.computed || high.computed,
                   low.bits ? low.source : high.source};
}

/* Gives the lanes whose value is undefined from no known load. */
static Lanes load_cell(const Machine *machine, const Cell *cell, Slot value) {
    Frame *frame = machine->frame;
    const Row *words = cell->frame->rows + cell->word;
    EACH_LANE(lane, cell->lanes) {
        uint64_t bits = words[0].lanes[lane] | (cell->wide ? (uint64_t)words[1].lanes[lane] << 32 : 0);
        lane_put(frame->rows + value, lane, cell->wide, bits >> cell->shift & cell->mask);
    }
    if (!machine->tracking) return 0;
    const State *states = state_of(cell->frame, cell->word);
    Lanes sourceless = 0;
    state_clear(state_of(frame, value), cell->lanes);
    if (states->tagged & cell->lanes && cell->mask >= UINT32_MAX)
        origin_copy(frame, value, cell->frame, cell->word, cell->lanes);
    EACH_LANE(lane, (states[0].undefined | states[cell->wide].undefined) & cell->lanes) {
        Shade shade = cell_shade(cell, lane);
        shade_put(frame, value, lane, cell->wide, shade);
        if (shade.bits && !shade.source) sourceless |= lane_bit(lane);
    }
    return sourceless;
}

static void store_shades(const Frame *frame, const Cell *cell, Slot value) {
    State *states = state_of(cell->frame, cell->word);
    bool is_whole = cell->mask >= UINT32_MAX;
    Lanes undefined = (state_of(frame, value)->undefined | (is_whole ? 0 : states->undefined)) & cell->lanes;
    EACH_LANE(lane, undefined) {
        Shade shade = shade_get(frame, value, lane, cell->wide),
              old = is_whole ? (Shade){0} : shade_get(cell->frame, cell->word, lane, false);
        uint64_t kept = old.bits & ~(cell->mask << cell->shift), bits = (shade.bits & cell->mask) << cell->shift;
        if (!bits) shade = old;
        shade.bits = (uint32_t)(kept | bits);
        shade_put(cell->frame, cell->word, lane, false, shade);
        shade.bits = bits >> 32;
        if (cell->wide) shade_put(cell->frame, cell->word + 1, lane, false, shade);
    }
    for (int i = 0; i <= cell->wide; i++) {
        states[i].undefined &= ~cell->lanes | undefined;
        states[i].tagged &= ~cell->lanes;
    }
    if (is_whole && state_of(frame, value)->tagged & cell->lanes)
        origin_copy(cell->frame, cell->word, frame, value, cell->lanes);
}

static void store_cell(const Machine *machine, const Cell *cell, Slot value) {
    const void *values = row_of(machine->frame, value);
    Row *words = cell->frame->rows + cell->word;
    uint64_t mask = cell->mask << cell->shift;
    EACH_LANE(lane, cell->lanes) {
        uint64_t bits = lane_get(values, lane, cell->wide) << cell->shift & mask;
        words[0].lanes[lane] = (uint32_t)((words[0].lanes[lane] & ~mask) | bits);
        if (cell->wide) words[1].lanes[lane] = (uint32_t)(bits >> 32);
    }
    if (machine->tracking) store_shades(machine->frame, cell, value);
}

/* A widened load may reach past the frame's last word. */
static bool is_in_frame(const Part *part, size_t at, unsigned size) {
    return at + size <= part->frame->routine->local_size;
}

void local_load(Machine *machine, const Op *op, const Plan *plan, const Part *part) {
    for (Lanes left = part->lanes, lanes; left; left &= ~lanes) {
        lanes = lanes_at_same_place(plan, left);
        size_t at = place_of(plan, part, first_lane(lanes));
        for (int i = 0; i < op->count && is_in_frame(part, at, op->size); i++, at += op->size) {
            Cell cell = cell_at(op, part, at, lanes);
            Lanes sourceless = load_cell(machine, &cell, op->values[i]);
            if (sourceless)
                state_of(machine->frame, op->values[i])->source = source_of_load(machine, op, plan, part, sourceless);
        }
    }
}

void local_store(Machine *machine, const Op *op, const Plan *plan, const Part *part) {
    for (Lanes left = part->lanes, lanes; left; left &= ~lanes) {
        lanes = lanes_at_same_place(plan, left);
        size_t at = place_of(plan, part, first_lane(lanes));
        for (int i = 0; i < op->count; i++, at += op->size) {
            Cell cell = cell_at(op, part, at, lanes);
            store_cell(machine, &cell, op->values[i]);
        }
    }
}
