/* journal.h: what the service tells systemd: its log, and its state. */
#ifndef SERVICE_JOURNAL_H
#define SERVICE_JOURNAL_H
#include "libutil/op_error.h"

/**
 * Each writes a message as one line on stderr, after its priority. They never
 * wait: lines past the rate limit, or that a stalled reader has no room for,
 * are counted, and the next line that gets through says how many.
 */
extern const struct op_notifier journal_error, journal_warning, journal_info;

/** Call this first. Processes that are forked later share the rate limit. */
struct op_error *journal_open(void);

/** Send @state, such as "READY=1", and @status to any NOTIFY_SOCKET. */
void journal_tell_state(const char *state, const char *status);
#endif
