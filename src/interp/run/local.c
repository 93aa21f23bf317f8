/* Loads and stores through pointers to local memory, where each word of a thread's memory is a lane of one row. */

#include "interp/run/areas.h"

/* One element, for the lanes that have it at the same place. */
typedef struct LocalCell {
    Frame *frame;
    Slot word;
    unsigned shift; /* in bits */
    uint64_t mask;
    bool wide;
    Lanes lanes;
} LocalCell;

static Lanes lanes_at_same_place(const AreaAccess *part, Lanes lanes) {
    uint64_t offset = part->offsets[first_lane(lanes)];
    Lanes same = 0;
    EACH_LANE(lane, lanes) same |= (Lanes)(part->offsets[lane] == offset) << lane;
    return same;
}

static LocalCell cell_at(const AreaAccess *part, size_t at, unsigned size, Lanes lanes) {
    return (LocalCell){part->frame, FIRST_WORD_SLOT + (Slot)(at / WORD), at % WORD * 8, low_bits(8 * size), size == 8,
                       lanes};
}

static Shadow cell_shadow(const LocalCell *cell, unsigned lane) {
    Shadow low = shadow_get(cell->frame, cell->word, lane, false),
           high = cell->wide ? shadow_get(cell->frame, cell->word + 1, lane, false) : (Shadow){0};
    return (Shadow){(low.bits | high.bits << 32) >> cell->shift & cell->mask, low.computed || high.computed,
                    low.bits ? low.source : high.source};
}

/* Whether undefined bits have been in the words from `word` on since the call began, or came from nowhere that is
 * known. */
static bool is_sourceless(const Frame *frame, Slot word, Shadow shadow) {
    enum { MOST_WORDS = 3 }; /* that an element can touch */
    uint32_t own = source_of_unset(frame->routine, word);
    return shadow.bits && (!shadow.source || (own && shadow.source - own < MOST_WORDS * SOURCE_KINDS));
}

/* Gives the lanes whose value is undefined from no known load. */
static Lanes load_cell(const Worker *worker, const LocalCell *cell, Slot value) {
    Frame *frame = worker->frame;
    const Row *words = cell->frame->rows + cell->word;
    EACH_LANE(lane, cell->lanes) {
        uint64_t bits = words[0].lanes[lane] | (cell->wide ? (uint64_t)words[1].lanes[lane] << 32 : 0);
        lane_put(frame->rows + value, lane, cell->wide, bits >> cell->shift & cell->mask);
    }
    if (!worker->tracking) return 0;
    const SlotState *states = state_of(cell->frame, cell->word);
    Lanes sourceless = 0;
    state_clear(state_of(frame, value), cell->lanes);
    if (states->tagged & cell->lanes && cell->mask >= UINT32_MAX)
        origin_copy(frame, value, cell->frame, cell->word, cell->lanes);
    EACH_LANE(lane, (states[0].undefined | states[cell->wide].undefined) & cell->lanes) {
        Shadow shadow = cell_shadow(cell, lane);
        shadow_put(frame, value, lane, cell->wide, shadow);
        if (is_sourceless(cell->frame, cell->word, shadow)) sourceless |= lane_bit(lane);
    }
    return sourceless;
}

static void store_shadows(const Frame *frame, const LocalCell *cell, Slot value) {
    SlotState *states = state_of(cell->frame, cell->word);
    bool is_whole = cell->mask >= UINT32_MAX;
    Lanes undefined = (state_of(frame, value)->undefined | (is_whole ? 0 : states->undefined)) & cell->lanes;
    EACH_LANE(lane, undefined) {
        Shadow shadow = shadow_get(frame, value, lane, cell->wide),
               old = is_whole ? (Shadow){0} : shadow_get(cell->frame, cell->word, lane, false);
        uint64_t kept = old.bits & ~(cell->mask << cell->shift), bits = (shadow.bits & cell->mask) << cell->shift;
        if (!bits) shadow = old;
        shadow.bits = (uint32_t)(kept | bits);
        shadow_put(cell->frame, cell->word, lane, false, shadow);
        shadow.bits = bits >> 32;
        if (cell->wide) shadow_put(cell->frame, cell->word + 1, lane, false, shadow);
    }
    for (int i = 0; i <= cell->wide; i++) {
        states[i].undefined &= ~cell->lanes | undefined;
        states[i].tagged &= ~cell->lanes;
    }
    if (is_whole && state_of(frame, value)->tagged & cell->lanes)
        origin_copy(cell->frame, cell->word, frame, value, cell->lanes);
}

