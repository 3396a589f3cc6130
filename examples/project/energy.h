#pragma once
#include <stdint.h>

/* The sum of the squares of the samples. */
int32_t energy(const int16_t *samples, int count);
