/* Divides the wanted nodes of a tape among kernels, and runs those.
 *
 * It is greedy. A program is begun for the largest wanted node, and takes in all that this depends on, and then every
 * other wanted node that fits. If some node on the way cannot share the kernel, that is an obstacle: it gets a kernel
 * and memory of its own, and the program is begun again, now loading it. In x - x:max(1) - x:max(2) the two reductions
 * run along different dimensions, so the second is an obstacle, and there are two kernels. */
#include "runtime/fuse/program.h"

#include "runtime/ops/formula.h"

#include <stdlib.h>

enum { SHORTEST_FUSED_LOOP = 8, SMALLEST_AWKWARD = 1 << 13 }; /* in elements: see has_engine_layout */

typedef struct Schedule {
    Tape *tape;
    NodeSet wanted;
    NodeSet obstacles; /* these have to be computed first */
    TapeStore *store;
    unsigned *status;
    Program program;
} Schedule;

/* ---- Running one program ---- */

/* The engine's kernels are the better ones for a single loop, and for large arrays of which one lies across the result,
 * or whose innermost loop is as short as a pixel, if an input has no gaps between its pixels. For the rest, fused.cuh
 * has one kernel where the engine would compile several, by size and alignment. */
static bool has_engine_layout(const Layout **layouts, int count) {
    Walk walk;
    walk_plan(&walk, layouts, count);
    if (walk.rank == 1) return true;
    if (shape_size(&layouts[0]->shape) < SMALLEST_AWKWARD) return false;
    for (int i = 1; i < count; i++)
        for (int d = 1; layouts[i] && d < walk.rank; d++)
            if (walk.strides[i][d] != 0 && llabs(walk.strides[i][d]) < llabs(walk.strides[i][0])) return true;
    bool has_no_gaps = false;
    for (int i = 1; i < count; i++)
        has_no_gaps |= layouts[i] && walk.strides[i][1] == walk.strides[i][0] * walk.extents[0];
    return walk.extents[0] < SHORTEST_FUSED_LOOP && has_no_gaps;
}

static void read_operand(const ProgramStep *step, Operand *operand) {
    if (step->kind == STEP_LOAD)
        operand->array = &step->seen;
    else
        memcpy(operand->number, step->number, (size_t)dtypes[step->dtype].size);
}

/* The element-wise engine has one result and no folds. If it is to run the program, this fills in its operands. */
static bool suits_engine(const Program *program, Operand *operands) {
    if (program->outline.fold_count > 0 || program->outline.output_count > 1) return false;
    const Layout *layouts[MOST_WALKERS] = {&program->outputs[0].to.layout};
    int count = 0;
    for (int i = 0; i < program->outline.step_count; i++) {
        const ProgramStep *step = &program->steps[i];
        if (step->kind == STEP_FORMULA) continue;
        if (count == MOST_INPUTS) return false;
        read_operand(step, &operands[count++]);
        layouts[count] = step->kind == STEP_LOAD ? &step->seen.layout : NULL;
    }
    return has_engine_layout(layouts, count + 1);
}

/* The node that is all that the program computes, into its own result; or NULL. */
static const TapeNode *find_lone_node(const Program *program) {
    const ProgramOutput *output = &program->outputs[0];
    const TapeNode *node = &program->tape->nodes[program->steps[output->step].node];
    bool is_alone = program->outline.output_count == 1 && !(node->sources & program->tape->pending);
    return is_alone && output->to.storage == node->result.storage ? node : NULL;
}

/* As it would have run outside cuda.fuse, with the kernel that it has there. */
static bool run_lone_node(const TapeNode *node, unsigned *status, Error *error) {
    Operand operands[MOST_NODE_INPUTS];
    for (int i = 0; i < node->input_count; i++) {
        if (node->inputs[i].array.storage)
            operands[i].array = &node->inputs[i].array;
        else
            memcpy(operands[i].number, node->inputs[i].number, LARGEST_ELEMENT);
    }
    Formula *formula = node->operation.formula;
    if (!formula) return fold_into(&node->result, &node->inputs[0].array, &node->operation.fold, error);
    return formula_run(formula, &node->result, operands, formula->fallible ? status : NULL, error);
}

static bool run_fused(const Program *program, unsigned *status, Error *error) {
    if (!program->fallible) return program_launch(program, NULL, error);
    Array reported = {0};
    bool ok = status_allocate(&reported, &program->outputs[0].to, error) && program_launch(program, &reported, error) &&
              status_fetch(&reported, program->fallible->failure, status, error);
    array_release(&reported);
    return ok;
}

