/* Turns a device's Fault into the message: what happened, the kernel's line and thread, then the likely cause. */
#include "runtime/report/subject.h"

#include <inttypes.h>
#include <string.h>

enum { NULL_PAGE = 1 << 20 };

static Phrase name_null_parameter(const LaunchRecord *record) {
    const Signature *signature = record->kernel->signature;
    for (const CField *param = signature->params; param < signature->params + signature->param_count; param++) {
        static const char null[sizeof(void *)];
        if (param->type->kind == CTYPE_POINTER && memcmp(record->params + param->offset, null, sizeof null) == 0)
            return phrase("%s was given cuda.null: pass an array, or test it in the kernel", param->name);
    }
    return phrase("was the pointer never set, or did malloc fail?");
}

static void describe_stray(const Subject *subject, Error *error) {
    const Fault *fault = subject->fault;
    bool is_null = fault->region.offset > -NULL_PAGE && fault->region.offset < NULL_PAGE;
    FAIL(error, ERROR_BOUNDS, "%s %s %s, %s", kernel_name(subject), present_verbs[fault->actor.access],
         element_phrase(subject).text, is_null ? "through a null pointer" : "which is in no array");
    add_actor(
        subject,
        is_null
            ? name_null_parameter(subject->record).text
            : "was the pointer never set, or kept from an array that has been freed or a function that has returned?",
        error);
}

static bool is_in_padding(const Subject *subject) {
    int64_t offset = subject->fault->region.offset;
    return subject_is_pitched(subject) && offset >= 0 && (size_t)offset / subject->rows.pitch < subject->rows.count &&
           (size_t)offset % subject->rows.pitch >= subject->rows.width;
}

/* No index makes a write to these right. */
static bool describe_read_only(const Subject *subject, Error *error) {
    const Fault *fault = subject->fault;
    if (fault->region.space != SPACE_CONST || fault->actor.access < ACCESS_WRITE) return false;
    FAIL(error, ERROR_BOUNDS, "%s %s, but constant memory is read-only in a kernel", kernel_name(subject),
         access_phrase(subject).text);
    add_actor(subject, "declare it __device__ in place of __constant__, or work on a copy", error);
    return true;
}

static void describe_bounds(const Subject *subject, Error *error) {
    if (describe_read_only(subject, error)) return;
    if (subject->fault->region.space == SPACE_GENERIC) {
        describe_stray(subject, error);
        return;
    }
    const char *padding = is_in_column_order(subject) ? ", in a column's padding:" : ", in a row's padding:";
    FAIL(error, ERROR_BOUNDS, "%s %s%s %s has %s (kernel indices start at 0)", kernel_name(subject),
         access_phrase(subject).text, is_in_padding(subject) ? padding : ", but",
         *subject->name.text ? subject->name.text : "it", size_phrase(subject).text);
    add_actor(subject, guess_bounds_cause(subject).text, error);
    add_flat_note(subject, &subject->fault->actor, error);
    if (subject->fault->never_used)
        HINT(error, "nothing that was read out of bounds was ever used, so the results do not depend on it");
}

static void describe_foreign_shared(const Subject *subject, Error *error) {
    const Fault *fault = subject->fault;
    FAIL(error, ERROR_BOUNDS, "%s %s through a pointer to another block's shared memory", kernel_name(subject),
         access_phrase(subject).text);
    add_actor(subject, "", error);
    if (fault->other.known) add_role(subject, &fault->other, "stored the pointer at", error);
    HINT(error,
         "a shared address means each block's own memory, for that launch only: pass the values in a global array");
}

static void describe_alignment(const Subject *subject, Error *error) {
    const Region *region = &subject->fault->region;
    uint32_t size = MAX(region->access_size, 1);
    FAIL(error, ERROR_ALIGNMENT, "%s %s, an address that is not a multiple of %" PRIu32, kernel_name(subject),
         access_phrase(subject).text, size);
    Phrase advice = phrase("%s", wide_access_advice(subject->fault->opcode));
    if (subject->layout && region->offset % size == 0)
        advice = phrase("%s is a view that starts at such an address: pass its :copy()", subject->name.text);
    else if (subject_is_pitched(subject) && subject->rows.pitch % size != 0)
        advice = phrase("its pitch of %zu bytes is no such multiple: pass :copy{pitched = true}", subject->rows.pitch);
    else if (!subject->layout && region->space != SPACE_GENERIC && region->offset % size == 0)
        advice = phrase("declare %s with __align__(%" PRIu32 ")", region_name(subject), size);
    add_actor(subject, advice.text, error);
}

