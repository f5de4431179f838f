/* pp_common.h: the options and steps that all report tools share. */
#ifndef PP_COMMON_H
#define PP_COMMON_H
#include "libop/query/op_naming.h"
#include "libop/query/op_query.h"
#include "libutil/op_cli.h"

/** Include this in the tool's own table. */
extern struct poptOption pp_common_options[];

/** A word that an option accepts. A list of them ends with a NULL name. */
struct pp_word {
	const char *name;
	uint32_t value;
};

/** The value of @word, or a usage error that lists the @words of @option. */
struct op_error *pp_parse_word(const char *option, const char *word,
			       const struct pp_word *words, uint32_t *ret);
/** Add the value of each word in the comma @list, which may be NULL. */
struct op_error *pp_parse_words(const char *option, const char *list,
				const struct pp_word *words,
				struct op_numbers *values);
/** The values of the words in @list, or-ed together. */
struct op_error *pp_parse_flags(const char *option, const char *list,
				const struct pp_word *words, uint32_t *ret);

/** What a tool was asked to read. A zeroed one is empty. */
struct pp_source {
	struct op_query query;
	struct op_search search;
	struct op_notifier verbose;
	char *default_dir; /* if no session directory was given */
	bool says_session_dir; /* opannotate's wording for that */
	bool says_nothing; /* of that */
};

/** Read the whole command line: every option, and the specification. */
struct op_error *pp_source_parse(struct pp_source *source, poptContext context);
/**
 * Its first half: add to @words, up to an option that has a *@code of the
 * tool's own, or to the end, where that is -1.
 */
struct op_error *pp_read_options(poptContext context, struct op_texts *words,
				 int *code);
/** Its second half. With other @words, it gives other sources. */
struct op_error *pp_source_specify(struct pp_source *source,
				   const struct op_texts *words);
void pp_source_clear(struct pp_source *source);
#define op_drop_source pp_source_clear

/** Run the query, after saying where if the user did not. */
struct op_error *pp_source_read(struct pp_source *source,
				struct op_selection *selection);
/** Name what can be named, and explain each image that matters on stderr. */
struct op_error *pp_source_name(const struct pp_source *source,
				struct op_selection *selection,
				struct op_unnamed *unnamed);
#endif
