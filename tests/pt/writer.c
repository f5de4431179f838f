/* writer.c: a made-up recording, in the form that perf record gives one. */
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/mman.h>

#include "libutil/op_bytes.h"
#include "tests/pt/truth.h"

enum {
	FINISHED_ROUND = 68,
	AUXTRACE_INFO = 70,
	AUXTRACE = 71,
	FEATURE_BUILD_ID = 2,
	FEATURE_HOSTNAME = 3,
	FEATURE_ARCH = 6,
	FEATURE_CPUID = 9,
	FEATURE_AUXTRACE = 18,
	HEADER_BYTES = 104,
	PMU_TYPE = 8,
	TRACE_ID = 1,
	SIDE_BAND_ID = 2,
	CYC_BIT = 1 << 1,
	MTC_BIT = 1 << 9,
	TSC_BIT = 1 << 10,
	NORETCOMP_BIT = 1 << 11,
	BRANCH_BITS = 1 << 13 | 1,
	MTC_PERIOD_SHIFT = 14,
};

struct file {
	const struct run *run;
	const struct recording *recording;
	const struct options *options;
	struct op_writer out, index;
	size_t record; /* where the unfinished one starts */
};

#define PUT(file, type, ...)                                  \
	op_write_bytes(&(file)->out, (type[]){ __VA_ARGS__ }, \
		       sizeof((type[]){ __VA_ARGS__ }))
#define PUT32(file, ...) PUT(file, uint32_t, __VA_ARGS__)
#define PUT64(file, ...) PUT(file, uint64_t, __VA_ARGS__)

static size_t position(const struct file *file)
{
	return file->out.buffer.count;
}

static void put_zeros(struct file *file, size_t count)
{
	while (count--)
		PUT(file, uint8_t, 0);
}

static void put_text(struct file *file, const char *text)
{
	op_write_bytes(&file->out, text, strlen(text));
	put_zeros(file, 8 - strlen(text) % 8);
}

static void patch(struct file *file, size_t at, uint64_t value, size_t size)
{
	if (file->out.failed)
		errx(EXIT_FAILURE, "out of memory");
	memcpy(file->out.buffer.items + at, &value, size);
}

static void begin(struct file *file, uint32_t type, uint16_t misc)
{
	file->record = position(file);
	PUT32(file, type, misc);
}

static void end(struct file *file)
{
	patch(file, file->record + 6, position(file) - file->record, 2);
}

static void end_at(struct file *file, uint32_t tid, uint64_t time, uint32_t cpu,
		   uint64_t id)
{
	PUT32(file, tid ? file->run->pid : 0, tid);
	PUT64(file, time);
	if (file->options->cpus)
		PUT64(file, cpu);
	PUT64(file, id);
	end(file);
}

static void put_events(struct file *file)
{
	const struct options *options = file->options;
	struct perf_event_attr trace = {
		.type = PMU_TYPE,
		.size = sizeof(trace),
		.config = BRANCH_BITS,
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID |
			       PERF_SAMPLE_TIME | PERF_SAMPLE_IDENTIFIER |
			       (options->cpus ? PERF_SAMPLE_CPU : 0),
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.sample_id_all = 1,
	}, side_band = trace;

	trace.config |= options->no_return_compression ? NORETCOMP_BIT : 0;
	trace.config |= options->timing >= TSC ? TSC_BIT : 0;
	if (options->timing >= MTC)
		trace.config |= MTC_BIT | MTC_SHIFT << MTC_PERIOD_SHIFT;
	trace.config |= options->timing == CYC ? CYC_BIT : 0;
	side_band.type = PERF_TYPE_SOFTWARE;
	side_band.config = PERF_COUNT_SW_DUMMY;
	side_band.mmap = side_band.mmap2 = side_band.comm = side_band.task = 1;
	side_band.context_switch = options->cpus > 0;
	op_write_bytes(&file->out, &trace, sizeof(trace));
	PUT64(file, HEADER_BYTES, 8);
	op_write_bytes(&file->out, &side_band, sizeof(side_band));
	PUT64(file, HEADER_BYTES + 8, 8);
}

