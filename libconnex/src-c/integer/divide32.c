/* provides: __udivsi3 __umodsi3 */
/* Unsigned division for machines whose divider is signed. */

/* Hides the divisor. The optimizer would otherwise prove the operands positive and divide them
 * unsigned, which is a call back to this file. */
static inline int signed_quotient(int dividend, int divisor) {
    __asm__("" : "+r"(divisor));
    return dividend / divisor;
}

static inline unsigned quotient(unsigned dividend, unsigned divisor) {
    if ((int)(dividend | divisor) >= 0) return signed_quotient(dividend, divisor);
    if ((int)divisor < 0) return dividend >= divisor;
    unsigned even = (unsigned)signed_quotient(dividend >> 1, divisor) << 1;
    return even + (dividend - even * divisor >= divisor);
}

unsigned __udivsi3(unsigned dividend, unsigned divisor) { return quotient(dividend, divisor); }
unsigned __umodsi3(unsigned dividend, unsigned divisor) { return dividend - quotient(dividend, divisor) * divisor; }
