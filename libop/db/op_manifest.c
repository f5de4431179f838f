#include "libop/db/op_manifest.h"

#include <inttypes.h>

#include "libop/db/op_envelope.h"
#include "libop/db/op_session_private.h"
#include "libutil/op_file.h"

#define MAGIC "OPSCOPEm"
#define DRAFT_SUFFIX ".tmp"

enum {
	MANIFEST_LIMIT = 64 << 20,
	FLAG_SEALED = 1,
};

struct op_segment_name op_segment_name(const struct op_manifest_entry *entry)
{
	struct op_segment_name name;

	snprintf(name.text, sizeof(name.text),
		 "%08" PRIu64 "-%08" PRIu64 ".seg", entry->first_flush,
		 entry->last_flush);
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
	struct op_segment_name proper = op_segment_name(ret);
	size_t length = strlen(proper.text);

	if (!valid_flushes(ret) || strncmp(name, proper.text, length) != 0)
		return NULL;
	return name + length;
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
		return !*rest || !strcmp(rest, DRAFT_SUFFIX);
	return !strcmp(name, OP_MANIFEST_NAME) ||
	       !strcmp(name, OP_MANIFEST_NAME DRAFT_SUFFIX);
}

DIR *op_list_directory(int dir)
{
	op_auto(fd) int fd = openat(dir, ".", O_RDONLY | O_CLOEXEC);
	DIR *listing = fd < 0 ? NULL : fdopendir(fd);

	if (listing)
		op_take_fd(&fd);
	return listing;
}

struct op_error *op_manifest_store(int dir, const struct op_manifest *manifest)
{
	op_auto(vector) struct op_writer out = {};

	op_envelope_begin(&out, MAGIC);
	op_write_bytes(&out, manifest->session, sizeof(manifest->session));
	op_for_each (entry, &manifest->entries) {
		op_write_uleb(&out, entry->first_flush);
		op_write_uleb(&out, entry->last_flush);
		op_write_uleb(&out, entry->samples);
		op_write_uleb(&out, entry->decoded_bytes);
		op_write_uleb(&out, entry->sealed ? FLAG_SEALED : 0);
	}
	OP_TRY(op_envelope_end(&out));
	return op_publish_file(dir, OP_MANIFEST_NAME, op_session_file_mode(dir),
			       out.buffer.items, out.buffer.count);
}

static struct op_error *read_entries(struct op_reader *in,
				     struct op_manifest *manifest)
{
	for (uint64_t covered = 0; op_reader_left(in);) {
		struct op_manifest_entry entry;

		entry.first_flush = op_read_uleb(in);
		entry.last_flush = op_read_uleb(in);
		entry.samples = op_read_uleb(in);
		entry.decoded_bytes = op_read_uleb(in);
		entry.sealed = op_read_uleb(in) & FLAG_SEALED;
		if (in->failed || !valid_flushes(&entry) ||
		    entry.first_flush <= covered)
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

static bool has_flushes(const struct op_segment_label *label,
			const struct op_manifest_entry *entry)
{
	return label->first_flush == entry->first_flush &&
	       label->last_flush == entry->last_flush;
}

static struct op_error *read_label(int dir,
				   const struct op_manifest_entry *entry,
				   struct op_segment_label *label)
{
	op_auto(vector) struct op_buffer file = {};

	OP_TRY(op_read_file(dir, op_segment_name(entry).text, OP_SEGMENT_LIMIT,
			    &file));
	OP_TRY(op_segment_read_label(&file, label));
	if (!has_flushes(label, entry))
		return op_error_new(OP_ERROR_DATA, "it has been renamed");
	return NULL;
}

/* Oldest first, and a merged segment before those that it was made from. */
static int compare_entries(const void *left, const void *right)
{
	const struct op_manifest_entry *a = left, *b = right;

	if (a->first_flush != b->first_flush)
		return OP_COMPARE(a->first_flush, b->first_flush);
	return OP_COMPARE(b->last_flush, a->last_flush);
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
	struct op_segment_label label;

	OP_TRY(read_label(dir, entry, &label));
	if (!*identified)
		memcpy(manifest->session, label.session, sizeof(label.session));
	*identified = true;
	entry->samples = label.samples;
	return NULL;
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
		if (op_failed(err) && i + 1 < found.entries.count &&
		    entry[1].first_flush <= entry->last_flush)
			continue;
		entry->sealed = true;
		covered = entry->last_flush;
		OP_TRY(op_vector_push(&manifest->entries, *entry));
	}
	return NULL;
}

struct op_error *op_manifest_load(int dir, struct op_manifest *ret,
				  struct op_error **loss)
{
	op_auto(error) struct op_error *err = read_manifest(dir, ret);

	if (!op_is_damage(err))
		return op_take(&err);
	ret->entries.count = 0;
	OP_TRY(rebuild(dir, ret));
	if (ret->entries.count)
		*loss = op_take(&err);
	return NULL;
}

struct op_error *op_manifest_open_segment(int dir,
					  const struct op_manifest_entry *entry,
					  int *ret)
{
	int fd = op_open_regular(dir, op_segment_name(entry).text);

	if (fd < 0 && errno == EINVAL)
		return op_error_new(OP_ERROR_DATA, "it is not a regular file");
	if (fd < 0)
		return op_error_os(errno, "cannot open it");
	*ret = fd;
	return NULL;
}

struct op_error *op_manifest_read_segment(const struct op_manifest *manifest,
					  const struct op_manifest_entry *entry,
					  int fd, uint32_t unwanted,
					  struct op_profile *ret)
{
	op_auto(vector) struct op_buffer file = {};
	struct op_segment_label label;

	OP_TRY(op_read_all(fd, "it", OP_SEGMENT_LIMIT, &file));
	OP_TRY(op_segment_decode(&file, unwanted, &label, ret));
	if (!has_flushes(&label, entry) ||
	    memcmp(label.session, manifest->session, OP_SESSION_ID_BYTES) != 0)
		return op_error_new(OP_ERROR_DATA,
				    "it is not the segment that was written "
				    "under that name");
	return NULL;
}
