#include "events/op_pmu.h"

#include <string.h>

#include "libutil/op_file.h"

const char *op_pmu_root = "/sys/bus/event_source/devices";

bool op_pmu_read(const struct op_pmu *pmu, const char *folder, const char *file,
		 char line[OP_PMU_LINE_SIZE])
{
	op_auto(free) char *path =
		op_format("%s/%s/%s/%s", op_pmu_root, pmu->name, folder, file);

	return path && *file && *file != '.' && !strchr(file, '/') &&
	       op_read_line(path, line, OP_PMU_LINE_SIZE);
}

/* Names with a dot, such as energy-pkg.unit, only describe another entry. */
static int has_no_dot(const struct dirent *entry)
{
	return !strchr(entry->d_name, '.');
}

static int is_not_hidden(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

static struct op_error *list_directory(const char *path,
				       int (*wanted)(const struct dirent *),
				       struct op_texts *names)
{
	op_auto(free) struct dirent **entries = NULL;
	int count = scandir(path, &entries, wanted, versionsort);
	struct op_error *err = NULL;

	for (int i = 0; i < count; i++) {
		if (!err)
			err = op_texts_add(names, "%s", entries[i]->d_name);
		free(entries[i]);
	}
	return err;
}

struct op_error *op_pmu_aliases(const struct op_pmu *pmu, struct op_texts *ret)
{
	op_auto(free) char *path =
		op_format("%s/%s/events", op_pmu_root, pmu->name);

	return path ? list_directory(path, has_no_dot, ret) : op_error_nomem();
}

/* False if it is unreadable, or if all its CPUs are offline. */
static bool describe(struct op_pmu *pmu)
{
	char line[OP_PMU_LINE_SIZE];
	uint64_t type;

	if (!op_pmu_read(pmu, ".", "type", line) ||
	    !op_parse_number(line, 10, &type))
		return false;
	pmu->type = type;
	if (op_pmu_read(pmu, ".", "cpus", line))
		pmu->reach = OP_PMU_CORES;
	else if (op_pmu_read(pmu, ".", "cpumask", line))
		pmu->reach = OP_PMU_SHARED;
	else
		return true;
	return !op_failed(op_parse_ranges(line, OP_MAX_CPUS, &pmu->cpus)) &&
	       pmu->cpus.count;
}

const struct op_pmus *op_pmus(void)
{
	static struct op_pmus pmus;
	op_auto(texts) struct op_texts names = { 0 };

	if (pmus.count ||
	    op_failed(list_directory(op_pmu_root, is_not_hidden, &names)))
		return &pmus;
	op_for_each (name, &names) {
		struct op_pmu pmu = { .name = *name };

		if (!describe(&pmu) || op_failed(op_vector_push(&pmus, pmu))) {
			op_vector_clear(&pmu.cpus);
			continue;
		}
		*name = NULL;
		pmus.core_kinds += pmu.reach == OP_PMU_CORES;
	}
	return &pmus;
}

bool op_pmu_has_cpu(const struct op_pmu *pmu, uint32_t cpu)
{
	return pmu->reach == OP_PMU_EVERYWHERE ||
	       op_numbers_contain(&pmu->cpus, cpu);
}
