/* Version 6: the parts follow each other, and instances hang off options. */
#include "trace/report/dat_input.h"

enum {
	LABEL_SIZE = 10,
	OPTION_TRACECLOCK = 4
};

struct instance {
	const char *name;
	uint64_t offset;
};

OP_DEFINE_VECTOR(instances, struct instance);

static bool take_label(struct dat_input *in, const char *label)
{
	struct dat_input ahead = *in;
	char found[LABEL_SIZE];

	if (!dat_read(&ahead, found, LABEL_SIZE) ||
	    memcmp(found, label, LABEL_SIZE) != 0)
		return false;
	*in = ahead;
	return true;
}

static struct op_error *
read_options(struct dat_input *in, struct instances *instances, bool *has_clock)
{
	for (unsigned id; (id = dat_read_number(in, 2));) {
		struct dat_input option =
			dat_read_part(in, dat_read_number(in, 4));
		struct instance instance;

		*has_clock |= id == OPTION_TRACECLOCK;
		if (id != DAT_BUFFER) {
			OP_TRY(dat_read_option(&option, id));
			continue;
		}
		instance.offset = dat_read_number(&option, 8);
		instance.name = dat_read_name(&option);
		OP_TRY(op_vector_push(instances, instance));
	}
	return in->failed ? dat_bad(in, "options") : NULL;
}

static struct op_error *read_rings(struct dat_input *in, const char *instance,
				   uint32_t cpus)
{
	if (!take_label(in, "flyrecord"))
		in->failed = true;
	for (uint32_t cpu = 0; cpu < cpus && !in->failed; cpu++) {
		struct dat_ring ring = { .instance = instance,
					 .cpu = cpu,
					 .page_size = in->file->page_size };

		ring.offset = dat_read_number(in, 8);
		ring.size = dat_read_number(in, 8);
		OP_TRY(dat_add_ring(in->file, ring));
	}
	return NULL;
}

struct op_error *dat_read_version6(struct dat_input *in)
{
	op_auto(vector) struct instances instances = {};
	struct dat_file *file = in->file;
	bool has_clock = false;

	for (unsigned id = DAT_HEADERS; id <= DAT_CMDLINES; id++)
		OP_TRY(dat_read_description(in, id));
	uint32_t cpus = dat_read_number(in, 4);

	if (take_label(in, "options  "))
		OP_TRY(read_options(in, &instances, &has_clock));
	if (take_label(in, "latency  "))
		return dat_holds_text();
	OP_TRY(read_rings(in, "", cpus));
	if (in->failed)
		return dat_bad(in, "table of CPUs");
	if (has_clock)
		dat_choose_clock(file,
				 dat_read_text(in, dat_read_number(in, 8)));
	op_for_each (instance, &instances) {
		struct dat_input table = dat_input_at(file, instance->offset);

		OP_TRY(read_rings(&table, instance->name, cpus));
		file->truncated |= table.failed;
	}
	return NULL;
}
