#include "pp/opreport_sides.h"

#include <sys/stat.h>

static bool has_tag(const char *word, const char *tag)
{
	return !strncasecmp(word, tag, strlen(tag));
}

/* Whether it is a word of a specification that can stand for a run. */
static bool names_a_run(const char *word)
{
	return has_tag(word, "time:") || has_tag(word, "session:") ||
	       has_tag(word, "archive:") || has_tag(word, "host:") ||
	       has_tag(word, "label:");
}

static bool can_be_operand(const char *word)
{
	op_auto(spec) struct op_spec spec = {};

	return names_a_run(word) || (!op_failed(op_spec_add(&spec, word)) &&
				     spec.images[OP_TAG_BARE].count);
}

static bool is_brace(const char *word)
{
	return !strcmp(word, "{") || !strcmp(word, "}") || !strcmp(word, "{}");
}

static struct op_error *bad_braces(const char *cause)
{
	return op_error_hint(
		op_error_new(OP_ERROR_USAGE, "%s", cause),
		"write COMMON { OLD } { NEW }, with spaces around each brace");
}

static struct op_error *add_run(struct opreport_sides *sides, enum op_side side,
				struct opreport_run **ret)
{
	OP_TRY(op_vector_push(&sides->runs,
			      (struct opreport_run){ .side = side }));
	*ret = &sides->runs.items[sides->runs.count - 1];
	return NULL;
}

static struct op_error *name_by_words(struct opreport_run *run)
{
	run->name = strdup("{");
	for (size_t i = 0; run->name && i <= run->words.count; i++) {
		op_auto(free) char *start = run->name;

		run->name = op_format(
			"%s %s", start,
			i < run->words.count ? run->words.items[i] : "}");
	}
	return run->name ? NULL : op_error_nomem();
}

static struct op_error *read_brace(struct opreport_sides *sides,
				   const char *word, struct opreport_run **open)
{
	if (*word == '{') {
		if (*open)
			return bad_braces("braces cannot be nested");
		if (sides->runs.count == OP_SIDES)
			return bad_braces("only two profiles can be compared");
		OP_TRY(add_run(sides, sides->runs.count, open));
	}
	if (!strchr(word, '}'))
		return NULL;
	if (!*open)
		return bad_braces("a } has no { before it");
	if ((*open)->side == OP_OLD && !(*open)->words.count)
		return bad_braces("the first braces cannot be empty");
	return name_by_words(op_take(open));
}

static struct op_error *parse_braces(const char *const *words,
				     struct opreport_sides *sides)
{
	struct opreport_run *open = NULL;

	for (; *words; words++)
		OP_TRY(is_brace(*words) ? read_brace(sides, *words, &open) :
					  op_texts_add(open ? &open->words :
							      &sides->common,
						       "%s", *words));
	if (open)
		return bad_braces("a { is not closed");
	return sides->runs.count == OP_SIDES ?
		       NULL :
		       bad_braces("the second braces are missing");
}

static size_t count_operands(const char *const *words)
{
	size_t count = 0;

	for (; *words; words++)
		count += can_be_operand(*words);
	return count;
}

struct op_error *opreport_sides_parse(const char *const *words, bool compare,
				      size_t first,
				      struct opreport_sides *sides)
{
	size_t found = compare ? 0 : OP_SIDES;

	for (size_t i = 0; words[i]; i++)
		if (is_brace(words[i]))
			return parse_braces(words, sides);
	if (compare && count_operands(words + first) < OP_SIDES)
		first = 0;
	for (size_t i = 0; words[i]; i++) {
		if (i < first || found == OP_SIDES || !can_be_operand(words[i]))
			OP_TRY(op_texts_add(&sides->common, "%s", words[i]));
		else if (!(sides->operands[found++] = strdup(words[i])))
			return op_error_nomem();
	}
	if (found == OP_SIDES)
		return NULL;
	return op_error_hint(
		op_error_new(OP_ERROR_USAGE, "--compare needs OLD and NEW"),
		"give two session directories or names, or two comma lists of repeated runs");
}