static bool run_program(const Program *program, unsigned *status, Error *error) {
    for (int i = 0; i < program->outline.step_count; i++)
        if (program->steps[i].kind == STEP_LOAD && !storage_check_live(program->steps[i].seen.storage, error))
            return false;
    const TapeNode *lone = find_lone_node(program);
    if (lone) return run_lone_node(lone, status, error);
    Operand operands[MOST_INPUTS];
    if (!suits_engine(program, operands)) return run_fused(program, status, error);
    Formula *formula = program_formula(program, error);
    return formula && formula_run(formula, &program->outputs[0].to, operands, formula->fallible ? status : NULL, error);
}

/* Gives the results their memory and their values. After a failure they have neither. */
static bool compute_results(Schedule *schedule, NodeSet results, Error *error) {
    Tape *tape = schedule->tape;
    bool ok = true;
    for (NodeSet rest = results; ok && rest; rest &= rest - 1)
        ok = array_fulfil(&tape->nodes[first_node(rest)].result, error);
    ok = ok && run_program(&schedule->program, schedule->status, error);
    for (NodeSet rest = results; !ok && rest; rest &= rest - 1)
        storage_free(tape->nodes[first_node(rest)].result.storage);
    tape_retire(tape, results);
    return ok;
}

/* ---- Choosing its results ---- */

static NodeSet stored_node(const Schedule *schedule) {
    return schedule->store && !schedule->store->is_done ? node_bit(schedule->store->node) & schedule->tape->pending : 0;
}

/* The largest, since smaller results, such as a row's mean, can be written on the way to it. */
static int choose_first(const Tape *tape, NodeSet nodes) {
    int chosen = NO_NODE;
    int64_t largest = 0;
    for (; nodes; nodes &= nodes - 1) {
        int64_t size = shape_size(&tape->nodes[first_node(nodes)].result.layout.shape);
        if (size >= largest) chosen = first_node(nodes);
        largest = MAX(largest, size);
    }
    return chosen;
}

/* Gives those of the nodes that the program could take. */
static NodeSet add_results(Program *program, NodeSet nodes) {
    NodeSet added = 0;
    for (; nodes; nodes &= nodes - 1) {
        int node = first_node(nodes);
        bool is_beside = array_device(&program->tape->nodes[node].result) == array_device(&program->outputs[0].to);
        if (is_beside && program_add_result(program, node)) added |= node_bit(node);
    }
    return added;
}

static int first_fold(const Program *program) {
    const ProgramStep *step = program->steps;
    while (step->kind != STEP_FOLD) step++;
    return step->node;
}

/* Runs one kernel, or finds an obstacle. The store is the last output of the last kernel, so that nothing else is left
 * to read what it overwrites. */
static bool advance(Schedule *schedule, Error *error) {
    Program *program = &schedule->program;
    NodeSet pending = schedule->tape->pending, obstacles = schedule->obstacles & pending;
    NodeSet stored = obstacles ? 0 : stored_node(schedule), others = schedule->wanted & pending & ~stored;
    int first = obstacles ? first_node(obstacles) : choose_first(schedule->tape, others ? others : stored);
    if (!program_begin(program, schedule->tape, first)) {
        schedule->obstacles |= node_bit(program->obstacle);
        return true;
    }
    NodeSet results = node_bit(first);
    if (!obstacles) results |= add_results(program, others & ~results);
    if (!(others & ~results)) results |= add_results(program, stored & ~results);
    bool stores = (results & stored) && program_redirect(program, schedule->store->to);
    program_finish(program);
    if (program_wants_splitting(program)) {
        schedule->obstacles |= node_bit(first_fold(program));
        return true;
    }
    if (stores) schedule->store->is_done = true;
    return compute_results(schedule, stores ? results & ~stored : results, error);
}

bool tape_compute(Tape *tape, NodeSet wanted, TapeStore *store, unsigned *status, Error *error) {
    Schedule schedule;
    schedule.tape = tape;
    schedule.wanted = store ? wanted & ~node_bit(store->node) : wanted;
    schedule.obstacles = 0;
    schedule.store = store;
    schedule.status = status;
    while ((schedule.wanted & tape->pending) || stored_node(&schedule))
        if (!advance(&schedule, error)) return false;
    return true;
}
