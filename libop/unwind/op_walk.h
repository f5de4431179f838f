/*
 * op_walk.h: from a sample's registers and copy of the stack to its user
 * frames. A walk takes bounded time whatever those hold, and ends rather than
 * guess.
 */
#ifndef OP_WALK_H
#define OP_WALK_H
#include <elfutils/libdw.h>

#include "libop/unwind/bpf/op_tables.h"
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
	bool hides_caller; /* generated code that keeps no frame pointer */
	uint32_t frame; /* the host's number for it */
	struct op_rule rule; /* in an image */
	Dwarf_Frame *row; /* of a general rule; valid until the next call */
	uint64_t place; /* see op_code_place(); 0 unless the kernel walks */
};

/** The process that is being walked. */
struct op_walk_host {
	/** With @is_return, @address is the last byte of a call. */
	struct op_error *(*find)(void *context, uint64_t address,
				 bool is_return, struct op_walk_site *ret);
	/** As find for an interrupted @address, but without the rule. */
	struct op_error *(*locate)(void *context, uint64_t address,
				   struct op_walk_site *ret);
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
	struct op_stack_view stack;
	/* The frames that the kernel got through, or NULL; they follow it. */
	const struct op_kernel_walk *begun;
	struct op_large_frame
		large_frame; /* set to the largest that it passes */
	bool was_misled; /* set if it went by mappings that were not there */
	struct op_walk_trail *trail; /* or NULL */
	bool in_kernel; /* the registers are those with which it entered */
	size_t max_frames; /* in frames, in all */
};

/** Add the host's frames to @frames, innermost first. */
struct op_error *op_walk(struct op_walk *walk, struct op_numbers *frames,
			 enum op_walk_end *ret);
#endif
