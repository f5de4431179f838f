#include "trace/record/pt/header.h"

#include <sys/utsname.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "libop/image/op_vdso.h"
#include "libop/perf/op_perf_data_private.h"
#include "libutil/op_file.h"

enum {
	FEATURE_CPU_COUNT = 7,
	FEATURE_PIECES = 18,
	TRACE_TYPE_INTEL_PT = 1,
	SWITCHES_OF_TASKS = 2,
	SWITCHES_OF_CPUS = 3,
	MAX_VDSO_SIZE = 1 << 20,
};

_Static_assert(offsetof(struct pt_header, code) == OP_AUX_CODE_INDEX_OFFSET,
	       "the index follows perf's header");

struct tsc_clock {
	uint64_t shift, multiplier, zero;
};

static struct op_error *read_clock(const struct pt_events *events,
				   struct tsc_clock *ret)
{
	const struct pt_cpu *cpu = events->cpus.items;
	uint32_t version;
	bool is_known;

	while (!cpu->aux.data)
		cpu++;
	const volatile struct perf_event_mmap_page *page = cpu->ring.control;

	do {
		version = __atomic_load_n(&page->lock, __ATOMIC_ACQUIRE);
		*ret = (struct tsc_clock){ page->time_shift, page->time_mult,
					   page->time_zero };
		is_known = page->cap_user_time_zero;
		__atomic_thread_fence(__ATOMIC_ACQUIRE);
	} while (version != page->lock);
	if (is_known && ret->multiplier)
		return NULL;
	return op_error_hint(
		op_error_new(OP_ERROR_MISSING,
			     "the kernel does not keep time by the TSC, so a "
			     "trace could not be matched with its processes"),
		"see whether dmesg calls the TSC unstable; in a virtual machine, "
		"boot with no-kvmclock");
}

static void put_clock(struct op_writer *out, struct tsc_clock clock)
{
	size_t start = pt_begin_record(out, OP_PERF_TIME_CONV, 0);

	/* The last word says that zero holds, and that the TSC is not short. */
	PT_PUT64(out, clock.shift, clock.multiplier, clock.zero, 0, 0, 1);
	pt_end_record(out, start);
}

/* The numbers of a file of the PMU that holds "N" or "N:M". */
static void read_ratio(const struct pt_terms *terms, const char *name,
		       uint64_t ret[2])
{
	char line[OP_PMU_LINE_SIZE], *rest = line;

	if (!op_pmu_read(terms->pmu, ".", name, line))
		*line = '\0';
	ret[0] = strtoull(rest, &rest, 10);
	ret[1] = *rest ? strtoull(rest + 1, NULL, 10) : 0;
}

static void put_trace_info(struct op_writer *out, const struct pt_plan *plan,
			   struct tsc_clock clock)
{
	const struct pt_terms *terms = &plan->terms;
	const char *filter = plan->filter.text;
	size_t start = pt_begin_record(out, OP_PERF_AUXTRACE_INFO, 0);
	uint64_t crystal[2], bus[2];

	read_ratio(terms, "tsc_art_ratio", crystal);
	read_ratio(terms, "max_nonturbo_ratio", bus);
	PT_PUT32(out, TRACE_TYPE_INTEL_PT, 0);
	PT_PUT64(out, terms->pmu->type, clock.shift, clock.multiplier,
		 clock.zero, true /* zero holds */);
	PT_PUT64(out, pt_term_bits(terms, "tsc"),
		 pt_term_bits(terms, "noretcomp"));
	PT_PUT64(out, plan->whole_cpus ? SWITCHES_OF_CPUS : SWITCHES_OF_TASKS,
		 plan->request->snapshot, true /* a buffer for each CPU */);
	PT_PUT64(out, pt_term_bits(terms, "mtc"),
		 pt_term_bits(terms, "mtc_period"), crystal[0], crystal[1]);
	PT_PUT64(out, pt_term_bits(terms, "cyc"), bus[0],
		 filter ? strlen(filter) : 0);
	if (filter)
		pt_put_text(out, filter);
	PT_PUT64(out, pt_capability(terms, "event_trace"));
	pt_end_record(out, start);
}

/* Only the last kind can be missing. */
static size_t count_kinds(const struct pt_events *events)
{
	return PT_EVENT_KINDS - !events->kinds[PT_EVENT_KINDS - 1].ids.count;
}

static void put_ids(struct op_writer *out, const struct pt_events *events,
		    size_t kind)
{
	op_write_bytes(out, events->kinds[kind].ids.items,
		       events->kinds[kind].ids.count * sizeof(uint64_t));
}

static void put_events(struct pt_header *header, const struct pt_events *events,
		       struct pt_file *file)
{
	size_t count = count_kinds(events);
	struct op_file_section list = { pt_file_position(file),
					count * header->perf.event_size };
	uint64_t ids = list.offset + list.size;

	for (size_t kind = 0; kind < count; kind++) {
		uint64_t size =
			events->kinds[kind].ids.count * sizeof(uint64_t);

		PT_PUT(&file->out, struct perf_event_attr,
		       events->kinds[kind].attr);
		PT_PUT64(&file->out, ids, size);
		ids += size;
	}
	for (size_t kind = 0; kind < count; kind++)
		put_ids(&file->out, events, kind);
	header->perf.events = list;
}

static struct op_error *save_vdso(struct pt_file *file,
				  struct op_file_section *ret)
{
	op_auto(elf) struct op_elf *vdso = NULL;
	op_auto(vector) struct op_buffer bytes = {};

