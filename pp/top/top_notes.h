/* top_notes.h: messages for the user, while the screen is not theirs to print
 * on. */
#ifndef TOP_NOTES_H
#define TOP_NOTES_H
#include "libutil/op_text.h"

/** A zeroed one is empty. */
struct top_notes {
	struct op_texts texts; /* the latest few, each once, oldest first */
	bool is_unread; /* the last */
};

struct op_notifier top_notes_notifier(struct top_notes *notes);

static inline void op_drop_notes(struct top_notes *notes)
{
	op_texts_clear(&notes->texts);
}
#endif
