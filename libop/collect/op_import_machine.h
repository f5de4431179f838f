/* op_import_machine.h: the machine of a recording, in the place of this one. */
#ifndef OP_IMPORT_MACHINE_H
#define OP_IMPORT_MACHINE_H
#include "libop/collect/op_import_files.h"
#include "libop/collect/op_import_kernel.h"
#include "libop/unwind/op_cpu.h"

struct op_import_machine {
	struct op_origin origin;
	struct op_import_kernel kernel;
	struct op_path_statuses statuses;
	struct op_past past; /* for the collector */
	struct op_cpu arm;
};

/** @machine must not move, and the others must outlive it. */
void op_import_machine_init(struct op_import_machine *machine,
			    struct op_perf_data *data,
			    const struct op_search *search);
/** Once its origin is settled, fill in its CPUs and what the run says of it. */
struct op_error *op_import_machine_describe(struct op_import_machine *machine,
					    struct op_profile *profile);
void op_import_machine_clear(struct op_import_machine *machine);
#endif
