/* provides: ldexp scalbn scalbln ilogb logb frexp nexttoward nextafter nan remquo remainder fmod fma */
#define WIDTH 64
#include "scaling.h"
