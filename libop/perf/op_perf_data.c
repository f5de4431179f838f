/* Opening a recording: its header, and the streams that hold its records. */
#include <errno.h>

#include "libop/perf/op_perf_data_private.h"
#include "libop/perf/op_perf_open.h"
#include "libutil/op_file.h"
#include "libutil/op_text.h"
#include "libutil/op_time.h"

enum {
	PIPE_HEADER_SIZE = 16,
	BARE_HEADER_SIZE = 72, /* from before there were features */
	HEADER_SIZE = 104,
	SECTION_SIZE = 16,
	FEATURES = 256,
	MAX_SECTION_MIB = 256,
	MAX_STREAMS = 8192,
};

struct section {
	uint64_t offset, size;
};

struct opening {
	struct op_perf_data *data;
	uint64_t file_size;
};

static OP_FAILS struct op_error *damaged(const char *part)
{
	return op_error_new(OP_ERROR_DATA, "is damaged or cut off in its %s",
			    part);
}

static struct section read_section(struct op_fields *in)
{
	uint64_t offset = op_field64(in);

	return (struct section){ offset, op_field64(in) };
}

static bool holds(const struct opening *opening, struct section section)
{
	return section.offset <= opening->file_size &&
	       section.size <= opening->file_size - section.offset;
}

/* @ret points into @buffer. @part is for messages. */
static struct op_error *load(const struct opening *opening,
			     struct section section, const char *part,
			     struct op_buffer *buffer, struct op_fields *ret)
{
	if (!holds(opening, section))
		return damaged(part);
	if (section.size >> 20 >= MAX_SECTION_MIB)
		return op_error_new(OP_ERROR_DATA,
				    "exceeds the limit of %d MiB in its %s",
				    MAX_SECTION_MIB, part);
	OP_TRY(op_vector_reserve(buffer, section.size));
	if (!op_read_at(opening->data->fd, buffer->items, section.size,
			section.offset))
		return op_error_os(errno, "cannot be read");
	*ret = op_fields_of(buffer->items, section.size,
			    opening->data->header.big_endian);
	return NULL;
}

static struct op_error *read_events(const struct opening *opening,
				    struct section section, uint64_t entry_size)
{
	static const char part[] = "list of events";
	op_auto(vector) struct op_buffer list = {}, id_list = {};
	struct op_fields in, ids;

	if (entry_size < PERF_ATTR_SIZE_VER0 + SECTION_SIZE ||
	    entry_size > section.size)
		return damaged(part);
	OP_TRY(load(opening, section, part, &list, &in));
	while (op_reader_left(&in.bytes) >= entry_size) {
		struct op_fields attr =
			op_fields_take(&in, 1, entry_size - SECTION_SIZE);

		OP_TRY(load(opening, read_section(&in), part, &id_list, &ids));
		OP_TRY(op_perf_add_event(opening->data, attr, ids));
	}
	return NULL;
}

/* They are an array of the recorder's longs, and its host is always named. */
static void read_feature_bits(struct op_fields in, bool bits[FEATURES])
{
	struct op_fields trial = in;
	size_t width = op_field64(&trial) >> OP_FEATURE_HOSTNAME & 1 ? 64 : 32;

	for (size_t first = 0; first < FEATURES; first += width) {
		uint64_t word = op_field(&in, width / 8);

		for (size_t bit = 0; bit < width; bit++)
			bits[first + bit] = word >> bit & 1;
	}
}

static struct op_error *read_feature(const struct opening *opening,
				     unsigned int feature,
				     struct section section)
{
	op_auto(vector) struct op_buffer buffer = {};
	struct op_fields in;

	if (!holds(opening, section)) {
		opening->data->tally.is_truncated = true;
		return NULL;
	}
	if (!op_perf_feature_is_wanted(feature))
		return NULL;
	OP_TRY(load(opening, section, "header", &buffer, &in));
	return op_perf_take_feature(opening->data, feature, in);
}

/* A table of their sections follows the records. */
static struct op_error *read_features(const struct opening *opening,
				      const bool bits[FEATURES],
				      uint64_t offset)
{
	op_auto(vector) struct op_buffer table = {};
	struct section place = { offset, 0 };
	struct op_fields in;

	for (unsigned int i = 0; i < FEATURES; i++)
		place.size += bits[i] ? SECTION_SIZE : 0;
	if (!holds(opening, place)) {
		opening->data->tally.is_truncated = true;
		return NULL;
	}
	OP_TRY(load(opening, place, "header", &table, &in));
	for (unsigned int i = 0; i < FEATURES; i++)
		if (bits[i])
			OP_TRY(read_feature(opening, i, read_section(&in)));
	return NULL;
}

