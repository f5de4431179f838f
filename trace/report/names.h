/* names.h: the names that a trace.dat has for tasks and kernel addresses. */
#ifndef TRACE_REPORT_NAMES_H
#define TRACE_REPORT_NAMES_H
#include "libutil/op_sort.h"
#include "libutil/op_table.h"
#include "trace/report/event.h"

struct trace_task_name {
	int32_t key;
	char name[32];
};

/** A zeroed one is empty. */
struct trace_tasks {
	OP_TABLE(struct trace_task_name) names;
};

/** Forget all but the "TID NAME" lines of @cmdlines, which may be NULL. */
struct op_error *trace_tasks_reset(struct trace_tasks *tasks,
				   const char *cmdlines);
/** Name @tid unless it has a name. */
struct op_error *trace_tasks_learn(struct trace_tasks *tasks, int32_t tid,
				   struct trace_bytes name);
/** "<idle>" for 0 and "<...>" if unknown. Valid until a name is learnt. */
const char *trace_task_name(struct trace_tasks *tasks, int32_t tid);

struct trace_symbol {
	const char *name; /* NULL if there is none */
	uint64_t start;
};

struct trace_unnamed {
	uint64_t key;
	char *name;
};

/** Zeroed but for kallsyms, which is taken apart in place at first use. */
struct trace_symbols {
	char *kallsyms;
	bool indexed;
	OP_VECTOR(struct op_sort_entry) entries;
	OP_TABLE(struct trace_unnamed) unnamed;
	struct {
		uint64_t address;
		struct trace_symbol symbol;
	} recent[4096];
};

struct trace_symbol trace_symbol_at(struct trace_symbols *symbols,
				    uint64_t address);
/** The symbol's name, or else the address in hex; it lives as @symbols does. */
const char *trace_function_name(struct trace_symbols *symbols,
				uint64_t address);
void trace_symbols_clear(struct trace_symbols *symbols);

struct trace_string {
	uint64_t key;
	struct trace_bytes text;
};

/** The kernel's constant strings, which events point to. */
struct trace_strings {
	OP_TABLE(struct trace_string) table;
};

/** It borrows @printk, a copy of printk_formats, which may be NULL. */
struct op_error *trace_strings_read(struct trace_strings *strings,
				    const char *printk);
/** Its data is NULL if there is none. */
struct trace_bytes trace_string_at(struct trace_strings *strings,
				   uint64_t address);
#endif
