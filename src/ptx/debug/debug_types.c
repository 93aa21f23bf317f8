/* Only pointers can close a cycle of types, so what a pointer points to is made later, from a work list. Whatever is
 * damaged or too deep becomes an opaque type, which no launch accepts. */
#include "ptx/debug/debug_types.h"

#include "ptx/debug/demangle.h"

#include <string.h>

enum { DEEPEST_TYPE = 64, MOST_FIELDS = 4096, POINTER_SIZE = 8 };
enum { ENCODING_BOOLEAN = 2, ENCODING_FLOAT = 4, ENCODING_SIGNED = 5, ENCODING_SIGNED_CHAR = 6 };

typedef struct TypeSlot {
    CType *type;
    enum { SLOT_UNTOUCHED, SLOT_OPEN, SLOT_MADE } state;
    int next_pending;
} TypeSlot;

static const CType void_type = {.kind = CTYPE_VOID, .name = "void"};
static const CType unknown_type = {.kind = CTYPE_OPAQUE, .name = "?"};

static const DwarfEntry *target_of(const TypeMaker *maker, const DwarfEntry *entry) {
    return dwarf_entry_at(maker->dwarf, entry->type_at);
}

static bool is_qualifier(const DwarfEntry *entry) {
    return entry && (entry->tag == TAG_CONST || entry->tag == TAG_VOLATILE || entry->tag == TAG_RESTRICT);
}

static const char *sigil(const DwarfEntry *entry) {
    if (entry->tag == TAG_POINTER) return "*";
    if (entry->tag == TAG_REFERENCE) return "&";
    return entry->tag == TAG_RVALUE_REFERENCE ? "&&" : NULL;
}

static void add_dimensions(const Dwarf *dwarf, const DwarfEntry *array, Phrase *declarator) {
    FOR_EACH_CHILD(dimension, dwarf, array) {
        if (dimension->count > 0)
            phrase_add(declarator, "[%llu]", (unsigned long long)dimension->count);
        else
            phrase_add(declarator, "[]");
    }
}

static Phrase base_name(const DwarfEntry *entry) {
    if (!entry) return phrase("void");
    if (entry->tag == TAG_BASE_TYPE && entry->size == 16) return phrase("__int128");
    return demangle_type(entry->name);
}

/* Builds the declarator from the inside out, as C reads it. Qualifiers wait for the pointer or name they belong to. */
static Phrase spell(const TypeMaker *maker, const DwarfEntry *entry) {
    Phrase declarator = {""}, qualifiers = {""};
    for (int depth = 0; entry && depth < DEEPEST_TYPE; entry = target_of(maker, entry), depth++) {
        if (is_qualifier(entry)) {
            if (entry->tag != TAG_RESTRICT) phrase_add(&qualifiers, entry->tag == TAG_CONST ? "const " : "volatile ");
        } else if (sigil(entry)) {
            int length = (int)strlen(qualifiers.text) - (*qualifiers.text && !*declarator.text);
            declarator = phrase("%s%.*s%s", sigil(entry), length, qualifiers.text, declarator.text);
            *qualifiers.text = '\0';
        } else if (entry->tag == TAG_ARRAY || entry->tag == TAG_FUNCTION_TYPE) {
            if (*declarator.text == '*' || *declarator.text == '&') declarator = phrase("(%s)", declarator.text);
            if (entry->tag == TAG_ARRAY)
                add_dimensions(maker->dwarf, entry, &declarator);
            else
                phrase_add(&declarator, "(...)");
        } else {
            break;
        }
    }
    const char *gap = *declarator.text && *declarator.text != '[' ? " " : "";
    return phrase("%s%s%s%s", qualifiers.text, base_name(entry).text, gap, declarator.text);
}

static void make_scalar(CType *type, DtypeKind kind) {
    for (int dtype = 0; dtype < DTYPE_BYTE; dtype++) {
        if (dtypes[dtype].kind != kind || (uint64_t)dtypes[dtype].size != type->size) continue;
        type->kind = CTYPE_SCALAR;
        type->dtype = (Dtype)dtype;
        return;
    }
}

