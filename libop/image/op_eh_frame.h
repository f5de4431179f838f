/* op_eh_frame.h: the records of .eh_frame, as far as they bound functions. */
#ifndef OP_EH_FRAME_H
#define OP_EH_FRAME_H
#include "libop/image/op_snapshot.h"

/** A frame description entry. All of these are ELF addresses. */
struct op_fde {
	uint64_t start, size; /* of the code that it describes */
	uint64_t address; /* of its own length field */
	uint64_t cie; /* likewise, of the CIE that it builds on */
	/* It has no rule before its first instruction, as a called function. */
	bool is_entry;
};

/** Set bytes.file and zero the rest. */
struct op_eh_frame {
	struct op_snapshot bytes;
	/* The CIE read last, since neighbours share theirs. */
	uint64_t cie;
	uint8_t encoding;
	bool augmented;
};

/** False if no sound FDE, for code in that file, is at @address. */
bool op_eh_frame_read(struct op_eh_frame *frames, uint64_t address,
		      struct op_fde *ret);
/** The record after the one at @address, or 0 if there is none. */
uint64_t op_eh_frame_next(const struct op_eh_frame *frames, uint64_t address);
#endif
