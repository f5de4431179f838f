/* The start of a trace.dat, and the parts that both versions share. */
#include <errno.h>
#include <zlib.h>
#include <zstd.h>

#include "libutil/op_file.h"
#include "trace/report/dat_input.h"

enum {
	OPTION_DATE = 1,
	OPTION_CPUSTAT = 2,
	OPTION_TRACECLOCK = 4,
	OPTION_UNAME = 5,
	OPTION_OFFSET = 7,
	OPTION_CPUCOUNT = 8,
	OPTION_VERSION = 9,
	OPTION_TSC2NSEC = 14,
	MOST_RINGS = 1 << 16,
};

static char *read_sized_text(struct dat_input *in, size_t width)
{
	return dat_read_text(in, dat_read_number(in, width));
}

static uint64_t number_after(const char *text, const char *label)
{
	const char *found = text ? strstr(text, label) : NULL;

	return found ? strtoull(found + strlen(label), NULL, 10) : 0;
}

/* The file's own word size is that of the recorder, which may be smaller. */
static void read_headers(struct dat_input *in)
{
	struct dat_file *file = in->file;

	if (strcmp(dat_read_name(in), "header_page") != 0)
		in->failed = true;
	file->header_page = read_sized_text(in, 8);
	if (strcmp(dat_read_name(in), "header_event") != 0)
		in->failed = true;
	dat_read_part(in, dat_read_number(in, 8));
	if (in->failed)
		return;
	uint64_t size =
		number_after(strstr(file->header_page, " commit;"), "size:");

	if (size == 4 || size == 8)
		file->long_size = size;
}

static struct op_error *read_formats(struct dat_input *in, const char *system)
{
	for (uint32_t left = dat_read_number(in, 4); left; left--) {
		struct dat_format format = { system, read_sized_text(in, 8) };

		if (in->failed || !*format.text) {
			in->failed = true;
			break;
		}
		OP_TRY(op_vector_push(&in->file->formats, format));
	}
	return NULL;
}

struct op_error *dat_read_description(struct dat_input *in, unsigned id)
{
	static const char *const names[] = {
		"page layout",	  "tracers' formats", "event formats",
		"kernel symbols", "printk formats",   "task names",
	};

	if (id == DAT_HEADERS)
		read_headers(in);
	else if (id == DAT_FTRACE_FORMATS)
		OP_TRY(read_formats(in, "ftrace"));
	else if (id == DAT_EVENT_FORMATS)
		for (uint32_t left = dat_read_number(in, 4);
		     left && !in->failed; left--)
			OP_TRY(read_formats(in, dat_read_name(in)));
	else if (id == DAT_KALLSYMS)
		in->file->kallsyms = read_sized_text(in, 4);
	else if (id == DAT_PRINTK)
		in->file->printk = read_sized_text(in, 4);
	else
		in->file->cmdlines = read_sized_text(in, 8);
	return in->failed ? dat_bad(in, names[id - DAT_HEADERS]) : NULL;
}

void dat_choose_clock(struct dat_file *file, char *list)
{
	char *name = list ? strchr(list, '[') : NULL;

	if (!name)
		return;
	name[strcspn(name, "]")] = '\0';
	file->clock = name + 1;
}

/* A heading, kept as an entry of no CPU, names the instance of what follows. */
static struct op_error *add_statistics(struct dat_file *file, char *text)
{
	size_t count = file->statistics.count;
	char *heading = strstr(text, "Buffer: ");
	struct dat_statistics entry = {
		.instance =
			count ? file->statistics.items[count - 1].instance : "",
		.cpu = strstr(text, "CPU: ") ? number_after(text, "CPU: ") :
					       UINT32_MAX,
		.overwritten = number_after(text, "\noverrun:"),
		.dropped = number_after(text, "\ncommit overrun:") +
			   number_after(text, "\ndropped events:"),
		.kept = number_after(text, "\nentries:") +
			number_after(text, "\nread events:"),
	};

	if (heading) {
		heading[strcspn(heading, "\n")] = '\0';
		entry.instance = heading + strlen("Buffer: ");
	}
	return op_vector_push(&file->statistics, entry);
}

static void add_offset(struct dat_file *file, const char *text, uint64_t unit)
{
	file->time_offset = (int64_t)((uint64_t)file->time_offset +
				      (uint64_t)strtoll(text, NULL, 0) * unit);
}

struct op_error *dat_read_option(struct dat_input *in, unsigned id)
{
	struct dat_file *file = in->file;

	if (id == OPTION_CPUCOUNT) {
		uint32_t count = dat_read_number(in, 4);

		if (count <= TRACE_MOST_CPUS)
			file->cpu_count = OP_MAX(file->cpu_count, count);
	} else if (id == OPTION_TSC2NSEC) {
		file->tsc_multiplier = dat_read_number(in, 4);
		file->tsc_shift = dat_read_number(in, 4);
	}
	char *text = id <= OPTION_OFFSET || id == OPTION_VERSION ?
			     dat_read_text(in, in->end - in->at) :
			     NULL;

