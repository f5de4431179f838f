/* report.h: all of opreport but its main(). */
#ifndef FUZZ_REPORT_H
#define FUZZ_REPORT_H
#include "tests/fuzz/fuzz.h"

enum {
	FUZZ_WORDS = 3
};

/**
 * Run it with the option @source, unless NULL, and the @words up to any NULL.
 * False if it fails or meets damage.
 */
bool fuzz_report(const char *source, const char *const words[FUZZ_WORDS]);
#endif
