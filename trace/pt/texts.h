/* texts.h: what is shown of each instruction, worked out once an address. */
#ifndef TRACE_PT_TEXTS_H
#define TRACE_PT_TEXTS_H
#include "libop/image/op_disassembler.h"
#include "libop/pt/op_pt.h"
#include "trace/report/out.h"

enum {
	/* A text may be read this far beyond its end. */
	PT_TEXT_SLACK = 64,
	PT_LONGEST_LINE = 16 << 10,
};

/** Of one block at one address. Line i reaches from starts[i] to the next. */
struct pt_text {
	uint64_t address;
	const char *lines;
	uint32_t starts[];
};

struct pt_known_text {
	struct {
		uint64_t block, address;
	} key;
	struct op_pt_block *block;
	struct pt_text *text;
};

/** Set the first two, and zero the rest. It must not move. */
struct pt_texts {
	struct op_pt_trace *trace;
	/* A line is its address and name; with this also its code, and "\n". */
	bool wants_code;
	struct op_disassembler *disassemblers[2]; /* for 32 and 64 bits */
	OP_TABLE(struct pt_known_text) known;
	size_t size;
	struct op_buffer draft;
	struct trace_out scratch;
};

/* The slow half of pt_text_of(). */
struct op_error *pt_texts_find(struct pt_texts *texts,
			       const struct op_pt_task *task,
			       struct op_pt_block *block, uint64_t address);
void pt_texts_clear(struct pt_texts *texts);

/** @ret is valid until the next call. */
static inline struct op_error *pt_text_of(struct pt_texts *texts,
					  const struct op_pt_task *task,
					  struct op_pt_block *block,
					  uint64_t address,
					  const struct pt_text **ret)
{
	const struct pt_text *text = block->note;

	if (!text || text->address != address)
		OP_TRY(pt_texts_find(texts, task, block, address));
	*ret = block->note;
	return NULL;
}
#endif
