/* A PTX module as data. The parser makes it; the guard, the printer and the CPU decoder read it.
 * Names are resolved: nested scopes are flattened, and an operand points at what it names. */
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/text.h"
#include "ptx/isa/opcodes.h"

typedef enum PtxClass { CLASS_OTHER, CLASS_PREDICATE, CLASS_BITS, CLASS_UNSIGNED, CLASS_SIGNED, CLASS_FLOAT } PtxClass;

#define PTX_TYPES(X)                    \
    X(NONE, "", 0, CLASS_OTHER)         \
    X(PRED, "pred", 1, CLASS_PREDICATE) \
    X(B8, "b8", 1, CLASS_BITS)          \
    X(B16, "b16", 2, CLASS_BITS)        \
    X(B32, "b32", 4, CLASS_BITS)        \
    X(B64, "b64", 8, CLASS_BITS)        \
    X(B128, "b128", 16, CLASS_BITS)     \
    X(U8, "u8", 1, CLASS_UNSIGNED)      \
    X(U16, "u16", 2, CLASS_UNSIGNED)    \
    X(U32, "u32", 4, CLASS_UNSIGNED)    \
    X(U64, "u64", 8, CLASS_UNSIGNED)    \
    X(S8, "s8", 1, CLASS_SIGNED)        \
    X(S16, "s16", 2, CLASS_SIGNED)      \
    X(S32, "s32", 4, CLASS_SIGNED)      \
    X(S64, "s64", 8, CLASS_SIGNED)      \
    X(F16, "f16", 2, CLASS_FLOAT)       \
    X(F16X2, "f16x2", 4, CLASS_FLOAT)   \
    X(BF16, "bf16", 2, CLASS_FLOAT)     \
    X(BF16X2, "bf16x2", 4, CLASS_FLOAT) \
    X(F32, "f32", 4, CLASS_FLOAT)       \
    X(F64, "f64", 8, CLASS_FLOAT)

typedef enum PtxType {
#define X(id, name, size, class) PTX_##id,
    PTX_TYPES(X)
#undef X
        PTX_TYPE_COUNT
} PtxType;

typedef struct PtxTypeInfo {
    const char *name; /* without its dot */
    int size;
    PtxClass class;
} PtxTypeInfo;

extern const PtxTypeInfo ptx_types[PTX_TYPE_COUNT];
/* PTX_NONE if there is none. */
PtxType ptx_type_named(const char *text, size_t length);

typedef enum Space { SPACE_GENERIC, SPACE_GLOBAL, SPACE_SHARED, SPACE_LOCAL, SPACE_CONST, SPACE_PARAM } Space;

/* Without their dots; "" for SPACE_GENERIC. */
extern const char *const ptx_space_names[SPACE_PARAM + 1];

typedef struct PtxFile {
    const char *name;
    int number;  /* in its `.file` directive */
    bool system; /* a toolkit header or a stand-in, as opposed to the user's text */
} PtxFile;

/* A `.loc`. Line 0 means that the compiler gave none. */
typedef struct PtxLocation {
    const PtxFile *file;
    int line, column;
    const struct PtxLocation *inlined_at;
} PtxLocation;

typedef struct PtxVariable PtxVariable;
typedef struct PtxFunction PtxFunction;

/* An address inside an initialiser: `generic(table) + 8`, `handler`, or one byte of either, `0xFF00(table)`. */
typedef struct PtxRelocation {
    uint64_t at; /* in bytes */
    int size;    /* 8, or 1 for byte number `byte` of the address */
    int byte;
    const PtxVariable *variable;
    const PtxFunction *function;
    int64_t addend;
} PtxRelocation;

/* Anything declared in a state space other than `.reg`. */
struct PtxVariable {
    const char *name;         /* as written; only those at module scope are unique */
    int id;                   /* its place in PtxProgram.variables */
    const PtxFunction *owner; /* NULL at module scope */
    Space space;
    PtxType type;
    bool is_array;
    uint64_t size; /* in bytes; 0 for `name[]`, which is how dynamic shared memory is declared */
    uint32_t align;
    const char *linkage;    /* "visible", "extern", "weak", "common" or NULL */
    const char *attributes; /* such as ".attribute(.managed)" or ".ptr .global .align 4", as written, or NULL */
    uint32_t offset;        /* of a kernel's parameter, among its packed parameters */
    const uint8_t *initial; /* the first `initial_size` bytes; the rest are zero */
    uint64_t initial_size;
    const PtxRelocation *relocations;
    int relocation_count;
};

typedef struct PtxRegister {
    const char *name; /* as written, so not unique */
    PtxType type;
} PtxRegister;

