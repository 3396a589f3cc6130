/* Offloaded loops keep their results where variables wrap, where accesses meet only once, and where
 * an iteration that the loop does not have would fault. */
#include "twins.h"

#define EACH for (int i = 0; i < n; i++)

/* Both entries are read before either is written, so they gain only one where they are the same. */
TWINS(crossed_counts, EACH { int x = a[i] & 7, y = a[i] >> 3 & 7, p = b[x], q = b[y]; b[x] = p + 1; b[y] = q + 1; })

/* Only the last iteration, or the one before, overwrites the element that it keeps. */
TWINS(kept_last, short kept = 1; __auto_type to = HIDE(a + n - 2);
    for (int i = 0; i < n / 2; i++) { short now = a[i]; to[-i] = kept; kept = now; } return kept;)
TWINS(kept_before_last, short kept = 1; int i = 0; __auto_type to = HIDE(a + n - 4);
    do { short now = a[i]; to[-i] = kept; kept = now; } while (++i < n / 2); return kept;)

/* The first result is the initial value, which is beyond all the elements. */
TWINS(highest_before, int most = -k; EACH { b[i] = most; int now = a[i] & 255; if (now > most) most = now; })
TWINS(lowest_before, int least = 1000; EACH { b[i] = least; int now = a[i] & 255; if (now < least) least = now; })

/* The total comes back to itself through memory. */
TWINS(filled_in, int s = 0; EACH { if (b[i] & 1) a[i] = s; s += a[i]; } return s;)

/* The phase comes back to its first value. */
TWINS(phase, int kept = 7; unsigned phase = 0; EACH { b[i] = kept + (phase >> 20); kept = a[i]; phase += 1u << 26; })

/* The low 32 bits of these bounds and counters look harmless. */
TWINS(wide_bound, int w = HIDE(-65536), h = HIDE(65536); for (long long i = 0; i < (long long)w * h + n; i++) b[i] = a[i];)
TWINS(wide_start, int w = HIDE(65536), h = HIDE(65536); for (long long i = (long long)w * h; i < n; i++) b[i] = 1;)
TWINS(wide_multiple, long long s = 8LL * HIDE(1 << 29); EACH b[i] = s++ >> 24; return s >> 24;)
TWINS(wide_sum, long long s = 0LL + HIDE(1 << 30) + HIDE(1 << 30) + HIDE(1 << 30) + HIDE(1 << 30);
    EACH b[i] = s++ >> 24; return s >> 24;)

/* The condition holds only beyond the end. */
#define TRAP __auto_type null = HIDE(0) ? b : 0; int zero = HIDE(0); \
    EACH a[i] = a[i] & 255 | 1; a[n] = 0; for (int i = n + 1; i < SIZE; i++) a[i] = 999;
TWINS(null_in_search, TRAP int i = 0; while (i < SIZE && a[i] && (a[i] < 300 || *null != a[i])) i++; return i;)
TWINS(null_in_tail, TRAP int s = 0; EACH s += a[i] > 300 ? *null : a[i]; return s;)
TWINS(division_in_tail, TRAP int s = 0; EACH s += a[i] > 300 ? k / zero : a[i]; return s;)

/* Only the first row exists, and the others would lie 2^32 bytes in all from it. */
TWINS(far_rows, unsigned pitch = HIDE(1u << 22); int s = 0;
    for (int y = 0; y < 513; y++) for (int x = 0; x < 130; x++) s += y < k ? a[y * pitch + x] : 1; return s;)

/* Nothing defines these. */
extern int no_offset __attribute__((weak));
extern short no_table[256] __attribute__((weak));
TWINS(weak_offset, EACH b[i] = &no_offset ? a[i + no_offset] : a[i];)
TWINS(weak_table, EACH b[i] = a[i] > 40000 + k ? no_table[a[i] & 255] : a[i];)

/* A jump leads into an inner loop. */
TWINS(tangled, EACH { int u = a[i], v = a[i + 1], fuel = 5;
    first: switch (v & 3) { case 0: goto last; case 2: u ^= 5; }
    second: if (u > v && --fuel > 0) goto first;
    third: if (u >> (v & 7) & 1 && --fuel > 0) goto third;
    if (v > 9 && --fuel > 0) goto second;
    last: if (n > 300 && --fuel > 0) goto third;
    if (u & 6 && --fuel > 0) goto second;
    b[i] = u ^ fuel; })

int main(void) {
    fill_twins();
    COMPARE(crossed_counts);
    COMPARE(kept_last);
    COMPARE(kept_before_last);
    COMPARE(highest_before);
    COMPARE(lowest_before);
    COMPARE(filled_in);
    COMPARE(phase);
    COMPARE(wide_bound);
    COMPARE(wide_start);
    COMPARE(wide_multiple);
    COMPARE(wide_sum);
    COMPARE(null_in_search);
    COMPARE(null_in_tail);
    COMPARE(division_in_tail);
    COMPARE(far_rows);
    COMPARE(weak_offset);
    COMPARE(weak_table);
    COMPARE(tangled);
}
