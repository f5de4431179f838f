/* Opening a trace: one pass over the file, for all but the packets. */
#include "libop/pt/op_pt_private.h"
#include "libop/pt/op_pt_x86.h"

enum {
	MOST_CPUS = 1 << 16
};

struct reading {
	struct op_pt_trace *trace;
	int64_t first_time;
};

static struct op_error *take_record(void *context, struct op_perf_item *item)
{
	uint16_t mode = item->saved.misc & PERF_RECORD_MISC_CPUMODE_MASK;
	bool is_mapping = item->record.type == OP_RECORD_MMAP;
	struct reading *reading = context;
	struct op_pt_trace *trace = reading->trace;

	reading->first_time = reading->first_time ?: item->record.time;
	OP_TRY(op_pt_kernel_note(&trace->images.kernel_code, item));
	if (item->saved.type == PERF_RECORD_AUX)
		return op_pt_buffers_note(&trace->buffers, item);
	if (is_mapping && mode == PERF_RECORD_MISC_KERNEL)
		return op_import_kernel_map(&trace->images.machine.kernel,
					    &item->record.mmap);
	if (is_mapping && mode >= PERF_RECORD_MISC_HYPERVISOR)
		return NULL;
	return op_pt_history_add(&trace->history, item);
}

static struct op_error *take_piece(void *context, const struct op_perf_aux *aux)
{
	struct op_pt_trace *trace = ((struct reading *)context)->trace;

	if (aux->cpu != OP_NONE && aux->cpu >= MOST_CPUS)
		return op_error_new(OP_ERROR_DATA,
				    "has a trace of CPU %u, which cannot be",
				    aux->cpu);
	if (aux->cpu != OP_NONE)
		trace->facts.cpu_count =
			OP_MAX(trace->facts.cpu_count, aux->cpu + 1);
	return op_pt_buffers_add(&trace->buffers, aux);
}

static OP_FAILS struct op_error *no_trace(const struct op_perf_data *data)
{
	const struct op_perf_tally *tally = op_perf_data_tally(data);
	const char *name = op_perf_data_name(data);

	if (op_perf_data_header(data)->aux_type != OP_PERF_AUX_INTEL_PT)
		return op_error_hint(
			op_error_new(OP_ERROR_DATA,
				     "%s: holds no Intel PT trace", name),
			"record with optrace record -e intel_pt//; for perf's samples, use opimport");
	return op_error_new(OP_ERROR_DATA, "%s: %s", name,
			    tally->is_truncated || tally->was_killed ?
				    "ends before its trace" :
				    "its trace is empty");
}

static struct op_error *read_file(struct op_pt_trace *trace)
{
	struct op_perf_data *data = trace->facts.data;
	const struct op_perf_header *header = op_perf_data_header(data);
	struct reading reading = { .trace = trace };
	struct op_pt_setup *setup = &trace->setup;

	OP_TRY(op_perf_data_read(data, &(struct op_perf_visitor){ take_record,
								  take_piece,
								  &reading }));
	if (header->aux_type != OP_PERF_AUX_INTEL_PT || !header->events.count)
		return no_trace(data);
	*setup = op_pt_setup_of(header);
	OP_TRY(op_pt_buffers_finish(&trace->buffers, op_perf_data_fd(data),
				    setup->has_snapshots));
	if (!trace->buffers.all.count)
		return no_trace(data);
	trace->facts.buffer_count = trace->buffers.all.count;
	trace->facts.has_times = setup->has_times;
	trace->history.has_times &= setup->has_times;
	OP_TRY(op_pt_history_finish(&trace->history));
	return op_origin_settle(&trace->images.machine.origin, setup->attr,
				OP_MAX(reading.first_time, 0));
}

struct op_error *op_pt_open(const char *path,
			    const struct op_pt_options *options,
			    struct op_pt_trace **ret)
{
	op_auto(pt_trace) struct op_pt_trace *trace = calloc(1, sizeof(*trace));

	if (!trace)
		return op_error_nomem();
	pthread_mutex_init(&trace->lock, NULL);
	OP_TRY(op_perf_data_open(path, &trace->facts.data));
	if (op_perf_data_header(trace->facts.data)->is_stream)
		return op_error_hint(
			op_error_new(OP_ERROR_USAGE,
				     "a trace cannot be decoded from a pipe"),
			"save it to a file first");
	op_import_machine_init(&trace->images.machine, trace->facts.data,
			       options->search);
	trace->facts.origin = &trace->images.machine.origin;
	trace->functions.globs = options->functions;
	OP_TRY(read_file(trace));
	OP_TRY(op_pt_images_prepare(&trace->images));
	OP_TRY(op_pt_x86_create(&trace->x86));
	*ret = op_take(&trace);
	return NULL;
}

void op_pt_close(struct op_pt_trace *trace)
{
	if (!trace)
		return;
	op_for_each (known, &trace->blocks)
		free(known->block);
	op_table_clear(&trace->blocks);
	op_pt_x86_destroy(trace->x86);
	op_pt_functions_clear(&trace->functions);
	op_pt_images_clear(&trace->images);
	op_pt_history_clear(&trace->history);
	op_pt_buffers_clear(&trace->buffers);
	op_perf_data_close(trace->facts.data);
	free(trace);
}

const struct op_pt_facts *op_pt_facts(const struct op_pt_trace *trace)
{
	return &trace->facts;
}
