#include "libop/query/op_spec.h"

#include <string.h>
#include <unistd.h>

#include "libutil/op_nearest.h"

static const char *const text_tags[OP_TEXT_TAGS] = {
	[OP_TAG_SESSION] = "session:",
	[OP_TAG_SESSION_EXCLUDE] = "session-exclude:",
	[OP_TAG_EVENT] = "event:",
	[OP_TAG_COMM] = "comm:",
	[OP_TAG_CGROUP] = "cgroup:",
	[OP_TAG_CONTAINER] = "container:",
	[OP_TAG_HOST] = "host:",
};

static const char *const number_tags[OP_NUMBER_TAGS] = {
	[OP_TAG_COUNT] = "count:", [OP_TAG_UNIT_MASK] = "unit-mask:",
	[OP_TAG_CPU] = "cpu:",	   [OP_TAG_TGID] = "tgid:",
	[OP_TAG_TID] = "tid:",
};

static const char *const image_tags[OP_TAG_BARE] = {
	[OP_TAG_IMAGE] = "image:",
	[OP_TAG_LIB_IMAGE] = "lib-image:",
	[OP_TAG_IMAGE_EXCLUDE] = "image-exclude:",
};

static const char *const other_tags[] = { "archive:", "time:", "label:",
					  "pid:" };

static struct op_error *missing_value(const char *word)
{
	return op_error_new(OP_ERROR_USAGE, "%s needs a value after its colon",
			    word);
}

static struct op_error *split_values(const char *word, struct op_texts *values)
{
	op_texts_clear(values);
	OP_TRY(op_texts_split(values, strchr(word, ':') + 1));
	return values->count ? NULL : missing_value(word);
}

static struct op_error *add_range(struct op_values *numbers, const char *range)
{
	op_auto(vector) struct op_numbers members = {};

	OP_TRY(op_parse_ranges(range, OP_PID_LIMIT, &members));
	op_for_each (member, &members)
		OP_TRY(op_vector_push(numbers, (uint64_t)*member));
	return NULL;
}

static struct op_error *add_numbers(struct op_values *numbers,
				    const char *value)
{
	bool hex = !strncasecmp(value, "0x", 2);
	uint64_t number;

	if (op_parse_number(value, hex ? 16 : 10, &number))
		return op_vector_push(numbers, number);
	if (*value != '-' && strchr(value, '-'))
		return add_range(numbers, value);
	return op_error_hint(
		op_error_new(OP_ERROR_USAGE, "\"%s\" is not a number", value),
		"give numbers with commas between them, or all");
}

static struct op_error *set_numbers(struct op_values *numbers, const char *word)
{
	op_auto(texts) struct op_texts values = {};

	OP_TRY(split_values(word, &values));
	numbers->count = 0;
	if (op_texts_contain(&values, "all"))
		return NULL;
	op_for_each (value, &values) {
		struct op_error *err = add_numbers(numbers, *value);

		if (!err && numbers->count > OP_MOST_LISTED)
			err = op_error_new(OP_ERROR_USAGE,
					   "give at most %d numbers",
					   OP_MOST_LISTED);
		if (err)
			return op_error_wrap(err, "%s", word);
	}
	return NULL;
}

static struct op_error *set_images(struct op_patterns *patterns,
				   const char *word)
{
	op_auto(texts) struct op_texts values = {};

	OP_TRY(split_values(word, &values));
	op_patterns_clear(patterns);
	op_for_each (value, &values)
		OP_TRY(op_patterns_add(patterns, *value));
	return NULL;
}

static struct op_error *set_archive(struct op_spec *spec, const char *word)
{
	const char *path = strchr(word, ':') + 1;

	if (!*path)
		return missing_value(word);
	free(spec->archive);
	spec->archive = strdup(path);
	return spec->archive ? NULL : op_error_nomem();
}

static struct op_error *set_time(struct op_spec *spec, const char *word)
{
	const char *text = strchr(word, ':') + 1;

	if (!text[strspn(text, " \t")])
		return missing_value(word);
	struct op_error *err = op_parse_time_range(text, &spec->time);

	spec->has_time |= !err;
	return err ? op_error_wrap(err, "%s", word) : NULL;
}

static struct op_error *find_label(struct op_spec *spec, const char *key,
				   size_t length, struct op_label_choice **ret)
{
	op_for_each (label, &spec->labels)
		if (!strncmp(label->key, key, length) && !label->key[length]) {
			*ret = label;
			return NULL;
		}
	OP_TRY(op_vector_reserve(&spec->labels, 1));
	*ret = &spec->labels.items[spec->labels.count];
	**ret = (struct op_label_choice){ .key = strndup(key, length) };
	if (!(*ret)->key)
		return op_error_nomem();
	spec->labels.count++;
	return NULL;
}

