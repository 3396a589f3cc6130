/* provides: __cas_bytes */
/* Compare-and-swap for an _Atomic object that no integer holds. One lock serves them all. */
#include <bits/system.h>
#include <string.h>

/* Stores `desired` and returns 1 if the object equals `expected`, which otherwise receives it. */
int __cas_bytes(void *object, void *expected, const void *desired, size_t size) {
    static volatile unsigned lock;
    unsigned held = __lock(&lock);
    int equal = !memcmp(object, expected, size);
    if (!equal) memcpy(expected, object, size);
    else if (desired != object) memcpy(object, desired, size);
    __unlock(&lock, held);
    return equal;
}
