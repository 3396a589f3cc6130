/* Quicksort, merge sort, heapsort through a comparison function, and binary search. */
#include "bench.h"

enum { COUNT = 1500 };

typedef struct { short key, group; int value; } Record;

static void insertion_sort(int *items, int count) {
    for (int i = 1; i < count; i++) {
        int item = items[i], j = i - 1;
        for (; j >= 0 && items[j] > item; j--) items[j + 1] = items[j];
        items[j + 1] = item;
    }
}

void quicksort(int *items, int low, int high) {
    if (high - low < 12) {
        insertion_sort(items + low, high - low + 1);
        return;
    }
    int pivot = items[(low + high) / 2], i = low, j = high;
    while (i <= j) {
        while (items[i] < pivot) i++;
        while (items[j] > pivot) j--;
        if (i <= j) {
            int item = items[i];
            items[i++] = items[j];
            items[j--] = item;
        }
    }
    quicksort(items, low, j);
    quicksort(items, i, high);
}

void merge_sort(int *items, int *spare, int count) {
    if (count < 2) return;
    int half = count / 2, i = 0, j = half, k = 0;
    merge_sort(items, spare, half);
    merge_sort(items + half, spare, count - half);
    while (i < half && j < count) spare[k++] = items[i] <= items[j] ? items[i++] : items[j++];
    while (i < half) spare[k++] = items[i++];
    for (i = 0; i < k; i++) items[i] = spare[i];
}

typedef int Order(const Record *, const Record *);

int by_key(const Record *a, const Record *b) { return a->group != b->group ? a->group - b->group : a->key - b->key; }

static void sift(Record *records, int root, int end, Order *order) {
    for (int child; (child = 2 * root + 1) < end; root = child) {
        if (child + 1 < end && order(&records[child], &records[child + 1]) < 0) child++;
        if (order(&records[root], &records[child]) >= 0) return;
        Record record = records[root];
        records[root] = records[child];
        records[child] = record;
    }
}

void heapsort(Record *records, int count, Order *order) {
    for (int i = count / 2 - 1; i >= 0; i--) sift(records, i, count, order);
    for (int end = count - 1; end > 0; end--) {
        Record record = records[0];
        records[0] = records[end];
        records[end] = record;
        sift(records, 0, end, order);
    }
}

int search(const int *items, int count, int wanted) {
    for (int low = 0, high = count - 1; low <= high;) {
        int middle = low + (high - low) / 2;
        if (items[middle] == wanted) return middle;
        if (items[middle] < wanted) low = middle + 1;
        else high = middle - 1;
    }
    return -1;
}

uint32_t run(void) {
    static int first[COUNT], second[COUNT], spare[COUNT];
    static Record records[COUNT / 2];
    uint32_t sum = 0;
    for (int i = 0; i < COUNT; i++) first[i] = next_random() % 5000, second[i] = next_random() % 5000;
    for (int i = 0; i < COUNT / 2; i++) records[i] = (Record){first[i], second[i] % 4, i};
    quicksort(first, 0, COUNT - 1);
    merge_sort(second, spare, COUNT);
    heapsort(records, COUNT / 2, by_key);
    for (int i = 0; i < COUNT; i++) sum = mix(sum, search(first, COUNT, second[i]) + records[i / 2].value);
    return sum;
}