	if (!text)
		return NULL;
	if (id == OPTION_DATE || id == OPTION_OFFSET)
		add_offset(file, text, id == OPTION_DATE ? 1000 : 1);
	else if (id == OPTION_TRACECLOCK)
		dat_choose_clock(file, text);
	else if (id == OPTION_UNAME)
		file->uname = text;
	else if (id == OPTION_VERSION)
		return trace_origin_parse(text, &file->origin);
	return id == OPTION_CPUSTAT ? add_statistics(file, text) : NULL;
}

static bool is_page_size(uint32_t size)
{
	return size >= 256 && size <= TRACE_LARGEST_PAGE &&
	       !(size & (size - 1));
}

struct op_error *dat_add_ring(struct dat_file *file, struct dat_ring ring)
{
	if (ring.cpu >= TRACE_MOST_CPUS || !is_page_size(ring.page_size) ||
	    file->rings.count >= MOST_RINGS ||
	    file->rings.count >= TRACE_ROOM_FOR_RINGS / ring.page_size)
		return dat_bad(&(struct dat_input){ .file = file },
			       "table of CPUs");
	file->cpu_count = OP_MAX(file->cpu_count, ring.cpu + 1);
	if (!ring.size)
		return NULL;
	uint64_t room = file->size - OP_MIN(ring.offset, file->size);

	if (ring.size > room) {
		file->truncated = true;
		ring.size = room;
	}
	return op_vector_push(&file->rings, ring);
}

struct op_error *dat_holds_text(void)
{
	return op_error_hint(
		op_error_new(OP_ERROR_DATA,
			     "it holds a latency tracer's text, not events"),
		"trace-cmd report prints that text");
}

bool dat_unpack(const struct dat_file *file, struct trace_bytes packed,
		void *data, size_t size)
{
	static ZSTD_DCtx *context; /* making one costs more than a chunk does */
	uLongf length = size;

	if (file->compression == DAT_ZLIB)
		return uncompress(data, &length, packed.data, packed.size) ==
			       Z_OK &&
		       length == size;
	context = context ?: ZSTD_createDCtx();
	return context && ZSTD_decompressDCtx(context, data, size, packed.data,
					      packed.size) == size;
}

static struct op_error *not_a_trace(const char *start)
{
	struct op_error *err =
		op_error_new(OP_ERROR_DATA, "it is not a trace.dat file");

	if (op_starts_with(start, "\3757zXZ") ||
	    op_starts_with(start, "\037\213") ||
	    op_starts_with(start, "\050\265\057\375"))
		return op_error_hint(err, "it is compressed: unpack it first");
	return op_error_hint(err,
			     "optrace record and trace-cmd record write one");
}

static struct op_error *read_file(struct dat_file *file)
{
	struct dat_input in = dat_input_at(file, 0);
	char magic[11] = "";

	if (!dat_read(&in, magic, 10) || strcmp(magic, "\027\010Dtracing") != 0)
		return not_a_trace(magic);
	const char *version = dat_read_name(&in);

	file->big_endian = dat_read_number(&in, 1);
	file->long_size = dat_read_number(&in, 1);
	file->page_size = dat_read_number(&in, 4);
	if (!is_page_size(file->page_size) ||
	    (file->long_size != 4 && file->long_size != 8))
		return dat_bad(&in, "first bytes");
	if (!strcmp(version, "6"))
		return dat_read_version6(&in);
	if (!strcmp(version, "7"))
		return dat_read_version7(&in);
	return op_error_hint(op_error_new(OP_ERROR_DATA,
					  "it has version %s, not 6 or 7",
					  version),
			     "try trace-cmd convert --file-version 7");
}

struct op_error *dat_open(const char *path, struct dat_file *file)
{
	struct stat status;

	*file = (struct dat_file){ .fd = op_open_regular(AT_FDCWD, path),
				   .clock = "",
				   .uname = "" };
	if (file->fd < 0 && errno == EINVAL)
		return op_error_hint(
			op_error_new(OP_ERROR_USAGE, "%s is not a regular file",
				     path),
			"a trace is read out of order, so save it to a file first");
	if (file->fd < 0 && errno == ENOENT)
		return op_error_hint(
			op_error_os(errno, "cannot open %s", path),
			"make a trace with optrace record, or name another file");
	if (file->fd < 0 || fstat(file->fd, &status))
		return op_error_os(errno, "cannot open %s", path);
	file->size = status.st_size;
	struct op_error *err = read_file(file);

	return err ? op_error_wrap(err, "cannot read %s", path) : NULL;
}

void dat_close(struct dat_file *file)
{
	op_drop_fd(&file->fd);
	op_vector_clear(&file->formats);
	op_vector_clear(&file->rings);
	op_vector_clear(&file->statistics);
	trace_origin_clear(&file->origin);
	op_texts_clear(&file->texts);
}
