/* Writing part of a line to main memory. A transfer writes every cell, so the lines go to the stack
 * first, BATCH at a time, and the controller copies what is due. */
#include "lines.h"

enum { BATCH = 8 };
