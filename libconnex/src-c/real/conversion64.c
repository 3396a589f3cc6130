/* provides: __packdf __floatsidf __floatunsidf __floatdidf __floatundidf
 * __fixdfsi __fixunsdfsi __fixdfdi __fixunsdfdi */
#define WIDTH 64
#include "conversion.h"
