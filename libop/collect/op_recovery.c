/* Replacing a collector that has died, or whose events have gone stale. */
#include <errno.h>

#include "libop/collect/op_future_cgroup.h"
#include "libop/collect/op_health.h"
#include "libop/collect/op_supervisor_private.h"
#include "libop/perf/op_staleness.h"

/* A collector that dies this often, of no file, will not get better. */
enum {
	MAX_CRASHES = 5
};
static const int64_t crash_memory = 10 * OP_SECOND;

static bool bar_culprit(struct op_supervisor *supervisor)
{
	struct op_quarantine *quarantine =
		&supervisor->setup.shared->quarantine;
	bool barred = supervisor->was_killed ?
			      op_quarantine_suspect(quarantine) :
			      op_quarantine_bar(quarantine);

	if (barred)
		op_notify(
			&supervisor->setup.log->both,
			"going on without reading %.*s, which the collector died of",
			OP_QUARANTINE_PATH, quarantine->last_barred);
	return barred;
}

static bool is_worth_restarting(struct op_supervisor *supervisor)
{
	int64_t now = op_now(CLOCK_MONOTONIC);

	if (bar_culprit(supervisor))
		return true;
	if (now - supervisor->first_crash > crash_memory) {
		supervisor->first_crash = now;
		supervisor->crashes = 0;
	}
	return ++supervisor->crashes <= MAX_CRASHES;
}

static bool open_again(struct op_supervisor *supervisor, struct op_sampler *ret)
{
	supervisor->sampling.is_reopening = true;
	op_auto(error) struct op_error *err =
		op_sampler_open(&supervisor->sampling, ret);
	bool is_news = err && !supervisor->cannot_reopen;

	supervisor->cannot_reopen = err != NULL;
	if (is_news)
		op_notify_error(&supervisor->setup.log->both,
				op_error_wrap(op_take(&err),
					      "samples are missed until the "
					      "events can be opened again"));
	return !supervisor->cannot_reopen;
}

static void replace_events(struct op_supervisor *supervisor,
			   struct op_sampler *fresh)
{
	op_sampler_close(supervisor->setup.sampler);
	*supervisor->setup.sampler = *fresh;
	*fresh = (struct op_sampler){};
}

/* The next collector could map no ring on a CPU that has gone offline. */
static void renew_events(struct op_supervisor *supervisor)
{
	op_auto(sampler) struct op_sampler fresh = {};

	if (!supervisor->setup.sampler->per_task &&
	    open_again(supervisor, &fresh))
		replace_events(supervisor, &fresh);
}

static void resume_later(struct op_supervisor *supervisor,
			 const struct op_error *why)
{
	op_back_off_next(&supervisor->back_off, op_now(CLOCK_MONOTONIC));
	supervisor->resume_at = supervisor->back_off.retry_at;
	snprintf(supervisor->trouble, sizeof(supervisor->trouble), "%s",
		 why->message);
	/* Nobody would read what they write. */
	op_sampler_close(supervisor->setup.sampler);
}

static void tell_death(struct op_supervisor *supervisor, struct op_error *death)
{
	supervisor->setup.restarts++;
	op_notify_error(
		&supervisor->setup.log->both,
		op_error_hint(
			death,
			"starting another; the samples since the last flush are lost"));
}

static struct op_error *restart(struct op_supervisor *supervisor,
				struct op_error *death)
{
	supervisor->setup.is_restart = true;
	supervisor->setup.before_command = false;
	if (death && supervisor->setup.is_service) {
		resume_later(supervisor, death);
		tell_death(supervisor, death);
		bar_culprit(supervisor);
		return NULL;
	}
	while (death && is_worth_restarting(supervisor)) {
		tell_death(supervisor, death);
		renew_events(supervisor);
		death = op_supervisor_start(supervisor);
	}
	return death;
}

void op_supervisor_suspend(struct op_supervisor *supervisor)
{
	const struct op_order end_run = { .kind = OP_ORDER_END_RUN };
	struct op_error *death = op_supervisor_order(supervisor, &end_run);

	if (death)
		tell_death(supervisor, death);
	supervisor->setup.shared->quarantine = (struct op_quarantine){};
	supervisor->back_off = (struct op_back_off){};
}

