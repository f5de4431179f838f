#include "libop/fleet/op_push.h"

#include <sys/stat.h>

#include "libop/fleet/op_round.h"

enum {
	SEGMENTS_A_LEDGER = 256,
	/* A batch that arrives after its pusher has died can spoil what was
	 * settled. */
	ROUNDS_A_FULL_CHECK = 32,
	/* What mends an overlap may be hidden itself, until it is sent whole.
	 */
	LAST_CHECKS = 3,
};

struct op_pusher {
	const struct op_notifier *notifier;
	struct op_outbox outbox;
	struct op_session_view
		pushed; /* at the last success; its path is stale */
	struct op_anchor anchor;
	uint64_t from; /* the flush at which the next round begins to check */
	bool has_sent; /* in the last round */
	unsigned rounds; /* that have succeeded */
	uint64_t expired_samples;
};

static void forget_server(struct op_pusher *pusher)
{
	pusher->anchor = (struct op_anchor){};
	pusher->from = 0;
	op_fleet_names_clear(&pusher->outbox.names);
}

/* Set *@next to the file after the last that this has dealt with. */
static struct op_error *push_some(struct op_pusher *pusher,
				  struct op_round *round, size_t *next)
{
	bool is_first = !*next;

	op_round_forget_surveys(round);
	while (*next < round->view.files.count &&
	       round->surveys.count < SEGMENTS_A_LEDGER)
		OP_TRY(op_round_survey(round,
				       &round->view.files.items[(*next)++]));
	OP_TRY(op_ledger_read(pusher->outbox.server, &round->surveys,
			      &round->ledger));
	/* Such as when the server has been restored from a backup. */
	if (is_first && op_ledger_reach(&round->ledger, pusher->anchor.run) <
				pusher->anchor.last_flush) {
		forget_server(pusher);
		round->from = round->expired_samples = *next = 0;
		return NULL;
	}
	op_for_each (survey, &round->surveys)
		OP_TRY(op_round_settle(round, survey));
	return op_outbox_commit(&pusher->outbox);
}

/* Drop what was remembered of another session or another database. */
static void check_memory(struct op_pusher *pusher, struct op_round *round)
{
	uint8_t *secret = pusher->outbox.names.secret;

	if (memcmp(pusher->pushed.manifest.session,
		   round->view.manifest.session, OP_SESSION_ID_BYTES) != 0) {
		op_drop_session_view(&pusher->pushed);
		forget_server(pusher);
	}
	if (memcmp(secret, round->meta.secret, OP_FLEET_SECRET_BYTES) != 0)
		forget_server(pusher);
	memcpy(secret, round->meta.secret, OP_FLEET_SECRET_BYTES);
	round->recalls = !pusher->anchor.last_flush;
	if (pusher->rounds % ROUNDS_A_FULL_CHECK)
		round->from = pusher->from;
}

static struct op_error *run_round(struct op_pusher *pusher, const char *path)
{
	op_auto(round) struct op_round round = {
		.outbox = &pusher->outbox,
		.notifier = pusher->notifier,
		.earlier = &pusher->pushed,
		.view = { .path = path, .dir = -1 },
	};

	OP_TRY(op_session_view_take(&round.view, OP_ALL_TIME, false));
	OP_TRY(op_fleet_read_meta(pusher->outbox.server, &round.meta));
	check_memory(pusher, &round);
	for (size_t next = 0; next < round.view.files.count;)
		OP_TRY(push_some(pusher, &round, &next));
	pusher->anchor = round.anchor;
	/* Look once more at what was sent: a rival's batch may overlap it. */
	pusher->from = round.first_sent ?: round.anchor.last_flush;
	if (!round.from)
		pusher->expired_samples = round.expired_samples;
	pusher->has_sent = round.first_sent;
	pusher->rounds++;
	op_spool_keep_parts(&round.view);
	struct op_session_view earlier = pusher->pushed;

	pusher->pushed = round.view;
	round.view = earlier;
	return NULL;
}

static struct op_error *push_session(struct op_pusher *pusher, const char *path)
{
	struct op_outbox *outbox = &pusher->outbox;

	for (unsigned made = 1;; made++) {
		outbox->may_start_over = false;
		struct op_error *err = run_round(pusher, path);

		if (!err)
			return NULL;
		op_outbox_undo(outbox);
		if (!outbox->may_start_over)
			return err;
		OP_TRY(op_clickhouse_back_off(outbox->server, made, err));
	}
}

/* Where the session of the last push is now, if not at @path; or NULL. */
static char *find_renamed(const struct op_pusher *pusher, const char *path)
{
	struct stat then, now;
	char link[32];

	if (pusher->pushed.dir < 0 || fstat(pusher->pushed.dir, &then) < 0 ||
	    !then.st_nlink ||
	    (!stat(path, &now) && now.st_dev == then.st_dev &&
	     now.st_ino == then.st_ino))
		return NULL;
	snprintf(link, sizeof(link), "/proc/self/fd/%d", pusher->pushed.dir);
	return realpath(link, NULL);
}

struct op_error *op_push(struct op_pusher *pusher, const char *path,
			 bool is_last, struct op_push_outcome *ret)
{
	op_auto(free) char *renamed = find_renamed(pusher, path);
	struct op_outbox *outbox = &pusher->outbox;

	outbox->committed_batches = outbox->committed_samples = 0;
	pusher->expired_samples = 0;
	struct op_error *err = renamed ? push_session(pusher, renamed) : NULL;

	if (!err)
		err = push_session(pusher, path);
	for (int i = 0; is_last && !err && pusher->has_sent && i < LAST_CHECKS;
	     i++)
		err = push_session(pusher, path);
	*ret = (struct op_push_outcome){ outbox->committed_batches,
					 outbox->committed_samples,
					 pusher->expired_samples };
	return err;
}

struct op_error *op_pusher_open(struct op_clickhouse *server,
				const struct op_push_labels *labels,
				const struct op_notifier *notifier,
				struct op_pusher **ret)
{
	/* Or a cluster would queue the rows, and answer before it has them. */
	OP_TRY(op_clickhouse_set(server, "insert_distributed_sync", "1"));
	struct op_pusher *pusher = calloc(1, sizeof(*pusher));

	if (!pusher)
		return op_error_nomem();
	pusher->notifier = notifier;
	pusher->outbox.server = server;
	pusher->outbox.labels = labels;
	pusher->pushed.dir = -1;
	*ret = pusher;
	return NULL;
}

void op_pusher_close(struct op_pusher *pusher)
{
	if (!pusher)
		return;
	op_outbox_clear(&pusher->outbox);
	op_drop_session_view(&pusher->pushed);
	free(pusher);
}