static void put_trace_info(struct file *file)
{
	const struct options *options = file->options;
	uint64_t switches = !options->cpus ? 0 : options->task_switches ? 2 : 3;

	begin(file, AUXTRACE_INFO, 0);
	PUT32(file, 1, 0);
	PUT64(file, PMU_TYPE, 31, (1U << 31) / TICKS_PER_NS, 0, true);
	PUT64(file, TSC_BIT, NORETCOMP_BIT, switches, options->snapshots,
	      options->cpus > 0);
	PUT64(file, MTC_BIT, 0xf << MTC_PERIOD_SHIFT, TICKS_PER_CRYSTAL * 2, 2,
	      CYC_BIT, BUS_RATIO, 0);
	end(file);
}

static void put_mapping(struct file *file, const struct mapping *map,
			uint64_t time)
{
	uint32_t pid = file->run->pid;

	begin(file, PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER);
	PUT32(file, pid, pid);
	PUT64(file, map->start, map->end - map->start, map->offset);
	PUT32(file, map->major, map->minor);
	PUT64(file, map->inode, 0);
	PUT32(file, PROT_READ | PROT_EXEC, MAP_PRIVATE);
	put_text(file, *map->path ? map->path : "//anon");
	end_at(file, pid, time, 0, SIDE_BAND_ID);
}

static void put_process(struct file *file)
{
	const struct run *run = file->run;

	begin(file, PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC);
	PUT32(file, run->pid, run->pid);
	put_text(file, run->name);
	end_at(file, run->pid, START_NS, 0, SIDE_BAND_ID);
	for (size_t i = 0; i < file->recording->mapping_times.count; i++)
		put_mapping(file, &run->mappings.items[i],
			    file->recording->mapping_times.items[i]);
}

static void put_task(struct file *file, uint32_t type, uint32_t tid,
		     uint64_t time)
{
	uint32_t pid = file->run->pid;

	begin(file, type, 0);
	PUT32(file, pid, pid, tid, pid);
	PUT64(file, time);
	end_at(file, tid, time, 0, SIDE_BAND_ID);
}

/* Between turns a CPU is idle, which is task 0. */
static void put_switch(struct file *file, uint32_t from, uint32_t to,
		       uint64_t time, uint32_t cpu)
{
	uint32_t pid = file->run->pid;

	if (file->options->task_switches) {
		begin(file, PERF_RECORD_SWITCH,
		      from ? PERF_RECORD_MISC_SWITCH_OUT : 0);
		end_at(file, from + to, time, cpu, SIDE_BAND_ID);
		return;
	}
	begin(file, PERF_RECORD_SWITCH_CPU_WIDE, PERF_RECORD_MISC_SWITCH_OUT);
	PUT32(file, to ? pid : 0, to);
	end_at(file, from, time, cpu, SIDE_BAND_ID);
	begin(file, PERF_RECORD_SWITCH_CPU_WIDE, 0);
	PUT32(file, from ? pid : 0, from);
	end_at(file, to, time + 1, cpu, SIDE_BAND_ID);
}

static bool is_first_of_thread(const struct file *file, const struct turn *turn)
{
	const struct turn *first = file->recording->turns.items;

	while (first->tid != turn->tid)
		first++;
	return first == turn;
}

static void put_turn(struct file *file, const struct turn *turn)
{
	bool is_first = is_first_of_thread(file, turn);

	if (is_first && turn->tid != file->run->pid)
		put_task(file, PERF_RECORD_FORK, turn->tid, turn->start - 1);
	if (file->options->cpus)
		put_switch(file, 0, turn->tid, turn->start, turn->cpu);
	if (is_first) {
		begin(file, PERF_RECORD_ITRACE_START, 0);
		PUT32(file, file->run->pid, turn->tid);
		end_at(file, turn->tid, turn->start + 2, turn->cpu, TRACE_ID);
	}
	if (file->options->cpus)
		put_switch(file, turn->tid, 0, turn->end, turn->cpu);
}

static void put_piece(struct file *file, const struct trace *trace,
		      size_t start, const struct cut *cut)
{
	size_t size = cut->offset - start, padding = -size % 8;

	op_write_uint(&file->index, position(file), 8);
	op_write_uint(&file->index, 48, 8);
	begin(file, AUXTRACE, 0);
	PUT64(file, size + padding, start, cut->time * TICKS_PER_NS);
	PUT32(file, trace - file->recording->traces.items, trace->tid,
	      trace->cpu, 0);
	end(file);
	op_write_bytes(&file->out, trace->bytes.items + start, size);
	put_zeros(file, padding);
}