static bool holds(const char *directory, const char *path, const char *name)
{
	op_auto(free) char *whole = op_format("%s%s%s", directory, path, name);
	struct stat status;

	return whole && !stat(whole, &status) && S_ISDIR(status.st_mode);
}

/* A comma would start another value. */
static struct op_error *add_session(struct opreport_run *run,
				    const char *prefix)
{
	op_auto(vector) struct op_buffer name = {};

	for (const char *at = run->name; at == run->name || at[-1]; at++) {
		if (*at == ',')
			OP_TRY(op_buffer_append(&name, "\\", 1));
		OP_TRY(op_buffer_append(&name, at, 1));
	}
	return op_texts_add(&run->words, "session:%s%s", prefix, name.items);
}

static struct op_error *resolve_directory(struct opreport_run *run)
{
	const char *name = run->name;

	if (holds(name, "/samples", ""))
		run->session_dir = strdup(name);
	else if (holds(name, "/" OP_LOCAL_SESSION_DIR "/samples", ""))
		run->session_dir = op_format("%s/" OP_LOCAL_SESSION_DIR, name);
	else if (holds(name, OP_DEFAULT_SESSION_DIR "/samples", ""))
		return op_texts_add(&run->words, "archive:%s", name);
	else
		return add_session(run, strchr("./", *name) ? "" : "./");
	return run->session_dir ? NULL : op_error_nomem();
}

static struct op_error *resolve(struct opreport_run *run,
				const char *session_dir)
{
	const char *name = run->name;
	bool is_name = !strchr(name, '/') && *name != '.';

	if (names_a_run(name))
		return op_texts_add(&run->words, "%s", name);
	if (is_name && session_dir && holds(session_dir, "/samples/", name)) {
		if (!holds(name, "/samples", ""))
			return add_session(run, "");
		return op_error_hint(
			op_error_new(
				OP_ERROR_USAGE,
				"%s is both a session directory and a session in %s",
				name, session_dir),
			"write ./%s or session:%s", name, name);
	}
	if (holds(name, "", ""))
		return resolve_directory(run);
	if (is_name && !session_dir)
		return add_session(run, "");
	return op_error_hint(
		op_error_new(OP_ERROR_MISSING,
			     "%s is neither a directory nor a session in %s",
			     name, session_dir ?: "the archive"),
		access(name, F_OK) ?
			"create it, and record with operf --session-dir=%s" :
			"if it is a perf.data file, run opimport --session-dir=DIR %s",
		name);
}

struct op_error *opreport_sides_resolve(struct opreport_sides *sides,
					const char *session_dir)
{
	for (int side = 0; side < OP_SIDES && sides->operands[side]; side++) {
		op_auto(texts) struct op_texts names = {};

		OP_TRY(op_texts_split(&names, sides->operands[side]));
		if (!names.count)
			return op_error_new(OP_ERROR_USAGE,
					    "--compare: %s names no run",
					    side == OP_OLD ? "OLD" : "NEW");
		op_for_each (name, &names) {
			struct opreport_run *run;

			OP_TRY(add_run(sides, side, &run));
			run->name = op_take(name);
			if (sides->of_fleet && !names_a_run(run->name))
				return op_error_hint(
					op_error_new(
						OP_ERROR_USAGE,
						"--compare: \"%s\" is no part of a fleet",
						run->name),
					"give a time:, host: or label: word for each side, or several in braces: { host:a,b } { host:c }");
			OP_TRY(resolve(run, session_dir));
		}
	}
	return NULL;
}

const char *opreport_run_word(const struct opreport_run *run, const char *tag)
{
	const char *last = NULL;

	op_for_each (word, &run->words)
		if (has_tag(*word, tag))
			last = *word;
	return last;
}

void opreport_sides_clear(struct opreport_sides *sides)
{
	op_texts_clear(&sides->common);
	op_for_each (run, &sides->runs) {
		free(run->name);
		op_texts_clear(&run->words);
		free(run->session_dir);
	}
	op_vector_clear(&sides->runs);
	for (int side = 0; side < OP_SIDES; side++)
		free(op_take(&sides->operands[side]));
}
