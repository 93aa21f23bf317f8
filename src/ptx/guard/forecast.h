/* Which of a kernel's checks depend only on the launch's geometry and scalars, so that the host can try to prove
 * them before it starts. */
#pragma once

#include "ptx/guard/routine.h"

typedef struct Forecast {
    const Routine *routine;
    bool *foreseen;   /* for each instruction: its accesses, or its jump back, are left to the prover */
    bool is_complete; /* nothing else needs a check */
} Forecast;

/* NULL if the prover would have nothing to do or cannot follow the kernel. */
const Forecast *forecast_make(Arena *arena, const Routine *routine);
