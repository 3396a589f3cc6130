/* The two names that most standard headers must declare. */
#ifndef _BITS_SIZE_H
#define _BITS_SIZE_H

typedef __SIZE_TYPE__ size_t;
#undef NULL
#define NULL ((void *)0)

#endif
