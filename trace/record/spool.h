/*
 * spool.h: moving each CPU's pages out of the kernel, without copying them,
 * into a file that has no name. trace.dat wants each CPU's in one piece.
 */
#ifndef TRACE_RECORD_SPOOL_H
#define TRACE_RECORD_SPOOL_H
#include <pthread.h>
#include <semaphore.h>

#include "trace/record/control.h"

struct trace_spools;

struct trace_spool {
	struct trace_spools *all;
	int source, pipe[2], file;
	uint64_t size; /* of what is in the file */
	struct trace_stats stats; /* once it has been drained */
	pthread_t thread;
	pid_t tid; /* 0 without a thread */
};

/** A zeroed one is empty. */
struct trace_spools {
	OP_VECTOR(struct trace_spool) cpus;
	struct tracefs_instance *buffer;
	uint32_t page_size;
	int stop; /* an eventfd, while there are threads */
	sem_t started;
	_Atomic int failure; /* the errno that ended the recording, or 0 */
};

/** Make the files beside @output. */
struct op_error *trace_spools_open(struct trace_spools *spools,
				   struct tracefs_instance *buffer,
				   const char *output);
/** Start a thread for each CPU that is online. */
struct op_error *trace_spools_follow(struct trace_spools *spools);
/**
 * End the threads, take what is left, and let go of the kernel's files. If
 * tracing is still on, this takes no more than a buffer's worth.
 */
void trace_spools_drain(struct trace_spools *spools);
void trace_spools_close(struct trace_spools *spools);
#define op_drop_trace_spools trace_spools_close
#endif