static const char *uninitialized_advice(const Subject *subject) {
    const Fault *fault = subject->fault;
    if (!fault->other.known && !*fault->variable) return "give each variable and array a value before it is used";
    switch (*fault->variable ? SPACE_LOCAL : fault->region.space) {
    case SPACE_SHARED:
        return "shared memory starts with no value: write it first, with a __syncthreads() before it is read";
    case SPACE_GENERIC: return "a shuffle gets no value from a lane that has returned, or that its mask leaves out";
    case SPACE_LOCAL: return "a local variable starts with no value: initialise it";
    default: return "cuda.empty leaves memory unwritten: use cuda.zeros, or check what was meant to fill it";
    }
}

static void describe_uninitialized(const Subject *subject, Error *error) {
    const Fault *fault = subject->fault;
    const Actor *loader = &fault->other;
    bool traced = loader->known && fault->region.space != SPACE_GENERIC;
    Phrase origin = {""};
    if (traced || *fault->variable)
        origin = phrase(" from %s", traced ? element_phrase(subject).text : fault->variable);
    FAIL(error, ERROR_UNINITIALIZED, "in %s, a never-written value%s %s", kernel_name(subject), origin.text,
         *fault->detail ? fault->detail : "is used");
    add_actor(subject, "", error);
    if (loader->known && loader->file && loader->line != fault->actor.line)
        add_role(subject, loader, traced ? "loaded it at" : "got it at", error);
    HINT(error, "%s", uninitialized_advice(subject));
    if (traced) add_flat_note(subject, loader, error);
}

static void describe_barrier(const Subject *subject, Error *error) {
    const Fault *fault = subject->fault;
    if (!fault->other.known && *fault->detail) {
        FAIL(error, ERROR_BARRIER, "%s synchronises wrongly: %s", kernel_name(subject), fault->detail);
        add_actor(subject, "", error);
        return;
    }
    FAIL(error, ERROR_BARRIER, "in %s, some threads wait at a barrier that others do not reach%s%s",
         kernel_name(subject), *fault->detail ? ": " : "", fault->detail);
    add_role(subject, &fault->actor, "waits at", error);
    if (fault->other.known) add_role(subject, &fault->other, fault->other.file ? "is at" : "does not", error);
    if (fault->kind == FAULT_LANE_MASK)
        HINT(error, "every lane in a mask must make the call: move it out of the `if`, or get the mask from a "
                    "__ballot_sync before it");
    else
        HINT(error,
             "every thread that has not returned must reach the same barrier: move it out of the `if` or the loop");
}

/* A call to a function of CUDA's own is not mangled, so one that is has been declared by the user. */
static void describe_unsupported(const Subject *subject, Error *error) {
    const char *name = kernel_name(subject), *detail = subject->fault->detail;
    const Device *device = subject->record->device;
    if (starts_with(detail, "call _Z")) {
        FAIL(error, ERROR_COMPILE, "%s calls a function that is declared, but never defined", name);
        add_actor(subject, "put its body in the source, or in a header", error);
        return;
    }
    FAIL(error, ERROR_UNSUPPORTED, "%s uses %s, which %s cannot %s", name, detail, device->id,
         device_is_guarded(device) ? "check" : "run");
    add_actor(subject,
              device_is_guarded(device) ? "checked = false runs it as it is" : "try it on a GPU, with checked = false",
              error);
    if (supported_instead(detail)) HINT(error, "%s", supported_instead(detail));
}

static void describe_grid_sync(const Subject *subject, Error *error) {
    FAIL(error, ERROR_LAUNCH, "%s syncs its whole grid, which needs a cooperative launch", kernel_name(subject));
    add_actor(subject, "launch it with cooperative = true", error);
}

static void describe_texture(const Subject *subject, ErrorKind kind, Error *error) {
    const char *detail = subject->fault->detail, *end = strchrnul(detail, '\n');
    FAIL(error, kind, "%s %.*s", kernel_name(subject), (int)(end - detail), detail);
    add_actor(subject, end + (*end != '\0'), error);
}

