#include "trace/report/choice.h"

#include <fnmatch.h>

void trace_choice_clear(struct trace_choice *choice)
{
	op_vector_clear(&choice->tids);
	op_vector_clear(&choice->cpus);
	op_texts_clear(&choice->comms);
}

/* The kernel keeps 15 bytes of a name, and users type all of it. */
static bool comm_matches(const char *pattern, const char *comm)
{
	enum {
		KEPT = 15
	};

	return !fnmatch(pattern, comm, 0) ||
	       (strlen(comm) == KEPT && !strncmp(pattern, comm, KEPT));
}

bool trace_choice_has_task(const struct trace_choice *choice, int32_t tid,
			   const char *comm)
{
	op_for_each (pattern, &choice->comms)
		if (comm_matches(*pattern, comm))
			return true;
	return op_numbers_contain(&choice->tids, tid) ||
	       (!choice->tids.count && !choice->comms.count);
}

static bool overlaps(const struct trace_choice *choice, uint32_t cpu,
		     int64_t begin, int64_t end)
{
	return end >= choice->begin &&
	       trace_choice_has_moment(choice, cpu,
				       OP_MAX(begin, choice->begin));
}

static struct op_error *sift_loss(void *context, const struct trace_loss *loss)
{
	const struct trace_sieve *sieve = context;

	if (!sieve->visitor->loss ||
	    !overlaps(sieve->choice, loss->cpu, loss->begin, loss->end))
		return NULL;
	return sieve->visitor->loss(sieve->visitor->context, loss);
}

static struct op_error *sift_run(void *context, const struct trace_run *run)
{
	const struct trace_sieve *sieve = context;
	const struct trace_choice *choice = sieve->choice;
	struct trace_run part = *run;

	if (!sieve->visitor->run ||
	    !overlaps(choice, run->cpu, run->begin, run->end) ||
	    !trace_choice_has_task(choice, run->tid, run->comm))
		return NULL;
	part.begin = OP_MAX(run->begin, choice->begin);
	part.end = OP_MIN(run->end, choice->end);
	part.cut |= part.begin != run->begin || part.end != run->end;
	part.migrated &= part.begin == run->begin;
	return sieve->visitor->run(sieve->visitor->context, &part);
}

static struct op_error *sift_wakeup(void *context,
				    const struct trace_wakeup *wakeup)
{
	const struct trace_sieve *sieve = context;

	if (!sieve->visitor->wakeup ||
	    !trace_choice_has_moment(sieve->choice, wakeup->cpu,
				     wakeup->begin) ||
	    !trace_choice_has_task(sieve->choice, wakeup->tid, wakeup->comm))
		return NULL;
	return sieve->visitor->wakeup(sieve->visitor->context, wakeup);
}

static bool has_call(const struct trace_choice *choice,
		     const struct trace_call *call)
{
	return trace_choice_has_moment(choice, call->cpu, call->begin) &&
	       trace_choice_has_task(choice, call->tid, call->comm);
}

static struct op_error *sift_enter(void *context, const struct trace_call *call)
{
	const struct trace_sieve *sieve = context;

	if (!sieve->visitor->enter || !has_call(sieve->choice, call))
		return NULL;
	return sieve->visitor->enter(sieve->visitor->context, call);
}

static struct op_error *sift_leave(void *context, const struct trace_call *call)
{
	const struct trace_sieve *sieve = context;

	if (!sieve->visitor->leave || !has_call(sieve->choice, call))
		return NULL;
	return sieve->visitor->leave(sieve->visitor->context, call);
}

static struct op_error *pass_unfollowed(void *context, int32_t tid)
{
	const struct trace_visitor *visitor =
		((struct trace_sieve *)context)->visitor;

	return visitor->unfollowed ?
		       visitor->unfollowed(visitor->context, tid) :
		       NULL;
}

struct trace_visitor trace_sieve_visitor(struct trace_sieve *sieve)
{
	return (struct trace_visitor){ .context = sieve,
				       .loss = sift_loss,
				       .run = sift_run,
				       .wakeup = sift_wakeup,
				       .enter = sift_enter,
				       .leave = sift_leave,
				       .unfollowed = pass_unfollowed };
}
