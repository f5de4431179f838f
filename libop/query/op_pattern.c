#include "libop/query/op_pattern.h"

#include <fnmatch.h>

#include "libop/image/op_elf.h"
#include "libop/image/op_kernel_file.h"
#include "libop/query/op_images.h"

/* Resolves as much of @word as exists: its file may be gone, or be a glob. */
static char *absolute_path(const char *word)
{
	char *whole = realpath(word, NULL);

	if (whole)
		return whole;
	for (size_t end = strlen(word); *word != '*'; end--) {
		if (end && word[end - 1] != '/')
			continue;
		op_auto(free) char *head =
			end ? strndup(word, end) : strdup(".");
		op_auto(free) char *real = head ? realpath(head, NULL) : NULL;

		if (real)
			return op_format("%s/%s", real[1] ? real : "",
					 word + end);
		if (!end)
			break;
	}
	return strdup(word);
}

static struct op_error *identify(struct op_pattern *pattern)
{
	op_auto(elf) struct op_elf *elf = NULL;
	const char *id;

	pattern->is_kernel = op_is_kernel_file(pattern->path);
	if (pattern->is_kernel ||
	    op_failed(op_elf_open_path(pattern->path, &elf)) ||
	    op_failed(op_elf_id(elf, &id)))
		return NULL;
	pattern->id = strdup(id);
	return pattern->id ? NULL : op_error_nomem();
}

struct op_error *op_patterns_add(struct op_patterns *patterns, const char *word)
{
	OP_TRY(op_vector_push(patterns, (struct op_pattern){}));
	struct op_pattern *pattern = &patterns->items[patterns->count - 1];

	pattern->word = strdup(word);
	pattern->path = absolute_path(word);
	if (!pattern->word || !pattern->path)
		return op_error_nomem();
	return identify(pattern);
}

void op_patterns_clear(struct op_patterns *patterns)
{
	op_for_each (pattern, patterns) {
		free(pattern->word);
		free(pattern->path);
		free(pattern->id);
		op_texts_clear(&pattern->accepted);
		op_texts_clear(&pattern->refused);
		op_error_destroy(pattern->refusal);
	}
	op_vector_clear(patterns);
}

static struct op_error *match_kernel(struct op_pattern *pattern, const char *id,
				     const char *release, bool *ret)
{
	const char *build = *id ? id : release;

	*ret = op_texts_contain(&pattern->accepted, build);
	if (*ret || op_texts_contain(&pattern->refused, build))
		return NULL;
	struct op_error *err = op_kernel_file_check(pattern->path, id, release);

	*ret = !err;
	if (err) {
		op_error_destroy(pattern->refusal);
		pattern->refusal = err;
	}
	return op_texts_add(*ret ? &pattern->accepted : &pattern->refused, "%s",
			    build);
}

static bool match_path(const struct op_pattern *pattern,
		       const struct op_image_info *image, const char *path)
{
	/* What is no file lies in no directory, so it goes by its name. */
	if (!op_image_is_file(image) &&
	    !strcmp(pattern->word, op_image_base_name(path)))
		return true;
	return !strcmp(pattern->path, path) || !strcmp(pattern->word, path) ||
	       !fnmatch(pattern->path, path, 0) ||
	       !fnmatch(pattern->word, path, 0);
}

struct op_error *op_patterns_match(struct op_patterns *patterns,
				   const struct op_profile *profile,
				   const struct op_image_info *image, bool *ret)
{
	const char *path = op_profile_text(profile, image->key.path);
	const char *id = op_profile_text(profile, image->key.id);

	*ret = false;
	op_for_each (pattern, patterns) {
		bool match;

		if (pattern->is_kernel && image->key.kind == OP_IMAGE_KERNEL)
			OP_TRY(match_kernel(pattern, id,
					    op_kernel_release(profile),
					    &match));
		else
			match = (pattern->id && !strcmp(pattern->id, id)) ||
				match_path(pattern, image, path);
		*ret |= match;
	}
	return NULL;
}

struct op_error *op_patterns_check(struct op_patterns *patterns)
{
	op_for_each (pattern, patterns)
		if (pattern->refusal && !pattern->accepted.count)
			return op_take(&pattern->refusal);
	return NULL;
}
