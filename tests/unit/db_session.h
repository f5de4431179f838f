/* db_session.h: writing made-up flushes to the SESSION_DIR "db", and reading.
 */
#ifndef DB_SESSION_H
#define DB_SESSION_H
#include "libop/db/op_session_private.h"
#include "tests/unit/db_model.h"

#define CURRENT "db/samples/current"

struct recording {
	struct op_session_dir *dir;
	struct op_session_writer *writer;
};

struct recording start_recording(void);
void op_drop_recording(struct recording *recording);

/** Append the flush @number, which is always the same. */
struct op_error *append_flush(struct recording *recording, int number,
			      bool last);
/** Start, append the flushes from @begin up to @end, and stop without merging.
 */
void record_flushes(int begin, int end);
/** What the flushes from @begin up to @end come to. */
struct tally tally_of_flushes(int begin, int end);

struct reading {
	struct tally tally;
	int flushes;
	struct op_session_summary summary;
	char messages[1024];
};

struct op_error *try_read_session(const char *path, struct reading *ret);
struct reading read_session(const char *path);
/** @path must hold the flushes from @begin up to @end, and give no message. */
struct reading assert_session_holds(const char *path, int begin, int end);
#endif
