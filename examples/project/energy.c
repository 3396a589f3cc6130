#include "energy.h"

int32_t energy(const int16_t *samples, int count) {
    int32_t sum = 0;
    for (int i = 0; i < count; i++) sum += samples[i] * samples[i];
    return sum;
}
