/* import.h: what opimport does. */
#ifndef FUZZ_IMPORT_H
#define FUZZ_IMPORT_H
#include "tests/fuzz/fuzz.h"

/** The input is a perf.data. Whatever is imported must read back. */
fuzz_feed fuzz_import;
/** The same for a file or directory that is there already. */
bool fuzz_import_path(const char *path);
#endif
