/* import.h: what opimport does. */
#ifndef FUZZ_IMPORT_H
#define FUZZ_IMPORT_H
#include "tests/fuzz/fuzz.h"

/** The input is a perf.data. Whatever is imported must read back. */
fuzz_feed fuzz_import;
#endif
