#ifndef _ALLOCA_H
#define _ALLOCA_H

#include <bits/size.h>

#undef alloca
#define alloca(size) __builtin_alloca(size)

#endif
