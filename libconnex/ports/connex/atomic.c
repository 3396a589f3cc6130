/* provides: __cas1 __cas2 __cas4 __cas8 */
/* Compare-and-swap in each width, from which the compiler builds every atomic update. */
#include <bits/system.h>
#include <connex.h>

unsigned __cas4(volatile void *word, unsigned expected, unsigned desired) {
    return __swap_if(word, expected, desired);
}

static unsigned swap_part(volatile void *part, unsigned expected, unsigned desired, unsigned mask) {
    volatile unsigned *word = (volatile unsigned *)((size_t)part & -4);
    int shift = (size_t)part % 4 * 8;
    for (;;) {
        unsigned whole = *word, old = whole >> shift & mask;
        if (old != expected || __swap_if(word, whole, whole ^ (old ^ desired) << shift) == whole) return old;
    }
}

uint8_t __cas1(volatile void *part, uint8_t expected, uint8_t desired) {
    return swap_part(part, expected, desired, UINT8_MAX);
}

uint16_t __cas2(volatile void *part, uint16_t expected, uint16_t desired) {
    return swap_part(part, expected, desired, UINT16_MAX);
}

uint64_t __cas8(volatile void *object, uint64_t expected, uint64_t desired) {
    static volatile unsigned lock;
    int interrupts = connex_disable_interrupts();
    unsigned held = __lock(&lock);
    uint64_t old = *(volatile uint64_t *)object;
    if (old == expected) *(volatile uint64_t *)object = desired;
    __unlock(&lock, held);
    connex_restore_interrupts(interrupts);
    return old;
}
