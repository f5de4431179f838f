/* Committing one volume in place of a plain segment, or of other volumes. */
#include <fcntl.h>
#include <sys/stat.h>

#include "libop/db/op_entry.h"
#include "libop/db/op_envelope.h"
#include "libop/db/op_session_private.h"
#include "libop/db/op_volume_write.h"

enum {
	/* Merging takes a byte for each, and a report with callers sixteen. */
	MANY_STACKS = 4 << 20,
	HEAD_BYTES_PER_STACK = 8,
	WITHOUT_THREADS =
		OP_DIMENSION_CALL_SITES | OP_DIMENSION_CPU | OP_DIMENSION_TID,
};

static const struct {
	int64_t resolution;
	uint32_t merge_away;
} levels[OP_LEVELS] = {
	[OP_LEVEL_SECONDS] = { 1, OP_DIMENSION_CALL_SITES },
	[OP_LEVEL_MINUTES] = { OP_MINUTE, WITHOUT_THREADS },
	/* A day of builds has millions of pids, but few commands. */
	[OP_LEVEL_HOURS] = { OP_HOUR, WITHOUT_THREADS | OP_DIMENSION_TGID },
};

struct roll_up {
	struct op_session_writer *session;
	struct op_manifest_entry *inputs, result;
	size_t count; /* of inputs taken so far */
	int files[OP_VOLUME_FAN_IN];
	struct op_profile plain;
	struct op_volume_merge merge;
	bool overflows; /* with the last of those, so nothing is written */
	uint64_t stacks;
	uint64_t lasting; /* op_lasting_bytes() of the merge */
	struct op_volume_writer writer;
};

static void op_drop_roll_up(struct roll_up *roll_up)
{
	for (size_t i = 0; i < roll_up->count; i++)
		op_drop_fd(&roll_up->files[i]);
	op_profile_clear(&roll_up->plain);
	op_drop_volume_merge(&roll_up->merge);
	op_drop_volume_writer(&roll_up->writer);
}

static struct op_error *load_input(struct roll_up *roll_up,
				   const struct op_manifest_entry *entry,
				   int *fd)
{
	const struct op_manifest *manifest = &roll_up->session->manifest;
	op_auto(volume) struct op_volume volume = {};
	op_auto(profile) struct op_profile head = {};

	OP_TRY(op_entry_open(roll_up->session->fd, entry, fd));
	if (entry->level == OP_LEVEL_PLAIN) {
		/* Its first merge will tell. */
		roll_up->lasting = roll_up->session->heads.limit;
		return op_entry_decode(manifest, entry, *fd, 0,
				       &roll_up->plain);
	}
	OP_TRY(op_entry_open_volume(manifest, entry, *fd, &volume, &head));
	roll_up->stacks += volume.index.stacks;
	OP_TRY(op_volume_merge_add(&roll_up->merge, &roll_up->writer, &volume,
				   &head));
	return op_lasting_bytes(&roll_up->merge, roll_up->session->heads,
				&roll_up->lasting);
}

static struct op_error *take_input(struct roll_up *roll_up)
{
	struct op_manifest_entry *entry = &roll_up->inputs[roll_up->count];
	struct op_manifest_entry *result = &roll_up->result;
	int *fd = &roll_up->files[roll_up->count++];

	*fd = -1;
	struct op_error *err = load_input(roll_up, entry, fd);

	entry->damaged = op_is_damage(err);
	result->last_flush = entry->last_flush;
	result->clock = entry->clock;
	result->bytes += entry->bytes;
	op_period_join(&result->period, entry->period);
	op_tickets_join(&result->held, entry->held);
	op_tickets_join(&result->redeemed, entry->redeemed);
	return err;
}

/* A large program has more stacks too, which must not part its volumes. */
static bool is_full(const struct roll_up *roll_up, uint64_t head,
		    uint64_t stacks)
{
	struct op_head_budget budget = roll_up->session->heads;
	uint64_t full_size = op_head_full_size(budget, roll_up->lasting);

	return head >= full_size ||
	       stacks >= OP_MAX(MANY_STACKS, full_size / HEAD_BYTES_PER_STACK);
}

static bool has_room_for_more(const struct roll_up *roll_up)
{
	return roll_up->count < 2 ||
	       !is_full(roll_up, op_profile_bytes(&roll_up->merge.head),
			roll_up->stacks);
}

static bool took_too_many(const struct roll_up *roll_up)
{
	return roll_up->count > 1 &&
	       op_profile_bytes(&roll_up->merge.head) >
		       op_head_greatest_size(roll_up->session->heads,
					     roll_up->lasting);
}

static struct op_error *fill_draft(struct roll_up *roll_up, int fd)
{
	struct op_volume_writer *writer = &roll_up->writer;
	struct op_manifest_entry *result = &roll_up->result;

	writer->fd = fd;
	writer->label = op_session_label(roll_up->session, result);
	writer->index.period = result->period;
	struct op_error *err =
		roll_up->merge.count ?
			op_volume_merge_write(&roll_up->merge, writer) :
			op_volume_pack(writer, &roll_up->plain);

