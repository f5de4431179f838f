/* oppush: send a session to a fleet's ClickHouse, and look after its tables. */
#include <errno.h>
#include <inttypes.h>
#include <malloc.h>
#include <signal.h>
#include <sys/random.h>

#include "libop/fleet/op_fleet_admin.h"
#include "libop/fleet/op_push.h"
#include "libop/query/op_session_paths.h"
#include "libutil/op_cli.h"
#include "pp/oppush_options.h"

static void tell_of_other_shards(const struct op_fleet_meta *meta)
{
	if (*meta->cluster && !meta->replicated)
		op_notify(
			&op_cli_stderr,
			"the cluster %s has no ZooKeeper, so run this on each of its servers",
			meta->cluster);
}

static struct op_error *init(struct op_clickhouse *server,
			     const struct oppush_options *options)
{
	struct op_fleet_meta meta = {};

	OP_TRY(op_fleet_init(server, options->cluster, &meta));
	op_notify(&op_cli_stderr, "the database %s at %s is ready",
		  op_clickhouse_database(server), op_clickhouse_name(server));
	tell_of_other_shards(&meta);
	return NULL;
}

static struct op_error *expire(struct op_clickhouse *server,
			       const struct oppush_options *options)
{
	struct op_fleet_meta meta = {};
	char date[32];

	OP_TRY(op_fleet_expire(server, options->age, &meta));
	time_t horizon = (time_t)meta.horizon * 86400;

	strftime(date, sizeof(date), "%F", gmtime(&horizon));
	op_notify(&op_cli_stderr,
		  "the database %s keeps the days from %s UTC on",
		  op_clickhouse_database(server), date);
	tell_of_other_shards(&meta);
	return NULL;
}

struct job {
	const struct oppush_options *options;
	struct op_clickhouse *server;
	struct op_pusher *pusher;
	bool is_verbose;
};

static void tell(const struct job *job, const struct op_push_outcome *outcome,
		 struct op_traffic before)
{
	struct op_traffic after = op_clickhouse_traffic(job->server);

	if (outcome->expired_samples)
		op_notify(&op_cli_stderr,
			  "%" PRIu64 " samples are older than the server keeps",
			  outcome->expired_samples);
	if (!outcome->batches) {
		op_notify(&op_cli_stderr, "nothing new to send");
		return;
	}
	op_notify(&op_cli_stderr,
		  "sent %" PRIu64 " sample%s in %" PRIu64 " bytes",
		  outcome->samples, outcome->samples == 1 ? "" : "s",
		  after.sent + after.received - before.sent - before.received);
}

/* The server's own complaints come with their cure. */
static struct op_error *explain(const struct job *job, struct op_error *err)
{
	const struct op_query query = {
		.session_dir = job->options->session_dir,
		.history = job->options->history && !job->options->session,
	};

	return op_explain_session(&query, err);
}

static struct op_error *push_once(const struct job *job, bool is_last)
{
	struct op_traffic before = op_clickhouse_traffic(job->server);
	struct op_push_outcome outcome = {};
	struct op_error *err = op_push(job->pusher, job->options->session_path,
				       is_last, &outcome);

	if (job->is_verbose && (!err || outcome.batches))
		tell(job, &outcome, before);
	malloc_trim(0);
	return explain(job, err);
}

/* Returns false if one of @signals came first. */
static bool rest_until(int64_t deadline, const sigset_t *signals)
{
	for (int64_t left; (left = deadline - op_now(CLOCK_MONOTONIC)) > 0;) {
		struct timespec time = { (time_t)(left / OP_SECOND),
					 (long)(left % OP_SECOND) };

		if (sigtimedwait(signals, NULL, &time) > 0)
			return false;
	}
	return true;
}

/* Hosts that start together must not all push together for ever after. */
static int64_t first_wait(int64_t interval)
{
	uint8_t chance = 0;

	if (getrandom(&chance, 1, GRND_NONBLOCK) != 1)
		return interval;
	return interval - interval / 256 * chance;
}

static volatile sig_atomic_t is_ending;

/* The next signal kills, which is safe at any moment. */
static void end_soon(int number)
{
	(void)number;
	is_ending = true;
	signal(SIGINT, SIG_DFL);
	signal(SIGTERM, SIG_DFL);
}

static void rest(int64_t duration)
{
	sigset_t signals, before;

	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigprocmask(SIG_BLOCK, &signals, &before);
	if (!is_ending &&
	    !rest_until(op_now(CLOCK_MONOTONIC) + duration, &signals))
		end_soon(0);
	sigprocmask(SIG_SETMASK, &before, NULL);
}

/* Waiting cures neither a refused account nor a lack of rights. */
static bool is_lasting(const struct op_error *err)
{
	return err->kind == OP_ERROR_USAGE || err->os_code == EACCES;
}

static struct op_error *follow(const struct job *job)
{
	const struct sigaction action = { .sa_handler = end_soon,
					  .sa_flags = SA_RESTART };
	int64_t wait = first_wait(job->options->interval);

	sigaction(SIGINT, &action, NULL);
	sigaction(SIGTERM, &action, NULL);
	for (bool failed = false; !is_ending; wait = job->options->interval) {
		struct op_error *err = push_once(job, false);

		if (err && is_lasting(err))
			return err;
		if (failed && !err)
			op_notify(&op_cli_stderr, "caught up");
		failed = err != NULL;
		op_notify_error(&op_cli_stderr, err);
		rest(wait);
	}
	/* A machine that is shut down may never come back. */
	return push_once(job, true);
}

static struct op_error *push(struct op_clickhouse *server,
			     const struct oppush_options *options)
{
	op_auto(pusher) struct op_pusher *pusher = NULL;

	OP_TRY(op_pusher_open(server, &options->labels, &op_cli_stderr,
			      &pusher));
	const struct job job = { options, server, pusher,
				 options->verbose || !options->follow };

	return options->follow ? follow(&job) : push_once(&job, true);
}

static struct op_error *run(int argc, const char **argv,
			    struct oppush_options *options)
{
	op_auto(clickhouse) struct op_clickhouse *server = NULL;

	OP_TRY(oppush_read_options(argc, argv, options));
	OP_TRY(op_clickhouse_open(
		&(struct op_clickhouse_options){ .url = options->url,
						 .notifier = op_cli_stderr },
		&server));
	if (options->init)
		return init(server, options);
	return options->age ? expire(server, options) : push(server, options);
}

int main(int argc, const char **argv)
{
	struct oppush_options options = {};

	op_cli_reserve_standard_descriptors();
	struct op_error *err = run(argc, argv, &options);

	oppush_options_clear(&options);
	return op_cli_finish(err);
}
