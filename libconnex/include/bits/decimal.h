/* Exact arithmetic between binary and decimal, for printf and strtod.
 *
 * A number is a run of base-10^9 limbs, the most significant first, with the decimal point before
 * limb POINT. Any double fits exactly. */
#ifndef _BITS_DECIMAL_H
#define _BITS_DECIMAL_H

enum { BILLION = 1000000000, POINT = 38, LIMBS = POINT + 128 };

struct decimal {
    /* The limbs from `first` up to `end` are in use, and the others count as zero. */
    int first, end;
    /* Whether non-zero digits have fallen off the end. */
    int inexact;
    unsigned limbs[LIMBS];
};

extern const int __powers_of_ten[10];

/* Multiplies by 2^`exponent`. The caller keeps the result below 10^(9 POINT). */
void __scale_decimal(struct decimal *, int exponent);

#endif
