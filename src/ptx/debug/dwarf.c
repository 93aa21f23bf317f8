/* Decodes .debug_abbrev and .debug_info: one unit of DWARF 2, as NVRTC writes it. */
#include "ptx/debug/dwarf.h"

enum {
    ATTRIBUTE_LOCATION = 0x02,
    ATTRIBUTE_NAME = 0x03,
    ATTRIBUTE_BYTE_SIZE = 0x0b,
    ATTRIBUTE_BIT_SIZE = 0x0d,
    ATTRIBUTE_LOW_PC = 0x11,
    ATTRIBUTE_HIGH_PC = 0x12,
    ATTRIBUTE_CONSTANT = 0x1c,
    ATTRIBUTE_UPPER_BOUND = 0x2f,
    ATTRIBUTE_ORIGIN = 0x31,
    ATTRIBUTE_COUNT = 0x37,
    ATTRIBUTE_MEMBER_LOCATION = 0x38,
    ATTRIBUTE_LINE = 0x3b,
    ATTRIBUTE_ENCODING = 0x3e,
    ATTRIBUTE_SPECIFICATION = 0x47,
    ATTRIBUTE_TYPE = 0x49,
    ATTRIBUTE_CALL_FILE = 0x58,
    ATTRIBUTE_CALL_LINE = 0x59,
    ATTRIBUTE_LINKAGE_NAME = 0x2007,
};

enum {
    FORM_ADDRESS = 0x01,
    FORM_BLOCK2 = 0x03,
    FORM_BLOCK4 = 0x04,
    FORM_DATA2 = 0x05,
    FORM_DATA4 = 0x06,
    FORM_DATA8 = 0x07,
    FORM_STRING = 0x08,
    FORM_BLOCK = 0x09,
    FORM_BLOCK1 = 0x0a,
    FORM_DATA1 = 0x0b,
    FORM_FLAG = 0x0c,
    FORM_SIGNED = 0x0d,
    FORM_UNSIGNED = 0x0f,
    FORM_REFERENCE_ADDRESS = 0x10,
    FORM_REFERENCE4 = 0x13,
};

enum {
    OPERATION_ADDRESS = 0x03,
    OPERATION_ADD = 0x23,
    OPERATION_REGISTER = 0x90,
    UNIT_HEADER_SIZE = 11,
    LONGEST_ORIGIN_CHAIN = 4
};

/* Reading past the end gives zeros and sets `damaged`. */
typedef struct Cursor {
    const uint8_t *at, *end;
    bool damaged;
} Cursor;

typedef struct Abbreviation {
    uint64_t tag;
    bool has_children;
    Cursor attributes;
} Abbreviation;

typedef struct AttributeValue {
    uint64_t number;
    const char *string;
    const uint8_t *address; /* where the section names a label */
    Cursor block;
} AttributeValue;

typedef struct DwarfReader {
    Arena *scratch;
    const PtxSection *info;
    Abbreviation *abbreviations; /* that of code N is at N - 1 */
    size_t abbreviation_count;
    DwarfEntry *entries;
    int count;
} DwarfReader;

static Cursor take(Cursor *cursor, uint64_t size) {
    if (size > (uint64_t)(cursor->end - cursor->at)) {
        cursor->damaged = true;
        cursor->at = cursor->end;
        size = 0;
    }
    cursor->at += size;
    return (Cursor){cursor->at - size, cursor->at, false};
}

static uint64_t read_fixed(Cursor *cursor, size_t size) {
    uint64_t value = 0;
    Cursor bytes = take(cursor, size);
    memcpy(&value, bytes.at, (size_t)(bytes.end - bytes.at));
    return value;
}

static uint64_t read_leb128(Cursor *cursor, bool is_signed) {
    uint64_t value = 0, byte = 0x80;
    unsigned shift = 0;
    for (; byte & 0x80; shift = MIN(shift + 7, 64)) {
        byte = read_fixed(cursor, 1);
        if (shift < 64) value |= (byte & 0x7f) << shift;
    }
    return is_signed && (byte & 0x40) && shift < 64 ? value | ~0ULL << shift : value;
}

static uint64_t read_unsigned(Cursor *cursor) {
    return read_leb128(cursor, false);
}

static const char *read_string(Cursor *cursor) {
    const char *string = (const char *)cursor->at;
    take(cursor, strnlen(string, (size_t)(cursor->end - cursor->at)) + 1);
    return cursor->damaged ? NULL : string;
}

