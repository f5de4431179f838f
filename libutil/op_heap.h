/*
 * op_heap.h: page faults and TLB misses cost more than the look-ups in our
 * tables, above all in a virtual machine. So the heap keeps what is freed, on
 * huge pages.
 */
#ifndef OP_HEAP_H
#define OP_HEAP_H
#include <stddef.h>

/** Call it early. The first @plain bytes stay on small pages, for small jobs.
 */
void op_tune_heap(size_t plain);
#endif
