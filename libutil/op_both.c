#include "libutil/op_both.h"

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>

struct work {
	op_job *job;
	void *context;
};

static void *do_work(void *argument)
{
	const struct work *work = argument;

	return work->job(work->context);
}

static bool start(pthread_t *thread, struct work *work)
{
	sigset_t all, before;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	int failure = pthread_create(thread, NULL, do_work, work);

	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return !failure;
}

struct op_error *op_run_both(op_job *job, void *first, void *second)
{
	struct work work = { job, second };
	pthread_t thread;
	void *other = NULL;

	if (!start(&thread, &work))
		return job(first) ?: job(second);
	struct op_error *err = job(first);

	pthread_join(thread, &other);
	if (!err)
		return other;
	op_error_destroy(other);
	return err;
}
