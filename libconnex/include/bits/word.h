/* Looking at four bytes at once. An aligned word never straddles the end of what may be read, so a
 * string's last word can be loaded whole. */
#ifndef _BITS_WORD_H
#define _BITS_WORD_H

#include <bits/size.h>

typedef unsigned __attribute__((may_alias)) word;

#define MISALIGNMENT(pointer) ((size_t)(pointer) & 3)
#define WORD_AT(pointer) (*(word *)(pointer))

static inline word repeated(unsigned char byte) { return byte * 0x01010101u; }

/* Subtracting 1 from each byte sets a clear top bit only if some byte is zero. */
static inline int has_zero(word bytes) { return ((bytes - repeated(1)) & ~bytes & repeated(0x80)) != 0; }

#endif
