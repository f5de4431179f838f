/* op_groups.h: a selection's samples, divided by the keys of --by. */
#ifndef OP_GROUPS_H
#define OP_GROUPS_H
#include "libop/query/op_group_keys.h"
#include "libop/query/op_report.h"

/** One value of one key. */
struct op_group_value {
	struct {
		uint32_t key; /* its position in the grouping */
		op_string exact, label; /* in the groups' texts */
	} key;
	int64_t number; /* one of those that stand for it */
	double share; /* of all samples */
};

struct op_group {
	struct {
		uint32_t values[OP_MOST_KEYS];
	} key;
	struct op_period period; /* its slice, or all that is covered */
	size_t first_count, count; /* of the profile's counts */
	uint32_t tallies; /* see op_row_tallies() */
	double share;
};

/** A zeroed one is empty. */
struct op_groups {
	struct op_grouping by;
	/* No rows: the columns of the whole selection, and the groups' tallies.
	 */
	struct op_report whole;
	OP_TABLE(struct op_group) list; /* in the order of the report */
	OP_TABLE(struct op_group_value) values;
	struct op_strings texts;
};

/**
 * Fill the empty @groups, which the caller clears also after a failure, and put
 * the counts of @selection in their order. If time is the only key, slices
 * without samples have groups too, and those within a hole share one.
 */
struct op_error *op_groups_find(struct op_selection *selection,
				const struct op_report_options *options,
				const struct op_grouping *by,
				struct op_groups *groups);
void op_groups_clear(struct op_groups *groups);
#define op_drop_groups op_groups_clear

/** The samples of @group alone. It shares all, so is not to be cleared. */
struct op_selection op_group_selection(const struct op_groups *groups,
				       const struct op_group *group);

static inline const struct op_group_value *
op_group_value(const struct op_groups *groups, const struct op_group *group,
	       size_t key)
{
	return &groups->values.items[group->key.values[key]];
}

static inline const char *op_group_label(const struct op_groups *groups,
					 const struct op_group *group,
					 size_t key)
{
	return op_strings_get(&groups->texts,
			      op_group_value(groups, group, key)->key.label);
}

/** Like a path, an id or a time in UTC; "" if the group has none. */
static inline const char *op_group_exact(const struct op_groups *groups,
					 const struct op_group *group,
					 size_t key)
{
	return op_strings_get(&groups->texts,
			      op_group_value(groups, group, key)->key.exact);
}

/** Whether the threshold leaves it. A series in time or of CPUs stays whole. */
bool op_group_is_shown(const struct op_groups *groups,
		       const struct op_group *group);
/** How many CPUs it kept busy, on average; negative if @column cannot tell. */
double op_group_cpus(const struct op_groups *groups,
		     const struct op_group *group, size_t column);
#endif
