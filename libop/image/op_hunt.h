/*
 * op_hunt.h: one search for a file of a build. op_symbols_search.c knows the
 * places; this judges what lies there. Everything fails only with
 * OP_ERROR_NOMEM: other causes are kept for op_symbols_explain().
 */
#ifndef OP_HUNT_H
#define OP_HUNT_H
#include "libop/image/op_symbols_private.h"

enum op_goal {
	OP_GOAL_NAMES, /* a complete symbol table */
	OP_GOAL_BINARY,
	OP_GOAL_DWARF,
	OP_GOAL_ALT_FILE,
};

struct op_hunt {
	enum op_goal goal;
	struct op_symbols *symbols;
	const struct op_build *build;
	const struct op_search *search;
	struct op_texts roots; /* the user's, if any, and "" */
	struct op_texts debug_dirs;
	bool wants_binary; /* goes on looking when the names are complete */

	struct op_texts tried;
	struct op_elf *dwarf_file; /* the result of the last two goals */
};

/** Fill in the zeroed @hunt, which the caller clears. @search may be NULL. */
struct op_error *op_hunt_begin(struct op_hunt *hunt, enum op_goal goal,
			       struct op_symbols *symbols,
			       const struct op_search *search);
void op_hunt_clear(struct op_hunt *hunt);
#define op_drop_hunt op_hunt_clear
bool op_hunt_is_done(const struct op_hunt *hunt);

/** Take @path if it is of the build; otherwise fail with the reason. */
struct op_error *op_hunt_examine(struct op_hunt *hunt, const char *path,
				 bool named_by_user);
/** The same once for each path, keeping the reason unless it is absent. */
struct op_error *op_hunt_try(struct op_hunt *hunt, const char *path,
			     bool named_by_user);
/** Remember for the message that we looked in the directory @place. */
struct op_error *op_hunt_note_place(struct op_hunt *hunt, const char *place,
				    size_t length);
/** Ask debuginfod, if the search allows it and the build is worth it. */
struct op_error *op_hunt_download(struct op_hunt *hunt);
#endif
