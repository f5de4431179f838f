/* guard.h: calling libtraceevent on input that it trusts and we cannot. */
#ifndef TRACE_REPORT_GUARD_H
#define TRACE_REPORT_GUARD_H
#include <stdbool.h>

/**
 * Run @work, and return false if it faulted. The library divides by fields and
 * reads as far as lengths in them say, so one damaged event would otherwise
 * cost the rest of the report. What @work had allocated is lost.
 */
bool trace_guarded(void (*work)(void *context), void *context);
#endif
