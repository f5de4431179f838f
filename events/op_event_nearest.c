/* What a misspelt event may have meant. */
#include <ctype.h>
#include <string.h>

#include "events/op_event_catalog.h"
#include "events/op_event_names.h"

enum {
	LONGEST = 96, /* of names that are compared */
	SUGGESTIONS = 3
};

struct search {
	const char *typed;
	size_t best; /* the distance of names, or the most that is allowed */
	struct op_texts names;
};

static int fold(char letter)
{
	return letter == '_' ? '-' : tolower((unsigned char)letter);
}

/* Letters added, dropped, changed or swapped with their neighbour. */
static size_t distance(const char *a, size_t rows, const char *b,
		       size_t columns)
{
	unsigned char cost[LONGEST + 1][LONGEST + 1];

	if (rows > LONGEST || columns > LONGEST)
		return SIZE_MAX;
	for (size_t j = 0; j <= columns; j++)
		cost[0][j] = j;
	for (size_t i = 1; i <= rows; i++) {
		cost[i][0] = i;
		for (size_t j = 1; j <= columns; j++) {
			int least = OP_MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
			bool differ = fold(a[i - 1]) != fold(b[j - 1]);

			least = OP_MIN(least, cost[i - 1][j - 1] + differ);
			if (i > 1 && j > 1 &&
			    fold(a[i - 1]) == fold(b[j - 2]) &&
			    fold(a[i - 2]) == fold(b[j - 1]))
				least = OP_MIN(least, cost[i - 2][j - 2] + 1);
			cost[i][j] = least;
		}
	}
	return cost[rows][columns];
}

static struct op_error *consider(struct search *search, const char *name,
				 size_t away)
{
	if (away > search->best)
		return NULL;
	if (away < search->best)
		op_texts_clear(&search->names);
	search->best = away;
	op_for_each (other, &search->names)
		if (!strcasecmp(*other, name))
			return NULL;
	return search->names.count < SUGGESTIONS ?
		       op_texts_add(&search->names, "%s", name) :
		       NULL;
}

/* Unit masks and the PMU of an alias are left out of the comparison. */
static struct op_error *consider_event(void *context,
				       const struct op_listed_event *event)
{
	struct search *search = context;
	const char *slash = strchr(event->name, '/');
	const char *bare = slash ? slash + 1 : event->name;

	return consider(search, event->name,
			distance(search->typed, strcspn(search->typed, ":."),
				 bare, strcspn(bare, "/")));
}

static struct op_error *find_nearest(struct search *search)
{
	op_auto(texts) struct op_texts tracepoints = { 0 };
	const char *typed = search->typed;

	if (strchr(typed, ':') &&
	    !op_failed(op_list_tracepoints(&tracepoints))) {
		op_for_each (name, &tracepoints)
			OP_TRY(consider(search, *name,
					distance(typed, strlen(typed), *name,
						 strlen(*name))));
	}
	return op_event_catalog_visit(consider_event, search);
}

struct op_error *op_event_misspelt(const char *name)
{
	struct search search = { .typed = name,
				 .best = 1 + strcspn(name, ":.") / 3 };
	struct op_error *err =
		op_error_new(OP_ERROR_USAGE, "unknown event name");
	bool found = !op_failed(find_nearest(&search)) && search.names.count;
	op_auto(texts) struct op_texts names = search.names;

	if (!found)
		return op_error_hint(err,
				     "ophelp lists the events of this CPU");
	return op_error_hint(err,
			     "did you mean %s%s%s%s%s? ophelp lists them all",
			     names.items[0], names.count > 1 ? " or " : "",
			     names.count > 1 ? names.items[1] : "",
			     names.count > 2 ? " or " : "",
			     names.count > 2 ? names.items[2] : "");
}
