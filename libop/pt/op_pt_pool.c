#include "libop/pt/op_pt_pool.h"

#include <sched.h>

static struct op_pt_short_cut *make_short_cuts(void)
{
	return calloc(OP_PT_SHORT_CUTS, sizeof(struct op_pt_short_cut));
}

/* With the lock held, do the job that has waited longest, or else sleep. */
static void work_or_wait(struct op_pt_pool *pool,
			 struct op_pt_short_cut *short_cuts,
			 pthread_cond_t *change)
{
	struct op_pt_job *job = pool->first;

	if (!job) {
		pthread_cond_wait(change, &pool->lock);
		return;
	}
	pool->first = job->next_waiting;
	pthread_mutex_unlock(&pool->lock);
	job->error = op_pt_flow_run(&job->flow, short_cuts);
	pthread_mutex_lock(&pool->lock);
	job->is_ready = true;
	pthread_cond_signal(&pool->has_result);
}

static void *help(void *context)
{
	op_auto(free) struct op_pt_short_cut *short_cuts = make_short_cuts();
	struct op_pt_pool *pool = context;

	pthread_mutex_lock(&pool->lock);
	while (short_cuts && !pool->is_stopping)
		work_or_wait(pool, short_cuts, &pool->has_work);
	pthread_mutex_unlock(&pool->lock);
	return NULL;
}

struct op_error *op_pt_pool_start(struct op_pt_pool *pool, bool wants_help)
{
	size_t wanted = 0;
	cpu_set_t cpus;

	*pool = (struct op_pt_pool){ .lock = PTHREAD_MUTEX_INITIALIZER,
				     .has_work = PTHREAD_COND_INITIALIZER,
				     .has_result = PTHREAD_COND_INITIALIZER,
				     .short_cuts = make_short_cuts() };
	if (wants_help && !sched_getaffinity(0, sizeof(cpus), &cpus))
		wanted = OP_MIN(CPU_COUNT(&cpus) - 1, OP_PT_MOST_HELPERS);
	while (pool->helper_count < wanted &&
	       !pthread_create(&pool->helpers[pool->helper_count], NULL, help,
			       pool))
		pool->helper_count++;
	return pool->short_cuts ? NULL : op_error_nomem();
}

void op_pt_pool_stop(struct op_pt_pool *pool)
{
	pthread_mutex_lock(&pool->lock);
	pool->is_stopping = true;
	pthread_cond_broadcast(&pool->has_work);
	pthread_mutex_unlock(&pool->lock);
	while (pool->helper_count)
		pthread_join(pool->helpers[--pool->helper_count], NULL);
	free(op_take(&pool->short_cuts));
}

void op_pt_pool_add(struct op_pt_pool *pool, struct op_pt_job *job)
{
	job->is_ready = false;
	job->next_waiting = NULL;
	pthread_mutex_lock(&pool->lock);
	*(pool->first ? &pool->last->next_waiting : &pool->first) = job;
	pool->last = job;
	pthread_cond_signal(&pool->has_work);
	pthread_mutex_unlock(&pool->lock);
}

struct op_error *op_pt_pool_finish(struct op_pt_pool *pool,
				   struct op_pt_job *job)
{
	pthread_mutex_lock(&pool->lock);
	while (!job->is_ready)
		work_or_wait(pool, pool->short_cuts, &pool->has_result);
	pthread_mutex_unlock(&pool->lock);
	return op_take(&job->error);
}
