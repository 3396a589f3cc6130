/* provides: qsort bsearch */
/* The sort is a merge sort: it makes few comparisons, has no bad case, and is stable, as programs
 * written on a GNU system tend to assume. With no memory to spare it falls back on Shell's method. */
#include <bits/word.h>
#include <stdlib.h>
#include <string.h>

typedef int comparison(const void *, const void *);

/* What is merged is always words: the items themselves, or else their addresses. */
#define ITEM(at) (by_address ? (const void *)*(at) : (at))
#define SPECIALIZED static inline __attribute__((always_inline))

/* Runs this long are first checked for being in order already. */
enum { LONG_RUN = 4 };

/* Merges each two neighbouring runs of `width` words. */
SPECIALIZED void merge(word *to, const word *left, const word *end, size_t width, comparison *compare, int by_address) {
    while ((size_t)(end - left) > width) {
        const word *middle = left + width, *right = middle, *stop = (size_t)(end - middle) > width ? middle + width : end;
        if (width < LONG_RUN || compare(ITEM(middle - 1), ITEM(middle)) > 0) {
            for (;;) {
                if (compare(ITEM(left), ITEM(right)) > 0) {
                    *to++ = *right++;
                    if (right == stop) break;
                } else {
                    *to++ = *left++;
                    if (left == middle) break;
                }
            }
        }
        while (left != middle) *to++ = *left++;
        while (right != stop) *to++ = *right++;
        left = stop;
    }
    while (left != end) *to++ = *left++;
}

/* Sorts back and forth between two buffers, and returns the one that ends up sorted. */
SPECIALIZED word *merge_sort(word *words, word *spare, size_t count, comparison *compare, int by_address) {
    for (word *pair = words, *end = words + (count & -2), first; pair != end; pair += 2)
        if (compare(ITEM(pair), ITEM(pair + 1)) > 0) first = pair[0], pair[0] = pair[1], pair[1] = first;
    for (size_t width = 2; width < count; width *= 2) {
        word *merged = spare;
        merge(merged, words, words + count, width, compare, by_address);
        spare = words, words = merged;
    }
    return words;
}

static void sort_words(word *base, size_t count, comparison *compare, word *spare) {
    if (merge_sort(base, spare, count, compare, 0) != base) memcpy(base, spare, count * sizeof *base);
}

static inline void copy(char *to, const char *from, size_t size, int in_words) {
    const char *end = from + size;
    if (in_words) for (; from != end; to += 4, from += 4) WORD_AT(to) = WORD_AT(from);
    else while (from != end) *to++ = *from++;
}

/* `spare` has room for two addresses for each item, and then for one item. */
static void sort_by_address(char *base, size_t count, size_t size, comparison *compare, word *spare) {
    for (size_t i = 0; i < count; i++) spare[i] = (word)(base + i * size);
    word *sources = merge_sort(spare, spare + count, count, compare, 1);
    /* Each item then moves once, around the cycles of the permutation. */
    char *kept = (char *)(spare + 2 * count), *first = base;
    int in_words = !MISALIGNMENT((size_t)base | size);
    for (word *start = sources; start != sources + count; start++, first += size) {
        if (*start == (word)first) continue;
        copy(kept, first, size, in_words);
        char *to = first;
        word *source = start;
        for (char *from; (from = (char *)*source) != first; to = from, source = &sources[(size_t)(from - base) / size])
            copy(to, from, size, in_words), *source = (word)to;
        copy(to, kept, size, in_words), *source = (word)to;
    }
}

/* Swaps byte by byte, so that it needs no room for an item. */
static void sort_in_place(char *base, size_t count, size_t size, comparison *compare) {
    for (size_t gap = count; gap > 1;) {
        gap = gap / 3 + (gap < 3);
        size_t step = gap * size;
        for (char *next = base + step; next < base + count * size; next += size)
            for (char *item = next; item >= base + step && compare(item - step, item) > 0; item -= step)
                for (char *byte = item, kept; byte != item + size; byte++) kept = *byte, *byte = *(byte - step), *(byte - step) = kept;
    }
}

void qsort(void *base, size_t count, size_t size, comparison *compare) {
    if (count < 2 || !size) return;
    int are_words = size == sizeof(word) && !MISALIGNMENT(base);
    word small[128];
    unsigned long long needed = are_words ? 4ull * count : 8ull * count + size;
    word *spare = needed <= sizeof small ? small : needed >> 31 ? NULL : malloc(needed);
    if (!spare) sort_in_place(base, count, size, compare);
    else if (are_words) sort_words(base, count, compare, spare);
    else sort_by_address(base, count, size, compare, spare);
    if (spare != small) free(spare);
}

void *bsearch(const void *key, const void *base, size_t count, size_t size, comparison *compare) {
    while (count) {
        char *middle = (char *)base + count / 2 * size;
        int side = compare(key, middle);
        if (!side) return middle;
        if (side > 0) base = middle + size, count--;
        count /= 2;
    }
    return NULL;
}
