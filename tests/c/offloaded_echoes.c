/* Loops that read what they wrote many iterations before. */
#include "twins.h"

#define FROM(first) for (int i = first; i < n; i++)

TWINS(fixed, FROM(700) a[i] += a[i - 700] / 2;)
TWINS(unknown, FROM(k * 333) a[i] += a[i - k * 333] ^ b[i];)
TWINS(too_near, FROM(k * 5) a[i] += a[i - k * 5];)
TWINS(ahead, FROM(0) a[i] += a[i - (k - 300)];)
TWINS(two_taps, FROM(911) a[i] += a[i - 347] - a[i - 911];)
TWINS(downwards, for (int i = n - 1; i >= 0; i--) a[i] ^= a[i + k * 640];)
TWINS(with_state, int sum = 0, i = 500; short last = 1;
    do { short now = a[i]; sum += now, a[i] += a[i - 500] - last, last = now; } while (++i < n);
    return sum + last + i;)

/* The loop changes its own gain, and its own bound. */
TWINS(own_gain, FROM(400) a[i] += a[i - 400] * a[2000];)
TWINS(own_bound, a[3000] = n; for (int i = 400; i < a[3000]; i++) a[i] = a[i - 400] & 4095;)

int main(void) {
    fill_twins();
    COMPARE(fixed);
    COMPARE(unknown);
    COMPARE(too_near);
    COMPARE(ahead);
    COMPARE(two_taps);
    COMPARE(downwards);
    COMPARE(with_state);
    COMPARE(own_gain);
    COMPARE(own_bound);
}
