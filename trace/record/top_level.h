/*
 * top_level.h: borrowing the top level of tracefs. How to undo each change is
 * noted first, in the buffer of an instance that serves as a journal. So the
 * notes outlive any process, and are found from any container.
 */
#ifndef TRACE_RECORD_TOP_LEVEL_H
#define TRACE_RECORD_TOP_LEVEL_H
#include "trace/record/control.h"
#include "trace/record/plan.h"

/** Fails with OP_ERROR_BUSY if someone traces there, or has left a trace. */
struct op_error *trace_top_check_idle(void);
/** Make the new instance @journal fit for notes. */
struct op_error *trace_top_begin(struct tracefs_instance *journal);
/** Call this before @step is taken. */
struct op_error *trace_top_note(struct tracefs_instance *journal,
				const struct trace_step *step);
/** Undo all, last first. After a failure it may be called again. */
struct op_error *trace_top_restore(struct tracefs_instance *journal);
#endif
