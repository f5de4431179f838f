#include "libop/collect/op_jit_frames.h"

#include "libop/collect/op_hotspot.h"
#include "libutil/op_time.h"

enum {
	MAX_WAITING = 1 << 15,
	MAX_PIECES = 1 << 16
};
/* A buffered dump has times, which tell reuse apart down to this. */
static const int64_t dump_slot = 5 * OP_MILLISECOND;
/* A JVM's threads run on a little after it has written its map at exit. */
static const int64_t time_to_exit = 500 * OP_MILLISECOND;

/* An address that has been sampled since the last flush. */
struct site {
	struct {
		uint64_t address;
		/* Stands for its function if known, or else a slot in time. */
		uint32_t which;
		uint32_t is_named;
	} key;
	uint32_t frame;
	uint32_t fingerprint;
	struct op_span sampled;
};

/* One that was flushed without a name. */
struct waiting {
	struct {
		uint64_t address;
		uint64_t fingerprint;
	} key;
	uint64_t ticket;
	struct op_span sampled;
};

/* Sampled code as it was last read, which has not been seen to differ since. */
struct piece {
	uint64_t key; /* its address over OP_JIT_PIECE */
	uint32_t fingerprint;
	int64_t since;
};

struct op_jit_process {
	struct op_jit jit;
	bool has_ended;
	int64_t snapshot_time;
	struct op_hotspot hotspot;
	OP_TABLE(struct piece) pieces;
	OP_TABLE(struct site) sites;
	OP_TABLE(struct waiting) waiting;
};

static void destroy(struct op_jit_process *process)
{
	op_jit_clear(&process->jit);
	op_table_clear(&process->sites);
	op_table_clear(&process->waiting);
	op_table_clear(&process->pieces);
	op_hotspot_forget_code(&process->hotspot);
	free(process);
}

void op_jit_frames_clear(struct op_jit_frames *frames)
{
	op_for_each (entry, &frames->processes)
		destroy(entry->process);
	op_table_clear(&frames->processes);
	op_live_code_clear(&frames->code);
}

static struct op_error *find_process(struct op_jit_frames *frames,
				     const struct op_sighting *sighting,
				     struct op_jit_process **ret)
{
	struct op_jit_entry added = { sighting->process->serial, NULL };
	const struct op_jit_entry *known =
		op_table_find(&frames->processes, &added.key);

	if (!known) {
		OP_TRY(op_vector_reserve(&frames->processes, 1));
		added.process = calloc(1, sizeof(*added.process));
		if (!added.process)
			return op_error_nomem();
		op_jit_init(&added.process->jit,
			    op_jit_frames_code(frames, sighting, 0));
		added.process->jit.is_jvm =
			op_hotspot_runs_in(sighting->process);
		added.process->snapshot_time = INT64_MAX;
		frames->processes.items[frames->processes.count++] = added;
	}
	*ret = known ? known->process : added.process;
	(*ret)->jit.memory.tid = sighting->tid;
	return NULL;
}

struct op_code_view op_jit_frames_code(struct op_jit_frames *frames,
				       const struct op_sighting *sighting,
				       int64_t since)
{
	frames->code.broker = frames->broker;
	return (struct op_code_view){ &frames->code, sighting->process->key,
				      sighting->tid, since };
}

struct op_error *op_jit_frames_hides_caller(struct op_jit_frames *frames,
					    const struct op_sighting *sighting,
					    uint64_t address, int64_t time,
					    bool is_64_bit, bool *ret)
{
	const struct op_code_view code =
		op_jit_frames_code(frames, sighting, time);
	struct op_jit_process *process;

	OP_TRY(find_process(frames, sighting, &process));
	*ret = process->jit.is_jvm;
	/* Code that cannot be examined counts as the default's. */
	if (!*ret || frames->broker->past || !is_64_bit)
		return NULL;
	OP_TRY(op_hotspot_examine(&process->hotspot, &code, address));
	*ret = op_hotspot_hides_callers(&process->hotspot);
	return NULL;
}

