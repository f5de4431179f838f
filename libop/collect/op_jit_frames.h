/*
 * op_jit_frames.h: frames in code that no file backs. A JIT compiler often
 * tells a name long after the sample. Until then the frame holds a ticket,
 * which this flush or a later one redeems: see struct op_function.
 */
#ifndef OP_JIT_FRAMES_H
#define OP_JIT_FRAMES_H
#include "libop/collect/op_jit.h"
#include "libop/collect/op_location.h"
#include "libop/collect/op_mapped_file.h"

struct op_jit_process;

struct op_jit_entry {
	uint32_t key; /* the serial of the process */
	struct op_jit_process *process;
};

/** Set the first three, which must outlive it, and zero the rest. */
struct op_jit_frames {
	struct op_profile *profile;
	const struct op_broker *broker;
	struct op_tasks *tasks;
	OP_TABLE(struct op_jit_entry) processes;
	struct op_live_code code;
	uint64_t tickets; /* the last one given out */
	int64_t map_grew; /* when new lines were last found in one, or 0 */
};

/** The frame for @address at @time, which lies in the anonymous @image. */
struct op_error *op_jit_frames_find(struct op_jit_frames *frames,
				    const struct op_sighting *sighting,
				    uint32_t image, uint64_t address,
				    int64_t time, uint32_t *ret);

/** Whether the code at @address is known to keep no frame pointer. */
struct op_error *op_jit_frames_hides_caller(struct op_jit_frames *frames,
					    const struct op_sighting *sighting,
					    uint64_t address, int64_t time,
					    bool is_64_bit, bool *ret);

/** The code of the process of @sighting, as read after the time @since. */
struct op_code_view op_jit_frames_code(struct op_jit_frames *frames,
				       const struct op_sighting *sighting,
				       int64_t since);

/** Read the last words of processes that have ended, and let their files go. */
struct op_error *op_jit_frames_tidy(struct op_jit_frames *frames);

/**
 * Name what can be named by now. The profile must then be flushed, and
 * afterwards be a new one.
 */
struct op_error *op_jit_frames_settle(struct op_jit_frames *frames);
void op_jit_frames_clear(struct op_jit_frames *frames);
#endif
