/* provides: __adddf3 __subdf3 __muldf3 __divdf3 __round_extremedf
 * __eqdf2 __nedf2 __ltdf2 __ledf2 __unorddf2 */
#define WIDTH 64
#include "arithmetic.h"
