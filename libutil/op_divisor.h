/* op_divisor.h: the greatest common divisor. */
#ifndef OP_DIVISOR_H
#define OP_DIVISOR_H
#include <stdint.h>

static inline uint64_t op_common_divisor(uint64_t a, uint64_t b)
{
	while (b) {
		uint64_t rest = a % b;

		a = b;
		b = rest;
	}
	return a;
}
#endif
