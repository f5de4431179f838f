/* The kernel's files that come compressed: modules and boot images. */
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include "libop/image/op_elf.h"
#include "libop/image/op_kernel_file.h"
#include "libop/image/op_unpack.h"
#include "libutil/op_file.h"
#include "tests/fuzz/extras.h"

enum {
	/* A few KiB can unpack to the real limit, which would take seconds. */
	LIMIT_MIB = 1,
};

struct op_buffer fuzz_repeat(struct op_reader in, size_t size)
{
	struct op_buffer all = fuzz_buffer(in);

	while (all.count && all.count < size) {
		size_t more = OP_MIN(all.count, size - all.count);

		fuzz_must(op_vector_reserve(&all, more));
		memcpy(all.items + all.count, all.items, more);
		all.count += more;
	}
	return all;
}

struct op_buffer fuzz_gzip(const struct op_buffer *plain, int level)
{
	z_stream stream = { .next_in = plain->items, .avail_in = plain->count };
	struct op_buffer packed = {};

	fuzz_assert(deflateInit2(&stream, level, Z_DEFLATED, 16 + MAX_WBITS, 1,
				 Z_DEFAULT_STRATEGY) == Z_OK);
	stream.avail_out = deflateBound(&stream, plain->count);
	fuzz_must(op_vector_reserve(&packed, stream.avail_out));
	stream.next_out = packed.items;
	fuzz_assert(deflate(&stream, Z_FINISH) == Z_STREAM_END);
	packed.count = stream.total_out;
	deflateEnd(&stream);
	return packed;
}

static struct op_buffer zstd_of(const struct op_buffer *plain)
{
	struct op_buffer packed = {};

	fuzz_must(op_vector_reserve(&packed, ZSTD_compressBound(plain->count)));
	packed.count = ZSTD_compress(packed.items, packed.capacity,
				     plain->items, plain->count, 1);
	return packed;
}

static struct op_error *unpack(enum op_packing packing, struct op_reader in,
			       int *ret)
{
	op_auto(fd) int fd = fuzz_file(in);

	return op_unpack(
		&(struct op_packed){ packing, fd, 0, op_reader_left(&in) },
		LIMIT_MIB, ret);
}

/* A byte that picks the ending of its name, and the file. */
bool fuzz_module(struct op_reader in)
{
	static const char *const names[] = { "a.ko.gz", "a.ko.zst",
#ifdef HAVE_LZMA
					     "a.ko.xz"
#endif
	};
	size_t choice = op_read_uint(&in, 1) % 3;
	op_auto(elf) struct op_elf *elf = NULL;
	op_auto(fd) int unpacked = -1;

	if (choice >= OP_COUNT_OF(names))
		return true;
	const char *name = names[choice];

	if (!fuzz_accepts(unpack(op_module_packing(name), in, &unpacked)))
		return false;
	fuzz_write(name, in);
	return fuzz_accepts(op_elf_open_path(name, &elf)) &&
	       strlen(op_elf_build_id(elf));
}

/* A byte that picks the packing, a size, and what to repeat up to that size. */
bool fuzz_packed_here(struct op_reader in)
{
	unsigned int choice = op_read_uint(&in, 1);
	bool is_gzip = choice & 1;
	/* At level 0 the packed bytes too are more than one block. */
	int level = !(choice & 2);
	size_t size = 2 * op_read_uint(&in, 2);
	op_auto(vector) struct op_buffer plain = fuzz_repeat(in, size);
	op_auto(vector) struct op_buffer packed =
		is_gzip ? fuzz_gzip(&plain, level) : zstd_of(&plain);
	op_auto(vector) struct op_buffer back = {};
	op_auto(fd) int fd = -1;

	if (plain.count >> 20 >= LIMIT_MIB)
		return false;
	fuzz_must(unpack(is_gzip ? OP_PACKED_GZIP : OP_PACKED_ZSTD,
			 op_reader_of(packed.items, packed.count), &fd));
	fuzz_assert(!lseek(fd, 0, SEEK_SET));
	fuzz_must(op_read_all(fd, "it", LIMIT_MIB << 20, &back));
	fuzz_assert(back.count == plain.count &&
		    !memcmp(back.items, plain.items, plain.count));
	return true;
}

bool fuzz_boot_image(struct op_reader in)
{
	fuzz_write("vmlinuz", in);
	bool is_kernel = op_is_kernel_file("vmlinuz");
	bool fits = fuzz_accepts(op_kernel_file_check("vmlinuz", "", "6.1.0"));

	fuzz_assert(is_kernel || !fits);
	return fits;
}
