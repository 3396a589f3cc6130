/* provides: tss_create tss_delete tss_get tss_set */
#include <bits/thread.h>

/* A key's generation is odd while it is in use. */
static volatile unsigned generations[KEYS];
static tss_dtor_t destructors[KEYS];

void *tss_get(tss_t key) {
    thrd_t self = thrd_current();
    return self->keys[key].generation == generations[key] ? self->keys[key].value : NULL;
}

int tss_set(tss_t key, void *value) {
    if (key >= KEYS || !(generations[key] & 1)) return thrd_error;
    thrd_t self = thrd_current();
    self->keys[key].value = value, self->keys[key].generation = generations[key];
    return thrd_success;
}

static void end_keys(void) {
    for (int round = 0, again = 1; again && round < TSS_DTOR_ITERATIONS; round++) {
        again = 0;
        for (tss_t key = 0; key < KEYS; key++) {
            void *value = destructors[key] ? tss_get(key) : NULL;
            if (!value) continue;
            tss_set(key, NULL);
            destructors[key](value);
            again = 1;
        }
    }
}

int tss_create(tss_t *created, tss_dtor_t destructor) {
    __end_keys = end_keys;
    for (tss_t key = 0; key < KEYS; key++) {
        unsigned unused = generations[key] & ~1u;
        if (__swap_if(&generations[key], unused, unused + 1) != unused) continue;
        destructors[key] = destructor, *created = key;
        return thrd_success;
    }
    return thrd_error;
}

void tss_delete(tss_t key) { destructors[key] = NULL, generations[key]++; }
