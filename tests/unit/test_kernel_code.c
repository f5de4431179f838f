#include "tests/unit/made_collector.h"

#define TEXT 0xffffffff9a200000ULL /* moved, as KASLR would */
#define MODULE 0xffffffffc0100000ULL

static void make_kernel(const char *module, int uevents)
{
	op_auto(free) char *symbols =
		op_format("0000000000000000 A fixed_percpu_data\n"
			  "ffffffff9a200000 T _stext\n"
			  "ffffffff9a200100 T schedule\n"
			  "ffffffff9a200100 t __sched_text_start\n"
			  "ffffffff9a200180 t default_idle\n"
			  "ffffffff9a200200 T _etext\n"
			  "ffffffff9a300000 D jiffies\n"
			  "ffffffffc0100080 d counter\t[%1$s]\n"
			  "ffffffffc0100040 t %1$s_xmit\t[%1$s]\n"
			  "ffffffffc0200000 t bpf_prog_old\t[bpf]\n"
			  "ffffffffc0300000 t bpf_prog_last\t[bpf]\n",
			  module);

	unit_write_text("proc/kallsyms", symbols);
	unit_shell("mkdir -p sys/kernel; echo %d > sys/kernel/uevent_seqnum; "
		   "echo '%s 16384 0 - Live 0x%llx' > proc/modules",
		   uevents, module, MODULE);
}

TEST(kernel_addresses_are_stored_without_the_random_base)
{
	make_kernel("dummy", 1);
	collector_start();
	assert_place(MADE_PID, TEXT + 0x17f, "kallsyms:schedule");
	ck_assert_uint_eq(collector_last_frame()->key.address, 0x17f);
	assert_place(MADE_PID, MODULE + 0x44, "dummy:dummy_xmit");
	ck_assert_uint_eq(collector_last_frame()->key.address, 0x44);
	assert_place(MADE_PID, TEXT + 0x200, "[unknown kernel code]:?");
	ck_assert_uint_eq(collector_last_frame()->key.address, 0);
	assert_place(MADE_PID, MODULE + 0x84, "[unknown kernel code]:?");
}

TEST(a_module_in_the_place_of_another_never_takes_its_samples)
{
	make_kernel("dummy", 1);
	collector_start();
	assert_place(MADE_PID, MODULE + 0x44, "dummy:dummy_xmit");
	make_kernel("veth", 3);
	/* Taken before the change was noticed, so of either. */
	assert_place(MADE_PID, MODULE + 0x44, "[unknown kernel code]:?");
	assert_place(MADE_PID, MODULE + 0x44, "veth:veth_xmit");
}

TEST(generated_code_is_named_while_it_is_there)
{
	const uint64_t start = 0xffffffffc0200400;
	struct op_record code = made_record(OP_RECORD_KERNEL_CODE, 1);

	make_kernel("dummy", 1);
	collector_start();
	code.code = (struct op_kernel_code_record){ start, 64, "bpf_prog_x",
						    false };
	collector_feed(code);
	assert_place(MADE_PID, start + 63, "[bpf]:bpf_prog_x");
	assert_place(MADE_PID, start + 64, "[unknown kernel code]:?");
	code.code.removed = true;
	collector_feed(code);
	assert_place(MADE_PID, start + 63, "[unknown kernel code]:?");
}

TEST(the_idle_loop_is_left_out_but_interrupt_work_is_not)
{
	make_kernel("dummy", 1);
	collector_start();
	assert_place(0, TEXT + 0x190, "filtered");
	assert_place(0, MODULE + 0x44, "dummy:dummy_xmit");
	ck_assert_uint_eq(
		op_collector_counters(&collector, 0)[OP_FILTERED_IDLE], 1);
}

TEST(hidden_addresses_give_no_name_and_say_why)
{
	unit_write_text("proc/kallsyms", "0000000000000000 T _stext\n"
					 "0000000000000000 T schedule\n");
	collector_start();
	assert_place(MADE_PID, TEXT, "no-vmlinux:?");
	ck_assert_ptr_nonnull(strstr(
		op_profile_text(&collector.profile,
				collector.profile.images.items[0].problem),
		"kptr_restrict"));
}

/* The kernel's list and its own look-up are independent of each other. */
TEST(asking_the_kernel_agrees_with_its_list)
{
	op_auto(kallsyms_query) struct op_kallsyms_query *query =
		op_kallsyms_query_open();
	op_auto(kallsyms) struct op_kallsyms list = {};
	op_auto(file) FILE *file = fopen("/proc/kallsyms", "re");
	uint64_t start = file ? op_kallsyms_text_start(file) : 0;
	struct op_kernel_symbol listed, asked;

	if (!query || !start) {
		unit_skip("needs root, BPF and kallsyms");
		return;
	}
	assert_ok(op_kallsyms_read(&list, file));
	for (uint64_t at = start + 0x10000; at < start + 0x400000; at += 4099) {
		ck_assert(op_kallsyms_find(&list, at, &listed));
		ck_assert(op_kallsyms_query_find(query, at, &asked));
		ck_assert_str_eq(asked.name, listed.name);
		ck_assert_uint_eq(asked.start, listed.start);
		ck_assert_uint_eq(asked.size, listed.size);
	}
}
