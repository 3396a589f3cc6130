/* provides: truncf ceilf floorf roundf rintf nearbyintf lroundf llroundf lrintf llrintf fabsf copysignf
 * modff fminf fmaxf fdimf sqrtf */
#define WIDTH 32
#include "rounding.h"
