/* The help, and the page that says how far the samples can be trusted. */
#include <inttypes.h>

#include "libop/query/op_coverage_notes.h"
#include "libop/query/op_health.h"
#include "pp/top/top_browser.h"

enum {
	KEY_WIDTH = 12,
	NARROWEST = 12,
};

/* How much of @text fits in @width, up to a space if there is one. */
static size_t line_length(const char *text, size_t width)
{
	size_t length = strnlen(text, width + 1);

	if (length <= width)
		return length;
	const char *space = memrchr(text, ' ', length);

	if (space && space != text)
		return space - text;
	for (length = width; length > 1 && (text[length] & 0xc0) == 0x80;)
		length--;
	return length;
}

/* @text is wrapped to the right of @label, which takes @indent cells. */
static struct op_error *add_wrapped(const struct top_browser *browser,
				    const char *label, int indent,
				    const char *text, struct top_rows *rows)
{
	size_t width =
		OP_MAX(browser->width, (size_t)indent + NARROWEST) - indent;

	for (; *text; text += *text == ' ', label = "") {
		size_t length = line_length(text, width);

		OP_TRY(top_rows_say(rows, TOP_ROW_TEXT, "%-*s%.*s", indent,
				    label, (int)length, text));
		text += length;
	}
	return NULL;
}

struct op_error *top_help_rows(const struct top_browser *browser,
			       struct top_rows *rows)
{
	static const char *const keys[][2] = {
		{ " 1 2 3 4 5",
		  "list functions, images, processes, threads or cgroups" },
		{ " Enter", "open the row (also Right)" },
		{ " Esc", "clear the filter, or go back (also Left)" },
		{ " c", "callers and callees of the function" },
		{ " a", "its annotated code" },
		{ " s", "there: source, assembly, or both" },
		{ " n", "the next hottest row (also Tab)" },
		{ " /", "show only rows that hold a text" },
		{ " t", "rank functions with or without what they call" },
		{ " e", "the next event" },
		{ " w", "the recent window, or everything" },
		{ " + -", "a longer or shorter window" },
		{ " Space", "pause the screen; sampling goes on" },
		{ " z", "reset: leave out all samples so far" },
		{ " Up Down", "move (also k, j, PgUp, PgDn, End)" },
		{ " Home", "follow whichever row is on top" },
		{ " < >", "scroll long names" },
		{ " i", "losses, reasons for missing names, and messages" },
		{ " q", "quit, or close this page" },
	};

	for (size_t i = 0; i < OP_COUNT_OF(keys); i++)
		OP_TRY(add_wrapped(browser, keys[i][0], KEY_WIDTH, keys[i][1],
				   rows));
	return NULL;
}

static struct op_error *add_section(const struct top_browser *browser,
				    const char *heading,
				    const struct op_texts *texts,
				    struct top_rows *rows)
{
	OP_TRY(top_rows_say(rows, TOP_ROW_HEADING, "%s", heading));
	op_for_each (text, texts)
		OP_TRY(add_wrapped(browser, " -", 3, *text, rows));
	return texts->count ? NULL : add_wrapped(browser, "", 3, "none", rows);
}

static struct op_error *describe_recording(const struct op_selection *selection,
					   struct op_texts *texts)
{
	const struct op_profile *profile = &selection->profile;

	op_for_each (path, &selection->sessions)
		OP_TRY(op_texts_add(texts, "session %s", *path));
	OP_TRY(op_coverage_notes(&selection->coverage, texts));
	op_for_each (event, &profile->events) {
		struct op_account account = op_event_account(profile, event);
		const uint64_t *counters = account.counters;

		OP_TRY(op_texts_add(texts,
				    "%s: %" PRIu64 " samples received, %" PRIu64
				    " kept; %" PRIu64 " of %" PRIu64
				    " stacks are whole",
				    op_profile_text(profile, event->key.name),
				    counters[OP_RECEIVED], counters[OP_STORED],
				    counters[OP_STACKS_WHOLE],
				    op_stacks_recorded(counters)));
	}
	return NULL;
}

struct op_error *top_info_rows(const struct top_browser *browser,
			       struct top_rows *rows)
{
	const struct top_snapshot *snapshot = &browser->snapshot;
	op_auto(notes) struct top_notes recording = {};
	op_auto(texts) struct op_texts unnamed = {};
	struct op_query query = *browser->query;

	OP_TRY(describe_recording(&snapshot->selection, &recording.texts));
	query.notifier = top_notes_notifier(&recording);
	op_health_notify(&query, &snapshot->selection);
	op_for_each (image, &snapshot->unnamed)
		OP_TRY(op_texts_add(&unnamed, "%.1f%%: %s%s%s", image->percent,
				    image->why->message,
				    image->why->hint ? "; " : "",
				    image->why->hint ?: ""));
	rows->first = 1;
	OP_TRY(add_section(browser, "Recording", &recording.texts, rows));
	OP_TRY(add_section(browser, "Missing names", &unnamed, rows));
	return add_section(browser, "Messages", &browser->notes->texts, rows);
}
