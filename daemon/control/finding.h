/* finding.h: one row of what opcontrol --check prints. */
#ifndef OPCONTROL_FINDING_H
#define OPCONTROL_FINDING_H
#include "daemon/control/kernel_features.h"

enum verdict {
	VERDICT_YES,
	VERDICT_PARTLY,
	VERDICT_NO,
	VERDICT_UNTRIED,
};

struct finding {
	enum verdict verdict;
	char text[2048];
	char cure[1024]; /* or "" */
};

OP_PRINTF(3)
void finding_set(struct finding *finding, enum verdict verdict,
		 const char *format, ...);
OP_PRINTF(2)
void finding_cure(struct finding *finding, const char *format, ...);
/** Take the cause and cure of @err, which is destroyed. */
void finding_from_error(struct finding *finding, enum verdict verdict,
			struct op_error *err);
/** Make the options that @config lacks for @id the cure, if it lacks any. */
bool finding_cure_by_options(struct finding *finding,
			     const struct kconfig *config, enum feature_id id);

void finding_print(const char *topic, const struct finding *finding);
#endif
