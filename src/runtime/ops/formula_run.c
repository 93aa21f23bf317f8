/* Runs a formula on any operands: copies those that its result would overwrite, and fetches what it reports. */
#include "runtime/graph/graph.h"
#include "runtime/ops/copy.h"
#include "runtime/ops/formula.h"

static bool run(Formula *formula, const Array *out, const Operand *operands, const Array *status, Error *error) {
    int hazard = NO_HAZARD;
    if (engine_launch(formula, out, operands, status, &hazard, error)) return true;
    if (hazard == NO_HAZARD) return false;
    Operand safe[MOST_INPUTS];
    memcpy(safe, operands, (size_t)(formula->operand_count - 1) * sizeof *safe);
    Array spare = {0};
    safe[hazard].array = &spare;
    Placement placement = array_placement(operands[hazard].array);
    bool ok = array_clone(&spare, operands[hazard].array, &placement, error) && run(formula, out, safe, status, error);
    array_release(&spare);
    return ok;
}

bool status_allocate(Array *reported, const Array *beside, Error *error) {
    return array_allocate_beside(reported, beside, DTYPE_UINT32, &(Shape){1, {1}}, error) &&
           array_fill(reported, &(uint32_t){0}, error);
}

/* A graph looks at it each time that it is replayed. */
bool status_fetch(const Array *reported, ErrorKind failure, unsigned *status, Error *error) {
    Session *session = array_session(reported);
    if (!session->recorder) return array_download(reported, status, error);
    Touch touch = array_touch(reported, false);
    return graph_add_check(session, &touch, array_device(reported), failure, error);
}

bool formula_run(Formula *formula, const Array *out, const Operand *operands, unsigned *status, Error *error) {
    if (status) *status = 0;
    if (!formula->fallible || shape_size(&out->layout.shape) == 0) return run(formula, out, operands, NULL, error);
    Array reported = {0};
    bool ok = status_allocate(&reported, out, error) && run(formula, out, operands, &reported, error) &&
              status_fetch(&reported, formula->failure, status, error);
    array_release(&reported);
    return ok;
}

bool formula_apply(const FormulaText *text, const Array *out, const Operand *operands, unsigned *status, Error *error) {
    Formula *formula = formula_find(array_session(out), text, error);
    return formula && formula_run(formula, out, operands, status, error);
}

/* On a stream of its own, since on the current one the copy would come after all that has been queued. */
static bool fetch_aside(const Array *reported, unsigned *status, Error *error) {
    Session *session = array_session(reported);
    Stream *current = session->stream, *side = stream_new(session, array_device(reported), STREAM_SIDE, NULL, error);
    if (!side) return false;
    session->stream = side;
    bool ok = array_download(reported, status, error);
    session->stream = current;
    stream_release(side);
    return ok;
}

bool formula_apply_behind(const FormulaCall *check, const FormulaCall *work, unsigned *status, Error *error) {
    Session *session = array_session(check->out);
    Formula *formula = formula_find(session, check->text, error);
    Stream *stream = formula ? session_stream(session, array_device(check->out), error) : NULL;
    Array reported = {0};
    bool ok = stream && status_allocate(&reported, check->out, error) &&
              run(formula, check->out, check->operands, &reported, error);
    if (ok) stream_checkpoint(stream);
    ok = ok && formula_apply(work->text, work->out, work->operands, NULL, error) &&
         fetch_aside(&reported, status, error);
    array_release(&reported);
    return ok;
}
