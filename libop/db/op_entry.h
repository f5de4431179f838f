/* op_entry.h: between an entry of the manifest and the file that it lists. */
#ifndef OP_ENTRY_H
#define OP_ENTRY_H
#include "libop/db/op_manifest.h"
#include "libop/db/op_volume.h"

/** Open the file of @entry in the session directory @dir for reading. */
struct op_error *op_entry_open(int dir, const struct op_manifest_entry *entry,
			       int *ret);

/*
 * The open file @fd must be what @manifest says it is. The caller clears the
 * results, also after a failure.
 */

/** Decode a plain segment, and spell its timeline out. */
struct op_error *op_entry_decode(const struct op_manifest *manifest,
				 const struct op_manifest_entry *entry, int fd,
				 uint32_t unwanted, struct op_profile *ret);
struct op_error *op_entry_open_volume(const struct op_manifest *manifest,
				      const struct op_manifest_entry *entry,
				      int fd, struct op_volume *volume,
				      struct op_profile *head);

/** Set the decoded size, period, resolution and tickets of @entry. */
void op_entry_describe(struct op_manifest_entry *entry,
		       const struct op_profile *profile);
/** Fill in @entry, whose name is set, from its file, and tell its @session. */
struct op_error *op_entry_recover(int dir, struct op_manifest_entry *entry,
				  uint8_t session[OP_SESSION_ID_BYTES]);

void op_tickets_join(struct op_tickets *into, struct op_tickets from);
#endif