static struct op_error *update(struct op_jit_process *process,
			       const struct op_process *alive, bool thorough)
{
	OP_TRY(op_jit_update(&process->jit, alive, thorough));
	process->snapshot_time = op_jit_snapshot_time(&process->jit);
	return NULL;
}

static struct piece *piece_at(struct op_jit_process *process, uint64_t address)
{
	uint64_t key = address / OP_JIT_PIECE;

	return op_table_find(&process->pieces, &key);
}

static struct op_error *take_fingerprint(struct op_jit_process *process,
					 struct site *site)
{
	site->fingerprint = op_jit_fingerprint(&process->jit, site->key.address,
					       site->sampled.last);
	if (!site->fingerprint)
		return NULL;
	if (process->pieces.count >= MAX_PIECES)
		op_table_clear(&process->pieces);
	struct piece *known = piece_at(process, site->key.address);
	const struct piece read = { site->key.address / OP_JIT_PIECE,
				    site->fingerprint,
				    op_now(CLOCK_MONOTONIC) };

	if (!known)
		return op_vector_push(&process->pieces, read);
	if (known->fingerprint != read.fingerprint)
		*known = read;
	return NULL;
}

static struct op_error *add_function(struct op_jit_frames *frames,
				     const struct op_jit *jit,
				     const struct op_jit_function *function,
				     uint64_t ticket, struct op_frame *frame)
{
	struct op_profile *profile = frames->profile;
	op_auto(free) char *path = op_format("%u.jo", jit->pid);
	const struct op_image_description image = {
		.kind = OP_IMAGE_JIT,
		.path = path,
		.owner = jit->credentials.uid,
		.names = OP_NAMES_RUNTIME
	};
	struct op_function row = { .key = { .start = function->start,
					    .size = function->size,
					    .ticket = ticket } };

	if (!path)
		return op_error_nomem();
	OP_TRY(op_location_add_image(profile, &image, &row.key.image));
	OP_TRY(op_strings_intern(&profile->strings,
				 op_jit_name(&jit->code, function),
				 &row.key.name));
	frame->key.image = row.key.image;
	return op_table_intern(&profile->functions, &row, &frame->key.function);
}

static struct op_error *add_site(struct op_jit_frames *frames,
				 struct op_jit_process *process, uint32_t image,
				 const struct op_jit_function *function,
				 struct site *site)
{
	struct op_frame frame = { { image, OP_NONE, site->key.address } };

	if (function)
		OP_TRY(add_function(frames, &process->jit, function, 0,
				    &frame));
	else if (!process->jit.file.is_dump)
		OP_TRY(take_fingerprint(process, site));
	/* Not interned: settling may give each a different function. */
	site->frame = frames->profile->frames.count;
	OP_TRY(op_vector_push(&frames->profile->frames, frame));
	return op_vector_push(&process->sites, *site);
}

static struct op_error *follow_file(struct op_jit_frames *frames,
				    struct op_jit_process *process,
				    const struct op_process *alive)
{
	const struct op_jit_file *file = &process->jit.file;
	uint64_t before = file->offset;

	OP_TRY(update(process, alive, false));
	if (file->offset != before && !file->is_dump && !file->is_snapshot)
		frames->map_grew = process->jit.last_update;
	return NULL;
}

