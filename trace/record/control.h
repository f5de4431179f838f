/*
 * control.h: the files of tracefs, through libtracefs, with errors that carry
 * the kernel's reason. A NULL instance is the top level.
 */
#ifndef TRACE_RECORD_CONTROL_H
#define TRACE_RECORD_CONTROL_H
#include <tracefs.h>

#include "libutil/op_text.h"

OP_DEFINE_DROP(instance, struct tracefs_instance *, tracefs_instance_free)
OP_DEFINE_DROP(name_list, char **, tracefs_list_free)

/**
 * Call this before the rest. Where tracefs is not mounted, it gets a mount in a
 * namespace of its own, which no path leads to and which ends with us.
 */
struct op_error *trace_control_open(void);

bool trace_fs_has(struct tracefs_instance *instance, const char *file);
/** The content of @file, which the caller frees. */
struct op_error *trace_fs_get(struct tracefs_instance *instance,
			      const char *file, char **ret);
/** Add the lines of @file, split at any of @separators, without comments. */
struct op_error *trace_fs_get_list(struct tracefs_instance *instance,
				   const char *file, const char *separators,
				   struct op_texts *list);
/** What trace_fs_put() needs to give the one-line @file its present value. */
struct op_error *trace_fs_get_setting(struct tracefs_instance *instance,
				      const char *file, char **ret);
/** Replace the content of @file. "" empties a list. */
struct op_error *trace_fs_put(struct tracefs_instance *instance,
			      const char *file, const char *value);
/** Add a line to the list in @file. */
struct op_error *trace_fs_add(struct tracefs_instance *instance,
			      const char *file, const char *value);

/** tracefs numbers tasks as the first pid namespace does. */
bool trace_knows_our_pids(void);
/** How many CPUs can have a buffer; they are numbered from 0. */
uint32_t trace_cpu_count(void);

/** One CPU's statistics. */
struct trace_stats {
	char text[512];
	uint64_t waiting, read, lost; /* events */
};

/** All is zero for a CPU that has no buffer. */
struct trace_stats trace_fs_get_stats(struct tracefs_instance *instance,
				      uint32_t cpu);
#endif
