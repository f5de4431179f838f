/* op_dpkg_status.h: the packages that dpkg's status file describes. */
#ifndef OP_DPKG_STATUS_H
#define OP_DPKG_STATUS_H
#include "libutil/op_vector.h"

/** The first word of each field, or "". */
struct op_dpkg_package {
	const char *name, *architecture, *source, *version;
	const char *kilobytes; /* once installed */
};

struct op_dpkg_status {
	struct op_buffer text;
	OP_VECTOR(struct op_dpkg_package) packages;
};

/** Of the system at @root. @status must be empty, and be cleared in any case.
 */
struct op_error *op_dpkg_status_read(struct op_dpkg_status *status,
				     const char *root);
void op_dpkg_status_clear(struct op_dpkg_status *status);
#endif