static AttributeValue read_value(Cursor *cursor, uint64_t form) {
    switch (form) {
    case FORM_FLAG:
    case FORM_DATA1: return (AttributeValue){.number = read_fixed(cursor, 1)};
    case FORM_DATA2: return (AttributeValue){.number = read_fixed(cursor, 2)};
    case FORM_REFERENCE_ADDRESS:
    case FORM_REFERENCE4:
    case FORM_DATA4: return (AttributeValue){.number = read_fixed(cursor, 4)};
    case FORM_ADDRESS: return (AttributeValue){.address = take(cursor, sizeof(uint64_t)).at};
    case FORM_DATA8: return (AttributeValue){.number = read_fixed(cursor, 8)};
    case FORM_SIGNED:
    case FORM_UNSIGNED: return (AttributeValue){.number = read_leb128(cursor, form == FORM_SIGNED)};
    case FORM_STRING: return (AttributeValue){.string = read_string(cursor)};
    case FORM_BLOCK: return (AttributeValue){.block = take(cursor, read_unsigned(cursor))};
    case FORM_BLOCK1: return (AttributeValue){.block = take(cursor, read_fixed(cursor, 1))};
    case FORM_BLOCK2: return (AttributeValue){.block = take(cursor, read_fixed(cursor, 2))};
    case FORM_BLOCK4: return (AttributeValue){.block = take(cursor, read_fixed(cursor, 4))};
    default: cursor->damaged = true; return (AttributeValue){0};
    }
}

static const char *symbol_at(const PtxSection *section, uint64_t at) {
    size_t count = count_up_to(at, section->symbols, (size_t)section->symbol_count, sizeof *section->symbols);
    return count > 0 && section->symbols[count - 1].at == at ? section->symbols[count - 1].name : NULL;
}

/* Gives 0 unless the expression is one register. */
static uint64_t read_register(Cursor expression) {
    if (read_fixed(&expression, 1) != OPERATION_REGISTER) return 0;
    uint64_t number = read_unsigned(&expression);
    return expression.damaged || expression.at != expression.end ? 0 : number;
}

/* location = (address symbol)? (add offset)?; any other expression leaves the entry without a symbol */
static void read_location(const DwarfReader *reader, AttributeValue value, DwarfEntry *entry) {
    Cursor *block = &value.block;
    entry->offset = value.number;
    if (!block->at || block->at == block->end) return;
    if (*block->at == OPERATION_ADDRESS) {
        entry->symbol = symbol_at(reader->info, (size_t)(block->at + 1 - reader->info->bytes));
        take(block, 1 + sizeof(uint64_t));
    }
    if (block->at < block->end && *block->at == OPERATION_ADD) {
        take(block, 1);
        entry->offset = read_unsigned(block);
    }
    if (block->damaged || block->at != block->end) entry->symbol = NULL;
}

static const char *label_of(const DwarfReader *reader, AttributeValue value) {
    return value.address ? symbol_at(reader->info, (size_t)(value.address - reader->info->bytes)) : NULL;
}

static void set_attribute(const DwarfReader *reader, DwarfEntry *entry, uint64_t attribute, uint64_t form,
                          AttributeValue value) {
    switch (attribute) {
    case ATTRIBUTE_LOCATION:
        entry->has_location_list = form == FORM_DATA4;
        entry->register_number = value.block.at ? read_register(value.block) : 0;
        read_location(reader, value, entry);
        break;
    case ATTRIBUTE_MEMBER_LOCATION: read_location(reader, value, entry); break;
    case ATTRIBUTE_CALL_LINE:
    case ATTRIBUTE_LINE: entry->line = value.number; break;
    case ATTRIBUTE_CALL_FILE: entry->call_file = value.number; break;
    case ATTRIBUTE_LOW_PC:
        if (entry->tag == TAG_INLINED_CALL) entry->first_label = label_of(reader, value);
        break;
    case ATTRIBUTE_HIGH_PC:
        if (entry->tag == TAG_INLINED_CALL) entry->end_label = label_of(reader, value);
        break;
    case ATTRIBUTE_NAME: entry->name = value.string; break;
    case ATTRIBUTE_LINKAGE_NAME: entry->linkage_name = value.string; break;
    case ATTRIBUTE_BYTE_SIZE: entry->size = value.number; break;
    case ATTRIBUTE_BIT_SIZE: entry->is_bit_field = true; break;
    case ATTRIBUTE_CONSTANT: entry->is_negative = form == FORM_SIGNED && (int64_t)value.number < 0; break;
    case ATTRIBUTE_UPPER_BOUND: entry->count = value.number + 1; break;
    case ATTRIBUTE_COUNT: entry->count = value.number; break;
    case ATTRIBUTE_ENCODING: entry->encoding = value.number; break;
    case ATTRIBUTE_TYPE: entry->type_at = value.number; break;
    case ATTRIBUTE_ORIGIN:
    case ATTRIBUTE_SPECIFICATION: entry->origin_at = value.number; break;
    default: break;
    }
}

/* abbreviation = code tag has_children (attribute form)* 0 0, where the codes count up from 1 */
static bool read_abbreviations(DwarfReader *reader, Cursor cursor) {
    for (uint64_t code; (code = read_unsigned(&cursor)) != 0;) {
        if (code != reader->abbreviation_count + 1) return false;
        Abbreviation added = {.tag = read_unsigned(&cursor)};
        added.has_children = read_fixed(&cursor, 1);
        added.attributes = cursor;
        if (!ARENA_APPEND(reader->scratch, reader->abbreviations, reader->abbreviation_count, added)) return false;
        while (read_unsigned(&cursor) != 0) read_unsigned(&cursor);
        read_unsigned(&cursor);
    }
    return !cursor.damaged;
}

