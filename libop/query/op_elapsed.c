#include "libop/query/op_elapsed.h"

#include "libop/query/op_images.h"

enum {
	MICROSECOND = 1000
};

struct run_clocks {
	bool has_waits, has_clock;
	uint32_t clock; /* the first: a second would count its time again */
};

struct summing {
	const struct op_query *query;
	struct op_profile *profile;
	struct run_clocks *runs;
};

static void op_drop_summing(struct summing *summing)
{
	free(summing->runs);
}

static uint32_t waits_of(const struct op_profile *profile, uint32_t event)
{
	return profile->events.items[event].key.flags & OP_EVENT_WAITS;
}

static bool has_waits(const struct op_profile *profile)
{
	for (size_t event = 0; event < profile->events.count; event++)
		if (waits_of(profile, event))
			return true;
	return false;
}

static void leave_out_waits(struct op_profile *profile)
{
	size_t kept = 0;

	op_for_each (count, &profile->counts)
		if (!waits_of(profile, count->key.event))
			profile->counts.items[kept++] = *count;
	profile->counts.count = kept;
	op_table_reindex(&profile->counts);
}

static void find_clocks(const struct summing *summing)
{
	const struct op_profile *profile = summing->profile;

	op_for_each (account, &profile->accounts) {
		struct run_clocks *run = &summing->runs[account->key.run];
		uint32_t event = account->key.event;

		if (waits_of(profile, event)) {
			run->has_waits = true;
		} else if (profile->events.items[event].key.flags &
				   OP_EVENT_CLOCK &&
			   (!run->has_clock || event < run->clock)) {
			run->has_clock = true;
			run->clock = event;
		}
	}
}

static bool is_summed(const struct summing *summing, uint32_t run,
		      uint32_t event)
{
	const struct run_clocks *clocks = &summing->runs[run];

	return waits_of(summing->profile, event) ||
	       (summing->query->time_kind == OP_TIME_WALL &&
		clocks->has_waits && clocks->has_clock &&
		clocks->clock == event);
}

/* Every wait goes through these, so they do not tell one from another. */
static bool is_plumbing(const struct op_profile *profile,
			const struct op_frame *frame)
{
	static const char *const libraries[] = {
		"libc.so",   "libc-2.", "libpthread", "ld-musl",
		"libstdc++", "libc++.", "[vdso",
	};
	const struct op_image_info *image =
		&profile->images.items[frame->key.image];
	const char *name =
		op_image_base_name(op_profile_text(profile, image->key.path));

	if (op_image_is_kernel(image) || image->key.kind == OP_IMAGE_MARKER)
		return true;
	for (size_t i = 0; i < OP_COUNT_OF(libraries); i++)
		if (op_starts_with(name, libraries[i]))
			return true;
	return false;
}

static op_string name_of(const struct op_profile *profile,
			 const struct op_frame *frame)
{
	return op_frame_is_named(profile, frame) ?
		       profile->functions.items[frame->key.function].key.name :
		       0;
}

/* The program's own function, or else the kernel's; 0 if neither has a name. */
static op_string name_of_waiter(const struct op_profile *profile,
				const struct op_count *count)
{
	op_string in_kernel = name_of(profile, op_count_frame(profile, count));

	for (uint32_t at = count->key.stack; at != OP_NONE;
	     at = profile->stacks.items[at].key.caller) {
		const struct op_frame *frame =
			&profile->frames
				 .items[profile->stacks.items[at].key.frame];

		if (!is_plumbing(profile, frame))
			return name_of(profile, frame) ?: in_kernel;
	}
	return in_kernel;
}

static struct op_error *mark_wait(const struct summing *summing,
				  struct op_count *count)
{
	struct op_profile *profile = summing->profile;
	bool is_blocked =
		waits_of(profile, count->key.event) == OP_EVENT_BLOCKED;
	struct op_image_info image = { .key.kind = OP_IMAGE_MARKER,
				       .names = OP_NAMES_COMPLETE };
	struct op_function function = { .key.size = 1 };
	struct op_stack stack = { .key.caller = count->key.stack };
	struct op_frame frame = {};

