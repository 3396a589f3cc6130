/* provides: __addsf3 __subsf3 __mulsf3 __divsf3 __round_extremesf
 * __eqsf2 __nesf2 __ltsf2 __lesf2 __unordsf2 */
#define WIDTH 32
#include "arithmetic.h"