static void read_attributes(const DwarfReader *reader, Cursor attributes, Cursor *cursor, DwarfEntry *entry) {
    for (uint64_t attribute; !cursor->damaged && (attribute = read_unsigned(&attributes)) != 0;) {
        uint64_t form = read_unsigned(&attributes);
        set_attribute(reader, entry, attribute, form, read_value(cursor, form));
    }
}

static DwarfEntry *add_entry(DwarfReader *reader, int parent, int previous) {
    int index = reader->count;
    DwarfEntry entry = {.parent = parent, .first_child = NO_ENTRY, .next_sibling = NO_ENTRY};
    if (!ARENA_APPEND(reader->scratch, reader->entries, reader->count, entry)) return NULL;
    if (previous != NO_ENTRY)
        reader->entries[previous].next_sibling = index;
    else if (parent != NO_ENTRY)
        reader->entries[parent].first_child = index;
    return &reader->entries[index];
}

/* entry = code value* (entry* 0)? */
static bool read_entries(DwarfReader *reader, Cursor cursor) {
    int parent = NO_ENTRY, previous = NO_ENTRY;
    for (take(&cursor, UNIT_HEADER_SIZE); cursor.at < cursor.end && !cursor.damaged;) {
        uint64_t at = (uint64_t)(cursor.at - reader->info->bytes), code = read_unsigned(&cursor);
        if (code == 0) {
            previous = parent;
            if (parent != NO_ENTRY) parent = reader->entries[parent].parent;
            continue;
        }
        DwarfEntry *entry = code <= reader->abbreviation_count ? add_entry(reader, parent, previous) : NULL;
        if (!entry) return false;
        const Abbreviation *abbreviation = &reader->abbreviations[code - 1];
        entry->at = at;
        entry->tag = abbreviation->tag;
        read_attributes(reader, abbreviation->attributes, &cursor, entry);
        previous = abbreviation->has_children ? NO_ENTRY : reader->count - 1;
        if (abbreviation->has_children) parent = reader->count - 1;
    }
    return !cursor.damaged;
}

static const PtxSection *find_section(const PtxProgram *program, const char *name) {
    for (int i = 0; i < program->section_count; i++)
        if (strcmp(program->sections[i].name, name) == 0) return &program->sections[i];
    return NULL;
}

static Cursor whole(const PtxSection *section) {
    return (Cursor){section->bytes, section->bytes + section->size, false};
}

bool dwarf_read(Arena *scratch, const PtxProgram *program, Dwarf *dwarf, Error *error) {
    DwarfReader reader = {.scratch = scratch, .info = find_section(program, ".debug_info")};
    const PtxSection *abbreviations = find_section(program, ".debug_abbrev");
    *dwarf = (Dwarf){0};
    if (!reader.info || !abbreviations || reader.info->size == 0) return true;
    if (read_abbreviations(&reader, whole(abbreviations)) && read_entries(&reader, whole(reader.info))) {
        *dwarf = (Dwarf){reader.entries, reader.count};
        return true;
    }
    if (scratch->exhausted) return FAIL_NO_MEMORY(error);
    FAIL(error, ERROR_COMPILE, "the compiler's debug information, which gives the kernels' signatures, is unreadable");
    return HINT(error, "this toolkit may be newer than cudalua knows: try CUDA 12.9 or 13.0");
}

/* list = (begin end length expression)* 0 0, where begin and end are labels */
int dwarf_registers(const PtxProgram *program, const DwarfEntry *entry, uint64_t *numbers, int most) {
    numbers[0] = entry->register_number;
    const PtxSection *lists = entry->has_location_list ? find_section(program, ".debug_loc") : NULL;
    if (!lists || !lists->bytes) return entry->register_number != 0;
    Cursor cursor = whole(lists);
    int count = 0;
    for (take(&cursor, entry->offset); count < most && symbol_at(lists, (size_t)(cursor.at - lists->bytes));) {
        take(&cursor, 2 * sizeof(uint64_t));
        numbers[count] = read_register(take(&cursor, read_fixed(&cursor, 2)));
        count += numbers[count] != 0;
        if (cursor.damaged) break;
    }
    return count;
}

const DwarfEntry *dwarf_entry_at(const Dwarf *dwarf, uint64_t at) {
    size_t count = count_up_to(at, dwarf->entries, (size_t)dwarf->count, sizeof *dwarf->entries);
    return count > 0 && dwarf->entries[count - 1].at == at ? &dwarf->entries[count - 1] : NULL;
}

const DwarfEntry *dwarf_origin(const Dwarf *dwarf, const DwarfEntry *entry) {
    for (int step = 0; step < LONGEST_ORIGIN_CHAIN && entry->origin_at; step++) {
        const DwarfEntry *origin = dwarf_entry_at(dwarf, entry->origin_at);
        if (!origin) break;
        entry = origin;
    }
    return entry;
}

const PtxFunction *dwarf_function(const PtxProgram *program, const Dwarf *dwarf, const DwarfEntry *entry) {
    const DwarfEntry *origin = dwarf_origin(dwarf, entry);
    const char *symbol = origin->linkage_name ? origin->linkage_name : origin->name;
    return symbol ? ptx_find_function(program, symbol) : NULL;
}
