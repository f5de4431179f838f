/* made_profile.h: made-up sessions, and opreport run on them. */
#ifndef MADE_PROFILE_H
#define MADE_PROFILE_H
#include "libop/db/op_profile.h"
#include "tests/unit/unit.h"

#define MADE_PERIOD 100000
/* What a report on one made-up event begins with. */
#define MADE_HEADER                                                   \
	"CPU: Mill 9000, speed 2400 MHz (estimated)\n"                \
	"Counted CPU_CLK_UNHALTED events (Clock cycles) with a unit " \
	"mask of 0x00 (No unit mask) count 100000\n"

#define MADE_LIBRARY "/lib/libgear.so.1"

/** Samples at one address. What is left zero gets a sensible value. */
struct made_samples {
	uint64_t samples, weight;
	const char *image, *id;
	enum op_image_kind kind;
	enum op_names names;
	uint32_t owner;
	uint64_t link_base;
	const char *problem;
	const char *function; /* NULL: no bounds either; 0x100 bytes long */
	uint64_t start, offset;
	const char *application; /* a file without an id; default: the image */
	uint32_t tgid, tid, cpu;
	const char *comm, *cgroup;
	int64_t time; /* in seconds since the epoch */
	const char *event;
	uint32_t unit_mask;
	/*
	 * In place of function, a stack like "[truncated]>main>lib:turn". Those
	 * marked lib: lie in MADE_LIBRARY. Names decide where functions start.
	 */
	const char *calls;
};

struct made_run {
	uint8_t id;
	uint32_t separation;
	bool unfinished;
	/* In seconds. By default from 0 to 90, by the second. */
	int64_t begin, end, resolution;
	uint32_t merged_away;
	uint64_t counters[OP_COUNTERS]; /* of its first event */
};

/** Append a segment to data/samples/current. @samples ends with a zeroed one.
 */
void made_segment(struct made_run run, const struct made_samples *samples);
#define made_session(split, ...)                                 \
	made_segment((struct made_run){ .separation = (split) }, \
		     (struct made_samples[]){ __VA_ARGS__, {} })

struct made_output {
	int status;
	char out[8192], err[4096];
};

/** Run opreport on data/. @arguments go through the shell. Valid till next. */
const struct made_output *made_report(const char *arguments);

/** opreport must succeed and print exactly @text. */
#define assert_report(arguments, text)                                      \
	do {                                                                \
		const struct made_output *output_ = made_report(arguments); \
		ck_assert_msg(!output_->status, "%s", output_->err);        \
		ck_assert_str_eq(output_->out, text);                       \
	} while (0)

#define assert_contains(text, part) \
	ck_assert_msg(strstr(text, part), "no \"%s\" in: %s", part, text)

/** opreport must exit 1 and print only one message, which holds @part. */
#define assert_refused(arguments, part)                                     \
	do {                                                                \
		const struct made_output *output_ = made_report(arguments); \
		ck_assert_int_eq(output_->status, 1);                       \
		ck_assert_str_eq(output_->out, "");                         \
		assert_contains(output_->err, part);                        \
		ck_assert_str_eq(strchr(output_->err, '\n'), "\n");         \
	} while (0)
#endif
