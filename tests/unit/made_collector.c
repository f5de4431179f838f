#include "tests/unit/made_collector.h"

#include "tests/unit/image_support.h"

static struct op_quarantine quarantine;
struct op_collector_settings collector_settings;
struct op_collector_setup collector_setup = { .settings = &collector_settings,
					      .broker = { .socket = -1,
							  .root = "." },
					      .quarantine = &quarantine,
					      .follow_all = true };
struct op_collector collector;
static uint32_t last_frame;

void collector_start(void)
{
	assert_ok(op_events_add(&collector_settings.events, "cpu-clock:100000",
				(struct op_event_rate){ 1, false }));
	assert_ok(op_collector_init(&collector, &collector_setup));
}

void collector_feed(struct op_record record)
{
	assert_ok(op_collector_apply(&collector, &record));
}

void collector_map(uint32_t pid, uint64_t start, const char *name)
{
	op_auto(free) char *path = realpath(name, NULL);
	struct op_record record = made_mmap(pid, start, path);
	struct op_file_identity *identity = &record.mmap.identity;
	const char *id =
		image_ask("readelf -n %s | sed -n 's/.*Build ID: //p'", name);

	for (; *id; id += 2)
		identity->build_id[identity->build_id_size++] =
			strtoul((char[]){ id[0], id[1], 0 }, NULL, 16);
	collector_feed(record);
}

const char *collector_place(struct op_record sample)
{
	struct op_profile *profile = &collector.profile;
	static char place[512];

	op_table_clear(&profile->counts);
	collector_feed(sample);
	if (!profile->counts.count)
		return "filtered";
	last_frame = profile->stacks.items[profile->counts.items[0].key.stack]
			     .key.frame;
	const struct op_frame *frame = collector_last_frame();
	const char *path = op_profile_text(
		profile, profile->images.items[frame->key.image].key.path);
	uint32_t function = frame->key.function;

	snprintf(place, sizeof(place), "%s:%s", basename(path),
		 function == OP_NONE ?
			 "?" :
			 op_profile_text(
				 profile,
				 profile->functions.items[function].key.name));
	return place;
}

const struct op_frame *collector_last_frame(void)
{
	return &collector.profile.frames.items[last_frame];
}
