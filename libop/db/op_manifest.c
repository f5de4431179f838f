#include "libop/db/op_manifest.h"

#include <inttypes.h>

#include "libop/db/op_entry.h"
#include "libop/db/op_envelope.h"
#include "libop/db/op_session_private.h"
#include "libutil/op_file.h"

#define MAGIC "OPSCOPEm"

enum {
	MANIFEST_LIMIT = 64 << 20,
	FLAG_SEALED = 1,
	FLAG_TICKETS = 2,
	FLAG_LEVEL = 4, /* times the level */
};

static const char *const extensions[OP_LEVELS] = { "seg", "seconds", "minutes",
						   "hours" };

struct op_segment_name op_segment_name(const struct op_manifest_entry *entry)
{
	struct op_segment_name name;

	snprintf(name.text, sizeof(name.text), "%08" PRIu64 "-%08" PRIu64 ".%s",
		 entry->first_flush, entry->last_flush,
		 extensions[entry->level]);
	return name;
}

static bool valid_flushes(const struct op_manifest_entry *entry)
{
	return entry->first_flush && entry->first_flush <= entry->last_flush &&
	       entry->last_flush < INT64_MAX;
}

/* What follows the segment's name with which @name starts; NULL if none. */
static const char *after_segment_name(const char *name,
				      struct op_manifest_entry *ret)
{
	char *dash;

	*ret = (struct op_manifest_entry){ .first_flush =
						   strtoull(name, &dash, 10) };
	if (*dash == '-')
		ret->last_flush = strtoull(dash + 1, NULL, 10);
	for (; valid_flushes(ret) && ret->level < OP_LEVELS; ret->level++) {
		struct op_segment_name proper = op_segment_name(ret);
		size_t length = strlen(proper.text);

		if (!strncmp(name, proper.text, length))
			return name + length;
	}
	return NULL;
}

bool op_parse_segment_name(const char *name, struct op_manifest_entry *ret)
{
	const char *rest = after_segment_name(name, ret);

	return rest && !*rest;
}

bool op_is_session_file(const char *name)
{
	struct op_manifest_entry entry;
	const char *rest = after_segment_name(name, &entry);

	if (rest)
		return !*rest || !strcmp(rest, OP_DRAFT_SUFFIX);
	return !strcmp(name, OP_MANIFEST_NAME) ||
	       !strcmp(name, OP_MANIFEST_NAME OP_DRAFT_SUFFIX);
}

DIR *op_list_directory(int dir)
{
	op_auto(fd) int fd = openat(dir, ".", O_RDONLY | O_CLOEXEC);
	DIR *listing = fd < 0 ? NULL : fdopendir(fd);

	if (listing)
		op_take_fd(&fd);
	return listing;
}

static void write_time(struct op_writer *out, int64_t time, int64_t near)
{
	op_write_uleb(out, op_zigzag((uint64_t)time - near));
}

static int64_t read_time(struct op_reader *in, int64_t near)
{
	return (int64_t)(near + op_unzigzag(op_read_uleb(in)));
}

static void write_entry(struct op_writer *out,
			const struct op_manifest_entry *entry)
{
	bool has_tickets = entry->held.least || entry->redeemed.least;

	op_write_uleb(out, entry->first_flush);
	op_write_uleb(out, entry->last_flush);
	op_write_uleb(out, entry->sealed * FLAG_SEALED |
				   has_tickets * FLAG_TICKETS |
				   entry->level * FLAG_LEVEL);
	op_write_uleb(out, entry->samples);
	op_write_uleb(out, entry->bytes);
	op_write_uleb(out, entry->decoded_bytes);
	op_write_uleb(out, entry->resolution);
	write_time(out, entry->period.begin, 0);
	write_time(out, entry->period.end, entry->period.begin);
	write_time(out, entry->clock, 0);
	if (!has_tickets)
		return;
	op_write_uleb(out, entry->held.least);
	op_write_uleb(out, entry->held.greatest);
	op_write_uleb(out, entry->redeemed.least);
	op_write_uleb(out, entry->redeemed.greatest);
}

static bool read_entry(struct op_reader *in, struct op_manifest_entry *entry)
{
	entry->first_flush = op_read_uleb(in);
	entry->last_flush = op_read_uleb(in);
	uint64_t flags = op_read_uleb(in);

	entry->sealed = flags & FLAG_SEALED;
	entry->level = flags / FLAG_LEVEL % OP_LEVELS;
	entry->samples = op_read_uleb(in);
	entry->bytes = op_read_uleb(in);
	entry->decoded_bytes = op_read_uleb(in);
	entry->resolution = (int64_t)op_read_uleb(in);
	entry->period.begin = read_time(in, 0);
	entry->period.end = read_time(in, entry->period.begin);
	entry->clock = read_time(in, 0);
	if (flags & FLAG_TICKETS) {
		entry->held.least = op_read_uleb(in);
		entry->held.greatest = op_read_uleb(in);
		entry->redeemed.least = op_read_uleb(in);
		entry->redeemed.greatest = op_read_uleb(in);
	}
	return !in->failed && valid_flushes(entry) && entry->resolution >= 0;
}

struct op_error *op_manifest_store(int dir, const struct op_manifest *manifest)
{
	op_auto(vector) struct op_writer out = {};