/* The optimiser replaces a write to constant memory with a trap, which has no line of its own. */
static void describe_trap(const Subject *subject, Error *error) {
    const DebugInfo *info = subject->record->kernel->edition->info;
    Phrase line = source_line(subject, &subject->fault->actor), names = {""};
    for (int i = 0; i < info->variable_count; i++)
        if (info->variables[i].space == SPACE_CONST)
            phrase_add(&names, "%s%s", *names.text ? " or " : "", info->variables[i].name);
    FAIL(error, ERROR_ASSERT, "%s reached a trap", kernel_name(subject));
    add_actor(subject, "", error);
    if (!*names.text || strstr(line.text, "trap") || strstr(line.text, "brkpt")) return;
    HINT(error,
         "does it write to %s? Constant memory is read-only in a kernel, and the compiler makes such a write a trap",
         names.text);
    HINT(error, "declare it __device__ in place of __constant__; the cpu device names the line");
}

static void describe_plain(const Subject *subject, Error *error) {
    const char *name = kernel_name(subject), *detail = subject->fault->detail, *advice = "";
    switch (subject->fault->kind) {
    case FAULT_STACK:
        FAIL(error, ERROR_BOUNDS, "%s overflows its stack", name);
        advice = "does a recursion fail to end? If it is only deep, make it a loop";
        break;
    case FAULT_BAD_CALL: FAIL(error, ERROR_BOUNDS, "%s %s", name, detail); break;
    case FAULT_ASSERT: FAIL(error, ERROR_ASSERT, "%s failed assert(%s)", name, detail); break;

    case FAULT_TIMEOUT:
        FAIL(error, ERROR_TIMEOUT, "%s was stopped at its timeout of %g s", name, subject->record->timeout);
        advice = "does a loop never end? If it only needs longer, raise the timeout";
        break;
    default:
        FAIL(error, ERROR_TIMEOUT, "%s was interrupted", name);
        advice = "the arrays that it writes may be partly written";
    }
    add_actor(subject, advice, error);
}

/* A plain read near an array, that no write follows. printf and the matrix instructions cannot take zeros. */
static bool is_overread(const Subject *subject) {
    const Fault *fault = subject->fault;
    bool reads_otherwise =
        fault->opcode == OPCODE_CALL || fault->opcode == OPCODE_LDMATRIX || fault->opcode == OPCODE_WMMA_LOAD;
    return fault->actor.access == ACCESS_READ && fault->region.space != SPACE_GENERIC && !reads_otherwise &&
           !updates_in_place(subject);
}

/* A warning gets its offer with the rest of its remedy. */
static bool can_be_allowed(const Subject *subject) {
    const Fault *fault = subject->fault;
    bool cannot_go_on =
        fault->kind == FAULT_BARRIER_USE || fault->kind == FAULT_DEADLOCK || fault->kind == FAULT_WARP_MATRIX;
    if (fault->is_warning || cannot_go_on) return false;
    if (fault->kind == FAULT_BOUNDS) return is_overread(subject);
    return fault_error_kind(fault->kind) != ERROR_BOUNDS && allow_name(fault_error_kind(fault->kind));
}

void describe_fault(const Ticket *ticket, const Fault *fault, Error *error) {
    Subject subject = find_subject((const LaunchRecord *)ticket, fault);
    switch (fault->kind) {
    case FAULT_BOUNDS: describe_bounds(&subject, error); break;
    case FAULT_ALIGNMENT: describe_alignment(&subject, error); break;
    case FAULT_RACE: (fault->copy ? describe_copy_race : describe_race)(&subject, error); break;
    case FAULT_UNINITIALIZED: describe_uninitialized(&subject, error); break;
    case FAULT_FOREIGN_SHARED: describe_foreign_shared(&subject, error); break;
    case FAULT_DEADLOCK: describe_deadlock(&subject, error); break;
    case FAULT_WARP_MATRIX: describe_warp_matrix(&subject, error); break;
    case FAULT_BARRIER_USE:
    case FAULT_LANE_MASK:
    case FAULT_BARRIER: describe_barrier(&subject, error); break;
    case FAULT_UNSUPPORTED: describe_unsupported(&subject, error); break;
    case FAULT_TRAP: describe_trap(&subject, error); break;
    case FAULT_GRID_SYNC: describe_grid_sync(&subject, error); break;
    case FAULT_TEXTURE_TYPE:
    case FAULT_SURFACE_BOUNDS:
    case FAULT_SURFACE_ALIGNMENT: describe_texture(&subject, fault_error_kind(fault->kind), error); break;
    default:
        if (!describe_finding(&subject, error)) describe_plain(&subject, error);
    }
    if (can_be_allowed(&subject)) error_offer_allow(error);
}
