#include "ptx/guard/forecast.h"
const Forecast *forecast_make(Arena *arena, const Routine *routine) {
    (void)arena;
    (void)routine;
    return NULL;
}