struct op_error *op_jit_frames_find(struct op_jit_frames *frames,
				    const struct op_sighting *sighting,
				    uint32_t image, uint64_t address,
				    int64_t time, uint32_t *ret)
{
	struct site site = { .key.address = address,
			     .sampled = { time, time } };
	const struct op_jit_function *function;
	struct op_jit_process *process;

	OP_TRY(find_process(frames, sighting, &process));
	struct op_jit *jit = &process->jit;

	if (time > jit->last_update && !process->has_ended)
		OP_TRY(follow_file(frames, process, sighting->process));
	enum op_jit_answer answer =
		op_jit_code_find(&jit->code, address, site.sampled, &function);

	site.key.is_named = answer == OP_JIT_CERTAIN &&
			    time <= jit->file.complete_until &&
			    process->snapshot_time == INT64_MAX;
	if (time > process->snapshot_time)
		site.key.which = (uint32_t)jit->file.modified | 1;
	else if (site.key.is_named)
		site.key.which =
			(uint32_t)function->appeared.last + function->name;
	else if (jit->file.is_dump || answer == OP_JIT_AMBIGUOUS)
		site.key.which = time / dump_slot;
	struct site *known = op_table_find(&process->sites, &site.key);

	if (known)
		known->sampled.last = time;
	else
		OP_TRY(add_site(frames, process, image,
				site.key.is_named ? function : NULL, &site));
	*ret = known ? known->frame : site.frame;
	return NULL;
}

/* @now is 0 if the code cannot be read, as once the process has ended. */
static bool has_changed(const struct piece *piece, uint32_t fingerprint,
			uint32_t now)
{
	uint32_t latest = now || !piece ? now : piece->fingerprint;

	return fingerprint && latest && latest != fingerprint;
}

/*
 * A snapshot names code that was the same before and after it. So a sample
 * after it has a name only if its code had been read by then.
 */
static const struct op_jit_function *
identify_in_snapshot(struct op_jit_process *process, uint64_t address,
		     uint32_t fingerprint, struct op_span sampled,
		     bool *hopeless)
{
	struct op_jit *jit = &process->jit;
	const struct op_span ever_after = { INT64_MAX, INT64_MAX };
	const struct piece *piece = piece_at(process, address);
	const struct op_jit_function *function;
	int64_t lateness = sampled.last - process->snapshot_time;
	bool was_read = piece && piece->since <= process->snapshot_time;

	if ((lateness > time_to_exit && !was_read) ||
	    op_jit_code_find(&jit->code, address, ever_after, &function) !=
		    OP_JIT_CERTAIN)
		return NULL;
	uint32_t now = op_jit_fingerprint(jit, address, jit->file_read);

	*hopeless = has_changed(piece, fingerprint, now);
	if (*hopeless)
		return NULL;
	if (lateness <= 0 || (process->has_ended && lateness <= time_to_exit))
		return function;
	return was_read && now == piece->fingerprint ? function : NULL;
}

/* NULL if there is no name yet; *@hopeless if there will be none. */
static const struct op_jit_function *
identify(struct op_jit_process *process, uint64_t address, uint32_t fingerprint,
	 struct op_span sampled, bool *hopeless)
{
	struct op_jit *jit = &process->jit;
	const struct op_jit_function *function;

	*hopeless = false;
	if (process->snapshot_time != INT64_MAX)
		return identify_in_snapshot(process, address, fingerprint,
					    sampled, hopeless);
	if (sampled.last > jit->file.complete_until)
		return NULL;
	enum op_jit_answer answer =
		op_jit_code_find(&jit->code, address, sampled, &function);

	if (answer == OP_JIT_CERTAIN)
		return function;
	/* A map may list code long after it was made; a dump does not. */
	*hopeless = answer == OP_JIT_AMBIGUOUS || jit->file.is_dump;
	if (answer != OP_JIT_LISTED_LATER ||
	    (jit->file.is_dump && function->appeared.first > sampled.first))
		return NULL;
	*hopeless =
		has_changed(piece_at(process, address), fingerprint,
			    op_jit_fingerprint(jit, address, jit->file_read));
	return *hopeless ? NULL : function;
}

static struct op_error *redeem_waiting(struct op_jit_frames *frames,
				       struct op_jit_process *process)
{
	for (size_t i = process->waiting.count; i--;) {
		struct waiting *waiting = &process->waiting.items[i];
		struct op_frame unused;
		bool hopeless;
		const struct op_jit_function *function = identify(
			process, waiting->key.address, waiting->key.fingerprint,
			waiting->sampled, &hopeless);

		if (function)
			OP_TRY(add_function(frames, &process->jit, function,
					    waiting->ticket, &unused));
		if (function || hopeless)
			op_table_remove(&process->waiting, waiting);
	}
	return NULL;
}