typedef enum OperandKind {
    OPERAND_REGISTER, /* `index` in PtxFunction.registers; `negated` for !p, or -r in vmad */
    OPERAND_SPECIAL,  /* `name`, such as "%tid.x" */
    OPERAND_INTEGER,  /* `value` */
    OPERAND_FLOAT32,  /* `value` holds the bits */
    OPERAND_FLOAT64,  /* likewise, also for a decimal literal */
    OPERAND_VARIABLE, /* the address of `variable`, plus `value` */
    OPERAND_FUNCTION, /* `function` */
    OPERAND_LABEL,    /* `index` in PtxFunction.labels */
    OPERAND_ADDRESS,  /* [items[0] + value]: a register, variable or integer. Textures have further items */
    OPERAND_VECTOR,   /* {items}; also what a vector register stands for */
    OPERAND_PAIR,     /* items[0]|items[1] */
    OPERAND_LIST,     /* (items), in a call */
    OPERAND_SINK,     /* _ */
} OperandKind;

typedef struct PtxOperand {
    OperandKind kind;
    bool negated;
    bool is_predicate; /* a register of type .pred */
    int index;
    int64_t value;
    const char *name; /* on a register: a selector such as "b0" or "h1", or NULL */
    const PtxVariable *variable;
    const PtxFunction *function;
    const struct PtxOperand *items;
    int item_count;
} PtxOperand;

enum { NO_REGISTER = -1, MOST_INSTRUCTION_TYPES = 4 };

typedef struct PtxInstruction {
    PtxOpcode opcode;
    const char *mnemonic;   /* "ld.global.nc.v4.f32" */
    const char **modifiers; /* every word after the first, in order and without dots, types included */
    int modifier_count;
    PtxType types[MOST_INSTRUCTION_TYPES]; /* those among the modifiers, in order; PTX_NONE after the last */
    Space space;                           /* the first among the modifiers; "shared::cta" counts as shared */
    int vector;                            /* 1, or N for .vN */
    int predicate;                         /* a register, or NO_REGISTER */
    bool predicate_negated;
    bool is_asm; /* from an asm statement, so PTX's rules hold for it and not C's */
    const PtxOperand *operands;
    int operand_count;
    uint32_t used_bytes;         /* from a `.pragma "used_bytes_mask N"` before it, else 0 */
    const char *pragma;          /* any other pragma before it, such as "nounroll", or NULL */
    const PtxLocation *location; /* NULL if there is none yet */
} PtxInstruction;

typedef enum LabelKind { LABEL_CODE, LABEL_PROTOTYPE, LABEL_BRANCH_TARGETS, LABEL_CALL_TARGETS } LabelKind;

typedef struct PtxLabel {
    const char *name; /* by which DWARF refers to it */
    LabelKind kind;
    int at;                       /* LABEL_CODE: the instruction that it precedes; may be instruction_count */
    const PtxFunction *prototype; /* LABEL_PROTOTYPE: only its results and parameters are set */
    const PtxOperand *targets;    /* labels or functions */
    int target_count;
} PtxLabel;

/* A tuning directive between a function's parameters and its body: `.maxntid 256, 1, 1`, `.noreturn`. */
typedef struct PtxDirective {
    const char *name; /* without its dot */
    int64_t values[3];
    int value_count;
} PtxDirective;

struct PtxFunction {
    const char *name;
    int id; /* its place in PtxProgram.functions */
    bool is_kernel, is_defined;
    const PtxVariable **results, **params;
    int result_count, param_count;
    uint32_t params_size; /* of a kernel's packed parameters */
    const PtxDirective *directives;
    int directive_count;
    const PtxVariable **variables; /* declared in the body: local, shared, and the parameters of its calls */
    int variable_count;
    const PtxRegister *registers; /* only those that the body mentions */
    int register_count;
    const PtxLabel *labels;
    int label_count;
    const PtxInstruction *instructions;
    int instruction_count;
};

/* The bytes of a `.section`. A name in it, such as `__local_depot0`, counts as zeros and is listed in `symbols`. */
typedef struct PtxSection {
    const char *name; /* ".debug_info" */
    const uint8_t *bytes;
    size_t size;
    const struct PtxSectionSymbol {
        uint64_t at; /* first, for count_up_to */
        const char *name;
    } * symbols; /* in order of `at` */
    int symbol_count;
} PtxSection;

typedef struct PtxProgram {
    PtxFile **files;
    int file_count;
    const PtxVariable **variables; /* of every scope, parameters included */
    int variable_count;
    const PtxFunction **functions; /* a declaration and its definition are one entry */
    int function_count;
    const PtxSection *sections;
    int section_count;
} PtxProgram;

/* Everything that the result points to lives in `arena`. Instructions need not be known to be parsed. */
PtxProgram *ptx_parse(Arena *arena, const char *text, size_t length, Error *error);

const PtxFunction *ptx_find_function(const PtxProgram *program, const char *name);
const PtxDirective *ptx_find_directive(const PtxFunction *function, const char *name);
bool ptx_has_modifier(const PtxInstruction *instruction, const char *modifier);

/* The innermost location along the `inlined_at` chain that is in the user's text, or NULL. */
const PtxLocation *ptx_user_location(const PtxLocation *location);

typedef struct PtxShape {
    long m, n, k;
} PtxShape;

/* From a modifier such as "m16n16k8"; zeros if it has none. */
PtxShape ptx_matrix_shape(const PtxInstruction *instruction);
