#include "libop/query/op_group_keys.h"

#include <inttypes.h>

#include "libop/query/op_cgroup_names.h"
#include "libop/query/op_health.h"
#include "libutil/op_choice.h"

#define UNKNOWN "[unknown]"

enum {
	SLICES = 60
};

static const struct op_task *task_of(const struct op_profile *profile,
				     const struct op_count *count)
{
	return &profile->tasks.items[count->key.task];
}

static int64_t comm_of(const struct op_profile *profile,
		       const struct op_count *count)
{
	return task_of(profile, count)->key.comm;
}

static int64_t cgroup_of(const struct op_profile *profile,
			 const struct op_count *count)
{
	return task_of(profile, count)->key.cgroup;
}

static int64_t tgid_of(const struct op_profile *profile,
		       const struct op_count *count)
{
	return task_of(profile, count)->key.tgid;
}

static int64_t tid_of(const struct op_profile *profile,
		      const struct op_count *count)
{
	return task_of(profile, count)->key.tid;
}

static int64_t host_of(const struct op_profile *profile,
		       const struct op_count *count)
{
	return profile->runs.items[task_of(profile, count)->key.run].host;
}

static int64_t cpu_of(const struct op_profile *profile,
		      const struct op_count *count)
{
	(void)profile;
	return count->key.cpu;
}

static int64_t time_of(const struct op_profile *profile,
		       const struct op_count *count)
{
	(void)profile;
	return count->key.time;
}

static struct op_key_value no_value(const char *label)
{
	return (struct op_key_value){ strdup(""), strdup(label) };
}

static struct op_key_value describe_name(const struct op_profile *profile,
					 int64_t number)
{
	const char *name = op_profile_text(profile, number);

	return (struct op_key_value){ strdup(name),
				      strdup(*name ? name : UNKNOWN) };
}

static struct op_key_value describe_label(const struct op_profile *profile,
					  int64_t number)
{
	const char *label = op_profile_text(profile, number);

	if (!*label)
		return no_value("[no label]");
	return (struct op_key_value){ strdup(strchr(label, '=') + 1),
				      strdup(label) };
}

static struct op_key_value describe_part(struct op_path_part part,
					 const char *lack)
{
	if (!part.length)
		return no_value(lack);
	return (struct op_key_value){ strndup(part.text, part.length),
				      op_cgroup_readable(part) };
}

static struct op_key_value describe_cgroup(const struct op_profile *profile,
					   int64_t number)
{
	return describe_part(op_whole_path(op_profile_text(profile, number)),
			     UNKNOWN);
}

static struct op_key_value describe_unit(const struct op_profile *profile,
					 int64_t number)
{
	return describe_part(op_cgroup_unit(op_profile_text(profile, number)),
			     number ? "[no unit]" : UNKNOWN);
}

static struct op_key_value describe_container(const struct op_profile *profile,
					      int64_t number)
{
	struct op_container container =
		op_cgroup_container(op_profile_text(profile, number));

	if (!container.id.length)
		return no_value(number ? "[no container]" : UNKNOWN);
	return (struct op_key_value){ op_format("%s/%.*s", container.runtime,
						container.id.length,
						container.id.text),
				      op_container_label(container) };
}

static struct op_key_value describe_id(const struct op_profile *profile,
				       const char *name, uint32_t dimension,
				       int64_t number)
{
	/* A task is still sampled after it has given up its ids. */
	if (number == OP_NONE)
		return no_value(profile->merged_away & dimension ?
					"[rolled up]" :
					"[exited]");
	return (struct op_key_value){ op_format("%" PRId64, number),
				      op_format("%s:%" PRId64, name, number) };
}

static struct op_key_value describe_tgid(const struct op_profile *profile,
					 int64_t number)
{
	return describe_id(profile, "tgid", OP_DIMENSION_TGID, number);
}

static struct op_key_value describe_tid(const struct op_profile *profile,
					int64_t number)
{
	return describe_id(profile, "tid", OP_DIMENSION_TID, number);
}

static struct op_key_value describe_cpu(const struct op_profile *profile,
					int64_t number)
{
	return describe_id(profile, "cpu", OP_DIMENSION_CPU, number);
}

/* Slices are told apart by their texts, also within one second. */
static char *with_fraction(const char *text, int64_t time)
{
	const int whole = sizeof("2027-01-02 03:12:00") - 1;
	int fraction = (int)(time % OP_SECOND / OP_MILLISECOND);

	if (fraction <= 0 || strlen(text) < (size_t)whole)
		return strdup(text);
	return op_format("%.*s.%03d%s", whole, text, fraction, text + whole);
}

static struct op_key_value describe_time(const struct op_profile *profile,
					 int64_t number)
{
	char text[OP_TIME_TEXT_SIZE];

	(void)profile;
	return (struct op_key_value){
		with_fraction(op_time_text(number, text), number),
		with_fraction(op_instant_text(number).text, number)
	};
}

