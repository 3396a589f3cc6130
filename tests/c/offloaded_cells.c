/* What each cell computes for itself, once its values are split into limbs. */
#include "twins.h"

#define EACH for (int i = 0; i < n; i++)

/* One result holds two sums, each of which is narrow but for its start. */
TWINS(two_sums, EACH {
    unsigned s = a[i] * 999, t = b[i] * 777, both;
    int rounds = 0, term = a[i] & 255;
    do {
        s += term & 15, t += term >> 1, both = s + t;
        term = (term * 5 + 1) & 255;
    } while (term > 8 && ++rounds < 20);
    b[i] = both >> 9;
})

/* One field may never be set, and only the other is read. */
static inline __attribute__((always_inline)) int set_in_part(const short *x, int y, int count) {
    struct { unsigned rare : 4, sure : 4, unused : 8; } fields;
    for (int j = 0; j < count; j++)
        if (x[j] > 20000) fields.rare = y;
    fields.sure = x[0];
    if (y & 1) fields.sure++;
    return fields.sure * (fields.sure + 1);
}
TWINS(unset_field, EACH b[i] = set_in_part(ours[0] + i, b[i], k + 1);)

int main(void) {
    fill_twins();
    COMPARE(two_sums);
    COMPARE(unset_field);
}
