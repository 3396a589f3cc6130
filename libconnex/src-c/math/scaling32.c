/* provides: ldexpf scalbnf scalblnf ilogbf logbf frexpf nexttowardf nextafterf nanf remquof remainderf
 * fmodf fmaf */
#define WIDTH 32
#include "scaling.h"
