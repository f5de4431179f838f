/* db_history.h: a made-up service whose clocks a test sets, and reading it. */
#ifndef DB_HISTORY_H
#define DB_HISTORY_H
#include "tests/unit/db_session.h"

/** A midnight in 2027. */
#define START (20820 * OP_DAY)

enum {
	MAX_FLUSHES = 512,
	MAX_GAPS = 8,
	FLAT = OP_DIMENSION_TIME | OP_DIMENSION_CPU | OP_DIMENSION_TID |
	       OP_DIMENSION_CALLERS,
};

struct history {
	struct recording recording;
	struct op_retention retention;
	int64_t time, monotonic; /* at which the next flush begins */
	uint8_t run;
	int samples; /* to draw for each flush */
	size_t count;
	struct model_flush flushes[MAX_FLUSHES]; /* by their number less one */
};

struct history start_history(struct op_retention retention);
void op_drop_history(struct history *history);
/** Stop without a last flush, and start a new run after a boot. */
void reboot(struct history *history);
void pass_time(struct history *history, int64_t duration);
/** Append so many @flushes, each @length long with its samples at its start. */
void record(struct history *history, int flushes, int64_t length);
/** The same for one flush, which is in @profile but for its times. */
void record_profile(struct history *history, struct op_profile *profile,
		    int64_t length);

/** How many segments have @level. */
int count_level(const struct history *history, enum op_level level);

struct answer {
	struct tally tally;
	struct op_profile sum;
	struct op_session_summary summary;
	int pieces, gap_count;
	struct op_gap gaps[MAX_GAPS];
};

struct answer ask(struct op_period period, uint32_t unwanted);
void op_drop_answer(struct answer *answer);
/** The counts in @period must be those recorded, as far as their level tells.
 */
void assert_answer_right(const struct history *history, struct op_period period,
			 uint32_t unwanted);
void assert_period(struct op_period found, int64_t begin, int64_t end);
#endif
