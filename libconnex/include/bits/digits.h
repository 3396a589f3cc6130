/* What the readers of numbers share. */
#ifndef _BITS_DIGITS_H
#define _BITS_DIGITS_H

#include <ctype.h>

/* A digit's value in any base up to 36, and 36 for any other character. */
static inline int digit_value(int character) {
    return isdigit(character) ? character - '0' : isalpha(character) ? (character | 32) - 'a' + 10 : 36;
}

/* Passes a sign, and tells whether it was a minus. */
static inline int take_sign(const char **text) {
    int negative = **text == '-';
    *text += negative || **text == '+';
    return negative;
}

#endif
