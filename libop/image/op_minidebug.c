#include "libop/image/op_minidebug.h"

#include <errno.h>
#include <sys/mman.h>

#include "libop/image/op_elf_parts.h"
#include "libutil/op_file.h"
#include "libutil/op_text.h"

#ifdef HAVE_LZMA
#include <dlfcn.h>
#include <lzma.h>

enum {
	BLOCK_SIZE = 32 << 10,
	MAX_UNPACKED_MIB = 256,
	MAX_DECODER_MEMORY = 128 << 20, /* "xz -9" needs 65 MiB */
};

/* Linking the library would slow the start of every report. */
struct decoder {
	void *library;
	typeof(lzma_stream_decoder) *start;
	typeof(lzma_code) *code;
	typeof(lzma_end) *end;
	lzma_stream stream;
};

static void op_drop_decoder(struct decoder *decoder)
{
	if (decoder->end)
		decoder->end(&decoder->stream);
	if (decoder->library)
		dlclose(decoder->library);
}

static bool load_decoder(struct decoder *decoder)
{
	decoder->library = dlopen("liblzma.so.5", RTLD_LAZY);
	if (!decoder->library)
		return false;
	decoder->start = dlsym(decoder->library, "lzma_stream_decoder");
	decoder->code = dlsym(decoder->library, "lzma_code");
	decoder->end = dlsym(decoder->library, "lzma_end");
	return decoder->start && decoder->code && decoder->end;
}

/* Pass on all that the stream's input gives. Sets *@ended after its last byte.
 */
static struct op_error *drain(struct decoder *decoder, int fd, bool *ended)
{
	lzma_stream *stream = &decoder->stream;
	uint8_t block[BLOCK_SIZE];

	do {
		stream->next_out = block;
		stream->avail_out = sizeof(block);
		lzma_ret result = decoder->code(stream, LZMA_RUN);
		ssize_t size = stream->next_out - block;

		*ended = result == LZMA_STREAM_END;
		if (result != LZMA_OK && !*ended)
			return op_error_new(OP_ERROR_DATA, "it is damaged");
		if (stream->total_out >> 20 >= MAX_UNPACKED_MIB)
			return op_error_new(OP_ERROR_DATA,
					    "it exceeds the limit of %d MiB",
					    MAX_UNPACKED_MIB);
		if (write(fd, block, size) != size)
			return op_error_os(errno, "it cannot be unpacked");
	} while (!*ended && (stream->avail_in || !stream->avail_out));
	return NULL;
}

static struct op_error *unpack(const struct op_elf *binary,
			       const GElf_Shdr *section, int fd)
{
	op_auto(decoder) struct decoder decoder = {};
	uint8_t block[BLOCK_SIZE];
	bool ended = false;

	if (!load_decoder(&decoder))
		return op_error_new(OP_ERROR_MISSING,
				    "it needs liblzma.so.5 to be installed");
	if (decoder.start(&decoder.stream, MAX_DECODER_MEMORY, 0) != LZMA_OK)
		return op_error_nomem();
	for (uint64_t at = 0; !ended; at += sizeof(block)) {
		size_t size = OP_MIN(section->sh_size - at, sizeof(block));

		if (at >= section->sh_size ||
		    !op_read_at(op_elf_fd(binary), block, size,
				section->sh_offset + at))
			return op_error_new(OP_ERROR_DATA, "it is cut short");
		decoder.stream.next_in = block;
		decoder.stream.avail_in = size;
		OP_TRY(drain(&decoder, fd, &ended));
	}
	return NULL;
}
#else
static struct op_error *unpack(const struct op_elf *binary,
			       const GElf_Shdr *section, int fd)
{
	(void)binary, (void)section, (void)fd;
	return op_error_new(OP_ERROR_MISSING,
			    "opscope was configured without liblzma");
}
#endif

static struct op_error *open_section(struct op_elf *binary,
				     const GElf_Shdr *section,
				     struct op_elf **ret)
{
	op_auto(fd) int fd = memfd_create("minidebug", MFD_CLOEXEC);
	op_auto(elf) struct op_elf *elf = NULL;

	if (fd < 0)
		return op_error_os(errno, "it cannot be unpacked");
	OP_TRY(unpack(binary, section, fd));
	if (op_elf_changed(binary))
		return op_error_new(OP_ERROR_DATA,
				    "the file changed while it was read");
	OP_TRY(op_elf_open(op_take_fd(&fd), op_elf_path(binary), &elf));
	const char *id = op_elf_build_id(elf), *own = op_elf_build_id(binary);

	if (*id && *own && strcmp(id, own) != 0)
		return op_error_new(OP_ERROR_DATA,
				    "it has the build-id %s, not %s", id, own);
	*ret = op_take(&elf);
	return NULL;
}

struct op_error *op_minidebug_open(struct op_elf *binary, struct op_elf **ret)
{
	GElf_Shdr section;

	*ret = NULL;
	if (!op_elf_find_section(binary, ".gnu_debugdata", &section))
		return NULL;
	struct op_error *err = open_section(binary, &section, ret);

	return err ? op_error_wrap(err, "the MiniDebugInfo of %s",
				   op_elf_path(binary)) :
		     NULL;
}
