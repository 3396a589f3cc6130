/* Loops keep their results beside other loops, under SIMD pragmas, and with long chains of arithmetic. */
#include "twins.h"

/* The second loop sees the last value of the first one's counter. */
TWINS(joined, int i; for (i = 0; i < n; i++) a[i] += 1;
    for (int j = 0; j < n; j++) { int x = i; if (a[j] & 1) x = 999 / (a[j] | 1); a[j] = x; })
TWINS(switched, int i; for (i = 0; i < n; i++) a[i] += 1;
    for (int j = 0; j < n; j++) switch (i) { case 5000: a[j] ^= 5; break; case 5: a[j] = 3; break; case 7: a[j] *= 9; })

/* SIMD pragmas allow reading what a later iteration overwrites, and say nothing of variables. */
TWINS(ahead, _Pragma("GCC ivdep") for (int i = 0; i < n; i++) a[i] = a[i + k] * 3;)
TWINS(ahead_on_threads, _Pragma("omp simd") for (int i = 0; i < n; i++) a[i] = a[i + k] * 0.75;)
TWINS(ahead_unevenly, _Pragma("omp simd") for (int i = 0; i < n / 2; i++) a[i] = a[2 * i + k] + 1;)
TWINS(differences, short last = k; _Pragma("GCC ivdep")
    for (int i = 0; i < n; i++) { short now = a[i]; a[i] = now - last; last = now; })

/* No pragma says anything of one iteration's own accesses, nor of the rows' own arrays. */
TWINS(own_entry, _Pragma("omp simd") for (int i = 0; i < 256; i++) { a[i] = b[i]; b[i] = a[i * (k * 256 + 1) & 255] + 1; })
TWINS(own_rows, _Pragma("omp parallel for") for (int y = 0; y < n / 128; y++) { short row[130];
    for (int x = 0; x < 130; x++) row[x] = a[y * 64 + x]; for (int x = 0; x < 128; x++) b[y * 128 + x] = row[x] + row[x + 2]; })

/* Each step uses the one before twice, so there are 2^50 ways back to the start. */
#define FIVE(step) step step step step step
#define MIX(h) FIVE(FIVE(h ^= h << 3; h += h >> 5;))
TWINS(last_hash, unsigned found = 0;
    for (int i = 0; i < n; i++) { unsigned h = i; MIX(h) if (a[i] > 0) found = h; } return found;)
TWINS(hashed_offset, for (int i = 0; i < n; i++) { unsigned h = b[0]; MIX(h) a[i + (h & 63)] = i; })
TWINS(hashed_index, int last = 0;
    for (int i = 0; i < 300; i++) { unsigned h = k; FIVE(FIVE(h = h * h + h; h = h * h + h;)) a[i] = last; last = b[i + (h & 1)]; })
TWINS(best_hash, int best = 0; unsigned found = 0; for (int i = 0; i < n / 250; i++) for (int j = 0; j < 250; j++) {
    unsigned h = i + j; MIX(h) if (a[i * 250 + j] > best) best = a[i * 250 + j], found = h; } return found;)

/* Histograms of weights, in tables of each width. */
TWINS(weighted, for (int i = 0; i < n; i++) b[a[i] & 63] += a[i] >> 6;)
TWINS(clusters, int sums[8] = {0}; unsigned char counts[8] = {0}; unsigned all = 0;
    for (int i = 0; i < n; i++) if (b[i] > 9) sums[a[i] & 7] -= b[i] * 17, counts[a[i] & 7] += a[i] >> 3;
    for (int i = 0; i < 8; i++) all = all * 31 + sums[i] + counts[i];
    return all;)

int main(void) {
    fill_twins();
    COMPARE(last_hash);
    COMPARE(best_hash);
    COMPARE(weighted);
    COMPARE(clusters);
    COMPARE(ahead);
    COMPARE(ahead_on_threads);
    COMPARE(ahead_unevenly);
    COMPARE(differences);
    COMPARE(own_entry);
    COMPARE(own_rows);
    COMPARE(joined);
    COMPARE(switched);
    COMPARE(hashed_offset);
    COMPARE(hashed_index);
}
