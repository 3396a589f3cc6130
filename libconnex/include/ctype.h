#ifndef _CTYPE_H
#define _CTYPE_H

/* The one external definition of each is in ctype.c, which clears this macro. */
#ifndef __CTYPE_INLINE
#define __CTYPE_INLINE extern __inline__ __attribute__((__gnu_inline__))
#endif

__CTYPE_INLINE int isascii(int __c) { return (unsigned)__c < 128; }
__CTYPE_INLINE int isdigit(int __c) { return (unsigned)__c - '0' < 10; }
__CTYPE_INLINE int islower(int __c) { return (unsigned)__c - 'a' < 26; }
__CTYPE_INLINE int isupper(int __c) { return (unsigned)__c - 'A' < 26; }
__CTYPE_INLINE int isalpha(int __c) { return islower(__c | 32); }
__CTYPE_INLINE int isalnum(int __c) { return isalpha(__c) | isdigit(__c); }
__CTYPE_INLINE int isxdigit(int __c) { return isdigit(__c) | ((unsigned)(__c | 32) - 'a' < 6); }
__CTYPE_INLINE int isblank(int __c) { return (__c == ' ') | (__c == '\t'); }
__CTYPE_INLINE int isspace(int __c) { return (__c == ' ') | ((unsigned)__c - '\t' < 5); }
__CTYPE_INLINE int iscntrl(int __c) { return ((unsigned)__c < ' ') | (__c == 127); }
__CTYPE_INLINE int isprint(int __c) { return (unsigned)__c - ' ' < 95; }
__CTYPE_INLINE int isgraph(int __c) { return (unsigned)__c - '!' < 94; }
__CTYPE_INLINE int ispunct(int __c) { return isgraph(__c) & !isalnum(__c); }
__CTYPE_INLINE int tolower(int __c) { return __c + 32 * isupper(__c); }
__CTYPE_INLINE int toupper(int __c) { return __c - 32 * islower(__c); }
__CTYPE_INLINE int toascii(int __c) { return __c & 127; }

#endif
