/*
 * A JIT compiler of one loop, which it calls "first" for 75% of AMOUNT
 * milliseconds and then, at the same address, "second". Modes:
 *   map, dump     each entry is written at once
 *   buffered      a dump that is written at exit
 *   late          "first" all along, and a map written at exit
 *   replaced      other code takes its place before a map is written
 *   outdated      and after a snapshot such as a JVM's, of "first" alone
 *   around        "first" before and after a snapshot, waiting after each part
 */
#include <sys/mman.h>

#include "workload.h"

extern char __start_jit_loop[], __stop_jit_loop[];

static __attribute__((section("jit_loop"), noinline, used)) void loop(long left)
{
	while (left--)
		__asm__ volatile("" : "+r"(left));
}

enum {
	OTHER_PLACE = 16
};

static char *code;
static size_t code_size;

static void run(const char *name, int64_t nanoseconds)
{
	int64_t start = cpu_time();

	while (cpu_time() - start < nanoseconds)
		((void (*)(long))code)(between(200000, 600000));
	print_truth(name, cpu_time() - start);
}

static void write_map_line(FILE *file, const char *name)
{
	fprintf(file, "%lx %zx %s\n", (unsigned long)code, code_size, name);
}

static void write_load(FILE *file, const char *name)
{
	struct {
		uint32_t kind, size;
		uint64_t time;
		uint32_t pid, tid;
		uint64_t address, code, code_size, index;
	} load = { .size = sizeof(load) + strlen(name) + 1 + code_size,
		   .time = read_clock(CLOCK_MONOTONIC),
		   .address = (uintptr_t)code,
		   .code = (uintptr_t)code,
		   .code_size = code_size };

	fwrite(&load, sizeof(load), 1, file);
	fwrite(name, strlen(name) + 1, 1, file);
	fwrite(code, code_size, 1, file);
}

static FILE *create(bool is_dump)
{
	const uint32_t header[10] = { 0x4a695444, 1, sizeof(header) };
	char path[64];

	snprintf(path, sizeof(path),
		 is_dump ? "jit-%d.dump" : "/tmp/perf-%d.map", getpid());
	FILE *file = fopen(path, "w+");

	require(file, path);
	if (is_dump) {
		require(mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE,
			     fileno(file), 0) != MAP_FAILED,
			"mmap");
		fwrite(header, sizeof(header), 1, file);
	}
	return file;
}

static void run_both(int64_t total, bool is_dump, bool is_buffered)
{
	FILE *file = create(is_dump);

	for (int i = 0; i < 2; i++) {
		const char *name = i ? "second" : "first";

		(is_dump ? write_load : write_map_line)(file, name);
		if (!is_buffered)
			fflush(file);
		run(name, total * (i ? 25 : 75) / 100);
	}
	fclose(file);
}

static void run_then_list(int64_t total, bool replace)
{
	run("first", total);
	if (replace) {
		sleep_for(200 * MILLISECOND);
		memset(code, 0xcc, code_size);
	}
	FILE *file = create(false);

	write_map_line(file, replace ? "second" : "first");
	fclose(file);
	if (replace)
		wait_if_asked(3, (char *[]){ "", "", "wait" });
}

static void write_snapshot(const char *name)
{
	FILE *file = create(false);

	fprintf(file, "0x%016lx 0x%016zx %s\n", (unsigned long)code,
		code_size + OTHER_PLACE, name);
	fclose(file);
}

static void run_past_snapshot(int64_t total)
{
	run("first", total / 4);
	write_snapshot("first");
	sleep_for(600 * MILLISECOND);
	memmove(code + OTHER_PLACE, code, code_size);
	memset(code, 0xcc, OTHER_PLACE);
	code += OTHER_PLACE;
	__builtin___clear_cache(code, code + code_size);
	run("second", total * 3 / 4);
}

static void run_around_snapshot(int64_t total)
{
	char *wait[] = { "", "", "wait" };

	run("before", total / 2);
	wait_if_asked(3, wait);
	write_snapshot("first");
	sleep_for(600 * MILLISECOND);
	run("after", total / 2);
	wait_if_asked(3, wait);
}

int main(int argc, char **argv)
{
	int64_t total = amount(argc, argv) * MILLISECOND;
	bool is_buffered = has_mode(argc, argv, "buffered");

	code_size = __stop_jit_loop - __start_jit_loop;
	code = mmap(NULL, code_size, PROT_READ | PROT_WRITE | PROT_EXEC,
		    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	require(code != MAP_FAILED, "mmap");
	memcpy(code, __start_jit_loop, code_size);
	__builtin___clear_cache(code, code + code_size);
	print_truth("pid", getpid());
	if (has_mode(argc, argv, "outdated"))
		run_past_snapshot(total);
	else if (has_mode(argc, argv, "around"))
		run_around_snapshot(total);
	else if (has_mode(argc, argv, "late") ||
		 has_mode(argc, argv, "replaced"))
		run_then_list(total, has_mode(argc, argv, "replaced"));
	else
		run_both(total, !has_mode(argc, argv, "map"), is_buffered);
	return 0;
}
