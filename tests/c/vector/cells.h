#include "../check.h"
#include <vector.h>

/* Checks every cell of a vector against an expression in the cell's number, i. */
#define CELLS_ARE(value, expected) ({                                      \
    short cells_[CELLS];                                                   \
    vector line_ = (value);                                                \
    write(&line_, 1, cells_);                                              \
    for (int i = 0; i < CELLS; i++) CHECK(cells_[i] == (short)(expected)); \
})
