#include "libop/image/op_perf_cache.h"

#include <stdlib.h>
#include <string.h>

#include "libutil/op_text.h"

char *op_perf_cache_path(const char *id, const char *name)
{
	const char *cache = secure_getenv("PERF_BUILDID_DIR");
	const char *home = secure_getenv("HOME");

	if (strlen(id) <= 2 || (!cache && !home))
		return NULL;
	return op_format("%s%s/.build-id/%.2s/%s%s%s", cache ?: home,
			 cache ? "" : "/.debug", id, id + 2, *name ? "/" : "",
			 name);
}
