/* optop: where time goes, on a screen: as it happens, or in a stored session.
 */
#include <locale.h>
#include <malloc.h>
#include <poll.h>

#include "libop/image/op_debuginfod.h"
#include "libutil/op_time.h"
#include "pp/top/top_browser.h"
#include "pp/top/top_options.h"
#include "pp/top/top_terminal.h"

static const int64_t check_interval = 500 * OP_MILLISECOND;

static struct op_error *take_keys(struct top_browser *browser)
{
	for (int key; !browser->is_done && (key = getch()) != ERR;)
		OP_TRY(top_browser_key(browser, key));
	return NULL;
}

static struct op_error *check_feed(struct top_browser *browser)
{
	struct top_feed *feed = browser->feed;
	bool preferred = feed->prefers_everything;

	OP_TRY(feed->check(feed));
	if (feed->prefers_everything && !preferred && !browser->is_paused)
		browser->needs_read = browser->request.everything = true;
	return NULL;
}

/* Some pages take a while: debug files may even have to be fetched. */
static struct op_error *update(struct top_browser *browser)
{
	if (browser->needs_read ||
	    (browser->needs_rows && !top_shown(browser)->rows.list.count))
		top_draw_status("Reading...");
	return top_browser_update(browser);
}

static struct op_error *converse(struct top_browser *browser)
{
	int64_t next_check = op_now(CLOCK_MONOTONIC) + check_interval;

	browser->width = COLS;
	while (!browser->is_done) {
		struct pollfd watched[] = { { STDIN_FILENO, POLLIN, 0 },
					    { browser->feed->fd, POLLIN, 0 } };

		OP_TRY(update(browser));
		top_browser_draw(browser);
		int64_t left = OP_MAX(next_check - op_now(CLOCK_MONOTONIC), 0);

		poll(watched, OP_COUNT_OF(watched),
		     (int)(left / OP_MILLISECOND) + 1);
		if (watched[0].revents & (POLLHUP | POLLERR | POLLNVAL))
			break;
		OP_TRY(take_keys(browser));
		if (!watched[1].revents && op_now(CLOCK_MONOTONIC) < next_check)
			continue;
		OP_TRY(check_feed(browser));
		next_check = op_now(CLOCK_MONOTONIC) + check_interval;
	}
	return NULL;
}

static struct op_error *with_hint(struct op_error *err, const char *more)
{
	op_auto(free) char *hint = err->hint ? strdup(err->hint) : NULL;

	return op_error_hint(err, "%s%s%s", hint ?: "", hint ? "; " : "", more);
}

static struct op_error *explain(const struct top_options *options,
				struct op_error *err)
{
	const struct op_recording_options *recording = &options->recording;

	if (options->source.query.spec.images[OP_TAG_BARE].count)
		return with_hint(err, "to run a command, put -- before it");
	if (!options->browses && geteuid() && !recording->command &&
	    !recording->pids.count)
		return with_hint(
			err,
			"without privilege, try optop --pid=PID, optop -- COMMAND or optop --history");
	return err;
}

/* A message or a download's progress on stderr would spoil the screen. */
static struct op_error *divert_messages(struct pp_source *source,
					struct top_notes *notes)
{
	source->query.notifier = top_notes_notifier(notes);
	if (source->verbose.notify)
		source->verbose = source->search.verbose =
			source->query.notifier;
	op_debuginfod_destroy(op_take(&source->search.debuginfod));
	return op_debuginfod_create(NULL, &source->search.debuginfod);
}

/* All that can fail at once does so before the screen is taken. */
static struct op_error *prepare(struct top_options *options,
				struct top_browser *browser)
{
	struct pp_source *source = &options->source;

	OP_TRY(divert_messages(source, browser->notes));
	OP_TRY(options->browses ? top_feed_browse(source, &browser->feed) :
				  top_feed_record(&options->recording, source,
						  &browser->feed));
	browser->request.window = options->window ?: browser->feed->window;
	browser->request.everything =
		options->everything ||
		(!options->window && browser->feed->prefers_everything);
	OP_TRY(top_browser_push(browser,
				&(struct top_page){ .axis = options->axis }));
	browser->needs_read = true;
	OP_TRY(top_browser_update(browser));
	if (!options->browses || browser->feed->is_growing)
		return NULL;
	return op_query_require_samples(&source->query,
					&browser->snapshot.selection);
}

static struct op_error *show(struct top_options *options)
{
	op_auto(notes) struct top_notes notes = {};
	op_auto(browser) struct top_browser browser = {
		.query = &options->source.query,
		.notes = &notes,
		.code_options = &options->code,
		.style = options->style,
		.totals = options->totals,
	};
	struct op_error *err = prepare(options, &browser);

	if (err)
		return explain(options, err);
	err = top_terminal_open() ?: converse(&browser);
	top_terminal_close();
	return err;
}

static struct op_error *run(int argc, const char **argv)
{
	op_auto(options) struct top_options options = {};

	OP_TRY(top_parse(argc, argv, &options));
	OP_TRY(top_terminal_check());
	return show(&options);
}

int main(int argc, const char **argv)
{
	op_cli_reserve_standard_descriptors();
	setlocale(LC_CTYPE, "");
	/* Each update frees what the next needs, and fresh pages are dear. */
	mallopt(M_MMAP_THRESHOLD, 4 << 20);
	mallopt(M_TRIM_THRESHOLD, 16 << 20);
	return op_cli_finish(run(argc, argv));
}
