/*
 * op_pt.h: the instructions that ran, from a perf.data with Intel PT. The trace
 * is untrusted and is streamed; only the records of processes and the code that
 * ran are kept in memory. Decoding uses all cores, but one thread calls all of
 * this, and the result does not depend on their number.
 */
#ifndef OP_PT_H
#define OP_PT_H
#include "libop/collect/op_location.h"
#include "libop/perf/op_perf_data.h"

/** How the last instruction of a block passes control on. */
enum op_pt_exit {
	OP_PT_EXIT_NONE, /* it is no branch */
	OP_PT_EXIT_CONDITIONAL,
	OP_PT_EXIT_JUMP,
	OP_PT_EXIT_CALL,
	OP_PT_EXIT_RETURN,
	OP_PT_EXIT_FAR_JUMP,
	OP_PT_EXIT_FAR_CALL, /* such as syscall */
	OP_PT_EXIT_FAR_RETURN, /* such as iret */
};

/** There is one for each name. */
struct op_pt_function {
	/* Itself, or for a part such as f.cold the function that it is of. */
	const struct op_pt_function *whole;
	bool is_chosen; /* see op_pt_options */
	bool starts_thread, switches_task;
	bool unwinds; /* it may go on in any caller, as longjmp does */
	bool ends_caller; /* but not in the one that called it */
	char name[]; /* demangled and untrusted; "[libc.so.6]" if unknown */
};

/** Instructions of one function that always run in turn, wherever mapped. */
struct op_pt_block {
	const struct op_pt_function *function;
	int32_t displacement; /* of a direct branch, from the block's end */
	uint8_t count, size; /* in instructions, and in bytes */
	uint8_t exit; /* of enum op_pt_exit */
	bool is_direct, is_64_bit, is_entry_point;
	void *note; /* the visitor's */
	struct op_pt_image *image;
	uint64_t place; /* its address in the image's file, or in the kernel */
	uint64_t function_offset;
	uint8_t *bytes;
	uint8_t *starts; /* of each instruction in bytes, and then size */
};

enum op_pt_gap {
	OP_PT_GAP_NONE,
	OP_PT_GAP_OVERFLOW,
	OP_PT_GAP_DAMAGE,
	OP_PT_GAP_MISMATCH,
	OP_PT_GAP_NO_CODE,
	OP_PT_GAP_LOST,
	OP_PT_GAP_SNAPSHOT,
	OP_PT_GAP_UNSYNCED,
	OP_PT_GAPS
};

enum op_pt_step_kind {
	OP_PT_RUN, /* the first count instructions of block ran at address */
	OP_PT_BEGIN, /* tracing goes on, at address */
	OP_PT_END, /* it pauses on the way to address, which may be 0 */
	OP_PT_INTERRUPT, /* before block, which lies at address */
	OP_PT_GAP, /* count is its enum op_pt_gap; address may be 0 */
	OP_PT_TASK, /* never visited */
};

struct op_pt_step {
	struct op_pt_block *block;
	uint64_t address;
	int64_t time; /* the last that the trace told, on perf's clock; or 0 */
	uint32_t kind, count;
};

/** Who ran, and where. Each number is OP_NONE if the trace does not tell. */
struct op_pt_task {
	uint32_t buffer; /* below the trace's buffer_count */
	uint32_t cpu, pid, tid;
	uint32_t serial; /* changes with exec */
	const char *comm; /* lives as long as the trace */
	const struct op_pt_space *space;
};

struct op_pt_visitor {
	/** Gets steps in time order, a few of one task at a time. */
	struct op_error *(*visit)(void *context, const struct op_pt_task *task,
				  const struct op_pt_step *steps, size_t count);
	void *context;
	/* What lies outside may be left out. End is excluded. */
	int64_t begin, end;
};

/** All of it must outlive the trace. */
struct op_pt_options {
	const struct op_search *search;
	const struct op_texts *functions; /* globs for is_chosen; or NULL */
};

struct op_pt_facts {
	struct op_perf_data *data; /* which has been read */
	const struct op_origin *origin;
	uint32_t buffer_count, cpu_count;
	bool has_times;
};

struct op_pt_trace;

/** Fails with OP_ERROR_DATA if @path is no perf.data file with Intel PT. */
struct op_error *op_pt_open(const char *path,
			    const struct op_pt_options *options,
			    struct op_pt_trace **ret);
void op_pt_close(struct op_pt_trace *trace);
OP_DEFINE_DROP(pt_trace, struct op_pt_trace *, op_pt_close)

const struct op_pt_facts *op_pt_facts(const struct op_pt_trace *trace);
/** From the start, as often as it is called. An error of @visitor ends it. */
struct op_error *op_pt_walk(struct op_pt_trace *trace,
			    const struct op_pt_visitor *visitor);
/** When the first step was, found without a whole walk; 0 without times. */
struct op_error *op_pt_start(struct op_pt_trace *trace, int64_t *ret);

/** In a few words, which live as long as the trace and are untrusted. */
const char *op_pt_gap_reason(const struct op_pt_step *gap);
/** Tell of each kind of gap that the last walk met, and its cure. */
void op_pt_account(const struct op_pt_trace *trace,
		   const struct op_notifier *notifier);

/** The block at @address for @task. Its count is 0 if the code is unknown. */
struct op_error *op_pt_block_at(struct op_pt_trace *trace,
				const struct op_pt_task *task, uint64_t address,
				bool is_64_bit, struct op_pt_block **ret);
/** Add to @profile the frame @offset bytes into @block. */
struct op_error *op_pt_add_frame(struct op_pt_trace *trace,
				 const struct op_pt_block *block,
				 uint32_t offset, struct op_profile *profile,
				 uint32_t *ret);
/** Add the image of @task's executable; @ret is OP_NONE if it is unknown. */
struct op_error *op_pt_add_application(struct op_pt_trace *trace,
				       const struct op_pt_task *task,
				       struct op_profile *profile,
				       uint32_t *ret);

static inline bool op_pt_in_kernel(uint64_t address)
{
	return address >> 63;
}

/** The address after the last instruction of @run. */
static inline uint64_t op_pt_run_end(const struct op_pt_step *run)
{
	return run->address + run->block->starts[run->count];
}

static inline enum op_pt_exit op_pt_run_exit(const struct op_pt_step *run)
{
	return run->count == run->block->count ? run->block->exit :
						 OP_PT_EXIT_NONE;
}
#endif
