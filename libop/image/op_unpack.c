#include "libop/image/op_unpack.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <zlib.h>
#include <zstd.h>
#ifdef HAVE_LZMA
#include <lzma.h>
#endif

#include "libutil/op_file.h"

enum {
	BLOCK_SIZE = 32 << 10,
	MAX_XZ_MEMORY = 128 << 20, /* "xz -9" needs 65 MiB */
	GZIP_WINDOW_BITS = 16 + MAX_WBITS,
};

enum progress {
	DAMAGED,
	GOING,
	ENDED
};

/* Each step takes from in and adds to out, whichever library it calls. */
struct decoder {
	ZSTD_inBuffer in;
	ZSTD_outBuffer out;
	enum progress (*step)(struct decoder *decoder);
	z_stream gzip;
	ZSTD_DCtx *zstd;
#ifdef HAVE_LZMA
	struct {
		void *library;
		typeof(lzma_code) *code;
		typeof(lzma_end) *end;
		lzma_stream stream;
	} xz;
#endif
};

static void op_drop_decoder(struct decoder *decoder)
{
	inflateEnd(&decoder->gzip);
	ZSTD_freeDCtx(decoder->zstd);
#ifdef HAVE_LZMA
	if (decoder->xz.end)
		decoder->xz.end(&decoder->xz.stream);
	if (decoder->xz.library)
		dlclose(decoder->xz.library);
#endif
}

/* zlib and liblzma give the fields of their streams the same names. */
#define STEP_STREAM(decoder, stream, call)                                   \
	({                                                                   \
		(stream)->next_in =                                          \
			(uint8_t *)(decoder)->in.src + (decoder)->in.pos;    \
		(stream)->avail_in = (decoder)->in.size - (decoder)->in.pos; \
		(stream)->next_out = (decoder)->out.dst;                     \
		(stream)->avail_out = (decoder)->out.size;                   \
		int outcome = (call);                                        \
		(decoder)->in.pos = (decoder)->in.size - (stream)->avail_in; \
		(decoder)->out.pos =                                         \
			(decoder)->out.size - (stream)->avail_out;           \
		outcome;                                                     \
	})

static enum progress step_gzip(struct decoder *decoder)
{
	int result = STEP_STREAM(decoder, &decoder->gzip,
				 inflate(&decoder->gzip, Z_NO_FLUSH));

	if (result == Z_STREAM_END)
		return ENDED;
	return result == Z_OK || result == Z_BUF_ERROR ? GOING : DAMAGED;
}

static enum progress step_zstd(struct decoder *decoder)
{
	size_t wanted = ZSTD_decompressStream(decoder->zstd, &decoder->out,
					      &decoder->in);

	if (ZSTD_isError(wanted))
		return DAMAGED;
	return wanted ? GOING : ENDED;
}

#ifdef HAVE_LZMA
static enum progress step_xz(struct decoder *decoder)
{
	lzma_stream *stream = &decoder->xz.stream;
	int result = STEP_STREAM(decoder, stream,
				 decoder->xz.code(stream, LZMA_RUN));

	if (result == LZMA_STREAM_END)
		return ENDED;
	return result == LZMA_OK ? GOING : DAMAGED;
}

/* Linking the library would slow the start of every report. */
static struct op_error *start_xz(struct decoder *decoder)
{
	void *library = dlopen("liblzma.so.5", RTLD_LAZY);
	typeof(lzma_stream_decoder) *start = NULL;

	if (library) {
		decoder->xz.library = library;
		start = dlsym(library, "lzma_stream_decoder");
		decoder->xz.code = dlsym(library, "lzma_code");
		decoder->xz.end = dlsym(library, "lzma_end");
	}
	if (!start || !decoder->xz.code || !decoder->xz.end)
		return op_error_new(OP_ERROR_MISSING,
				    "it needs liblzma.so.5 to be installed");
	decoder->step = step_xz;
	return start(&decoder->xz.stream, MAX_XZ_MEMORY, 0) == LZMA_OK ?
		       NULL :
		       op_error_nomem();
}
#else
static struct op_error *start_xz(struct decoder *decoder)
{
	(void)decoder;
	return op_error_new(OP_ERROR_MISSING,
			    "opscope was configured without liblzma");
}
#endif

static struct op_error *start(struct decoder *decoder, enum op_packing packing)
{
	if (packing == OP_PACKED_XZ)
		return start_xz(decoder);
	if (packing == OP_PACKED_ZSTD) {
		decoder->step = step_zstd;
		decoder->zstd = ZSTD_createDCtx();
		return decoder->zstd ? NULL : op_error_nomem();
	}
	decoder->step = step_gzip;
	return inflateInit2(&decoder->gzip, GZIP_WINDOW_BITS) == Z_OK ?
		       NULL :
		       op_error_nomem();
}

/* Write all that the input gives to @fd. Sets *@ended after the last byte. */
static struct op_error *drain(struct decoder *decoder, int fd, int limit_mib,
			      bool *ended)
{
	ZSTD_outBuffer *out = &decoder->out;

	do {
		out->pos = 0;
		/* The analyzer believes that start() can fail with no error. */
		// NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage)
		enum progress progress = decoder->step(decoder);

		*ended = progress == ENDED;
		if (progress == DAMAGED)
			return op_error_new(OP_ERROR_DATA, "it is damaged");
		if (write(fd, out->dst, out->pos) != (ssize_t)out->pos)
			return op_error_os(errno, "it cannot be unpacked");
		if (lseek(fd, 0, SEEK_CUR) >> 20 >= limit_mib)
			return op_error_new(OP_ERROR_DATA,
					    "it exceeds the limit of %d MiB",
					    limit_mib);
	} while (!*ended &&
		 (decoder->in.pos < decoder->in.size || out->pos == out->size));
	return NULL;
}

struct op_error *op_unpack(const struct op_packed *packed, int limit_mib,
			   int *ret)
{
	uint8_t in[BLOCK_SIZE], out[BLOCK_SIZE];
	op_auto(decoder) struct decoder decoder = { .out = { out, sizeof(out),
							     0 } };
	op_auto(fd) int fd = memfd_create("unpacked", MFD_CLOEXEC);
	bool ended = false;

	if (fd < 0)
		return op_error_os(errno, "it cannot be unpacked");
	OP_TRY(start(&decoder, packed->packing));
	for (uint64_t at = 0; !ended; at += sizeof(in)) {
		size_t size = OP_MIN(packed->size - at, sizeof(in));

		if (at >= packed->size ||
		    !op_read_at(packed->fd, in, size, packed->offset + at))
			return op_error_new(OP_ERROR_DATA, "it is cut short");
		decoder.in = (ZSTD_inBuffer){ in, size, 0 };
		OP_TRY(drain(&decoder, fd, limit_mib, &ended));
	}
	*ret = op_take_fd(&fd);
	return NULL;
}

enum op_packing op_module_packing(const char *path)
{
	static const char *const endings[] = {
		[OP_PACKED_GZIP] = ".ko.gz",
		[OP_PACKED_XZ] = ".ko.xz",
		[OP_PACKED_ZSTD] = ".ko.zst",
	};
	const char *ending = strstr(basename(path), ".ko.");

	for (size_t i = OP_PACKED_GZIP; ending && i < OP_COUNT_OF(endings); i++)
		if (!strcmp(ending, endings[i]))
			return i;
	return OP_NOT_PACKED;
}
