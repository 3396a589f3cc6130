/* provides: __cas1 __cas2 __cas4 __cas8 */
/* Nothing preempts a program on this machine, so compare-and-swap needs no lock. */

#define COMPARE_AND_SWAP(name, type)                                  \
    type name(volatile void *object, type expected, type desired) {   \
        type old = *(volatile type *)object;                          \
        if (old == expected) *(volatile type *)object = desired;      \
        return old;                                                   \
    }

COMPARE_AND_SWAP(__cas1, unsigned char)
COMPARE_AND_SWAP(__cas2, unsigned short)
COMPARE_AND_SWAP(__cas4, unsigned)
COMPARE_AND_SWAP(__cas8, unsigned long long)