	OP_TRY(op_strings_intern(&profile->strings,
				 is_blocked ? "[blocked]" :
					      "[waiting for a CPU]",
				 &image.key.path));
	OP_TRY(op_table_intern(&profile->images, &image, &frame.key.image));
	function.key.image = frame.key.image;
	if (summing->query->names_waits)
		function.key.name = name_of_waiter(profile, count);
	function.key.name = function.key.name ?: image.key.path;
	OP_TRY(op_table_intern(&profile->functions, &function,
			       &frame.key.function));
	OP_TRY(op_table_intern(&profile->frames, &frame, &stack.key.frame));
	return op_table_intern(&profile->stacks, &stack, &count->key.stack);
}

static struct op_error *sum_counts(const struct summing *summing)
{
	struct op_profile *profile = summing->profile;
	size_t kept = 0;

	op_for_each (count, &profile->counts) {
		uint32_t run = profile->tasks.items[count->key.task].key.run;

		if (!is_summed(summing, run, count->key.event))
			continue;
		if (waits_of(profile, count->key.event))
			OP_TRY(mark_wait(summing, count));
		count->key.event = 0;
		count->samples =
			(count->weight + MICROSECOND / 2) / MICROSECOND;
		if (count->samples)
			profile->counts.items[kept++] = *count;
	}
	profile->counts.count = kept;
	op_table_reindex(&profile->counts);
	return NULL;
}

/* Returns the longest period among their events. */
static uint64_t sum_accounts(const struct summing *summing)
{
	struct op_profile *profile = summing->profile;
	uint64_t longest = MICROSECOND;
	size_t kept = 0;

	op_for_each (account, &profile->accounts) {
		if (!is_summed(summing, account->key.run, account->key.event))
			continue;
		longest = OP_MAX(
			longest,
			profile->events.items[account->key.event].key.period);
		account->key.event = 0;
		profile->accounts.items[kept++] = *account;
	}
	profile->accounts.count = kept;
	op_table_reindex(&profile->accounts);
	return longest;
}

static struct op_error *replace_events(const struct summing *summing)
{
	struct op_profile *profile = summing->profile;
	bool is_wall = summing->query->time_kind == OP_TIME_WALL;
	uint64_t period = sum_accounts(summing);
	struct op_event_info event = {
		.key.period = MICROSECOND,
		.key.frequency = OP_MAX(OP_SECOND / period, 1U),
		.key.flags = OP_EVENT_KERNEL | OP_EVENT_USER | OP_EVENT_CLOCK |
			     OP_EVENT_ELAPSED,
	};

	OP_TRY(op_strings_intern(&profile->strings,
				 is_wall ? "wall-clock" : "off-cpu",
				 &event.key.name));
	OP_TRY(op_strings_intern(
		&profile->strings,
		is_wall ? "Microseconds for which threads ran or waited" :
			  "Microseconds for which threads waited",
		&event.description));
	op_table_clear(&profile->events);
	return op_vector_push(&profile->events, event);
}

static void tell_of_other_runs(const struct summing *summing)
{
	size_t others = 0;

	for (size_t i = 0; i < summing->profile->runs.count; i++)
		others += summing->runs[i].has_clock &&
			  !summing->runs[i].has_waits;
	if (others)
		op_notify(
			&summing->query->notifier,
			"%zu of %zu recordings were made without --off-cpu, and are left out",
			others, summing->profile->runs.count);
}

static struct op_error *sum_clocks(const struct op_query *query,
				   struct op_profile *profile)
{
	op_auto(summing) struct summing summing = {
		query, profile,
		calloc(profile->runs.count + 1, sizeof(*summing.runs))
	};

	if (!summing.runs)
		return op_error_nomem();
	find_clocks(&summing);
	tell_of_other_runs(&summing);
	OP_TRY(sum_counts(&summing));
	return replace_events(&summing);
}

struct op_error *op_choose_time(const struct op_query *query,
				struct op_selection *selection)
{
	struct op_profile *profile = &selection->profile;

	if (query->time_kind == OP_TIME_AS_STORED || !profile->events.count)
		return NULL;
	if (query->time_kind == OP_TIME_ON_CPU) {
		if (has_waits(profile))
			leave_out_waits(profile);
		return NULL;
	}
	if (has_waits(profile))
		return sum_clocks(query, profile);
	return op_error_hint(op_error_new(OP_ERROR_MISSING,
					  "session %s holds no waits",
					  selection->sessions.items[0]),
			     "record with operf --off-cpu");
}
