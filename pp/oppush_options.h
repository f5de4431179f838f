/* oppush_options.h: oppush's command line. */
#ifndef OPPUSH_OPTIONS_H
#define OPPUSH_OPTIONS_H
#include "libop/fleet/op_push.h"

struct oppush_options {
	char *url; /* NULL if there is nothing more to do */
	bool init, history, follow, verbose;
	const char *cluster, *session; /* or NULL */
	int64_t age; /* for --expire, or 0 */
	int64_t interval;
	char *session_dir, *session_path;
	struct op_push_labels labels;
};

/** The caller clears the zeroed @options, also after a failure. */
struct op_error *oppush_read_options(int argc, const char **argv,
				     struct oppush_options *options);
void oppush_options_clear(struct oppush_options *options);
#endif
