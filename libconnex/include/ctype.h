#ifndef _CTYPE_H
#define _CTYPE_H

/* The one external definition of each is in ctype.c, which clears this macro. */
#ifndef __CTYPE_INLINE
#define __CTYPE_INLINE extern __inline__ __attribute__((__gnu_inline__))
#endif

__CTYPE_INLINE int isascii(int c) { return (unsigned)c < 128; }
__CTYPE_INLINE int isdigit(int c) { return (unsigned)c - '0' < 10; }
__CTYPE_INLINE int islower(int c) { return (unsigned)c - 'a' < 26; }
__CTYPE_INLINE int isupper(int c) { return (unsigned)c - 'A' < 26; }
__CTYPE_INLINE int isalpha(int c) { return islower(c | 32); }
__CTYPE_INLINE int isalnum(int c) { return isalpha(c) | isdigit(c); }
__CTYPE_INLINE int isxdigit(int c) { return isdigit(c) | ((unsigned)(c | 32) - 'a' < 6); }
__CTYPE_INLINE int isblank(int c) { return (c == ' ') | (c == '\t'); }
__CTYPE_INLINE int isspace(int c) { return (c == ' ') | ((unsigned)c - '\t' < 5); }
__CTYPE_INLINE int iscntrl(int c) { return ((unsigned)c < ' ') | (c == 127); }
__CTYPE_INLINE int isprint(int c) { return (unsigned)c - ' ' < 95; }
__CTYPE_INLINE int isgraph(int c) { return (unsigned)c - '!' < 94; }
__CTYPE_INLINE int ispunct(int c) { return isgraph(c) & !isalnum(c); }
__CTYPE_INLINE int tolower(int c) { return c + 32 * isupper(c); }
__CTYPE_INLINE int toupper(int c) { return c - 32 * islower(c); }
__CTYPE_INLINE int toascii(int c) { return c & 127; }

#endif