static struct op_error *give_ticket(struct op_jit_frames *frames,
				    struct op_jit_process *process,
				    const struct site *site,
				    struct op_frame *frame)
{
	struct waiting added = { { site->key.address, site->fingerprint },
				 ++frames->tickets,
				 site->sampled };
	uint32_t at;

	if (process->has_ended ||
	    (process->waiting.count >= MAX_WAITING &&
	     !op_table_find(&process->waiting, &added.key)))
		return NULL;
	OP_TRY(op_table_intern(&process->waiting, &added, &at));
	struct waiting *waiting = &process->waiting.items[at];
	const struct op_function holder = {
		.key = { .image = frame->key.image,
			 .start = site->key.address,
			 .ticket = waiting->ticket }
	};

	waiting->sampled.last =
		OP_MAX(waiting->sampled.last, site->sampled.last);
	return op_table_intern(&frames->profile->functions, &holder,
			       &frame->key.function);
}

static struct op_error *settle_sites(struct op_jit_frames *frames,
				     struct op_jit_process *process)
{
	struct op_profile *profile = frames->profile;
	op_auto(free) char *problem = op_jit_problem(&process->jit);

	op_for_each (site, &process->sites) {
		struct op_frame *frame = &profile->frames.items[site->frame];
		bool hopeless;

		if (site->key.is_named)
			continue;
		const struct op_jit_function *function =
			identify(process, site->key.address, site->fingerprint,
				 site->sampled, &hopeless);

		if (function) {
			OP_TRY(add_function(frames, &process->jit, function, 0,
					    frame));
			continue;
		}
		OP_TRY(op_strings_intern(
			&profile->strings, problem,
			&profile->images.items[frame->key.image].problem));
		if (!hopeless)
			OP_TRY(give_ticket(frames, process, site, frame));
	}
	op_table_clear(&process->sites);
	op_hotspot_forget_code(&process->hotspot);
	return NULL;
}

static const struct op_process *if_alive(struct op_jit_frames *frames,
					 const struct op_jit_entry *entry)
{
	const struct op_process *process =
		op_tasks_process(frames->tasks, entry->process->jit.pid);

	return process && process->serial == entry->key &&
			       process->live_threads ?
		       process :
		       NULL;
}

static struct op_error *read_all(struct op_jit_frames *frames,
				 const struct op_jit_entry *entry)
{
	struct op_jit_process *process = entry->process;
	const struct op_process *alive = if_alive(frames, entry);
	struct op_jit *jit = &process->jit;

	if (process->has_ended)
		return NULL;
	OP_TRY(update(process, alive, true));
	process->has_ended = !alive;
	if (!alive)
		op_jit_close_files(jit);
	return NULL;
}

struct op_error *op_jit_frames_tidy(struct op_jit_frames *frames)
{
	op_for_each (entry, &frames->processes)
		if (!if_alive(frames, entry))
			OP_TRY(read_all(frames, entry));
	return NULL;
}

/* Settled frames may have become equal, and so may their stacks and counts. */
static struct op_error *sum_equal_rows(struct op_profile *profile)
{
	op_auto(profile) struct op_profile loose = *profile;

	*profile = (struct op_profile){};
	return op_profile_merge(profile, &loose, 0);
}

struct op_error *op_jit_frames_settle(struct op_jit_frames *frames)
{
	bool has_sites = false;

	for (size_t i = frames->processes.count; i--;) {
		struct op_jit_entry *entry = &frames->processes.items[i];
		struct op_jit_process *process = entry->process;

		has_sites |= process->sites.count > 0;
		OP_TRY(read_all(frames, entry));
		OP_TRY(redeem_waiting(frames, process));
		OP_TRY(settle_sites(frames, process));
		if (process->has_ended) {
			destroy(process);
			op_table_remove(&frames->processes, entry);
		}
	}
	return has_sites ? sum_equal_rows(frames->profile) : NULL;
}
