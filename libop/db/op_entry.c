#include "libop/db/op_entry.h"

#include <errno.h>

#include "libop/db/op_timeline.h"
#include "libutil/op_file.h"

struct op_error *op_entry_open(int dir, const struct op_manifest_entry *entry,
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

static struct op_error *check_label(const struct op_segment_label *label,
				    const struct op_manifest_entry *entry,
				    const uint8_t *session)
{
	if (label->first_flush != entry->first_flush ||
	    label->last_flush != entry->last_flush ||
	    memcmp(label->session, session, OP_SESSION_ID_BYTES) != 0)
		return op_error_new(
			OP_ERROR_DATA,
			"it is not the segment that was written under that name");
	return NULL;
}

static struct op_error *decode(int fd, uint32_t unwanted,
			       struct op_segment_label *label,
			       struct op_profile *ret)
{
	op_auto(vector) struct op_buffer file = {};

	OP_TRY(op_read_all(fd, "it", OP_SEGMENT_LIMIT, &file));
	return op_segment_decode(&file, unwanted, label, ret);
}

struct op_error *op_entry_decode(const struct op_manifest *manifest,
				 const struct op_manifest_entry *entry, int fd,
				 uint32_t unwanted, struct op_profile *ret)
{
	struct op_segment_label label = {};

	OP_TRY(decode(fd, unwanted, &label, ret));
	OP_TRY(check_label(&label, entry, manifest->session));
	return op_timeline_spell_out(ret);
}

struct op_error *op_entry_open_volume(const struct op_manifest *manifest,
				      const struct op_manifest_entry *entry,
				      int fd, struct op_volume *volume,
				      struct op_profile *head)
{
	OP_TRY(op_volume_open(volume, fd, head));
	struct op_error *err =
		check_label(&volume->label, entry, manifest->session);

	volume->damaged = err != NULL;
	return err;
}

void op_tickets_join(struct op_tickets *into, struct op_tickets from)
{
	if (!into->least || (from.least && from.least < into->least))
		into->least = from.least;
	into->greatest = OP_MAX(into->greatest, from.greatest);
}

void op_entry_describe(struct op_manifest_entry *entry,
		       const struct op_profile *profile)
{
	entry->decoded_bytes = op_profile_bytes(profile);
	entry->period = op_timeline_extent(profile);
	entry->resolution = profile->resolution;
	entry->held = entry->redeemed = (struct op_tickets){};
	op_for_each (function, &profile->functions)
		op_tickets_join(function->key.name ? &entry->redeemed :
						     &entry->held,
				(struct op_tickets){ function->key.ticket,
						     function->key.ticket });
}

struct op_error *op_entry_recover(int dir, struct op_manifest_entry *entry,
				  uint8_t session[OP_SESSION_ID_BYTES])
{
	op_auto(fd) int fd = -1;
	op_auto(profile) struct op_profile profile = {};
	op_auto(volume) struct op_volume volume = {};
	bool plain = entry->level == OP_LEVEL_PLAIN;
	struct stat status;

	OP_TRY(op_entry_open(dir, entry, &fd));
	entry->bytes = fstat(fd, &status) ? 0 : status.st_size;
	OP_TRY(plain ? decode(fd, 0, &volume.label, &profile) :
		       op_volume_open(&volume, fd, &profile));
	OP_TRY(check_label(&volume.label, entry, volume.label.session));
	memcpy(session, volume.label.session, OP_SESSION_ID_BYTES);
	op_entry_describe(entry, &profile);
	entry->samples = plain ? volume.label.samples : volume.index.samples;
	if (!plain)
		entry->period = volume.index.period;
	return NULL;
}
