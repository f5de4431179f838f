/* op_pmu.h: the kernel's sources of events, as sysfs lists them. */
#ifndef OP_PMU_H
#define OP_PMU_H
#include "libutil/op_text.h"

enum {
	OP_MAX_CPUS = 8192,
	OP_PMU_LINE_SIZE = 4096
};

enum op_pmu_reach {
	OP_PMU_EVERYWHERE,
	OP_PMU_CORES, /* one kind of core, of perhaps several */
	OP_PMU_SHARED, /* a socket or device, which one CPU reads for all */
};

struct op_pmu {
	char *name;
	uint32_t type; /* for perf_event_attr */
	enum op_pmu_reach reach;
	struct op_numbers cpus; /* not empty, unless it is everywhere */
};

struct op_pmus {
	struct op_pmu *items; /* by name */
	size_t count, capacity;
	size_t core_kinds; /* above 1 on a hybrid CPU */
};

/** Their directory. Tests point it at a made-up one before op_pmus(). */
extern const char *op_pmu_root;

/** Read at the first call and kept for good. None without sysfs. */
const struct op_pmus *op_pmus(void);
bool op_pmu_has_cpu(const struct op_pmu *pmu, uint32_t cpu);

/** The line in @folder/@file of @pmu. False if @file would lead elsewhere. */
bool op_pmu_read(const struct op_pmu *pmu, const char *folder, const char *file,
		 char line[OP_PMU_LINE_SIZE]);
/** Add the names of the events that sysfs has for @pmu, sorted. */
struct op_error *op_pmu_aliases(const struct op_pmu *pmu, struct op_texts *ret);
#endif
