/* op_task_iterator.h: run a BPF program of the type iter/task on every thread.
 */
#ifndef OP_TASK_ITERATOR_H
#define OP_TASK_ITERATOR_H
#include <stdbool.h>

#include "libutil/op_error.h"

struct bpf_link;

/**
 * Go on until the program behind @iterator, from bpf_iter_create(), writes a
 * byte or runs out of threads. *@stopped tells which.
 */
struct op_error *op_task_iterator_go_on(int iterator, bool *stopped);

/** Run a program that writes nothing. */
struct op_error *op_task_iterator_run(const struct bpf_link *link);
#endif