/* A snapshot reaches back into the one before, to the middle of any packet. */
static void put_trace(struct file *file, const struct trace *trace)
{
	size_t overlap = file->options->snapshots ?
				 3 * (size_t)file->options->psb_bytes + 1 :
				 0;
	size_t start = 0;

	op_for_each (cut, &trace->cuts) {
		if (cut->offset > start)
			put_piece(file, trace, start - OP_MIN(start, overlap),
				  cut);
		start = cut->offset;
	}
}

static void put_records(struct file *file)
{
	const struct recording *recording = file->recording;
	uint32_t pid = file->run->pid;

	put_trace_info(file);
	put_process(file);
	op_for_each (turn, &recording->turns)
		put_turn(file, turn);
	op_for_each (trace, &recording->traces)
		put_trace(file, trace);
	op_for_each (turn, &recording->turns)
		if (turn->tid != pid && is_first_of_thread(file, turn))
			put_task(file, PERF_RECORD_EXIT, turn->tid,
				 recording->end);
	put_task(file, PERF_RECORD_EXIT, pid, recording->end + 1);
	begin(file, FINISHED_ROUND, 0);
	end(file);
}

static void put_build_id(struct file *file, const char *path)
{
	op_auto(fd) int fd = open(path, O_RDONLY | O_CLOEXEC);
	Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
	const void *id;
	ssize_t size = elf ? dwelf_elf_gnu_build_id(elf, &id) : 0;

	if (size > 0 && size <= 20) {
		begin(file, 0, PERF_RECORD_MISC_USER | 1 << 15);
		PUT32(file, UINT32_MAX);
		op_write_bytes(&file->out, id, size);
		put_zeros(file, 20 - size);
		PUT32(file, size);
		put_text(file, path);
		end(file);
	}
	elf_end(elf);
}

static void put_feature(struct file *file, int feature)
{
	const char *text = feature == FEATURE_HOSTNAME ? "elsewhere" :
			   feature == FEATURE_ARCH     ? "x86_64" :
							 "GenuineIntel,6,143,8";

	if (feature == FEATURE_BUILD_ID) {
		elf_version(EV_CURRENT);
		op_for_each (map, &file->run->mappings)
			put_build_id(file, map->path);
	} else if (feature == FEATURE_AUXTRACE) {
		PUT64(file, file->index.buffer.count / 16);
		op_write_bytes(&file->out, file->index.buffer.items,
			       file->index.buffer.count);
	} else {
		PUT32(file, strlen(text) / 8 * 8 + 8);
		put_text(file, text);
	}
}

static void put_features(struct file *file)
{
	static const int features[] = { FEATURE_BUILD_ID, FEATURE_HOSTNAME,
					FEATURE_ARCH, FEATURE_CPUID,
					FEATURE_AUXTRACE };
	size_t table = position(file);
	uint64_t bits = 0;

	put_zeros(file, 16 * OP_COUNT_OF(features));
	for (size_t i = 0; i < OP_COUNT_OF(features); i++) {
		size_t start = position(file);

		put_feature(file, features[i]);
		patch(file, table + 16 * i, start, 8);
		patch(file, table + 16 * i + 8, position(file) - start, 8);
		bits |= 1U << features[i];
	}
	patch(file, 72, bits, 8);
}

void write_perf_data(const struct run *run, const struct recording *recording,
		     const struct options *options, FILE *stream)
{
	struct file file = { run, recording, .options = options };
	size_t event_bytes = sizeof(struct perf_event_attr) + 16;
	size_t events = HEADER_BYTES + 16, data = events + 2 * event_bytes;

	op_write_bytes(&file.out, "PERFILE2", 8);
	PUT64(&file, HEADER_BYTES, event_bytes, events, 2 * event_bytes, data);
	put_zeros(&file, HEADER_BYTES - position(&file));
	PUT64(&file, TRACE_ID, SIDE_BAND_ID);
	put_events(&file);
	put_records(&file);
	patch(&file, 48, position(&file) - data, 8);
	put_features(&file);
	fwrite(file.out.buffer.items, 1, position(&file), stream);
	op_vector_clear(&file.out.buffer);
	op_vector_clear(&file.index.buffer);
}