static struct op_error *prepare_time(const char *step, struct op_query *query)
{
	query->slices = SLICES;
	if (!step)
		return NULL;
	OP_TRY(op_parse_duration(step, &query->step));
	return query->step ? NULL :
			     op_error_new(OP_ERROR_USAGE,
					  "a step must be more than 0");
}

static struct op_error *prepare_label(const char *key, struct op_query *query)
{
	if (!key || !*key || strchr(key, '='))
		return op_error_new(OP_ERROR_USAGE,
				    "label needs a key, as in label:service");
	if (op_texts_contain(&query->label_keys, key))
		return op_error_new(OP_ERROR_USAGE, "label:%s is given twice",
				    key);
	return op_texts_add(&query->label_keys, "%s", key);
}

/* In the order of the query's label_keys. */
static const struct op_group_key label_keys[OP_MOST_KEYS] = {
	{ "label", "by_label", 0, false, NULL, describe_label, prepare_label },
	{ "label2", "by_label2", 0, false, NULL, describe_label,
	  prepare_label },
	{ "label3", "by_label3", 0, false, NULL, describe_label,
	  prepare_label },
	{ "label4", "by_label4", 0, false, NULL, describe_label,
	  prepare_label },
};

static const struct op_group_key keys[] = {
	{ "comm", "by_comm", OP_DIMENSION_COMM, false, comm_of, describe_name,
	  NULL },
	{ "tgid", "by_tgid", OP_DIMENSION_TGID, false, tgid_of, describe_tgid,
	  NULL },
	{ "tid", "by_tid", OP_DIMENSION_TID, false, tid_of, describe_tid,
	  NULL },
	{ "cgroup", "by_cgroup", OP_DIMENSION_CGROUP, false, cgroup_of,
	  describe_cgroup, NULL },
	{ "unit", "by_unit", OP_DIMENSION_CGROUP, false, cgroup_of,
	  describe_unit, NULL },
	{ "container", "by_container", OP_DIMENSION_CGROUP, false, cgroup_of,
	  describe_container, NULL },
	{ "cpu", "by_cpu", OP_DIMENSION_CPU, true, cpu_of, describe_cpu, NULL },
	{ "time", "by_time", OP_DIMENSION_TIME, true, time_of, describe_time,
	  prepare_time },
	{ "host", "by_host", 0, false, host_of, describe_name, NULL },
	{ .name = "label:KEY" }, /* for the list of choices */
	{},
};

static struct op_error *find_key(const char *name,
				 const struct op_group_key **ret)
{
	size_t at;

	/* As optop calls them. */
	if (!strcasecmp(name, "process"))
		name = "tgid";
	else if (!strcasecmp(name, "thread"))
		name = "tid";
	OP_TRY(op_choose("key", name, keys, &at));
	*ret = &keys[at];
	return NULL;
}

static struct op_error *add_key(char *word, struct op_query *query,
				struct op_grouping *grouping)
{
	const char *name = strsep(&word, ":");
	const struct op_group_key *key = &label_keys[query->label_keys.count];

	name += strspn(name, " ");
	if (strcasecmp(name, label_keys->name) != 0)
		OP_TRY(find_key(name, &key));
	for (size_t i = 0; i < grouping->count; i++)
		if (grouping->keys[i] == key)
			return op_error_new(OP_ERROR_USAGE, "%s is given twice",
					    key->name);
	if (word && !key->prepare)
		return op_error_hint(
			op_error_new(OP_ERROR_USAGE,
				     "%s takes nothing after a colon", name),
			"to choose samples, give %s:%s as a word of its own",
			name, word);
	grouping->keys[grouping->count++] = key;
	query->keep |= key->dimension;
	query->dispensable &= ~key->dimension;
	query->by_host |= key->number == host_of;
	return key->prepare ? key->prepare(word, query) : NULL;
}

struct op_error *op_grouping_parse(const char *list, struct op_query *query,
				   struct op_grouping *grouping)
{
	op_auto(texts) struct op_texts words = {};

	OP_TRY(op_texts_split(&words, list));
	if (!words.count || words.count > OP_MOST_KEYS)
		return op_error_new(OP_ERROR_USAGE, "give from 1 to %d keys",
				    OP_MOST_KEYS);
	op_for_each (word, &words)
		OP_TRY(add_key(*word, query, grouping));
	return NULL;
}

int64_t op_group_number(const struct op_group_key *key,
			const struct op_selection *selection,
			const struct op_count *count)
{
	if (key->number)
		return key->number(&selection->profile, count);
	size_t run = task_of(&selection->profile, count)->key.run;

	return selection->labels
		.items[run * selection->labels_per_run + (key - label_keys)];
}

int op_grouping_find(const struct op_grouping *grouping, uint32_t dimension)
{
	for (size_t i = 0; i < grouping->count; i++)
		if (grouping->keys[i]->dimension == dimension)
			return (int)i;
	return -1;
}
