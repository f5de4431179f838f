/*
 * op_lessons.h: teach the walker in the kernel the rules and mappings that it
 * lacked. What has been unused for longest makes room. No locking.
 */
#ifndef OP_LESSONS_H
#define OP_LESSONS_H
#include "libop/process/op_maps.h"
#include "libop/unwind/bpf/op_tables.h"

/** The walker's tables, as this process has mapped them. */
struct op_lessons {
	struct op_taught_rule *rules;
	struct op_taught_space *spaces;
	struct op_walker_cpu *cpus;
};

/** A rule holds from before bytes below a place to after bytes above it. */
struct op_lesson {
	uint64_t place; /* see op_code_place() */
	uint64_t before, after;
	uint32_t uses; /* of enum op_rule_use */
	struct op_rule rule;
};

/**
 * What the walker calls @offset in the file of @backing, which is thereby
 * marked for op_teach_space(). 0 if it cannot be taught.
 */
uint64_t op_lessons_place(const struct op_lessons *lessons,
			  struct op_backing *backing, bool is_generated,
			  uint64_t offset);

/** Whether the walker can follow @rule without help. */
bool op_rule_is_teachable(const struct op_rule *rule);
bool op_knows_rule(const struct op_lessons *lessons, uint64_t place,
		   enum op_rule_use use);
/** @now is CLOCK_MONOTONIC, here and below. */
void op_teach_rule(const struct op_lessons *lessons,
		   const struct op_lesson *lesson, int64_t now);

bool op_knows_mapping(const struct op_lessons *lessons, struct op_space_id id,
		      uint64_t address);
/** Replace what is known of the space @id by the marked ones of @maps. */
void op_teach_space(const struct op_lessons *lessons, struct op_space_id id,
		    const struct op_maps *maps, int64_t now);
/** Have copies of the stacks of the space @id leave out @frame, if it is there.
 */
void op_teach_large_frame(const struct op_lessons *lessons,
			  struct op_space_id id, struct op_large_frame frame);
/** Forget those that reach into the @size bytes from @start on. */
void op_forget_large_frames(const struct op_lessons *lessons,
			    struct op_space_id id, uint64_t start,
			    uint64_t size);
/** Have copies reach the end of a thread's stack, wherever walks have ended. */
void op_distrust_roots(const struct op_lessons *lessons, struct op_space_id id);
#endif
