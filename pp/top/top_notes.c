#include "pp/top/top_notes.h"

#include <string.h>

enum {
	MAX_NOTES = 100
};

static void add_note(void *context, const char *message)
{
	struct top_notes *notes = context;
	struct op_texts *texts = &notes->texts;

	if (op_texts_contain(texts, message))
		return;
	if (texts->count == MAX_NOTES) {
		free(texts->items[0]);
		memmove(texts->items, texts->items + 1,
			--texts->count * sizeof(*texts->items));
	}
	notes->is_unread = !op_failed(op_texts_add(texts, "%s", message));
}

struct op_notifier top_notes_notifier(struct top_notes *notes)
{
	return (struct op_notifier){ add_note, notes };
}
