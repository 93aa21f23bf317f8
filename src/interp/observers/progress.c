/* A terminal gets one line that is written over, and a log a new line now and then. */
#include "interp/observers/progress.h"

#include "interp/run/worker.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

static const double FIRST_REPORT = 2, ON_TERMINAL = 0.25, IN_LOG = 15; /* seconds */

static void block_ended(Listener *listener, uint64_t index) {
    ProgressLine *line = listener->observer->context;
    line->blocks = MAX(line->blocks, index + 1);
}

static void tick(Listener *listener, const Op *op) {
    (void)op;
    ProgressLine *line = listener->observer->context;
    double now = monotonic_seconds();
    if (line->start == 0) line->start = now, line->next = now + FIRST_REPORT;
    if (now < line->next) return;
    line->is_drawn = isatty(STDERR_FILENO);
    line->next = now + (line->is_drawn ? ON_TERMINAL : IN_LOG);
    uint64_t total = dim3_count(listener->worker->grid->launch->grid);
    Phrase text =
        phrase("%s %.30s: %" PRIu64 " of %" PRIu64 " blocks", line->action, line->kernel, line->blocks, total);
    if (line->blocks > 0)
        phrase_add(&text, ", about %.0f s left",
                   (now - line->start) * (double)(total - line->blocks) / (double)line->blocks);
    print_message(line->is_drawn ? "\r%s\033[K" : "%s\n", text.text);
}

static void finished(Listener *listener, Fault *fault) {
    (void)fault;
    if (((ProgressLine *)listener->observer->context)->is_drawn) fputs("\r\033[K", stderr);
}

Observer progress_observer(ProgressLine *line) {
    return (Observer){.on = {.block_ended = block_ended, .tick = tick, .finished = finished}, .context = line};
}
