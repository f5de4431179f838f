/* op_mapped_file.h: taking hold of the very file that the kernel mapped. */
#ifndef OP_MAPPED_FILE_H
#define OP_MAPPED_FILE_H
#include "libop/collect/op_broker.h"
#include "libop/collect/op_quarantine.h"
#include "libop/process/op_tasks.h"

enum {
	OP_MAPPED_ID_SIZE = 2 * OP_MAX_MAPPED_BUILD_ID + 1
};

/** Where one mapping was seen. */
struct op_sighting {
	const struct op_process *process;
	uint32_t tid; /* a main thread that has ended shows nothing in /proc */
	struct op_backing *backing;
	uint64_t offset; /* in its file, where op_frames_find() saw code */
};

/** The build-id that the kernel read, in hex; "" if it read none. */
void op_mapped_id(const struct op_backing *backing, char id[OP_MAPPED_ID_SIZE]);

/** Whether the kernel would tell of a mapping of @fd with this inode. */
bool op_file_maps_as(int fd, const struct op_file_identity *expected);

/**
 * Open the file of @sighting by any route, accepting only what has the build-id
 * or else the inode that the kernel told of. Another user's forgery is refused:
 * see op_claim.h. The error says why none did. The caller has entered the
 * mapping's path in @quarantine.
 */
struct op_error *op_mapped_file_open(const struct op_broker *broker,
				     struct op_quarantine *quarantine,
				     const struct op_sighting *sighting,
				     struct op_elf **ret);
#endif
