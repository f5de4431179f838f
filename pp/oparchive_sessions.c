/* The archive's sessions. A selection has scaled weights, so none is stored. */
#include "libop/db/op_session_copy.h"
#include "libop/query/op_filter.h"
#include "libutil/op_copy.h"
#include "libutil/op_progress.h"
#include "pp/oparchive.h"

struct sifting {
	struct op_query *query;
	struct op_session_copy *copy;
	struct op_progress progress;
	uint64_t samples; /* that were read */
};

static bool chooses_samples(const struct op_query *query)
{
	op_for_each (word, &query->spec.words)
		if (!op_starts_with(*word, "archive:") &&
		    !op_starts_with(*word, "session:") &&
		    !op_starts_with(*word, "session-exclude:"))
			return true;
	return query->exclude_dependent;
}

static struct op_error *sift(void *context, struct op_profile *segment)
{
	struct sifting *sifting = context;
	struct op_query *query = sifting->query;

	op_for_each (count, &segment->counts)
		sifting->samples += count->samples;
	op_progress_update(&sifting->progress, sifting->samples);
	OP_TRY(op_filter(&query->spec, query->exclude_dependent, segment));
	return op_session_copy_add(sifting->copy, segment);
}

static struct op_error *copy_chosen(struct op_session_copy *copy,
				    const char *path, struct op_query *query,
				    const struct op_selection *selection)
{
	struct sifting sifting = { query, copy,
				   op_progress_begin(
					   "Copying samples",
					   selection->session_samples),
				   0 };
	struct op_session_reader reader = { .visit = sift,
					    .context = &sifting };
	struct op_session_summary summary;

	if (op_query_limits_time(query))
		reader.period = selection->coverage.asked;
	struct op_error *err = op_session_read(path, &reader, &summary);

	op_progress_end(&sifting.progress);
	return err;
}

static struct op_error *copy_session(struct archive *archive, const char *path,
				     struct op_query *query,
				     const struct op_selection *selection)
{
	op_auto(free) char *place = op_format(
		OP_DEFAULT_SESSION_DIR "/samples/%s/", basename(path));
	op_auto(fd) int dir = -1;

	if (!place)
		return op_error_nomem();
	OP_TRY(op_tree_make_parent(archive->top, place, &dir));
	op_auto(session_copy) struct op_session_copy copy = { .dir = dir };

	OP_TRY(chooses_samples(query) ?
		       copy_chosen(&copy, path, query, selection) :
		       op_session_copy_all(&copy, path));
	/* A recorder writes no other. */
	if (!strcmp(basename(path), OP_CURRENT_SESSION))
		op_for_each (run, &selection->live_runs)
			OP_TRY(op_session_copy_end_run(
				&copy, &selection->profile, *run));
	return op_session_copy_commit(&copy);
}

static struct op_error *require_distinct_names(const struct op_texts *sessions)
{
	op_for_each (path, sessions)
		for (char **other = sessions->items; other < path; other++)
			if (!strcmp(basename(*path), basename(*other)))
				return op_error_hint(
					op_error_new(
						OP_ERROR_USAGE,
						"the sessions %s and %s have the same name",
						*other, *path),
					"make an archive of each");
	return NULL;
}

struct op_error *archive_sessions(struct archive *archive,
				  struct op_query *query,
				  const struct op_selection *selection)
{
	OP_TRY(require_distinct_names(&selection->sessions));
	op_for_each (path, &selection->sessions) {
		if (archive->top < 0) {
			op_write_printable(stdout, *path);
			putchar('\n');
			continue;
		}
		struct op_error *err =
			copy_session(archive, *path, query, selection);

		if (err)
			return op_error_wrap(err, "copying %s", *path);
	}
	return NULL;
}
