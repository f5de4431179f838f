/*
 * op_stack_copy.h: the top of a user stack, as the kernel copied it. A walk
 * reads a few of its words, so it stays in its ring; if the ring must be
 * emptied meanwhile, another thread moves it to the heap first.
 */
#ifndef OP_STACK_COPY_H
#define OP_STACK_COPY_H
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct op_stack_copy {
	const unsigned char *ring;
	size_t ring_size; /* after which it wraps; SIZE_MAX if it never does */
	size_t start, size;
	unsigned char *moved; /* or NULL */
};

/** Where, in a copy that is not all of one piece, some of the stack lies. */
struct op_stack_piece {
	uint64_t address;
	uint32_t offset, size;
};

static inline size_t op_stack_copy_place(const struct op_stack_copy *copy,
					 size_t offset)
{
	size_t at = copy->start + offset;

	return at < copy->ring_size ? at : at - copy->ring_size;
}

static inline void op_stack_copy_get(const struct op_stack_copy *copy,
				     size_t offset, void *to, size_t size)
{
	size_t at = op_stack_copy_place(copy, offset);

	if (size <= copy->ring_size - at) {
		memcpy(to, copy->ring + at, size);
		return;
	}
	size_t before_wrap = copy->ring_size - at;

	memcpy(mempcpy(to, copy->ring + at, before_wrap), copy->ring,
	       size - before_wrap);
}

/**
 * A hint that the bytes at @offset will be read soon. Unless it is inlined at
 * once, gcc takes it for a function without effect, and drops it.
 */
static inline __attribute__((always_inline)) void
op_stack_copy_prefetch(const struct op_stack_copy *copy, uint64_t offset)
{
	if (offset < copy->size)
		__builtin_prefetch(copy->ring +
				   op_stack_copy_place(copy, offset));
}

/** A little-endian number of up to 8 bytes. False if the copy lacks it. */
static inline bool op_stack_copy_read(const struct op_stack_copy *copy,
				      uint64_t offset, unsigned int size,
				      uint64_t *ret)
{
	uint64_t value = 0;

	if (offset > copy->size || size > copy->size - offset)
		return false;
	if (size == sizeof(value))
		op_stack_copy_get(copy, offset, &value, sizeof(value));
	else
		op_stack_copy_get(copy, offset, &value, size);
	/* If it had not moved by now, the kernel had not written over it. */
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	const unsigned char *moved =
		__atomic_load_n(&copy->moved, __ATOMIC_ACQUIRE);

	if (moved)
		memcpy(&value, moved + offset, size);
	*ret = value;
	return true;
}
#endif
