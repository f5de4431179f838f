#include "libutil/op_heap.h"

#include <malloc.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
	LARGEST_ON_HEAP = 8 << 20,
	HEAP_RESERVE = 32 << 20,
};

void op_tune_heap(size_t plain)
{
	uintptr_t page = getpagesize();

	mallopt(M_MMAP_THRESHOLD, LARGEST_ON_HEAP);
	mallopt(M_TOP_PAD, HEAP_RESERVE);
	uintptr_t start = ((uintptr_t)sbrk(0) + plain) & -page;
	void *volatile growth = malloc(LARGEST_ON_HEAP / 2);

	free(growth);
	uintptr_t end = (uintptr_t)sbrk(0);

	if (end > start)
		madvise((void *)start, end - start, MADV_HUGEPAGE);
}
