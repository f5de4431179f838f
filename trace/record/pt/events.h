/*
 * events.h: the kernel's events behind an instruction trace. Each CPU has one
 * ring for all their records, and an AUX ring if it is traced.
 */
#ifndef TRACE_RECORD_PT_EVENTS_H
#define TRACE_RECORD_PT_EVENTS_H
#include "libop/perf/op_aux_ring.h"
#include "trace/record/pt/plan.h"

/* The others cannot be part of the first, which is disabled now and then. */
enum pt_event_kind {
	PT_TRACE,
	PT_SIDE_BAND, /* tasks, their mappings and their switches */
	PT_KERNEL_CHANGES, /* to its code, whoever makes them */
	PT_EVENT_KINDS
};

struct pt_source {
	int fd;
	enum pt_event_kind kind;
	bool waits_for_exec;
};

struct pt_cpu {
	uint32_t number;
	struct op_ring ring; /* unmapped while it has no source */
	struct op_aux_ring aux;
	OP_VECTOR(struct pt_source) sources;
	size_t ended_sources; /* so many of the first have lost their tasks */
};

/** A zeroed one is closed. */
struct pt_events {
	const struct pt_plan *plan;
	size_t buffer_size;
	bool lacks_memory; /* that it may lock, for buffers of this size */
	struct {
		struct perf_event_attr attr;
		OP_VECTOR(uint64_t) ids;
	} kinds[PT_EVENT_KINDS];
	OP_VECTOR(struct pt_cpu) cpus;
	struct op_numbers pids; /* that were running before */
};

/**
 * Only PT_KERNEL_CHANGES starts enabled. @command is a child that has yet to
 * call exec, or 0. Close @events in any case.
 */
struct op_error *pt_events_open(struct pt_events *events,
				const struct pt_plan *plan, pid_t command);
void pt_events_close(struct pt_events *events);

/** Enable all of @kind, but for those that the command's exec enables. */
void pt_events_start(const struct pt_events *events, enum pt_event_kind kind);
/** Enable or disable its trace. Once that is off, all of it is published. */
void pt_cpu_set_tracing(const struct pt_cpu *cpu, bool on);
#endif
