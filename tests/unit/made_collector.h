/*
 * made_collector.h: a collector for made-up records. Its /proc and /sys lie in
 * the test's directory.
 */
#ifndef MADE_COLLECTOR_H
#define MADE_COLLECTOR_H
#include "libop/collect/op_collector.h"
#include "tests/unit/made_records.h"

/** No process has it: pids end at 2^22. */
enum {
	MADE_PID = 5000000
};

/** Change these before collector_start(). */
extern struct op_collector_settings collector_settings;
extern struct op_collector_setup collector_setup;
extern struct op_collector collector;

void collector_start(void);
void collector_feed(struct op_record record);
/** Map the file @name, in the test's directory, telling its build-id. */
void collector_map(uint32_t pid, uint64_t start, const char *name);

/**
 * Feed @sample, and tell the row that it was counted in as "image:function",
 * with the image's base name, or "filtered". Valid until the next call.
 */
const char *collector_place(struct op_record sample);
/** The frame of the last sample placed. */
const struct op_frame *collector_last_frame(void);

#define assert_place(pid, address, expected) \
	ck_assert_str_eq(collector_place(made_sample(pid, address)), expected)
#endif