static void make_base(const DwarfEntry *entry, CType *type) {
    switch (entry->encoding) {
    case ENCODING_BOOLEAN: make_scalar(type, KIND_BOOL); break;
    case ENCODING_FLOAT: make_scalar(type, KIND_FLOAT); break;
    case ENCODING_SIGNED:
    case ENCODING_SIGNED_CHAR: make_scalar(type, KIND_SIGNED); break;
    default: make_scalar(type, KIND_UNSIGNED);
    }
    type->is_plain_char = entry->name && strcmp(entry->name, "char") == 0;
}

/* The underlying type is not recorded: it is taken as `int` is, or for a narrow one as its values need. */
static void make_enumeration(const TypeMaker *maker, const DwarfEntry *entry, CType *type) {
    bool is_signed = entry->size >= sizeof(int32_t);
    FOR_EACH_CHILD(enumerator, maker->dwarf, entry) is_signed |= enumerator->is_negative;
    make_scalar(type, is_signed ? KIND_SIGNED : KIND_UNSIGNED);
}

static TypeSlot *slot_of(TypeMaker *maker, const DwarfEntry *entry) {
    TypeSlot *slot = &maker->slots[entry - maker->dwarf->entries];
    if (slot->type) return slot;
    slot->type = ARENA_NEW(maker->arena, CType, 1);
    if (!slot->type) return NULL;
    *slot->type = unknown_type;
    slot->next_pending = maker->pending;
    maker->pending = (int)(entry - maker->dwarf->entries);
    return slot;
}

static const CType *make_type(TypeMaker *maker, const DwarfEntry *entry);

static bool make_pointer(TypeMaker *maker, const DwarfEntry *entry, CType *type) {
    const DwarfEntry *target = target_of(maker, entry);
    const TypeSlot *slot = target ? slot_of(maker, target) : NULL;
    *type = (CType){.kind = CTYPE_POINTER, .size = POINTER_SIZE, .target = slot ? slot->type : &void_type};
    return slot || !target;
}

static bool make_alias(TypeMaker *maker, const DwarfEntry *entry, CType *type) {
    const CType *target = make_type(maker, target_of(maker, entry));
    if (!target) return false;
    *type = *target;
    type->is_const |= entry->tag == TAG_CONST;
    return true;
}

/* An array of several dimensions is one entry, and becomes an array of arrays. */
static bool make_dimensions(TypeMaker *maker, const DwarfEntry *dimension, const CType *element, int rank,
                            CType *type) {
    const DwarfEntry *inner = dimension ? dwarf_entry(maker->dwarf, dimension->next_sibling) : NULL;
    if (inner && rank < DEEPEST_TYPE) {
        CType *row = ARENA_NEW(maker->arena, CType, 1);
        if (!row || !make_dimensions(maker, inner, element, rank + 1, row)) return false;
        element = row;
    }
    uint64_t count = dimension ? dimension->count : 0;
    *type = (CType){.kind = CTYPE_ARRAY, .is_const = element->is_const, .target = element, .count = count};
    if (__builtin_mul_overflow(count, element->size, &type->size)) *type = unknown_type;
    int stem = (int)strcspn(element->name, "[");
    type->name = arena_format(maker->arena, "%.*s[%llu]%s", stem, element->name, (unsigned long long)count,
                              element->name + stem);
    return type->name != NULL;
}

static bool make_array(TypeMaker *maker, const DwarfEntry *entry, CType *type) {
    const CType *element = make_type(maker, target_of(maker, entry));
    return element && make_dimensions(maker, dwarf_entry(maker->dwarf, entry->first_child), element, 1, type);
}

/* Launches rely on this: a field lies within its struct. */
static bool add_field(TypeMaker *maker, CType *type, CField field, uint64_t offset) {
    if (type->field_count == MOST_FIELDS || offset > MIN(type->size, UINT32_MAX) ||
        field.type->size > type->size - offset) {
        type->kind = CTYPE_OPAQUE;
        return true;
    }
    field.offset = (uint32_t)offset;
    return ARENA_APPEND(maker->arena, type->fields, type->field_count, field);
}

