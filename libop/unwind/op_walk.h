/*
 * op_walk.h: from a sample's registers and copy of the stack to its user
 * frames. A walk takes bounded time whatever those hold, and ends rather than
 * guess.
 */
#ifndef OP_WALK_H
#define OP_WALK_H
#include <elfutils/libdw.h>

#include "libop/unwind/op_cpu.h"
#include "libutil/op_text.h"

enum op_walk_end {
	OP_WALK_WHOLE,
	OP_WALK_BEYOND_COPY,
	OP_WALK_NO_RULE,
	OP_WALK_INVALID,
	OP_WALK_TOO_DEEP,
	OP_WALK_NO_PROCESS,
};

/** What the host knows of one address. */
struct op_walk_site {
	enum {
		OP_SITE_NO_CODE,
		OP_SITE_IMAGE,
		OP_SITE_GENERATED
	} kind;
	uint32_t frame; /* the host's number for it */
	struct op_rule rule; /* in an image */
	Dwarf_Frame *row; /* of a general rule; valid until the next call */
};

/** The process that is being walked. */
struct op_walk_host {
	/** With @is_return, @address is the last byte of a call. */
	struct op_error *(*find)(void *context, uint64_t address,
				 bool is_return, struct op_walk_site *ret);
	/** Whether any code is mapped at @address. */
	bool (*is_code)(void *context, uint64_t address);
	/** Generated code around @address, into @bytes; of size 0 if
	 * unreadable. */
	struct op_code_window (*read_generated)(
		void *context, uint64_t address,
		unsigned char bytes[OP_CODE_BEFORE + OP_CODE_AFTER]);
	void *context;
};

/** Where the last walk found its frames. The next is likely to, too. */
struct op_walk_trail {
	uint64_t frames[128];
	size_t count;
};

struct op_walk {
	const struct op_walk_host *host;
	const struct op_cpu *cpu;
	struct op_registers registers;
	const struct op_stack_copy *copy; /* from the stack pointer up */
	struct op_walk_trail *trail; /* or NULL */
	bool in_kernel; /* the registers are those with which it entered */
	size_t max_frames; /* in frames, in all */
};

/** Add the host's frames to @frames, innermost first. */
struct op_error *op_walk(struct op_walk *walk, struct op_numbers *frames,
			 enum op_walk_end *ret);
#endif
