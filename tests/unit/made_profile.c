#include "tests/unit/made_profile.h"

#include <libgen.h>

#include "libop/db/op_session.h"
#include "libutil/op_text.h"
#include "libutil/op_time.h"

static op_string text(struct op_profile *profile, const char *string)
{
	op_string number;

	assert_ok(op_strings_intern(&profile->strings, string, &number));
	return number;
}

#define add(table, item)                                                \
	({                                                              \
		uint32_t position_ = 0;                                 \
		assert_ok(op_table_intern(table, &(item), &position_)); \
		position_;                                              \
	})

static uint32_t add_event(struct op_profile *profile,
			  const struct made_samples *made)
{
	bool is_clock = made->event && !strcmp(made->event, "cpu-clock");
	struct op_event_info event = {
		.key = { .period = MADE_PERIOD,
			 .name = text(profile,
				      made->event ?: "CPU_CLK_UNHALTED"),
			 .unit_mask = made->unit_mask,
			 .flags = OP_EVENT_KERNEL | OP_EVENT_USER |
				  (is_clock ? OP_EVENT_CLOCK : 0) },
		.description = text(profile, "Clock cycles"),
	};

	return add(&profile->events, event);
}

static uint32_t add_image(struct op_profile *profile,
			  const struct made_samples *made)
{
	struct op_image_info image = {
		.key = { made->kind, text(profile, made->image),
			 text(profile, made->id), made->owner },
		.names = made->names,
		.problem = text(profile, made->problem),
		.link_base = made->link_base,
	};

	return add(&profile->images, image);
}

static uint32_t add_stack(struct op_profile *profile, uint32_t caller,
			  uint32_t image, const struct made_samples *made)
{
	struct op_function function = { { image, text(profile, made->function),
					  made->start, 0x100, 0 } };
	struct op_frame frame = { { image, OP_NONE,
				    made->start + made->offset } };

	if (made->function)
		frame.key.function = add(&profile->functions, function);
	struct op_stack stack = { { caller, add(&profile->frames, frame) } };

	return add(&profile->stacks, stack);
}

static uint32_t add_calls(struct op_profile *profile,
			  const struct made_samples *made)
{
	op_auto(free) char *calls = strdup(made->calls);
	uint32_t stack = OP_NONE;

	for (char *rest = calls, *name; (name = strsep(&rest, ">"));) {
		struct made_samples frame = *made;

		if (op_starts_with(name, "lib:")) {
			frame.image = MADE_LIBRARY;
			name += strlen("lib:");
		} else if (!strcmp(name, "[truncated]")) {
			frame = (struct made_samples){
				.image = name, .kind = OP_IMAGE_MARKER
			};
		}
		frame.function = name;
		for (const char *at = name; *at; at++)
			frame.start += (uint64_t)(unsigned char)*at << 8;
		stack = add_stack(profile, stack, add_image(profile, &frame),
				  &frame);
	}
	return stack;
}

static void add_samples(struct op_profile *profile,
			const struct made_samples *made)
{
	uint32_t image = add_image(profile, made);
	struct made_samples application = { .image = made->application };
	struct op_task task = { {
		.application = made->application ?
				       add_image(profile, &application) :
				       image,
		.tgid = made->tgid ?: 1,
		.tid = made->tid	  ?:
			       made->tgid ?:
					    1,
		.comm = text(profile, made->comm),
		.cgroup = text(profile, made->cgroup),
	} };
	struct op_count count = {
		.key = { .time = made->time * OP_SECOND,
			 .event = add_event(profile, made),
			 .task = add(&profile->tasks, task),
			 .cpu = made->cpu,
			 .stack = made->calls ? add_calls(profile, made) :
						add_stack(profile, OP_NONE,
							  image, made) },
	};
	uint32_t row = add(&profile->counts, count);

	profile->counts.items[row].samples += made->samples;
	profile->counts.items[row].weight +=
		made->weight ?: made->samples * MADE_PERIOD;
}

void made_segment(struct made_run made, const struct made_samples *samples)
{
	op_auto(profile) struct op_profile profile = {
		.resolution = (made.resolution ?: 1) * OP_SECOND,
		.merged_away = made.merged_away
	};
	op_auto(session_dir) struct op_session_dir *dir = NULL;
	op_auto(session_writer) struct op_session_writer *writer = NULL;
	struct op_run run = {
		.key.id = { made.id },
		.cpu_model = text(&profile, "Mill 9000"),
		.cpu_mhz = 2400,
		.target = text(&profile, "mill"),
		.separation = made.separation,
		.finished = !made.unfinished,
		.begin = made.begin * OP_SECOND,
		.end = (made.end ?: 90) * OP_SECOND,
		.monotonic_begin = made.begin * OP_SECOND,
	};
	struct op_account account = { .key = { .run = add(&profile.runs, run),
					       .event = add_event(&profile,
								  samples) } };

	memcpy(account.counters, made.counters, sizeof(account.counters));
	add(&profile.accounts, account);
	for (; samples->samples; samples++)
		add_samples(&profile, samples);
	assert_ok(op_session_dir_lock("data", &dir));
	assert_ok(op_session_writer_open(dir, &writer));
	assert_ok(op_session_append(writer, &profile, false));
}

static void read_text(const char *path, char *buffer, size_t size)
{
	op_auto(file) FILE *file = fopen(path, "r");

	ck_assert_ptr_nonnull(file);
	buffer[fread(buffer, 1, size - 1, file)] = 0;
}

const struct made_output *made_report(const char *arguments)
{
	static struct made_output output;
	op_auto(free) char *tests = realpath("/proc/self/exe", NULL);
	char status[8];

	ck_assert_ptr_nonnull(tests);
	unit_shell(
		"'%s/pp/opreport' --session-dir=data %s >out 2>err; echo $? >status",
		dirname(tests), arguments);
	read_text("out", output.out, sizeof(output.out));
	read_text("err", output.err, sizeof(output.err));
	read_text("status", status, sizeof(status));
	output.status = (int)strtol(status, NULL, 10);
	return &output;
}
