/* How a job starts, and how it ends: together, or at once when a rank fails. */
#include "mpi/job.h"

#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { DEFAULT_TIMEOUT = 300, WATCH_MICROSECONDS = 250000 };

MpiJob job = {.timeout = DEFAULT_TIMEOUT};

static pid_t process;
static bool owns_mpi;

/* ---- The watchdog ---- */

static struct {
    pthread_mutex_t lock;
    double since, timeout; /* `timeout` is 0 while nothing is watched */
    Verb verb;
    int peer;
    Site site;
} watched = {.lock = PTHREAD_MUTEX_INITIALIZER};

void watch_begin(const WorldCall *call, int peer) {
    Site site = call->L ? core.user_site(call->L, core.get_state(call->L)) : (Site){"?", 0};
    pthread_mutex_lock(&watched.lock);
    watched.since = monotonic_seconds();
    watched.timeout = call->timeout;
    watched.verb = call->verb;
    watched.peer = peer;
    watched.site = site;
    pthread_mutex_unlock(&watched.lock);
}

void watch_end(void) {
    pthread_mutex_lock(&watched.lock);
    watched.timeout = 0;
    pthread_mutex_unlock(&watched.lock);
}

/* Only the script's thread may call MPI, so this leaves it to the launcher to end the other ranks. */
static void *watch(void *unused) {
    for (bool is_late = false; !is_late;) {
        usleep(WATCH_MICROSECONDS);
        pthread_mutex_lock(&watched.lock);
        is_late = watched.timeout > 0 && monotonic_seconds() - watched.since > watched.timeout;
        if (!is_late) pthread_mutex_unlock(&watched.lock);
    }
    print_message("%s:%d: timeout error: %s began its transfer with %s, but has not finished it in %g s (on rank %d)\n"
                  "  a transfer cannot be left, so the job ends; if it is only slow, give it a longer timeout\n",
                  watched.site.file, watched.site.line, verb_names[watched.verb],
                  watched.peer == NOBODY ? "all ranks" : phrase("rank %d", watched.peer).text, watched.timeout,
                  job.rank);
    _exit(EXIT_FAILURE);
    return unused;
}

/* The thread takes no signal that is meant for the script. */
static bool start_watchdog(void) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    bool ok = pthread_create(&thread, NULL, watch, NULL) == 0 && pthread_detach(thread) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return ok;
}

/* ---- The end ---- */

/* A rank that calls anything else meanwhile is told that this one has ended. It may catch that, hence the loop. */
static bool wait_for_all_to_end(void) {
    WorldCall call = {.verb = VERB_END, .root = NOBODY, .to = NOBODY, .from = NOBODY, .timeout = HUGE_VAL};
    Error error;
    while (!job.is_broken) {
        Note note = note_of(&call, VERB_END);
        if (agree_with_all(&call, &note, &error)) return true;
    }
    return meet_after_breakage();
}

/* Lua has printed the script's error by now. This runs for os.exit too, which no finaliser does. */
static void end_job(int status, void *unused) {
    (void)unused;
    int is_finalized;
    if (getpid() != process || MPI_Finalized(&is_finalized) != MPI_SUCCESS || is_finalized) return;
    fflush(NULL);
    if (job.size > 1 && status != EXIT_SUCCESS) {
        print_message("cudalua: rank %d of %d failed with status %d, so the job ends\n", job.rank, job.size, status);
        MPI_Abort(MPI_COMM_WORLD, status);
    }
    if (job.size > 1 && !wait_for_all_to_end()) {
        print_message("cudalua: rank %d ends the job, since others are still running long after this: %s\n", job.rank,
                      job.breakage.text);
        MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    }
    drop_signals();
    if (owns_mpi) MPI_Finalize();
}

/* ---- The start ---- */

/* How many processes the launcher says that it has started, or 0 if there is none. PMIx gives no number. */
static long count_launched(void) {
    static const char *const names[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *value = getenv(names[i]);
        if (value) return strtol(value, NULL, 10);
    }
    return getenv("PMIX_RANK") || getenv("PMI_RANK");
}

static bool join_ranks(int *size, Error *error) {
    MPI_Comm machine;
    MPI_Comm_size(MPI_COMM_WORLD, size);
    MPI_Comm_rank(MPI_COMM_WORLD, &job.rank);
    if (*size == 1 && count_launched() > 1) {
        FAIL(error, ERROR_DEVICE, "%ld processes were launched, but MPI sees each one alone", count_launched());
        return HINT(error, "use the mpirun of the MPI that cudalua was built with, or srun --mpi=pmix");
    }
    MPI_Comm_dup(MPI_COMM_WORLD, &job.notes);
    MPI_Comm_dup(MPI_COMM_WORLD, &job.signals);
    MPI_Comm_dup(MPI_COMM_WORLD, &job.data);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, job.rank, MPI_INFO_NULL, &machine);
    MPI_Comm_rank(machine, &job.local_rank);
    MPI_Comm_free(&machine);
    return true;
}

/* A script that is run alone does not start MPI, which would start a daemon and open ports for nothing. */
bool job_start(Error *error) {
    if (job.size > 0)
        return pthread_equal(job.thread, pthread_self()) ||
               FAIL(error, ERROR_UNSUPPORTED, "the world belongs to the thread that first asked for it");
    int is_started, provided, size = 1;
    MPI_Initialized(&is_started);
    if (!is_started && count_launched() > 0)
        owns_mpi = MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided) == MPI_SUCCESS;
    if ((is_started || owns_mpi) && !join_ranks(&size, error)) return false;
    job.met = calloc((size_t)size, sizeof *job.met);
    job.offsets = calloc((size_t)size + 1, sizeof *job.offsets);
    job.counts = calloc(2 * (size_t)size, sizeof *job.counts);
    job.links = calloc((size_t)size, sizeof *job.links);
    if (!job.met || !job.links || !job.offsets || !job.counts || (size > 1 && !start_watchdog()))
        return FAIL_NO_MEMORY(error);
    /* Lua prints a script's error with fprintf, whose pieces would mix with those of other ranks. */
    if (size > 1) (void)setvbuf(stderr, NULL, _IOLBF, 0);
    job.size = size;
    job.thread = pthread_self();
    process = getpid();
    if (size > 1) core.name_process(phrase("rank %d", job.rank).text);
    if (is_started || owns_mpi) on_exit(end_job, NULL);
    return true;
}
