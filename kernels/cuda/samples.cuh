// Cheap ways to compare samples on a GPU.
#pragma once

#include "kernels/cuda/device.cuh"

INLINE int flip_if_negative(int bits) {
    return bits ^ (bits >> 31 & 0x7FFFFFFF);
}

// Returns an integer that sorts as `value` does, which a warp reduces in one instruction. `value` must not be
// NaN. Both zeros give the same key.
INLINE int ordered_key(float value) {
    return flip_if_negative((int)float_bits(value + 0.0F));
}

INLINE float key_value(int key) {
    return float_from_bits((uint32_t)flip_if_negative(key));
}