	if (!op_vdso_is_like_ours(UINT64_MAX))
		return NULL;
	OP_TRY(op_vdso_open_ours(&vdso));
	lseek(op_elf_fd(vdso), 0, SEEK_SET);
	OP_TRY(op_read_all(op_elf_fd(vdso), OP_VDSO_PATH, MAX_VDSO_SIZE,
			   &bytes));
	return pt_file_add_section(file, &bytes, ret);
}

struct op_error *pt_header_begin(struct pt_header *header,
				 const struct pt_events *events,
				 struct pt_kernel *kernel, struct pt_file *file)
{
	struct tsc_clock clock;

	OP_TRY(read_clock(events, &clock));
	*header = (struct pt_header){
		.perf.size = sizeof(header->perf),
		.perf.event_size = sizeof(struct perf_event_attr) +
				   sizeof(struct op_file_section),
	};
	memcpy(header->perf.magic, "PERFILE2", sizeof(header->perf.magic));
	memcpy(header->code.magic, OP_AUX_CODE_MAGIC,
	       sizeof(header->code.magic));
	op_write_bytes(&file->out, header, sizeof(*header));
	put_events(header, events, file);
	OP_TRY(pt_kernel_save(kernel, file, &header->code));
	OP_TRY(save_vdso(file, &header->code.vdso));
	header->perf.records.offset = pt_file_position(file);
	put_clock(&file->out, clock);
	put_trace_info(&file->out, events->plan, clock);
	return pt_file_patch(file, 0, header, sizeof(*header));
}

static void put_sized_text(struct op_writer *out, const char *text)
{
	PT_PUT32(out, strlen(text) / 8 * 8 + 8);
	pt_put_text(out, text);
}

/* Decoders work around the errata of the model. */
static void put_cpu_id(struct op_writer *out)
{
	char text[64] = "";
#ifdef __x86_64__
	unsigned vendor[4] = {}, id, unused;

	__cpuid(0, unused, vendor[0], vendor[2], vendor[1]);
	__cpuid(1, id, unused, unused, unused);
	snprintf(text, sizeof(text), "%s,%u,%u,%u", (const char *)vendor,
		 (id >> 8 & 0xf) + (id >> 20 & 0xff),
		 (id >> 4 & 0xf) | (id >> 12 & 0xf0), id & 0xf);
#endif
	put_sized_text(out, text);
}

static void put_event_names(struct op_writer *out,
			    const struct pt_events *events)
{
	PT_PUT32(out, count_kinds(events), sizeof(struct perf_event_attr));
	for (size_t kind = 0; kind < count_kinds(events); kind++) {
		PT_PUT(out, struct perf_event_attr, events->kinds[kind].attr);
		PT_PUT32(out, events->kinds[kind].ids.count);
		put_sized_text(out, kind == PT_TRACE ? events->plan->name :
						       "dummy:u");
		put_ids(out, events, kind);
	}
}

static void put_feature(struct pt_file *file, int feature,
			const struct pt_events *events,
			const struct op_buffer *build_ids)
{
	struct op_writer *out = &file->out;
	struct utsname system = {};

	uname(&system);
	switch (feature) {
	case OP_FEATURE_BUILD_ID:
		return op_write_bytes(out, build_ids->items, build_ids->count);
	case OP_FEATURE_HOSTNAME:
		return put_sized_text(out, system.nodename);
	case OP_FEATURE_OSRELEASE:
		return put_sized_text(out, system.release);
	case OP_FEATURE_ARCH:
		return put_sized_text(out, system.machine);
	case FEATURE_CPU_COUNT:
		return PT_PUT32(
			out,
			events->cpus.items[events->cpus.count - 1].number + 1,
			events->cpus.count);
	case OP_FEATURE_CPUID:
		return put_cpu_id(out);
	case OP_FEATURE_EVENT_DESC:
		return put_event_names(out, events);
	default:
		PT_PUT64(out, file->pieces.count);
		op_for_each (piece, &file->pieces)
			PT_PUT64(out, piece->offset, piece->size);
	}
}

static struct op_error *write_features(struct pt_header *header,
				       const struct pt_events *events,
				       const struct op_buffer *build_ids,
				       struct pt_file *file)
{
	static const int features[] = {
		OP_FEATURE_BUILD_ID,   OP_FEATURE_HOSTNAME,
		OP_FEATURE_OSRELEASE,  OP_FEATURE_ARCH,
		FEATURE_CPU_COUNT,     OP_FEATURE_CPUID,
		OP_FEATURE_EVENT_DESC, FEATURE_PIECES,
	};
	struct op_file_section table[OP_COUNT_OF(features)] = {};
	uint64_t start = pt_file_position(file);

	header->perf.records.size = start - header->perf.records.offset;
	op_write_bytes(&file->out, table, sizeof(table));
	for (size_t i = 0; i < OP_COUNT_OF(features); i++) {
		table[i].offset = pt_file_position(file);
		put_feature(file, features[i], events, build_ids);
		table[i].size = pt_file_position(file) - table[i].offset;
		header->perf.features[0] |= 1U << features[i];
	}
	return pt_file_patch(file, start, table, sizeof(table));
}

struct op_error *pt_header_finish(struct pt_header *header,
				  const struct pt_events *events,
				  const struct op_buffer *build_ids,
				  struct pt_file *file)
{
	struct op_error *err;

	while ((err = write_features(header, events, build_ids, file))) {
		if (!pt_file_drop_piece(file))
			return err;
		op_error_destroy(err);
	}
	return pt_file_patch(file, 0, header, sizeof(*header));
}
