/* provides: trunc ceil floor round rint nearbyint lround llround lrint llrint fabs copysign modf fmin
 * fmax fdim sqrt */
#define WIDTH 64
#include "rounding.h"
