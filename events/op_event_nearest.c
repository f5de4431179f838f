/* What a misspelt event may have meant. */
#include <string.h>

#include "events/op_event_catalog.h"
#include "events/op_event_names.h"
#include "libutil/op_nearest.h"

struct search {
	const char *typed;
	struct op_nearest nearest;
};

/* Unit masks and the PMU of an alias are left out of the comparison. */
static struct op_error *consider_event(void *context,
				       const struct op_listed_event *event)
{
	struct search *search = context;
	const char *slash = strchr(event->name, '/');
	const char *bare = slash ? slash + 1 : event->name;

	return op_nearest_consider(
		&search->nearest, event->name,
		op_edit_distance(search->typed, strcspn(search->typed, ":."),
				 bare, strcspn(bare, "/")));
}

static struct op_error *find_nearest(struct search *search)
{
	op_auto(texts) struct op_texts tracepoints = { 0 };
	const char *typed = search->typed;

	if (strchr(typed, ':') &&
	    !op_failed(op_list_tracepoints(&tracepoints))) {
		op_for_each (name, &tracepoints)
			OP_TRY(op_nearest_consider(
				&search->nearest, *name,
				op_edit_distance(typed, strlen(typed), *name,
						 strlen(*name))));
	}
	return op_event_catalog_visit(consider_event, search);
}

struct op_error *op_event_misspelt(const char *name)
{
	struct search search = { name, op_nearest_begin(strcspn(name, ":.")) };

	op_error_destroy(find_nearest(&search));
	op_auto(nearest) struct op_nearest nearest = search.nearest;

	return op_nearest_hint(
		op_error_new(OP_ERROR_USAGE, "unknown event name"), &nearest,
		nearest.names.count ? "ophelp lists them all" :
				      "ophelp lists the events of this CPU");
}