/* The compiler shows a base as a member called __b_NAME. Its fields, like an unnamed struct's, count as our own. */
static bool add_member(TypeMaker *maker, const DwarfEntry *member, CType *type) {
    const CType *held = make_type(maker, target_of(maker, member));
    if (!held) return false;
    const char *name = member->name ? member->name : "";
    if (member->is_bit_field || starts_with(name, "__vptr")) type->kind = CTYPE_OPAQUE;
    if (held->kind != CTYPE_STRUCT || (*name && !starts_with(name, "__b_")))
        return add_field(maker, type, (CField){name, held, 0, (int)member->line}, member->offset);
    for (const CField *field = held->fields; field && field < held->fields + held->field_count; field++)
        if (!add_field(maker, type, *field, member->offset + field->offset)) return false;
    return true;
}

static bool make_half(const DwarfEntry *entry, CType *type) {
    for (Dtype dtype = DTYPE_FLOAT16; dtype <= DTYPE_BFLOAT16; dtype++) {
        if (!entry->name || strcmp(entry->name, dtypes[dtype].c_name) != 0 || entry->size != 2) continue;
        type->kind = CTYPE_SCALAR;
        type->dtype = dtype;
        return true;
    }
    return false;
}

/* One that is only declared has no size. */
static bool make_struct(TypeMaker *maker, const DwarfEntry *entry, CType *type) {
    type->tag = arena_format(maker->arena, "%s", entry->name ? base_name(entry).text : "");
    if (!type->tag) return false;
    if (entry->size == 0 || make_half(entry, type)) return true;
    type->kind = CTYPE_STRUCT;
    FOR_EACH_CHILD(member, maker->dwarf, entry) {
        bool holds_data = member->tag == TAG_MEMBER || member->tag == TAG_INHERITANCE;
        if (holds_data && type->kind == CTYPE_STRUCT && !add_member(maker, member, type)) return false;
    }
    return true;
}

static bool fill_type(TypeMaker *maker, const DwarfEntry *entry, CType *type) {
    *type = (CType){.kind = CTYPE_OPAQUE, .size = sigil(entry) ? POINTER_SIZE : entry->size};
    switch (entry->tag) {
    case TAG_BASE_TYPE: make_base(entry, type); return true;
    case TAG_ENUMERATION: make_enumeration(maker, entry, type); return true;
    case TAG_UNSPECIFIED: *type = void_type; return true;
    case TAG_POINTER: return make_pointer(maker, entry, type);
    case TAG_ARRAY: return make_array(maker, entry, type);
    case TAG_CLASS:
    case TAG_STRUCTURE: return make_struct(maker, entry, type);
    default: return !(is_qualifier(entry) || entry->tag == TAG_TYPEDEF) || make_alias(maker, entry, type);
    }
}

static const CType *make_type(TypeMaker *maker, const DwarfEntry *entry) {
    if (!entry) return &void_type;
    TypeSlot *slot = slot_of(maker, entry);
    if (!slot) return NULL;
    if (slot->state == SLOT_MADE) return slot->type;
    if (slot->state == SLOT_OPEN || maker->depth == DEEPEST_TYPE) return &unknown_type;
    slot->state = SLOT_OPEN;
    maker->depth++;
    if (!fill_type(maker, entry, slot->type)) return NULL;
    maker->depth--;
    slot->state = SLOT_MADE;
    slot->type->name = arena_format(maker->arena, "%s", spell(maker, entry).text);
    return slot->type->name ? slot->type : NULL;
}

bool type_maker_start(TypeMaker *maker, Arena *arena, Arena *scratch, const Dwarf *dwarf) {
    *maker = (TypeMaker){arena, dwarf, ARENA_NEW(scratch, TypeSlot, (size_t)dwarf->count), NO_ENTRY, 0};
    return maker->slots != NULL;
}

const CType *type_of(TypeMaker *maker, const DwarfEntry *entry) {
    const CType *type = make_type(maker, target_of(maker, entry));
    while (type && maker->pending != NO_ENTRY) {
        int index = maker->pending;
        maker->pending = maker->slots[index].next_pending;
        if (!make_type(maker, &maker->dwarf->entries[index])) return NULL;
    }
    return type;
}
