/* op_both.h: two jobs at the same time. */
#ifndef OP_BOTH_H
#define OP_BOTH_H
#include "libutil/op_error.h"

typedef struct op_error *op_job(void *context);

/**
 * Run @job on @first here, and on @second in a thread that takes no signals.
 * Returns once both have ended, with the first's error or else the second's.
 */
struct op_error *op_run_both(op_job *job, void *first, void *second);
#endif
