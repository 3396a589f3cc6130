/* Loops that read what they wrote many iterations before, or whose indices wrap round. */
#include "twins.h"

struct ring { int place, length; } rings[2];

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

TWINS(torus, FROM(0) b[i] = a[(i + 1) % n] - a[(i + n - 1) % n];)
TWINS(backwards, int sum = 0; FROM(0) sum += b[i] * a[(k - i) & (k * 4096 - 1)] >> 16; return sum;)
TWINS(no_power_of_two, FROM(0) b[i] += a[i & k * 3000];)
TWINS(from_below_zero, FROM(0) b[i] += a[1500 + (i - 2000 * k) % (1500 * k)];)
TWINS(short_key, FROM(0) b[i] ^= a[i % (7 * k)];)
TWINS(delay_line, int p = 999 * k; FROM(0) { short old = a[p]; a[p] = b[i] + old / 2, b[i] = old; if (++p >= 700) p = 0; } return p;)
TWINS(tapped_line, unsigned p = k; FROM(0) a[p] = b[i] + a[(p - 600 * k) & 4095] / 2, p = (p + 1) & 4095; return p;)
TWINS(kept_place, b[5500] = 77, b[5501] = 900;
    FROM(0) { b[i] = a[b[5500]], a[b[5500]] = i; b[5500] = b[5500] + 1 >= b[5501] ? 0 : b[5500] + 1; })
TWINS(in_a_structure, struct ring *ring = &rings[k]; *ring = (struct ring){5, 1000};
    FROM(0) b[i] += a[ring->place], ring->place = (ring->place + 1) % ring->length;
    return ring->place;)
TWINS(own_modulus, b[2500] = 1000; FROM(0) b[i] = 300 + (a[i % b[2500]] & 255);)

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
    COMPARE(torus);
    COMPARE(backwards);
    COMPARE(no_power_of_two);
    COMPARE(from_below_zero);
    COMPARE(short_key);
    COMPARE(delay_line);
    COMPARE(tapped_line);
    COMPARE(kept_place);
    COMPARE(in_a_structure);
    COMPARE(own_modulus);
}