/* Takes @fd. */
static struct op_error *add_stream(struct op_perf_data *data, int fd,
				   uint64_t start, uint64_t limit)
{
	op_auto(fd) int owned = fd;

	if (fd < 0)
		return op_error_os(errno, "cannot be opened in full");
	OP_TRY(op_vector_reserve(&data->streams, 1));
	data->streams.items[data->streams.count++] = (struct op_perf_stream){
		.chunks = &data->chunks,
		.fd = op_take_fd(&owned),
		.big_endian = data->header.big_endian,
		.is_seekable = !data->header.is_stream,
		.position = start,
		.limit = limit,
		.is_unfinished = data->tally.was_killed,
	};
	data->tally.total_bytes += data->header.is_stream ? 0 : limit - start;
	return NULL;
}

static int duplicate(int fd)
{
	return fcntl(fd, F_DUPFD_CLOEXEC, 0);
}

static struct op_error *add_threads(struct op_perf_data *data)
{
	struct stat status;
	char name[32];

	if (data->directory < 0)
		return op_error_hint(
			op_error_new(OP_ERROR_DATA,
				     "is only the header of a recording"),
			"name the directory that holds it");
	op_perf_allow_all_descriptors();
	for (int i = 0;; i++) {
		snprintf(name, sizeof(name), "data.%d", i);
		if (fstatat(data->directory, name, &status, 0) < 0)
			break;
		if (i == MAX_STREAMS)
			return op_error_hint(
				op_error_new(OP_ERROR_DATA,
					     "has over %d data files",
					     MAX_STREAMS),
				"record with fewer --threads");
		OP_TRY(add_stream(data, op_open_regular(data->directory, name),
				  0, status.st_size));
	}
	return NULL;
}

static struct op_error *read_file_header(const struct opening *opening,
					 uint64_t size)
{
	op_auto(vector) struct op_buffer header = {}, names = {};
	struct op_perf_data *data = opening->data;
	struct op_fields in = {}, types = {};
	bool bits[FEATURES];

	OP_TRY(load(
		opening,
		(struct section){ PIPE_HEADER_SIZE, size - PIPE_HEADER_SIZE },
		"header", &header, &in));
	uint64_t entry_size = op_field64(&in);
	struct section events = read_section(&in);
	struct section records = read_section(&in);

	OP_TRY(read_events(opening, events, entry_size));
	if (!op_failed(load(opening, read_section(&in), "", &names, &types)))
		OP_TRY(op_perf_take_event_types(data, types));
	if (records.offset < size || records.offset > opening->file_size)
		return damaged("header");
	read_feature_bits(in, bits);
	data->tally.was_killed = !records.size;
	data->tally.is_truncated = !holds(opening, records);
	bool is_whole = records.size && holds(opening, records);
	uint64_t end =
		is_whole ? records.offset + records.size : opening->file_size;

	if (is_whole)
		OP_TRY(read_features(opening, bits, end));
	OP_TRY(add_stream(data, duplicate(data->fd), records.offset, end));
	return bits[OP_FEATURE_DIR_FORMAT] ? add_threads(data) : NULL;
}

static OP_FAILS struct op_error *not_perfs(const unsigned char *start,
					   size_t size)
{
	static const struct {
		const char *magic, *program;
	} packers[] = { { "\x1f\x8b", "zcat" },
			{ "\xfd"
			  "7zXZ",
			  "xzcat" },
			{ "\x28\xb5\x2f\xfd", "zstdcat" },
			{ "BZh", "bzcat" } };
	struct op_error *err = op_error_new(
		OP_ERROR_DATA, size ? "is not a perf.data file" : "is empty");

	for (size_t i = 0; i < OP_COUNT_OF(packers); i++)
		if (op_starts_with((const char *)start, packers[i].magic))
			return op_error_hint(err,
					     "it is packed: pipe it through %s",
					     packers[i].program);
	return op_error_hint(err, "name a file that perf record wrote");
}

/* Returns how many bytes there were, or -1. */
static ssize_t read_start(const struct op_perf_data *data, unsigned char *to,
			  size_t size)
{
	size_t done = 0;

	if (!data->header.is_stream)
		return pread(data->fd, to, size, 0);
	for (ssize_t got = 1; got && done < size; done += got)
		if ((got = TEMP_FAILURE_RETRY(
			     read(data->fd, to + done, size - done))) < 0)
			return -1;
	return done;
}

/* What a file says of itself comes last, but is needed first. */
static struct op_error *spool(struct op_perf_data *data,
			      const unsigned char *start, size_t size)
{
	op_auto(file) FILE *copy = op_scratch_file();
	unsigned char block[1 << 16];
	ssize_t got = size;

	memcpy(block, start, size);
	while (copy && got > 0 && fwrite(block, got, 1, copy))
		got = read_start(data, block, sizeof(block));
	op_auto(fd) int fd =
		copy && !got && !fflush(copy) ? duplicate(fileno(copy)) : -1;

	if (fd < 0)
		return op_error_hint(
			op_error_os(errno,
				    "cannot be copied to a temporary file"),
			"name the file itself, or set TMPDIR");
	op_drop_fd(&data->fd);
	data->fd = op_take_fd(&fd);
	data->header.is_stream = false;
	return NULL;
}

static struct op_error *read_header(struct op_perf_data *data)
{
	unsigned char start[PIPE_HEADER_SIZE + 1] = {};
	ssize_t got = read_start(data, start, PIPE_HEADER_SIZE);
	struct stat status;

