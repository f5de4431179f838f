/*
 * stacks-session DIR: make a session from lines on standard input, with tabs
 * between their fields and times in milliseconds since the epoch:
 *
 *	run BEGIN END RESOLUTION MERGED_AWAY LOST CUT TARGET
 *	TIME EVENT TGID TID SAMPLES COMM;OUTERMOST;...;INNERMOST
 *
 * A sample weighs 1,000,000. A frame may begin with "kernel:", "jit:",
 *"marker:" or "unnamed:".
 */
#include "libop/db/op_session.h"
#include "libutil/op_cli.h"
#include "libutil/op_text.h"

#define MILLISECOND (OP_SECOND / 1000)

enum {
	PERIOD = 1000000
};

struct maker {
	struct op_session_writer *writer;
	struct op_profile profile;
	uint64_t lost, cut;
	uint8_t runs;
};

static int64_t next_number(char **fields)
{
	return strtoll(strsep(fields, "\t") ?: "", NULL, 10);
}

static struct op_error *add_image(struct op_profile *profile, const char **name,
				  uint32_t *ret)
{
	static const struct {
		const char *prefix, *path;
		enum op_image_kind kind;
	} places[] = {
		{ "kernel:", OP_PATH_KALLSYMS, OP_IMAGE_KERNEL },
		{ "jit:", "[jit]", OP_IMAGE_JIT },
		{ "marker:", NULL, OP_IMAGE_MARKER },
		{ "unnamed:", NULL, OP_IMAGE_FILE },
		{ "", "/made/mill", OP_IMAGE_FILE },
	};
	size_t i = 0;

	while (!op_starts_with(*name, places[i].prefix))
		i++;
	struct op_image_info image = { .key.kind = places[i].kind };

	*name += strlen(places[i].prefix);
	OP_TRY(op_strings_intern(&profile->strings, places[i].path ?: *name,
				 &image.key.path));
	if (!places[i].path)
		*name = NULL;
	return op_table_intern(&profile->images, &image, ret);
}

/* Move *@position down to the stack that calls @name from it. */
static struct op_error *add_call(struct op_profile *profile, const char *name,
				 uint32_t *position)
{
	struct op_frame frame = { .key.function = OP_NONE };
	struct op_stack stack = { .key.caller = *position };

	OP_TRY(add_image(profile, &name, &frame.key.image));
	if (name) {
		struct op_function function = { { .image = frame.key.image,
						  .size = 16 } };

		OP_TRY(op_strings_intern(&profile->strings, name,
					 &function.key.name));
		frame.key.address = function.key.start =
			(uint64_t)function.key.name * 16;
		OP_TRY(op_table_intern(&profile->functions, &function,
				       &frame.key.function));
	}
	OP_TRY(op_table_intern(&profile->frames, &frame, &stack.key.frame));
	return op_table_intern(&profile->stacks, &stack, position);
}

static struct op_error *add_event(struct op_profile *profile, const char *name,
				  uint32_t *ret)
{
	struct op_event_info event = { .key = { .period = PERIOD,
						.flags = OP_EVENT_KERNEL |
							 OP_EVENT_USER } };

	if (!strcmp(name, "cpu-clock"))
		event.key.flags |= OP_EVENT_CLOCK;
	OP_TRY(op_strings_intern(&profile->strings, name, &event.key.name));
	return op_table_intern(&profile->events, &event, ret);
}

static struct op_error *add_samples(struct op_profile *profile, char *fields)
{
	struct op_count count = { .key.stack = OP_NONE };
	struct op_task task = { .key.application = OP_NONE };

	count.key.time = next_number(&fields) * MILLISECOND;
	count.key.cpu = profile->merged_away & OP_DIMENSION_CPU ? OP_NONE : 0;
	OP_TRY(add_event(profile, strsep(&fields, "\t") ?: "",
			 &count.key.event));
	task.key.tgid = next_number(&fields);
	task.key.tid = next_number(&fields);
	count.samples = next_number(&fields);
	count.weight = count.samples * PERIOD;
	OP_TRY(op_strings_intern(&profile->strings, strsep(&fields, ";"),
				 &task.key.comm));
	OP_TRY(op_table_intern(&profile->tasks, &task, &count.key.task));
	if (!fields || !profile->runs.count)
		return op_error_new(OP_ERROR_DATA,
				    "samples need a frame, and a run before");
	while (fields)
		OP_TRY(add_call(profile, strsep(&fields, ";"),
				&count.key.stack));
	return op_profile_count(profile, &count);
}

/* The losses and the cut stacks are those of the first event. */
static struct op_error *add_account(struct maker *maker, uint32_t event)
{
	struct op_profile *profile = &maker->profile;
	struct op_account account = { .key.event = event };
	uint64_t *counters = account.counters;

	op_for_each (count, &profile->counts)
		if (count->key.event == event)
			counters[OP_STORED] += count->samples;
	counters[OP_RECEIVED] = counters[OP_STORED];
	counters[OP_LOST_SAMPLES] = event ? 0 : maker->lost;
	counters[OP_STACKS_CUT_COPY] = event ? 0 : maker->cut;
	if (profile->stacks.count > profile->frames.count || maker->cut ||
	    profile->stacks.items[profile->stacks.count - 1].key.caller !=
		    OP_NONE)
		counters[OP_STACKS_WHOLE] =
			counters[OP_STORED] - counters[OP_STACKS_CUT_COPY];
	return op_vector_push(&profile->accounts, account);
}

static struct op_error *finish_run(struct maker *maker)
{
	if (!maker->profile.runs.count)
		return NULL;
	for (size_t i = 0; i < maker->profile.events.count; i++)
		OP_TRY(add_account(maker, i));
	OP_TRY(op_session_append(maker->writer, &maker->profile, false));
	op_profile_clear(&maker->profile);
	return NULL;
}

static struct op_error *start_run(struct maker *maker, char *fields)
{
	struct op_profile *profile = &maker->profile;
	struct op_run run = { .key.id = { ++maker->runs }, .finished = true };
	pid_t pid = getpid(); /* two sessions must not share a run */

	OP_TRY(finish_run(maker));
	memcpy(run.key.id + 1, &pid, sizeof(pid));
	run.monotonic_begin = run.begin = next_number(&fields) * MILLISECOND;
	run.end = next_number(&fields) * MILLISECOND;
	profile->resolution = next_number(&fields) * MILLISECOND;
	profile->merged_away = next_number(&fields);
	maker->lost = next_number(&fields);
	maker->cut = next_number(&fields);
	OP_TRY(op_strings_intern(&profile->strings, fields, &run.target));
	return op_vector_push(&profile->runs, run);
}

static struct op_error *make_session(const char *path)
{
	op_auto(session_dir) struct op_session_dir *dir = NULL;
	op_auto(session_writer) struct op_session_writer *writer = NULL;
	op_auto(free) char *line = NULL;
	size_t room = 0;

	OP_TRY(op_session_dir_lock(path, &dir));
	OP_TRY(op_session_writer_open(dir, &writer));
	struct maker maker = { .writer = writer };

	while (getline(&line, &room, stdin) > 0) {
		line[strcspn(line, "\n")] = 0;
		OP_TRY(op_starts_with(line, "run\t") ?
			       start_run(&maker, line + strlen("run\t")) :
			       add_samples(&maker.profile, line));
	}
	return finish_run(&maker);
}

int main(int argc, char **argv)
{
	if (argc != 2)
		return op_cli_finish(op_error_new(OP_ERROR_USAGE,
						  "usage: stacks-session DIR"));
	return op_cli_finish(make_session(argv[1]));
}
