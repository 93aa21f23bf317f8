/* The data that guarded kernels and the host share. It is compiled both as C and, by NVRTC, as CUDA C++. */
#pragma once

typedef unsigned long long GuardWord;

/* A span of memory is a generic address, a size and a tag. The tag's low bits give its kind, the rest a number. */
enum {
    TAG_UNKNOWN,    /* to be looked up: it is empty, and starts at the pointer as it was loaded, or at 0 */
    TAG_ROW,        /* one row of that pitched binding; the others are looked up */
    TAG_BINDING,    /* that binding */
    TAG_VARIABLE,   /* the PTX variable of that id */
    TAG_ALLOCATION, /* a live block, or what device malloc gave */
    TAG_NOTHING,    /* a null pointer, or an address in no memory */
    TAG_KINDS = 8,
};

typedef struct GuardSpan {
    GuardWord start, size, tag;
} GuardSpan;

/* A site is one check at one instruction: its number in the module times CHECK_KINDS, plus the check. */
enum {
    CHECK_ACCESS,
    CHECK_SECOND_ACCESS,
    CHECK_THIRD_ACCESS,
    CHECK_LOCAL_ATOMIC,
    CHECK_STRING,
    CHECK_ASSERT,
    CHECK_TRAP,
    CHECK_STACK,
    CHECK_CALL,
    CHECK_FREE,
    CHECK_LANES,
    CHECK_WHOLE_WARP,
    CHECK_BARRIER_NUMBER,
    CHECK_BARRIER_COUNT, /* the report's address is the count, here and in the next three */
    CHECK_DEADLOCK,
    CHECK_MBARRIER_COUNT,
    CHECK_MBARRIER_ARRIVALS,
    CHECK_MBARRIER_UNSET,
    CHECK_GRID,
    CHECK_TEXTURE, /* the address is the handle, the span's start holds x and y, and its size is z */
    CHECK_TIMEOUT,
    CHECK_STOPPED,
    CHECK_KINDS = 32,
};

/* What an access needs of the span that is looked up for it. */
enum {
    NEEDS_ALIGNMENT = 0xff, /* the address bits that must be clear */
    NEEDS_GLOBAL = 0x100,
    NEEDS_NOT_LOCAL = 0x200,
    NEEDS_OVERLAP = 0x400, /* one of its bytes is enough */
};

/* In mapped host memory, so that the host reads and writes them without a CUDA call. */
typedef struct GuardFlags {
    unsigned stop, faulted, output_lost;
} GuardFlags;

typedef struct GuardReport {
    GuardWord address;
    GuardSpan span;
    unsigned module, site, thread[3], block[3];
} GuardReport;

/* A binding, or a live block. Dense memory has a width and a pitch equal to its extent. */
typedef struct GuardEntry {
    GuardWord start, extent, width, pitch, tag;
} GuardEntry;

/* A texture or a surface, in a hash table with linear probing from the handle's low bits. A free slot has no form. */
typedef struct GuardTexture {
    unsigned form, extents[3]; /* the first in bytes */
    GuardWord handle, padding;
} GuardTexture;

/* A form is the sum of these, where FORM_RANK is multiplied by the rank, and FORM_BYTES by a texel's size. */
enum { FORM_TEXTURE = 1, FORM_SURFACE = 2, FORM_FLOATS = 4, FORM_RANK = 8, FORM_PLAIN_MEMORY = 32, FORM_BYTES = 64 };

typedef struct GuardTable {
    union {
        const GuardEntry *entries;
        const GuardTexture *textures;
    };
    GuardWord count;
} GuardTable;

/* What device malloc has given, found by address: each granule of an allocation has a cell that describes it all. */
enum { HEAP_GRANULE = 16, HEAP_CELLS = 1 << 20 };

typedef struct GuardHeapCell {
    GuardWord start, size;
} GuardHeapCell;

/* The fault of one launch, which is named by its serial. */
typedef struct GuardSlot {
    GuardWord serial; /* 0 while the slot is free */
    GuardWord rank;   /* of the thread in `report`; one with a higher rank replaces it */
    unsigned lock;
    GuardReport report;
} GuardSlot;

enum { GUARD_SLOTS = 16 };

/* The part of a watch that the host clears once it has taken the faults. */
typedef struct GuardFaults {
    GuardWord halted; /* the launch whose threads must end now */
    GuardWord latest; /* the latest launch that faulted, which is halted at `give_up_at` */
    GuardWord give_up_at;
    GuardWord latest_unrecorded; /* launches that find no free slot are only counted */
    unsigned unrecorded, stopped;
    GuardSlot slots[GUARD_SLOTS]; /* taken in the order of the launches */
} GuardFaults;

/* Where a kernel finds what it needs only now and then. */
typedef struct GuardLinks {
    GuardFlags *flags;
    GuardHeapCell *heap;
    GuardTable bindings, blocks; /* the blocks are in order of address */
    GuardTable textures;         /* their count is a power of two, and some are free */
    GuardWord printf_bytes;
} GuardLinks;

/* A watch is what the guarded kernels of one stream share with the host. It lies in device memory. */
typedef struct GuardWatch {
    GuardFaults faults;
    GuardLinks links;
    GuardWord timed, started_at; /* the latest launch that has a time limit */
    GuardWord looked_at;         /* when a thread last read the flags */
    GuardWord printed;
} GuardWatch;

/* A guarded entry's one extra parameter: this, a GuardPointer for each pointer parameter that it follows, and in the
 * variants that allow for padding a GuardPitch for each too. */
typedef struct GuardLaunch {
    GuardWatch *watch;
    GuardWord serial, timeout; /* nanoseconds, or 0 */
    unsigned module;
    /* A block polls as it starts if a hash of its number has none of these bits; 0 if none does. */
    unsigned short poll_mask;
    unsigned short is_cooperative;
} GuardLaunch;

typedef struct GuardPointer {
    GuardWord width, tag;
} GuardPointer;

typedef struct GuardPitch {
    GuardWord extent, pitch, inverse; /* (2^64 - 1) / pitch */
} GuardPitch;

enum { BLOCK_BARRIERS = 16 };

/* In the shared memory of a block that has barriers with a thread count: see barriers.cuh. */
typedef struct GuardBarriers {
    unsigned states[BLOCK_BARRIERS];
    unsigned short votes[BLOCK_BARRIERS];
    unsigned stalled; /* grows by STALL as a thread starts to wait or ends, and falls by 1 as it stops waiting */
} GuardBarriers;

enum { GUARD_BARRIERS_BYTES = 128, STALL_EVENT = 1 << 12, STALL = STALL_EVENT + 1 };
enum { BARRIER_ARRIVES, BARRIER_WAITS, BARRIER_VOTES_YES };

/* Set in what an mbarrier's routine gives if it was misused. The low half is then the check that failed. */
#define MBARRIER_MISTAKE (1ULL << 63)

/* A local, shared or parameter variable that a pointer of unknown origin may point into. */
typedef struct GuardNode {
    GuardSpan span;
    const struct GuardNode *next;
} GuardNode;

enum { LONGEST_OVERREAD = 16 };

/* In the local memory of each thread of a kernel that makes calls or looks pointers up. */
typedef struct GuardThread {
    GuardLaunch launch;
    unsigned char overread[LONGEST_OVERREAD]; /* what the latest read out of bounds gives; aligned to its size */
    const GuardNode *nodes;
    GuardSpan returned; /* of the pointer that the latest call gave */
    unsigned phase;     /* barriers passed */
    int fuel;           /* instructions left until the next poll */
    unsigned depth;     /* of recursion */
} GuardThread;
