/* Loops that work in small local arrays, or declare variables without a value. */
#include "twins.h"

#define EACH for (int i = 0; i < n; i++)
#define UPTO(q, count) for (int q = 0; q < count; q++)
#define WINDOW UPTO(q, 5) w[q] = a[i + q];

__attribute__((noinline)) static int third(const int *w) { return w[2]; }

TWINS(exchanged, EACH { short w[5]; WINDOW
    UPTO(p, 3) for (int q = p + 1; q < 5; q++) if (w[q] < w[p]) { short t = w[p]; w[p] = w[q], w[q] = t; }
    b[i] = w[2]; })
TWINS(inserted, int w[5]; EACH { WINDOW
    for (int p = 1; p < 5; p++) { int t = w[p], q = p; for (; q > 0 && w[q - 1] > t; q--) w[q] = w[q - 1]; w[q] = t; }
    b[i] = w[2]; }
    return w[4];)
TWINS(voted, EACH { unsigned char votes[4] = {0}; int best = 0;
    UPTO(q, 7) votes[a[i + q] & 3]++;
    UPTO(q, 4) if (votes[q] > votes[best]) best = q;
    b[i] = best; })
TWINS(interleaved, int sums[4] = {k}; for (int i = 0; i < n; i += 4) UPTO(q, 4) sums[q] += a[i + q];
    return sums[0] + 3 * sums[1] + 5 * sums[2] + 7 * sums[k + 2];)
TWINS(delayed, short line[4] = {1, 2, 3, 4}; EACH {
    for (int q = 3; q > 0; q--) line[q] = line[q - 1];
    line[0] = a[i], b[i] = line[0] - line[1] + 2 * line[3]; }
    return line[2];)
TWINS(escaping, int w[5]; EACH { WINDOW w[a[i] & 3] = 9; b[i] += w[1]; } return third(w);)
TWINS(blank, EACH { int least = 1 << 20, at;
    UPTO(q, 40) { int d = a[i] ^ b[5500 + q]; if (d < least) least = d, at = q; }
    a[i] = at; })
TWINS(held, int last; EACH { if (i == 0 || a[i] > 30000) last = a[i]; b[i] = last; })

int main(void) {
    fill_twins();
    COMPARE(exchanged);
    COMPARE(inserted);
    COMPARE(voted);
    COMPARE(interleaved);
    COMPARE(delayed);
    COMPARE(escaping);
    COMPARE(blank);
    COMPARE(held);
}
