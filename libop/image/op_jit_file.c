#include "libop/image/op_jit_file.h"

#include <sys/stat.h>

#include "libutil/op_bytes.h"
#include "libutil/op_file.h"
#include "libutil/op_time.h"

enum {
	CHUNK_SIZE = 64 << 10, /* and the longest line or name */
	MAX_FILE_GIB = 4,
	MAX_CODE_BYTES = 32 << 20,
	MAX_STANDING_BYTES = 24 << 20,
	STDIO_BLOCK = 4096,
};

/* From perf's jitdump specification. */
enum {
	DUMP_MAGIC = 0x4a695444,
	DUMP_HEADER_SIZE = 40,
	DUMP_HAS_CPU_CLOCK = 1,
	RECORD_HEADER_SIZE = 16,
	RECORD_LOAD = 0,
	RECORD_MOVE = 1,
};

struct reading {
	struct op_jit_file *file;
	struct op_jit_code *code;
	struct op_span since_last; /* when what is new was written */
	bool to_the_end;
};

/* HotSpot alone pads the size as it does the address: "0x%016lx 0x%016lx". */
static bool is_hotspots(const char *line, const char *size_at, const char *name)
{
	size_t width = size_at - line;

	return (width == 10 || width == 18) && !strncmp(size_at, " 0x0", 4) &&
	       (size_t)(name - size_at) == width + 1;
}

/* "START SIZE name", in hex. A line that is something else is passed over. */
static struct op_error *read_line(const struct reading *reading, char *line)
{
	char *size_at, *name;
	uint64_t start = strtoull(line, &size_at, 16);
	uint64_t size = strtoull(size_at, &name, 16);

	if (size_at == line || !strspn(size_at, " \t") || !strspn(name, " \t"))
		return NULL;
	if (!reading->code->functions.count)
		reading->file->is_snapshot = is_hotspots(line, size_at, name);
	name += strspn(name, " \t");
	name[strcspn(name, "\r")] = '\0';
	return op_jit_code_add(reading->code, start, size, name,
			       reading->since_last);
}

static struct op_error *read_lines(const struct reading *reading, char *chunk,
				   size_t size)
{
	struct op_jit_file *file = reading->file;
	bool is_last = reading->to_the_end && file->offset + size == file->size;
	char *line = chunk;

	for (char *end; (end = memchr(line, '\n', chunk + size - line));
	     line = end + 1) {
		*end = '\0';
		OP_TRY(read_line(reading, line));
	}
	file->offset += line - chunk;
	if (line == chunk && size == CHUNK_SIZE)
		file->problem = "has a line longer than 64 KiB";
	/* The offset stays before it, in case the line is still growing. */
	return is_last && file->size % STDIO_BLOCK ? read_line(reading, line) :
						     NULL;
}

static void read_dump_header(struct op_jit_file *file, struct op_reader in)
{
	uint32_t magic = op_read_uint(&in, 4);
	uint32_t size = op_read_uint(&in, 8) >> 32; /* after the version */

	op_read_bytes(&in, 20); /* machine, padding, pid and time */
	file->has_clock = !(op_read_uint(&in, 8) & DUMP_HAS_CPU_CLOCK);
	if (in.failed)
		return;
	if (magic != DUMP_MAGIC || size < DUMP_HEADER_SIZE)
		file->problem = "is not a jitdump file";
	else
		file->offset = size;
}

static struct op_error *read_move(const struct reading *reading,
				  struct op_reader *in, struct op_span when)
{
	uint64_t from = op_read_uint(in, 8);
	uint64_t to = op_read_uint(in, 8);
	uint64_t size = op_read_uint(in, 8);
	const struct op_jit_function *moved;

	if (in->failed ||
	    op_jit_code_find(reading->code, from,
			     (struct op_span){ when.last, when.last },
			     &moved) != OP_JIT_CERTAIN)
		return NULL;
	op_auto(free) char *name = strdup(op_jit_name(reading->code, moved));

	return name ? op_jit_code_add(reading->code, to, size, name, when) :
		      op_error_nomem();
}

static struct op_error *read_record(const struct reading *reading,
				    uint32_t kind, struct op_reader in,
				    struct op_span when)
{
	op_read_bytes(&in, 16); /* pid, tid and the virtual address */
	if (kind == RECORD_MOVE)
		return read_move(reading, &in, when);
	if (kind != RECORD_LOAD)
		return NULL;
	uint64_t start = op_read_uint(&in, 8);
	uint64_t size = op_read_uint(&in, 8);

	op_read_uint(&in, 8); /* its index */
	const char *name = op_read_string(&in);

	if (name)
		return op_jit_code_add(reading->code, start, size, name, when);
	reading->file->problem = "has a damaged record";
	return NULL;
}

