/* provides: __packsf __floatsisf __floatunsisf __floatdisf __floatundisf
 * __fixsfsi __fixunssfsi __fixsfdi __fixunssfdi */
#define WIDTH 32
#include "conversion.h"