static void store_cell(const Worker *worker, const LocalCell *cell, Slot value) {
    const void *values = row_of(worker->frame, value);
    Row *words = cell->frame->rows + cell->word;
    uint64_t mask = cell->mask << cell->shift;
    EACH_LANE(lane, cell->lanes) {
        uint64_t bits = lane_get(values, lane, cell->wide) << cell->shift & mask;
        words[0].lanes[lane] = (uint32_t)((words[0].lanes[lane] & ~mask) | bits);
        if (cell->wide) words[1].lanes[lane] = (uint32_t)(bits >> 32);
    }
    if (worker->tracking) store_shadows(worker->frame, cell, value);
}

/* An element of a variable that is cast to a wider type may lie across words, and then moves a byte at a time. */
static bool is_astride(size_t at, unsigned size) {
    return at % MIN(size, WORD) != 0;
}

static Lanes load_astride(const Worker *worker, const AreaAccess *part, size_t at, unsigned size, Lanes lanes,
                          Slot value) {
    Lanes sourceless = 0;
    state_clear(state_of(worker->frame, value), lanes);
    EACH_LANE(lane, lanes) {
        uint64_t bits = 0;
        Shadow whole = {0};
        for (unsigned i = 0; i < size; i++) {
            LocalCell byte = cell_at(part, at + i, 1, lanes);
            bits |= (byte.frame->rows[byte.word].lanes[lane] >> byte.shift & byte.mask) << 8 * i;
            Shadow shadow = cell_shadow(&byte, lane);
            if (shadow.bits)
                whole = (Shadow){whole.bits | shadow.bits << 8 * i, whole.computed || shadow.computed, shadow.source};
        }
        lane_put(worker->frame->rows + value, lane, size == 8, bits);
        shadow_put(worker->frame, value, lane, size == 8, whole);
        if (is_sourceless(part->frame, cell_at(part, at, 1, lanes).word, whole)) sourceless |= lane_bit(lane);
    }
    return sourceless;
}

static void store_byte(const LocalCell *byte, unsigned lane, uint8_t bits, Shadow shadow) {
    uint32_t *word = &byte->frame->rows[byte->word].lanes[lane], kept = ~((uint32_t)UINT8_MAX << byte->shift);
    *word = (*word & kept) | (uint32_t)bits << byte->shift;
    Shadow old = shadow_get(byte->frame, byte->word, lane, false), merged = shadow.bits ? shadow : old;
    merged.bits = (old.bits & kept) | shadow.bits << byte->shift;
    state_clear(state_of(byte->frame, byte->word), lane_bit(lane));
    shadow_put(byte->frame, byte->word, lane, false, merged);
}

static void store_astride(const Worker *worker, const AreaAccess *part, size_t at, unsigned size, Lanes lanes,
                          Slot value) {
    EACH_LANE(lane, lanes) {
        uint64_t bits = lane_get(row_of(worker->frame, value), lane, size == 8);
        Shadow shadow = shadow_get(worker->frame, value, lane, size == 8);
        for (unsigned i = 0; i < size; i++, bits >>= 8, shadow.bits >>= 8) {
            LocalCell byte = cell_at(part, at + i, 1, lanes);
            store_byte(&byte, lane, (uint8_t)bits, (Shadow){(uint8_t)shadow.bits, shadow.computed, shadow.source});
        }
    }
}

/* A widened load may reach past the frame's last word. */
static bool is_in_frame(const AreaAccess *part, size_t at, unsigned size) {
    return at + size <= part->frame->routine->local_size;
}

void local_load(Worker *worker, const Op *op, const AreaAccess *part) {
    for (Lanes left = part->lanes, lanes; left; left &= ~lanes) {
        lanes = lanes_at_same_place(part, left);
        size_t at = place_of(part, first_lane(lanes));
        for (int i = 0; i < op->count && is_in_frame(part, at, op->size); i++, at += op->size) {
            LocalCell cell = cell_at(part, at, op->size, lanes);
            Lanes sourceless = is_astride(at, op->size) ? load_astride(worker, part, at, op->size, lanes, op->values[i])
                                                        : load_cell(worker, &cell, op->values[i]);
            if (sourceless)
                state_of(worker->frame, op->values[i])->source = source_of_load(worker, op, part, sourceless);
        }
    }
}

void local_store(Worker *worker, const Op *op, const AreaAccess *part) {
    for (Lanes left = part->lanes, lanes; left; left &= ~lanes) {
        lanes = lanes_at_same_place(part, left);
        size_t at = place_of(part, first_lane(lanes));
        for (int i = 0; i < op->count; i++, at += op->size) {
            LocalCell cell = cell_at(part, at, op->size, lanes);
            if (is_astride(at, op->size))
                store_astride(worker, part, at, op->size, lanes, op->values[i]);
            else
                store_cell(worker, &cell, op->values[i]);
        }
    }
}