	for (size_t i = 0; i < roll_up->merge.count; i++)
		roll_up->inputs[i].damaged = roll_up->merge.volumes[i].damaged;
	result->samples = writer->index.samples;
	result->bytes = writer->size;
	result->decoded_bytes = writer->head_bytes;
	result->sealed =
		is_full(roll_up, writer->head_bytes, writer->index.stacks);
	return err;
}

static struct op_error *write_volume(struct roll_up *roll_up, const char *draft,
				     const char *name)
{
	int dir = roll_up->session->fd;
	mode_t mode = op_session_file_mode(dir);
	op_auto(fd) int fd = openat(
		dir, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);

	if (fd < 0 || fchmod(fd, mode) < 0)
		return op_error_os(errno, "cannot write %s", name);
	OP_TRY(fill_draft(roll_up, fd));
	if (fsync(fd) < 0 || close(op_take_fd(&fd)) < 0 ||
	    renameat(dir, draft, dir, name) < 0)
		return op_error_os(errno, "cannot write %s", name);
	return NULL;
}

static struct op_error *publish_volume(struct roll_up *roll_up, size_t most)
{
	do
		OP_TRY(take_input(roll_up));
	while (roll_up->count < most && has_room_for_more(roll_up));
	roll_up->overflows = took_too_many(roll_up);
	if (roll_up->overflows)
		return NULL;
	OP_TRY(op_session_check_room(roll_up->session, roll_up->result.bytes));
	struct op_segment_name name = op_segment_name(&roll_up->result);
	char draft[sizeof(name) + sizeof(OP_DRAFT_SUFFIX)];

	snprintf(draft, sizeof(draft), "%s" OP_DRAFT_SUFFIX, name.text);
	unlinkat(roll_up->session->fd, draft, 0);
	struct op_error *err = write_volume(roll_up, draft, name.text);

	if (err)
		unlinkat(roll_up->session->fd, draft, 0);
	return err;
}

/* Counts that came in coarse belong with their like. */
static enum op_level level_for(const struct op_manifest_entry *entry,
			       enum op_level level)
{
	while (level < OP_LEVEL_HOURS &&
	       entry->resolution >= levels[level + 1].resolution)
		level++;
	return level;
}

/* If the inputs do not fit in one head, *@fitting becomes how many do. */
static struct op_error *try_roll_up(struct op_session_writer *session,
				    size_t begin, size_t end,
				    enum op_level level, size_t *fitting)
{
	struct op_manifest_entry *first =
		&session->manifest.entries.items[begin];

	level = level_for(first, level);
	int64_t resolution =
		OP_MAX(first->resolution, levels[level].resolution);
	op_auto(roll_up) struct roll_up roll_up = {
		.session = session,
		.inputs = first,
		.result = { .first_flush = first->first_flush,
			    .level = level,
			    .period = OP_NO_TIME,
			    .resolution = resolution },
		.writer = { .resolution = resolution,
			    .merge_away = levels[level].merge_away },
	};
	op_auto(error) struct op_error *err =
		publish_volume(&roll_up, end - begin);

	if (roll_up.overflows) {
		*fitting = roll_up.count - 1;
		return NULL;
	}
	if (!err)
		return op_session_replace(session, &roll_up.result, begin,
					  begin + roll_up.count);
	for (size_t i = 0; i < roll_up.count; i++)
		if (first[i].damaged)
			return NULL;
	return op_take(&err);
}

static struct op_error *roll_up_what_fits(struct op_session_writer *session,
					  size_t begin, size_t end,
					  enum op_level level)
{
	size_t fitting = 0;

	OP_TRY(try_roll_up(session, begin, end, level, &fitting));
	if (fitting > 1)
		OP_TRY(try_roll_up(session, begin, begin + fitting, level,
				   &fitting));
	if (fitting)
		session->manifest.entries.items[begin].sealed = true;
	return NULL;
}

static bool is_large_merge(const struct op_session_writer *session,
			   size_t begin, size_t end)
{
	uint64_t heads = 0;

	for (size_t i = begin; i < end; i++)
		heads += session->manifest.entries.items[i].decoded_bytes;
	return end - begin > 1 &&
	       heads > op_head_greatest_size(session->heads, 0);
}

/*
 * A large merge may need more memory than we get. To try it again and again
 * would stop all roll-ups and expiry, so its first volume stays sealed if it
 * fails for that, or kills us.
 */
static struct op_error *merge_only_once(struct op_session_writer *session,
					size_t begin, size_t end,
					enum op_level level)
{
	struct op_manifest_entry *first =
		&session->manifest.entries.items[begin];

	first->sealed = true;
	struct op_error *err =
		op_manifest_store(session->fd, &session->manifest);

	first->sealed = false;
	if (!err)
		err = roll_up_what_fits(session, begin, end, level);
	if (err && err->kind == OP_ERROR_NOMEM)
		session->manifest.entries.items[begin].sealed = true;
	return err;
}

struct op_error *op_session_roll_up(struct op_session_writer *session,
				    size_t begin, size_t end,
				    enum op_level level)
{
	return is_large_merge(session, begin, end) ?
		       merge_only_once(session, begin, end, level) :
		       roll_up_what_fits(session, begin, end, level);
}
