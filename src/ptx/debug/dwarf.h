/* The tree of entries in a program's DWARF, with the few attributes that cudalua uses. */
#pragma once

#include "ptx/syntax/program.h"

typedef enum DwarfTag {
    TAG_ARRAY = 0x01,
    TAG_CLASS = 0x02,
    TAG_ENUMERATION = 0x04,
    TAG_PARAMETER = 0x05,
    TAG_MEMBER = 0x0d,
    TAG_POINTER = 0x0f,
    TAG_REFERENCE = 0x10,
    TAG_STRUCTURE = 0x13,
    TAG_FUNCTION_TYPE = 0x15,
    TAG_TYPEDEF = 0x16,
    TAG_INHERITANCE = 0x1c,
    TAG_INLINED_CALL = 0x1d,
    TAG_BASE_TYPE = 0x24,
    TAG_CONST = 0x26,
    TAG_FUNCTION = 0x2e,
    TAG_VARIABLE = 0x34,
    TAG_VOLATILE = 0x35,
    TAG_RESTRICT = 0x37,
    TAG_UNSPECIFIED = 0x3b,
    TAG_RVALUE_REFERENCE = 0x42,
} DwarfTag;

typedef struct DwarfEntry {
    uint64_t at; /* in .debug_info; first, for count_up_to */
    uint64_t tag;
    const char *name, *linkage_name; /* or NULL */
    uint64_t size, encoding, count;
    uint64_t line;                       /* of its declaration, or of an inlined call */
    uint64_t call_file;                  /* the PtxFile.number of that call */
    const char *first_label, *end_label; /* around that call's code; or NULL */
    bool is_bit_field;
    bool is_negative;   /* an enumerator */
    const char *symbol; /* a location is this symbol, if any, plus `offset` */
    uint64_t offset;
    uint64_t register_number;              /* if its location is one register */
    bool has_location_list;                /* at `offset` in .debug_loc */
    uint64_t type_at, origin_at;           /* 0 if there is none */
    int parent, first_child, next_sibling; /* indices, or NO_ENTRY */
} DwarfEntry;

enum { NO_ENTRY = -1 };

typedef struct Dwarf {
    const DwarfEntry *entries; /* in order of `at` */
    int count;
} Dwarf;

/* The entries live in `scratch`, and their names in the program. A program without DWARF has no entries. */
bool dwarf_read(Arena *scratch, const PtxProgram *program, Dwarf *dwarf, Error *error);

/* Gives how many registers hold the variable at one time or another, and the first `most` of their numbers. */
int dwarf_registers(const PtxProgram *program, const DwarfEntry *entry, uint64_t *numbers, int most);

/* These give NULL where there is no such entry. */
const DwarfEntry *dwarf_entry_at(const Dwarf *dwarf, uint64_t at);

static inline const DwarfEntry *dwarf_entry(const Dwarf *dwarf, int index) {
    return index == NO_ENTRY ? NULL : &dwarf->entries[index];
}

#define FOR_EACH_CHILD(child, dwarf, entry)                                           \
    for (const DwarfEntry *(child) = dwarf_entry(dwarf, (entry)->first_child); child; \
         (child) = dwarf_entry(dwarf, (child)->next_sibling))

/* The entry that holds the name and type: an inlined copy leaves them to its origin. */
const DwarfEntry *dwarf_origin(const Dwarf *dwarf, const DwarfEntry *entry);
/* The PTX function that a TAG_FUNCTION entry describes, or NULL. */
const PtxFunction *dwarf_function(const PtxProgram *program, const Dwarf *dwarf, const DwarfEntry *entry);
