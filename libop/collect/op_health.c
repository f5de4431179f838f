#include "libop/collect/op_health.h"

#include "libop/collect/op_run.h"

/* What lies in shared memory may lack its NUL. */
#define COPY_TEXT(to, from)              \
	snprintf(to, sizeof(to), "%.*s", \
		 (int)OP_MIN(sizeof(to), sizeof(from)) - 1, from)

static void add_losses(const uint64_t *counters, struct op_health *health)
{
	health->lost += counters[OP_LOST_SAMPLES];
	health->dropped +=
		counters[OP_DROPPED_DAMAGED] + counters[OP_DROPPED_WRITE];
}

static void describe_flushes(const struct op_flusher_memory *memory,
			     struct op_health *health)
{
	for (int event = 0; event < OP_MAX_EVENTS; event++) {
		health->stored += memory->totals[event][OP_STORED];
		add_losses(memory->totals[event], health);
	}
	health->waiting = op_backlog_samples(&memory->backlog);
	health->stored -= OP_MIN(health->waiting, health->stored);
	health->last_flush = memory->last_flush;
	health->samples_a_second = memory->samples_a_second;
	COPY_TEXT(health->trouble, memory->trouble);
}

void op_health_describe(const struct op_collection_setup *setup,
			struct op_daemon_state *ret)
{
	const struct op_collector_settings *settings =
		setup->collector.settings;
	const struct op_shared_state *shared = setup->shared;
	struct op_health *health = &ret->health;

	*ret = (struct op_daemon_state){
		.pid = setup->broker_pid,
		.sampling = shared->sampling,
		.health = { .is_service = setup->is_service,
			    .started = setup->started,
			    .restarts = setup->restarts,
			    .images_left_out = OP_MIN(shared->quarantine.count,
						      OP_QUARANTINE_SIZE) },
	};
	describe_flushes(&shared->flusher, health);
	snprintf(health->target, sizeof(health->target), "%s",
		 settings->target);
	snprintf(health->user, sizeof(health->user), "%s",
		 setup->user_name ?: "");
	snprintf(health->group, sizeof(health->group), "%s",
		 setup->group_name ?: "");
	op_describe_sampling(settings, health->sampling,
			     sizeof(health->sampling));
	COPY_TEXT(health->last_left_out, shared->quarantine.last_barred);
	if (!health->trouble[0] && shared->lacks_cgroup)
		snprintf(health->trouble, sizeof(health->trouble),
			 "the cgroup does not exist");
}

void op_health_add_unflushed(const struct op_profile *profile,
			     struct op_health *health)
{
	op_for_each (account, &profile->accounts)
		add_losses(account->counters, health);
}
