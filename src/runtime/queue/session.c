/* A session's life, and its choice of device and stream. */
#include "base/process.h"
#include "runtime/queue/stream.h"

#include <stdlib.h>
#include <unistd.h>

static pthread_mutex_t sessions_lock = PTHREAD_MUTEX_INITIALIZER;
static Session *sessions; /* those that are not finished */
static pid_t watched_process;
static atomic_bool must_fail; /* a strict session has ended with a fault that nothing waited for */

Session *session_new(Host host) {
    Session *session = calloc(1, sizeof *session);
    if (!session) return NULL;
    *session =
        (Session){.references = 1, .host = host, .warnings = warnings_from_environment(), .thread = pthread_self()};
    pthread_mutex_lock(&sessions_lock);
    session->next = sessions;
    sessions = session;
    pthread_mutex_unlock(&sessions_lock);
    return session;
}

Session *session_retain(Session *session) {
    session->references++;
    return session;
}

void session_release(Session *session) {
    if (--session->references > 0) return;
    if (session->builtins) session->free_builtins(session->builtins);
    for (int i = 0; i < MOST_DEVICES; i++)
        if (session->main[i]) stream_release(session->main[i]);
    ticket_pool_empty(&session->ticket_pool);
    warnings_close(&session->warnings);
    free(session);
}

static void print_unseen_faults(Session *session) {
    session->host = (Host){0};
    for (Stream *stream = NULL; (stream = stream_next(session, stream));) {
        Error error;
        if (stream_abandon(stream, &error)) continue;
        if (session->warnings.strict) must_fail = true;
        Text hint = {0};
        text_add_indented(&hint, error.hint);
        print_message("cudalua: nothing waited for this launch: %s error: %s%s%s\n", error_kind_name(error.kind),
                      error.text, process_suffix(), hint.bytes ? hint.bytes : "");
        text_free(&hint);
    }
}

void session_finish(Session *session) {
    pthread_mutex_lock(&sessions_lock);
    Session **link = &sessions;
    while (*link && *link != session) link = &(*link)->next;
    if (*link) *link = session->next;
    pthread_mutex_unlock(&sessions_lock);
    print_unseen_faults(session);
}

/* os.exit runs no finalisers. Other threads' sessions may be in use, and are left alone. A handler of
 * on_exit outlives dlclose, so this relies on the module being linked with nodelete. */
static void finish_at_exit(int status, void *unused) {
    (void)unused;
    if (getpid() != watched_process) return;
    pthread_mutex_lock(&sessions_lock);
    for (Session *session = sessions; session; session = session->next)
        if (pthread_equal(session->thread, pthread_self())) print_unseen_faults(session);
    pthread_mutex_unlock(&sessions_lock);
    /* From a handler, glibc's exit runs those that are left, and ends with the new status. */
    if (must_fail && status == EXIT_SUCCESS) exit(EXIT_FAILURE);
}

/* Handlers run in reverse, so one that is set after a device has opened runs before CUDA shuts down. */
static void watch_exit(const Device *device) {
    static bool watching[MOST_DEVICES];
    pthread_mutex_lock(&sessions_lock);
    watched_process = getpid();
    if (!watching[device->index]) watching[device->index] = on_exit(finish_at_exit, NULL) == 0;
    pthread_mutex_unlock(&sessions_lock);
}

Device *session_device(Session *session, Error *error) {
    if (!session->device) session->device = registry_first(error);
    return session->device;
}

Stream *session_main_stream(Session *session, Device *device, Error *error) {
    Stream **main = &session->main[device->index];
    if (!*main && (*main = stream_new(session, device, STREAM_MAIN, NULL, error))) watch_exit(device);
    return *main;
}

Stream *session_stream(Session *session, Device *device, Error *error) {
    if (session->stream && session->stream->device == device) return session->stream;
    return session_main_stream(session, device, error);
}

bool session_wait(Session *session, Device *device, Error *error) {
    bool ok = session_main_stream(session, device, error) != NULL;
    for (Stream *stream = NULL; (stream = stream_next(session, stream));)
        if (ok && stream->device == device) ok = stream_wait(stream, error);
    return ok;
}

bool session_finish_streams(Session *session, Device *device, Error *error) {
    for (Stream *stream = session->streams; stream; stream = stream->next)
        if (stream->device == device && !device->streams->finish(stream->queue, error)) return false;
    return true;
}

bool fail_reading_while_recording(Error *error) {
    FAIL(error, ERROR_UNSUPPORTED, "an array's values cannot be read while cuda.graph records, since nothing runs yet");
    HINT(error, "return the array from the function, and read it after calling the graph; a:sum() reads, but a:sum(1) "
                "gives an array");
    return HINT(error, "an operation that looks at the values first, such as a[mask], must stay outside the graph");
}

static Phrase find_culprit(const Session *session, const Device *device, bool checked) {
    const Ticket *first = NULL, *last = NULL;
    size_t count = 0;
    for (const Stream *stream = session->streams; stream; stream = stream->next)
        for (const Ticket *ticket = stream->oldest; ticket && stream->device == device; ticket = ticket->next) {
            if (ticket->checked != checked) continue;
            if (count++ == 0) first = ticket;
            last = ticket;
        }
    if (!first) return (Phrase){""};
    Phrase culprit = count == 1 ? phrase("the launch of ") : phrase("one of %zu launches, from ", count);
    phrase_add(&culprit, "%.40s at %s:%d", first->kernel, first->site.file, first->site.line);
    if (count > 1) phrase_add(&culprit, " to %.40s at %s:%d", last->kernel, last->site.file, last->site.line);
    if (!checked) phrase_add(&culprit, ", with checked = false");
    return culprit;
}

void session_explain_loss(Session *session, Error *error) {
    Device *device = error->lost;
    if (!device || error->hint[0] || !session->main[device->index]) return;
    pthread_mutex_lock(&device->lock);
    if (!device->culprit.text[0]) device->culprit = find_culprit(session, device, false);
    if (!device->culprit.text[0]) device->culprit = find_culprit(session, device, true);
    HINT(error, "it was lost in %s",
         device->culprit.text[0] ? device->culprit.text : "work that this script did not launch");
    pthread_mutex_unlock(&device->lock);
    HINT(error, "restart, and %s; the cpu device still works",
         device->remedy ? device->remedy : "run that launch with its checks on to find the mistake");
}
