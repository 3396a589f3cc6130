#ifndef _UCHAR_H
#define _UCHAR_H

#include <bits/size.h>

typedef __CHAR16_TYPE__ char16_t;
typedef __CHAR32_TYPE__ char32_t;
typedef int mbstate_t;

#endif
