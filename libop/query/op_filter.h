/* op_filter.h: applying a profile specification to one segment. */
#ifndef OP_FILTER_H
#define OP_FILTER_H
#include "libop/query/op_spec.h"

/** The dimensions, of enum op_dimension, that op_filter() needs for @spec. */
uint32_t op_filter_dimensions(const struct op_spec *spec);
/** Whether @spec allows @event of @profile. */
bool op_filter_event(const struct op_spec *spec,
		     const struct op_profile *profile,
		     const struct op_event_info *event);
/**
 * Remove the counts that @spec does not choose and, with @exclude_dependent,
 * those that are filed under an application but lie in another image.
 */
struct op_error *op_filter(struct op_spec *spec, bool exclude_dependent,
			   struct op_profile *segment);
#endif
