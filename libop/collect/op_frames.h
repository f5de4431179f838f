/*
 * op_frames.h: from run-time addresses to the frames of a profile. An address
 * is named when it is first seen after a flush, while its file is still there.
 */
#ifndef OP_FRAMES_H
#define OP_FRAMES_H
#include "libop/collect/op_image_cache.h"
#include "libop/collect/op_jit_frames.h"
#include "libop/collect/op_kernel_code.h"
#include "libop/collect/op_late_names.h"
#include "libop/unwind/op_lessons.h"
#include "libop/unwind/op_walk.h"

struct op_site {
	struct {
		uint32_t image; /* OP_NONE in the kernel */
		/* In the kernel its code's generation, else whether a call ends
		 * here. */
		uint32_t variant;
		uint64_t address;
	} key;
	uint32_t frame;
	bool has_rule;
	bool is_kernel_text; /* which never moves */
	struct op_rule rule;
};

/** Whether a block of anonymous code has the bytes of the file that it covers.
 */
struct op_compared_block {
	struct {
		uint32_t process; /* its serial */
		uint32_t seen; /* part of the time of its mapping */
		uint64_t address;
	} key;
	bool is_same;
};

/** A short cut from a run-time address to its site, in one cache line. */
struct op_recent_call {
	uint64_t address;
	uint32_t flush, serial, mmaps; /* as long as these hold */
	uint32_t frame;
	struct op_rule rule;
	uint64_t place;
} __attribute__((aligned(64)));

enum {
	OP_RECENT_CALLS = 2048
};

struct op_frames {
	struct op_profile *profile;
	struct op_image_cache images;
	struct op_kernel_code kernel;
	struct op_jit_frames jit;
	struct op_recent_call *calls; /* NULL until a stack is walked */
	const struct op_lessons *lessons; /* NULL unless the kernel walks */
	struct op_walk_trail trails[16]; /* by thread */
	uint32_t flush; /* tells the rows of this profile from earlier ones' */
	/* If so, files' frames have no function until op_frames_name_late(). */
	bool names_late;
	struct op_late_names late;
	uint32_t anonymous_finds; /* ever; it wraps */
	OP_TABLE(struct op_site) sites;
	OP_TABLE(struct op_compared_block) compared;
};

/** Call this whenever the profile has been emptied, and before first use. */
void op_frames_restart(struct op_frames *frames);
void op_frames_clear(struct op_frames *frames);

/** Call this before the profile is taken, and before images are tidied. */
static inline struct op_error *op_frames_name_late(struct op_frames *frames)
{
	return op_late_names_settle(&frames->late, frames->profile);
}

struct op_error *op_frames_in_kernel(struct op_frames *frames, uint64_t address,
				     int64_t time, uint32_t *ret);
/**
 * Find @address for the thread in @sighting, whose backing is set: to NULL if
 * nothing is mapped, and then there is no @frame. @site, which lasts until the
 * next call, is NULL unless the code is an image's.
 */
struct op_error *op_frames_find(struct op_frames *frames,
				struct op_sighting *sighting, uint64_t address,
				int64_t time, bool is_return,
				struct op_site **site, uint32_t *frame);
struct op_error *op_frames_in_process(struct op_frames *frames,
				      const struct op_process *process,
				      uint32_t tid, uint64_t address,
				      int64_t time, uint32_t *ret);
/** A frame in the image @path of unknown code, which @problem explains. */
struct op_error *op_frames_unknown(struct op_frames *frames, const char *path,
				   const char *problem, uint32_t *ret);

/** The image of the executable of @process, or OP_NONE. */
struct op_error *op_frames_application(struct op_frames *frames,
				       const struct op_process *process,
				       uint32_t tid, uint32_t *ret);
#endif