/* With nothing after the "=", it chooses the hosts without that label. */
static struct op_error *set_label(struct op_spec *spec, const char *word)
{
	const char *key = strchr(word, ':') + 1, *equals = strchr(key, '=');
	struct op_label_choice *label;

	if (!equals || equals == key)
		return op_error_new(OP_ERROR_USAGE,
				    "%s: write it like label:service=api",
				    word);
	OP_TRY(find_label(spec, key, equals - key, &label));
	op_texts_clear(&label->globs);
	OP_TRY(op_texts_split(&label->globs, equals + 1));
	return label->globs.count ? NULL :
				    op_texts_add(&label->globs, "%s", "");
}

static bool has_tag(const char *word, const char *tag)
{
	return !strncasecmp(word, tag, strlen(tag));
}

static struct op_error *consider_tags(struct op_nearest *nearest,
				      const char *word, size_t length,
				      const char *const *tags, size_t count)
{
	for (size_t i = 0; i < count; i++)
		OP_TRY(op_nearest_consider(
			nearest, tags[i],
			op_edit_distance(word, length, tags[i],
					 strlen(tags[i]) - 1)));
	return NULL;
}

/* Taken for one more image, it would quietly choose nothing. */
static struct op_error *refuse_misspelt_tag(const char *word)
{
	size_t length = strcspn(word, ":/*?[");

	if (word[length] != ':' || !access(word, F_OK))
		return NULL;
	op_auto(nearest) struct op_nearest nearest = op_nearest_begin(length);

	OP_TRY(consider_tags(&nearest, word, length, other_tags,
			     OP_COUNT_OF(other_tags)));
	OP_TRY(consider_tags(&nearest, word, length, text_tags,
			     OP_COUNT_OF(text_tags)));
	OP_TRY(consider_tags(&nearest, word, length, number_tags,
			     OP_COUNT_OF(number_tags)));
	OP_TRY(consider_tags(&nearest, word, length, image_tags,
			     OP_COUNT_OF(image_tags)));
	if (!nearest.names.count)
		return NULL;
	return op_nearest_hint(
		op_error_new(OP_ERROR_USAGE, "%s has an unknown tag", word),
		&nearest, "opreport(1) lists the tags");
}

struct op_error *op_spec_add(struct op_spec *spec, const char *word)
{
	if (op_texts_contain(&spec->words, word))
		return op_error_new(OP_ERROR_USAGE,
				    "\"%s\" is in the specification twice",
				    word);
	OP_TRY(op_texts_add(&spec->words, "%s", word));
	if (has_tag(word, "archive:"))
		return set_archive(spec, word);
	if (has_tag(word, "time:"))
		return set_time(spec, word);
	if (has_tag(word, "label:"))
		return set_label(spec, word);
	if (has_tag(word, "pid:")) /* as in the recorders' --pid */
		return set_numbers(&spec->numbers[OP_TAG_TGID], word);
	for (size_t tag = 0; tag < OP_COUNT_OF(text_tags); tag++)
		if (has_tag(word, text_tags[tag]))
			return split_values(word, &spec->texts[tag]);
	for (size_t tag = 0; tag < OP_COUNT_OF(number_tags); tag++)
		if (has_tag(word, number_tags[tag]))
			return set_numbers(&spec->numbers[tag], word);
	for (size_t tag = 0; tag < OP_COUNT_OF(image_tags); tag++)
		if (has_tag(word, image_tags[tag]))
			return set_images(&spec->images[tag], word);
	OP_TRY(refuse_misspelt_tag(word));
	return op_patterns_add(&spec->images[OP_TAG_BARE], word);
}

void op_spec_clear(struct op_spec *spec)
{
	op_texts_clear(&spec->words);
	free(op_take(&spec->archive));
	spec->has_time = false;
	spec->time = (struct op_time_range){};
	for (size_t tag = 0; tag < OP_TEXT_TAGS; tag++)
		op_texts_clear(&spec->texts[tag]);
	for (size_t tag = 0; tag < OP_NUMBER_TAGS; tag++)
		op_vector_clear(&spec->numbers[tag]);
	for (size_t tag = 0; tag < OP_IMAGE_TAGS; tag++)
		op_patterns_clear(&spec->images[tag]);
	op_for_each (label, &spec->labels) {
		free(label->key);
		op_texts_clear(&label->globs);
	}
	op_vector_clear(&spec->labels);
}