	op_envelope_begin(&out, MAGIC);
	op_write_bytes(&out, manifest->session, sizeof(manifest->session));
	write_time(&out, manifest->clock_time, 0);
	op_for_each (entry, &manifest->entries)
		write_entry(&out, entry);
	OP_TRY(op_envelope_end(&out));
	return op_publish_file(dir, OP_MANIFEST_NAME, op_session_file_mode(dir),
			       out.buffer.items, out.buffer.count);
}

static struct op_error *read_entries(struct op_reader *in,
				     struct op_manifest *manifest)
{
	manifest->clock_time = read_time(in, 0);
	for (uint64_t covered = 0; op_reader_left(in);) {
		struct op_manifest_entry entry = {};

		if (!read_entry(in, &entry) || entry.first_flush <= covered)
			return op_error_new(OP_ERROR_DATA,
					    "its entries are damaged");
		covered = entry.last_flush;
		OP_TRY(op_vector_push(&manifest->entries, entry));
	}
	return NULL;
}

static struct op_error *read_manifest(int dir, struct op_manifest *manifest)
{
	op_auto(vector) struct op_buffer file = {};
	struct op_reader in;

	OP_TRY(op_read_file(dir, OP_MANIFEST_NAME, MANIFEST_LIMIT, &file));
	OP_TRY(op_envelope_open(&file, MAGIC, &in));
	const void *session = op_read_bytes(&in, sizeof(manifest->session));

	if (!session)
		return op_error_new(OP_ERROR_DATA, "it is cut short");
	memcpy(manifest->session, session, sizeof(manifest->session));
	return read_entries(&in, manifest);
}

/* Oldest first, and a merged segment before those that it was made from. */
static int compare_entries(const void *left, const void *right)
{
	const struct op_manifest_entry *a = left, *b = right;

	if (a->first_flush != b->first_flush)
		return OP_COMPARE(a->first_flush, b->first_flush);
	if (a->last_flush != b->last_flush)
		return OP_COMPARE(b->last_flush, a->last_flush);
	return OP_COMPARE(b->level, a->level);
}

bool op_manifest_lists(const struct op_manifest *manifest,
		       const struct op_manifest_entry *entry)
{
	return manifest->entries.count &&
	       bsearch(entry, manifest->entries.items, manifest->entries.count,
		       sizeof(*entry), compare_entries);
}

static struct op_error *list_segments(int dir, struct op_manifest *found)
{
	op_auto(dir) DIR *listing = op_list_directory(dir);
	struct op_manifest_entry entry;

	if (!listing)
		return op_error_os(errno, "cannot list the segments");
	for (const struct dirent *file; (file = readdir(listing));)
		if (op_parse_segment_name(file->d_name, &entry))
			OP_TRY(op_vector_push(&found->entries, entry));
	op_vector_sort(&found->entries, compare_entries);
	return NULL;
}

/* The first whole segment tells which session this is. */
static struct op_error *adopt(int dir, struct op_manifest_entry *entry,
			      struct op_manifest *manifest, bool *identified)
{
	uint8_t session[OP_SESSION_ID_BYTES];

	OP_TRY(op_entry_recover(dir, entry, session));
	if (!*identified)
		memcpy(manifest->session, session, sizeof(session));
	*identified = true;
	return NULL;
}

/* A damaged segment is taken to have filled the time between its neighbours. */
static void guess_periods(struct op_manifest *manifest)
{
	struct op_manifest_entry *entries = manifest->entries.items;
	const struct op_manifest_entry *next = NULL, *previous = NULL;

	for (size_t i = manifest->entries.count; i--;) {
		if (!entries[i].damaged)
			next = &entries[i];
		else if (next)
			entries[i].period.begin = entries[i].period.end =
				next->period.begin;
	}
	op_for_each (entry, &manifest->entries) {
		if (!entry->damaged)
			previous = entry;
		else if (previous)
			entry->period =
				(struct op_period){ previous->period.end,
						    OP_MAX(previous->period.end,
							   entry->period.end) };
	}
}

/*
 * A damaged segment is listed too, so that it is reported and kept, unless the
 * segments that it was made from are still there.
 */
static struct op_error *rebuild(int dir, struct op_manifest *manifest)
{
	op_auto(manifest) struct op_manifest found = {};
	bool identified = false;
	uint64_t covered = 0;

	OP_TRY(list_segments(dir, &found));
	for (size_t i = 0; i < found.entries.count; i++) {
		struct op_manifest_entry *entry = &found.entries.items[i];

		if (entry->first_flush <= covered)
			continue;
		struct op_error *err = adopt(dir, entry, manifest, &identified);

		if (err && !op_is_damage(err))
			return err;
		entry->damaged = op_failed(err);
		if (entry->damaged && i + 1 < found.entries.count &&
		    entry[1].first_flush <= entry->last_flush)
			continue;
		entry->sealed = entry->level == OP_LEVEL_PLAIN;
		covered = entry->last_flush;
		OP_TRY(op_vector_push(&manifest->entries, *entry));
	}
	guess_periods(manifest);
	return NULL;
}

struct op_error *op_manifest_load(int dir, struct op_manifest *ret,
				  struct op_error **loss)
{
	op_auto(error) struct op_error *err = read_manifest(dir, ret);

	if (!op_is_damage(err))
		return op_take(&err);
	ret->entries.count = 0;
	ret->clock_time = 0;
	OP_TRY(rebuild(dir, ret));
	if (ret->entries.count)
		*loss = op_take(&err);
	return NULL;
}
