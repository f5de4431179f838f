#include "libop/perf/op_chain.h"

/* Since Linux 6.19: a cookie stands in for the user's frames. */
#define CONTEXT_USER_DEFERRED ((uint64_t)-640)

uint64_t op_chain_split(struct op_sample_record *sample)
{
	const uint64_t *chain = sample->chain;
	uint32_t length = sample->chain_length, at = 0;

	while (at < length && (chain[at] < (uint64_t)PERF_CONTEXT_MAX ||
			       chain[at] == (uint64_t)PERF_CONTEXT_KERNEL))
		at++;
	sample->chain_length = at;
	if (at + 1 >= length)
		return 0;
	if (chain[at] == CONTEXT_USER_DEFERRED)
		return chain[at + 1];
	/* A copy of the stack gives more, and needs no frame pointers. */
	if (chain[at] == (uint64_t)PERF_CONTEXT_USER &&
	    !(sample->registers && sample->stack && sample->stack->size)) {
		sample->user_chain = chain + at + 1;
		sample->user_chain_length = length - at - 1;
	}
	return 0;
}
