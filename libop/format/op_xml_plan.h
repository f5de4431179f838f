/*
 * op_xml_plan.h: a report's rows and columns, rearranged as OProfile's XML
 * nests them. Threads become elements there, and other columns classes.
 */
#ifndef OP_XML_PLAN_H
#define OP_XML_PLAN_H
#include "libop/format/op_writers.h"

struct op_xml_class {
	struct {
		uint32_t cpu, event;
	} key;
};

/** If threads were not separated, there is one with both ids OP_NONE. */
struct op_xml_thread {
	struct {
		uint32_t tgid, tid;
	} key;
};

/** A row in one thread: a symbol element. */
struct op_xml_entry {
	const struct op_row *row;
	uint32_t thread;
};

/** A zeroed one is empty. */
struct op_xml_plan {
	const struct op_report *report;
	OP_TABLE(struct op_xml_class) classes;
	OP_TABLE(struct op_xml_thread) threads;
	struct op_numbers
		events; /* that have columns; the position is the id */
	uint32_t *columns; /* for each thread, that of each class or OP_NONE */
	/*
	 * By process, application (the busiest first), thread, image (the
	 * application's own first) and row.
	 */
	OP_VECTOR(struct op_xml_entry) entries;
	bool by_thread;
};

/** The caller clears @plan, also after a failure. */
struct op_error *op_xml_plan_build(const struct op_view *view,
				   struct op_xml_plan *plan);
void op_xml_plan_clear(struct op_xml_plan *plan);
#define op_drop_xml_plan op_xml_plan_clear

/** What @tallies, one a column, hold for @thread and the class @number. */
static inline uint64_t op_xml_samples(const struct op_xml_plan *plan,
				      const struct op_tally *tallies,
				      uint32_t thread, size_t number)
{
	uint32_t column = plan->columns[thread * plan->classes.count + number];

	return column == OP_NONE ? 0 : tallies[column].samples;
}

bool op_xml_has_samples(const struct op_xml_plan *plan,
			const struct op_tally *tallies, uint32_t thread);
/** The position of @event in the plan's. */
uint32_t op_xml_event_id(const struct op_xml_plan *plan, uint32_t event);
#endif
