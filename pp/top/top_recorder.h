/*
 * top_recorder.h: a recording in processes of its own, whose flushes come over
 * a socket and never reach a disk. It ends with the caller, however that ends.
 */
#ifndef TOP_RECORDER_H
#define TOP_RECORDER_H
#include "libop/collect/op_recording.h"

struct top_recorder {
	pid_t keeper; /* or 0 */
	int socket; /* for top_receive(); -1 if there is none */
};

/** Start to record as @options say, with a flush every @interval. */
struct op_error *top_recorder_start(struct op_recording_options *options,
				    int64_t interval, struct top_recorder *ret);
/** End the recording and its command, and wait until they are gone. */
void top_recorder_stop(struct top_recorder *recorder);
#endif