	if (got < 0)
		return op_error_os(errno, "cannot be read");
	/* The first version's magic is the same in either byte order. */
	bool is_first_version = !memcmp(start, "PERFFILE", 8);

	data->header.big_endian =
		is_first_version ? !start[8] : !memcmp(start, "2ELIFREP", 8);
	if (!is_first_version && !data->header.big_endian &&
	    memcmp(start, "PERFILE2", 8) != 0)
		return not_perfs(start, got);
	struct op_fields in =
		op_fields_of(start + 8, got - 8, data->header.big_endian);
	uint64_t size = op_field64(&in);

	if (size != PIPE_HEADER_SIZE && size != BARE_HEADER_SIZE &&
	    size < HEADER_SIZE)
		return damaged("header");
	if (size != PIPE_HEADER_SIZE && data->header.is_stream)
		OP_TRY(spool(data, start, got));
	if (fstat(data->fd, &status) < 0)
		return op_error_os(errno, "cannot be read");
	if (size != PIPE_HEADER_SIZE)
		return read_file_header(
			&(struct opening){ data, status.st_size }, size);
	return add_stream(data, duplicate(data->fd), size,
			  data->header.is_stream ?
				  UINT64_MAX :
				  OP_MAX((uint64_t)status.st_size, size));
}

static struct op_error *create(const char *name, struct op_perf_data **ret)
{
	*ret = malloc(sizeof(**ret));
	if (!*ret)
		return op_error_nomem();
	**ret = (struct op_perf_data){ .name = strdup(name),
				       .fd = -1,
				       .directory = -1 };
	return (*ret)->name ? NULL : op_error_nomem();
}

static struct op_error *open_file(struct op_perf_data *data, const char *path)
{
	struct stat status;

	data->fd = strcmp(path, "-") ?
			   open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY) :
			   duplicate(STDIN_FILENO);
	if (data->fd < 0 || fstat(data->fd, &status) < 0)
		return op_error_os(errno, "cannot be opened");
	if (S_ISDIR(status.st_mode)) {
		data->directory = op_take_fd(&data->fd);
		data->fd = op_open_regular(data->directory, "data");
		if (data->fd < 0 || fstat(data->fd, &status) < 0)
			return op_error_os(
				errno,
				"is a directory, and perf's file \"data\" cannot be opened in it");
	}
	if (isatty(data->fd))
		return op_error_hint(
			op_error_new(OP_ERROR_USAGE, "is a terminal"),
			"pipe perf record -o - into it, or name a file");
	data->header.is_stream = !S_ISREG(status.st_mode);
	data->header.owner = status.st_uid;
	if (!data->header.is_stream)
		data->header.modified = op_nanoseconds(status.st_mtim);
	return NULL;
}

struct op_error *op_perf_data_open(const char *path, struct op_perf_data **ret)
{
	op_auto(perf_data) struct op_perf_data *data = NULL;

	OP_TRY(create(strcmp(path, "-") ? path : "standard input", &data));
	struct op_error *err = open_file(data, path) ?: read_header(data);

	if (err)
		return op_error_wrap(err, "%s", data->name);
	*ret = op_take(&data);
	return NULL;
}

struct op_error *op_perf_data_reopen(const struct op_perf_data *data,
				     struct op_perf_data **ret)
{
	op_auto(perf_data) struct op_perf_data *twin = NULL;

	OP_TRY(create(data->name, &twin));
	twin->fd = duplicate(data->fd);
	twin->directory = duplicate(data->directory);
	twin->header.modified = data->header.modified;
	twin->header.owner = data->header.owner;
	struct op_error *err = read_header(twin);

	if (err)
		return op_error_wrap(err, "%s", twin->name);
	*ret = op_take(&twin);
	return NULL;
}

static void clear_header(struct op_perf_header *header)
{
	op_for_each (event, &header->events)
		free(event->name);
	op_vector_clear(&header->events);
	op_vector_clear(&header->aux_info);
	free(header->host);
	free(header->release);
	free(header->machine);
	free(header->cpu_model);
	free(header->cpu_id);
	free(header->command_line);
}

void op_perf_data_close(struct op_perf_data *data)
{
	if (!data)
		return;
	op_for_each (stream, &data->streams)
		op_perf_stream_clear(stream);
	op_vector_clear(&data->streams);
	op_perf_chunks_clear(&data->chunks);
	op_table_clear(&data->ids);
	op_table_clear(&data->build_ids);
	clear_header(&data->header);
	op_drop_fd(&data->fd);
	op_drop_fd(&data->directory);
	free(data->name);
	free(data);
}

const char *op_perf_data_name(const struct op_perf_data *data)
{
	return data->name;
}

int op_perf_data_fd(const struct op_perf_data *data)
{
	return data->fd;
}

const struct op_perf_header *
op_perf_data_header(const struct op_perf_data *data)
{
	return &data->header;
}

const struct op_perf_tally *op_perf_data_tally(const struct op_perf_data *data)
{
	return &data->tally;
}
