/* recording_options.h: the options that operf and oprofiled share. */
#ifndef RECORDING_OPTIONS_H
#define RECORDING_OPTIONS_H
#include "libop/collect/op_recording.h"
#include "libutil/op_cli.h"

/** As popt stores them. */
struct recording_arguments {
	char **events, **debug_dirs;
	char *frequency, *vmlinux, *cgroup, *session_dir, *group, *unwind;
};

extern struct recording_arguments recording_arguments;
extern struct poptOption recording_option_table[];

/** Check the shared options, and put them into @options. */
struct op_error *
apply_recording_arguments(uint32_t default_frequency,
			  struct op_recording_options *options);
#endif