struct op_error *op_supervisor_resume(struct op_supervisor *supervisor)
{
	struct op_collection_setup *setup = &supervisor->setup;

	supervisor->resume_at = 0;
	setup->is_restart = true;
	replace_events(supervisor, &(struct op_sampler){});
	struct op_error *err =
		op_sampler_open_ahead(&supervisor->sampling, setup->sampler);

	if (!err)
		err = op_supervisor_start(supervisor);
	if (err) {
		resume_later(supervisor, err);
		bar_culprit(supervisor);
	}
	return err;
}

/* Each cause is told once, however long it lasts. */
static void resume_if_due(struct op_supervisor *supervisor)
{
	const struct op_log *log = supervisor->setup.log;
	char before[sizeof(supervisor->trouble)];

	if (op_now(CLOCK_MONOTONIC) < supervisor->resume_at)
		return;
	memcpy(before, supervisor->trouble, sizeof(before));
	op_auto(error) struct op_error *err = op_supervisor_resume(supervisor);

	supervisor->setup.restarts += err && err->os_code == ECHILD;
	if (!err)
		op_log_write(log, "collecting again");
	else if (strcmp(before, supervisor->trouble) != 0)
		op_notify_error(&log->both,
				op_error_wrap(op_take(&err),
					      "waiting to collect again"));
}

/* Between two collectors, the broker answers opcontrol. */
static struct op_error *stand_in(void *context,
				 const struct op_control_request *request,
				 struct op_daemon_state *state)
{
	const struct op_supervisor *supervisor = context;

	op_health_describe(&supervisor->setup, state);
	memcpy(state->health.trouble, supervisor->trouble,
	       sizeof(state->health.trouble));
	if (request->action == OP_CONTROL_STATUS)
		return NULL;
	return op_error_hint(
		op_error_new(OP_ERROR_BUSY,
			     "the service is waiting to collect again: %s",
			     supervisor->trouble),
		"all that it has flushed can be read");
}

struct op_error *
op_supervisor_serve(struct op_supervisor *supervisor,
		    const struct pollfd watched[OP_SUPERVISOR_FDS])
{
	enum op_order_kind kind;

	if (!watched[ORDERS].revents)
		return NULL;
	if (!supervisor->collector) {
		op_control_serve(supervisor->setup.control, stand_in,
				 supervisor);
		return NULL;
	}
	struct op_error *err = op_supervisor_take_answer(supervisor, &kind);

	return kind == OP_ORDER_FINISHED ? err : restart(supervisor, err);
}

static struct op_error *replace_stale_events(struct op_supervisor *supervisor)
{
	const struct op_order hand_over = { .kind = OP_ORDER_HAND_OVER };
	struct op_collection_setup *setup = &supervisor->setup;
	const char *why = op_sampler_staleness(setup->sampler, setup->cgroup);
	op_auto(sampler) struct op_sampler fresh = {};
	enum op_order_kind kind;

	if (!why || !open_again(supervisor, &fresh))
		return NULL;
	op_order_send(supervisor->orders, &hand_over);
	struct op_error *err = op_supervisor_await(supervisor, &kind);

	if (kind == OP_ORDER_FINISHED)
		return err;
	replace_events(supervisor, &fresh);
	setup->is_restart = true;
	setup->before_command = false;
	if (!err)
		err = op_supervisor_carry_on(supervisor);
	if (!err)
		op_log_write(setup->log, "%s, so the events were opened again",
			     why);
	return restart(supervisor, err);
}

static void look_for_cgroup(const struct op_collection_setup *setup)
{
	bool lacks = setup->cgroup && access(setup->cgroup, F_OK) < 0;

	if (lacks && !setup->shared->lacks_cgroup)
		op_notify(&setup->log->both,
			  "the cgroup %s does not exist; waiting for it",
			  setup->cgroup);
	setup->shared->lacks_cgroup = lacks;
}

struct op_error *op_supervisor_refresh(struct op_supervisor *supervisor)
{
	if (supervisor->resume_at)
		resume_if_due(supervisor);
	if (!supervisor->collector)
		return NULL;
	if (supervisor->setup.is_service)
		look_for_cgroup(&supervisor->setup);
	op_supervisor_check_pulse(supervisor);
	return replace_stale_events(supervisor);
}
