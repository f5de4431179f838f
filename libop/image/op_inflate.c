#include "libop/image/op_inflate.h"

#include <zlib.h>

#ifdef HAVE_DEFLATE
#include <dlfcn.h>
#include <libdeflate.h>
#include <pthread.h>

/* Far faster than zlib, but linking it would slow the start of every report. */
static typeof(libdeflate_alloc_decompressor) *create;
static typeof(libdeflate_zlib_decompress) *decompress;
static typeof(libdeflate_free_decompressor) *destroy;

static void load(void)
{
	void *library = dlopen("libdeflate.so.0", RTLD_LAZY);

	if (!library)
		return;
	create = dlsym(library, "libdeflate_alloc_decompressor");
	decompress = dlsym(library, "libdeflate_zlib_decompress");
	destroy = dlsym(library, "libdeflate_free_decompressor");
}
#endif

bool op_inflate(const void *packed, size_t packed_size, void *data, size_t size)
{
#ifdef HAVE_DEFLATE
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, load);
	struct libdeflate_decompressor *state =
		create && decompress && destroy ? create() : NULL;

	if (state) {
		enum libdeflate_result result = decompress(
			state, packed, packed_size, data, size, NULL);

		destroy(state);
		return result == LIBDEFLATE_SUCCESS;
	}
#endif
	uLongf unpacked = size;

	return uncompress(data, &unpacked, packed, packed_size) == Z_OK &&
	       unpacked == size;
}
