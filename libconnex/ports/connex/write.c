/* provides: __write */
#include <bits/system.h>

enum { SEND = 1 };

/* Standard output is the serial port. So is standard error, where no host answers. */
long __write(int descriptor, const void *data, size_t size) {
    if (descriptor != 1) {
        long result = __host_call(__WRITE, descriptor, (long)data, size);
        if (result != __NO_HOST || descriptor != 2) return result;
    }
    for (size_t i = 0; i != size; i++) __SERIAL[SEND] = ((const unsigned char *)data)[i];
    return size;
}