static struct op_span time_of(const struct reading *reading, int64_t stamp)
{
	struct op_jit_file *file = reading->file;

	/* Another clock's, or none at all. */
	if (!file->has_clock || stamp <= 0 || stamp > reading->since_last.last)
		return reading->since_last;
	file->complete_until = OP_MAX(file->complete_until, stamp);
	return (struct op_span){ stamp, stamp };
}

/* Reads the records that are whole in the file and start a chunk or fit it. */
static struct op_error *read_records(const struct reading *reading,
				     struct op_reader in)
{
	struct op_jit_file *file = reading->file;

	for (bool is_first = true; !file->problem; is_first = false) {
		uint32_t kind = op_read_uint(&in, 4);
		uint32_t size = op_read_uint(&in, 4);
		int64_t stamp = op_read_uint(&in, 8);

		if (in.failed || size > file->size - file->offset)
			break;
		if (size < RECORD_HEADER_SIZE) {
			file->problem = "has a damaged record";
			break;
		}
		size_t body = size - RECORD_HEADER_SIZE;

		if (body > op_reader_left(&in) && !is_first)
			break;
		OP_TRY(read_record(
			reading, kind,
			op_reader_of(in.at, OP_MIN(body, op_reader_left(&in))),
			time_of(reading, stamp)));
		file->offset += size;
		op_read_bytes(&in, body);
	}
	return NULL;
}

static struct op_error *read_chunk(const struct reading *reading, char *chunk)
{
	struct op_jit_file *file = reading->file;
	size_t size = OP_MIN(file->size - file->offset, (uint64_t)CHUNK_SIZE);

	if (!op_read_at(file->fd, chunk, size, file->offset))
		return NULL;
	chunk[size] = '\0';
	if (op_jit_code_bytes(reading->code) > MAX_CODE_BYTES)
		OP_TRY(op_jit_code_shrink(reading->code, MAX_STANDING_BYTES));
	if (!file->is_dump)
		return read_lines(reading, chunk, size);
	if (file->offset)
		return read_records(reading, op_reader_of(chunk, size));
	read_dump_header(file, op_reader_of(chunk, size));
	return NULL;
}

static void read_tail(const struct op_jit_file *file,
		      unsigned char tail[sizeof(file->tail)])
{
	size_t size = OP_MIN(file->offset, sizeof(file->tail));

	memset(tail, 0, sizeof(file->tail));
	op_read_at(file->fd, tail, size, file->offset - size);
}

static struct op_error *read_news(const struct reading *reading)
{
	struct op_jit_file *file = reading->file;
	op_auto(free) char *chunk = malloc(CHUNK_SIZE + 1);
	unsigned char tail[sizeof(file->tail)];

	if (!chunk)
		return op_error_nomem();
	read_tail(file, tail);
	if (file->is_snapshot)
		op_jit_code_clear(reading->code);
	if (file->is_snapshot || file->size < file->offset ||
	    memcmp(tail, file->tail, sizeof(tail)) != 0)
		file->offset = 0;
	for (uint64_t before = UINT64_MAX; file->offset != before &&
					   file->offset < file->size &&
					   !file->problem;) {
		before = file->offset;
		OP_TRY(read_chunk(reading, chunk));
	}
	read_tail(file, file->tail);
	return NULL;
}

/* A buffer is written out in blocks, which seldom end where an entry does. */
static bool is_up_to_date(const struct op_jit_file *file)
{
	if (file->problem || !file->size)
		return false;
	return file->offset == file->size ||
	       (!file->is_dump && file->size % STDIO_BLOCK);
}

struct op_error *op_jit_file_read(struct op_jit_file *file, bool to_the_end,
				  struct op_jit_code *code)
{
	int64_t before = op_now(CLOCK_MONOTONIC);
	struct stat status;

	if (file->problem || fstat(file->fd, &status) < 0)
		return NULL;
	const struct reading reading = { file,
					 code,
					 { file->last_read,
					   op_now(CLOCK_MONOTONIC) },
					 to_the_end };
	bool has_changed = file->size != (uint64_t)status.st_size ||
			   file->modified != op_nanoseconds(status.st_mtim);

	file->size = status.st_size;
	file->modified = op_nanoseconds(status.st_mtim);
	if (file->size >> 30 >= MAX_FILE_GIB)
		file->problem = "is larger than the limit of 4 GiB";
	else if (has_changed || (to_the_end && file->offset < file->size))
		OP_TRY(read_news(&reading));
	/* What a buffer lets out later may be from any time since it did last.
	 */
	if (is_up_to_date(file))
		file->last_read = file->complete_until = before;
	return NULL;
}
