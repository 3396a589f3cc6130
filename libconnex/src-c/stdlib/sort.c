/* provides: qsort bsearch */
/* The sort is a merge sort: it makes few comparisons, has no bad case, and is stable, as programs
 * written on a GNU system tend to assume. With no memory to spare it falls back on insertion. */
#include <stdlib.h>
#include <string.h>

typedef int comparison(const void *, const void *);

struct order {
    size_t size;
    comparison *compare;
    char *spare;
    int in_words;
};

static inline void copy(const struct order *order, char *to, const char *from) {
    if (!order->in_words) memcpy(to, from, order->size);
    else for (const char *end = from + order->size; from != end; to += 4, from += 4) *(int *)to = *(const int *)from;
}

static void merge_sort(const struct order *order, char *base, size_t count) {
    size_t size = order->size, half = count / 2;
    char *right = base + half * size, *end = base + count * size;
    if (half > 1) merge_sort(order, base, half);
    if (count - half > 1) merge_sort(order, right, count - half);
    char *left = order->spare, *left_end = left + half * size;
    if (half == 1) copy(order, left, base);
    else memcpy(left, base, half * size);
    for (; left != left_end; base += size) {
        if (right != end && order->compare(left, right) > 0) copy(order, base, right), right += size;
        else copy(order, base, left), left += size;
    }
}

/* Shell's method, swapping byte by byte. */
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
    long long small[64];
    size_t needed = count / 2 * size;
    struct order order = {size, compare, needed <= sizeof small ? (char *)small : malloc(needed), !(((size_t)base | size) & 3)};
    if (order.spare) merge_sort(&order, base, count);
    else sort_in_place(base, count, size, compare);
    if (needed > sizeof small) free(order.spare);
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
