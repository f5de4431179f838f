/* Kernel memory, from an ELF core that lies within a larger file. */
#include <elf.h>

#include "libop/perf/op_aux_code.h"
#include "libutil/op_file.h"
#include "tests/unit/unit.h"

#define HIGH UINT64_C(0xffffffffc0000000)
#define LOW UINT64_C(0xffffffff81000000)

struct core {
	Elf64_Ehdr header;
	Elf64_Phdr parts[3];
	char bytes[8];
};

static const struct core sound = {
	{ { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64 },
	  .e_phoff = offsetof(struct core, parts),
	  .e_phnum = 3 },
	{ { PT_NOTE, .p_filesz = 8 },
	  { PT_LOAD, 0, offsetof(struct core, bytes), HIGH, .p_filesz = 5 },
	  { PT_LOAD, 0, offsetof(struct core, bytes) + 5, LOW,
	    .p_filesz = 3 } },
	{ 'a', 'b', 'c', 'd', 'e', 'x', 'y', 'z' },
};

static struct op_error *open_second(struct core core, struct op_kcore *ret)
{
	const struct core file[] = { {}, core, {} };

	unit_write_file("file", file, sizeof(file));
	op_auto(fd) int fd = op_open_regular(AT_FDCWD, "file");

	return op_kcore_open(
		fd, (struct op_file_section){ sizeof(core), sizeof(core) },
		ret);
}

TEST(a_read_ends_with_its_range)
{
	op_auto(kcore) struct op_kcore kcore = {};
	char bytes[16];

	assert_ok(open_second(sound, &kcore));
	ck_assert_uint_eq(op_kcore_read(&kcore, HIGH + 2, bytes, 16), 3);
	ck_assert_mem_eq(bytes, "cde", 3);
	ck_assert_uint_eq(op_kcore_read(&kcore, LOW, bytes, 2), 2);
	ck_assert_mem_eq(bytes, "xy", 2);
	ck_assert_uint_eq(op_kcore_read(&kcore, LOW + 3, bytes, 1), 0);
	ck_assert_uint_eq(op_kcore_read(&kcore, HIGH - 1, bytes, 2), 0);
	ck_assert_uint_eq(op_kcore_read(&kcore, 0, bytes, 1), 0);
}

TEST(a_core_that_reaches_outside_its_place_is_refused)
{
	struct core damaged[] = { sound, sound, sound, sound };
	struct op_kcore kcore = {};

	damaged[0].header.e_ident[0] = 0;
	damaged[1].header.e_phnum = 4;
	damaged[2].parts[2].p_filesz = 4;
	damaged[3].parts[2].p_offset = UINT64_MAX;
	for (size_t i = 0; i < OP_COUNT_OF(damaged); i++)
		assert_fails(open_second(damaged[i], &kcore), OP_ERROR_DATA,
			     "damaged");
}
