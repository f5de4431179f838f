#include "libop/collect/op_jit.h"

#include <errno.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include <xxhash.h>

#include "libop/collect/op_hotspot.h"
#include "libutil/op_time.h"

enum {
	LONGEST_INSTRUCTION = 16
};
static const int64_t search_interval = 200 * OP_MILLISECOND;

void op_jit_init(struct op_jit *jit, struct op_code_view memory)
{
	*jit = (struct op_jit){ .broker = memory.code->broker,
				.pid = memory.pid,
				.tmp = -1,
				.file.fd = -1 };
	if (jit->broker->past ||
	    !op_procfs_credentials(jit->pid, &jit->credentials))
		return;
	jit->tmp = op_broker_hold_tmp(jit->broker, memory.tid);
	jit->memory = memory;
}

void op_jit_close_files(struct op_jit *jit)
{
	op_broker_release_tmp(jit->broker, &jit->tmp);
	jit->memory.code = NULL;
	op_drop_fd(&jit->file.fd);
}

void op_jit_clear(struct op_jit *jit)
{
	op_jit_close_files(jit);
	op_jit_code_clear(&jit->code);
	free(op_take(&jit->refusal));
}

static const char *fault_of(const struct op_jit *jit, const struct stat *status,
			    const struct op_backing *dump)
{
	if (status->st_uid && status->st_uid != jit->credentials.uid)
		return "belongs to neither the process's user nor root";
	if (dump && status->st_ino != dump->identity.inode)
		return "is not the file that the process mapped";
	/* Start times count in ticks, and file times lag by one. */
	if (!dump && op_nanoseconds(status->st_mtim) + 20 * OP_MILLISECOND <
			     jit->credentials.started)
		return "was left by an earlier process";
	return NULL;
}

static const char *fault_of_unopened(int code)
{
	switch (code) {
	case EINVAL:
		return "is not a regular file";
	case EMLINK:
		return "has a second hard link, which anyone may have made";
	case ETIMEDOUT:
		return "lies on a file system that gives no answer";
	default:
		return NULL;
	}
}

/* @dump is the mapping that announced a jitdump file, or NULL for a map. */
static void try_file(struct op_jit *jit,
		     const struct op_broker_request *request,
		     const struct op_backing *dump)
{
	op_auto(fd) int fd = op_broker_open(jit->broker, request);
	const char *fault = fd < 0 ? fault_of_unopened(errno) : NULL;
	struct stat status;

	jit->is_stalled |= fd < 0 && errno == ETIMEDOUT;
	if (!fault && (fd < 0 || fstat(fd, &status) < 0))
		return;
	if (!fault)
		fault = fault_of(jit, &status, dump);
	free(jit->refusal);
	jit->refusal =
		fault ? op_format("%s %s", basename(request->path), fault) :
			NULL;
	if (fault)
		return;
	int64_t last_read = jit->file.last_read;

	/* A dump has times, so it takes over from a map. A snapshot is
	 * outdated. */
	if (dump || jit->file.is_snapshot) {
		op_jit_code_clear(&jit->code);
		last_read = 0;
	}
	op_drop_fd(&jit->file.fd);
	jit->file = op_jit_file_of(op_take_fd(&fd), dump != NULL);
	jit->file.last_read = last_read;
}

static void try_dump(struct op_jit *jit, const char *path,
		     const struct op_backing *dump)
{
	const struct op_broker_request request = { .file = OP_BROKER_JIT_DUMP,
						   .path = path };

	if (path && !jit->file.is_dump && !jit->is_stalled)
		try_file(jit, &request, dump);
}

/* A process announces its dump by mapping it as code. */
static void find_dump(struct op_jit *jit, const struct op_process *process)
{
	op_for_each (mapping, &process->maps) {
		const struct op_backing *backing = mapping->backing;

		if (jit->file.is_dump ||
		    fnmatch(OP_JIT_DUMP_NAME, basename(backing->path), 0))
			continue;
		op_auto(free) char *inner =
			op_format("/proc/%u/root%s", jit->pid, backing->path);

		try_dump(jit, inner, backing);
		try_dump(jit, backing->path, backing);
	}
}

static void find_map(struct op_jit *jit)
{
	char name[32];
	const struct op_broker_request request = {
		.file = OP_BROKER_JIT_MAP,
		.tid = jit->credentials.inner_pid,
		.start = jit->tmp,
		.path = name,
	};
	struct stat status;

	if (jit->tmp < 0 || jit->file.is_dump || jit->is_stalled ||
	    (!fstat(jit->file.fd, &status) && status.st_nlink))
		return;
	snprintf(name, sizeof(name), OP_JIT_MAP_FORMAT, request.tid);
	try_file(jit, &request, NULL);
}

struct op_error *op_jit_update(struct op_jit *jit,
			       const struct op_process *process, bool thorough)
{
	const struct op_past *past = jit->broker->past;

	if (past && process && !jit->last_update)
		past->find_jit_file(past->context, process, &jit->file);
	jit->last_update = op_now(CLOCK_MONOTONIC);
	if (jit->credentials.inner_pid &&
	    (thorough || jit->last_update >= jit->next_search)) {
		jit->next_search = jit->last_update + search_interval;
		if (process)
			find_dump(jit, process);
		find_map(jit);
	}
	if (jit->file.fd >= 0)
		OP_TRY(op_jit_file_read(&jit->file, thorough, &jit->code));
	jit->file_read = op_now(CLOCK_MONOTONIC);
	return NULL;
}

int64_t op_jit_snapshot_time(const struct op_jit *jit)
{
	/* An imported recording leaves no code to check a snapshot against. */
	return jit->file.is_snapshot && !jit->broker->past ?
		       jit->file.modified - op_wall_offset() :
		       INT64_MAX;
}

uint32_t op_jit_fingerprint(const struct op_jit *jit, uint64_t address,
			    int64_t since)
{
	struct op_code_view view = jit->memory;
	uint64_t start = address - address % OP_JIT_PIECE;
	unsigned char code[LONGEST_INSTRUCTION + OP_JIT_PIECE] = {};
	unsigned char *piece = code + LONGEST_INSTRUCTION;

	view.since = since;
	if (!view.code ||
	    op_code_read(&view, start, piece, OP_JIT_PIECE) < OP_JIT_PIECE)
		return 0;
	if (jit->is_jvm) {
		op_code_read(&view, start - LONGEST_INSTRUCTION, code,
			     LONGEST_INSTRUCTION);
		op_hotspot_blank_operands(code, sizeof(code));
	}
	return XXH3_64bits(piece, OP_JIT_PIECE) | 1;
}

static char *jvm_problem(const struct op_jit *jit, const char *cause)
{
	return op_format(
		"%s; record again and run 'jcmd %u Compiler.perfmap' shortly "
		"before the recording ends, or start java with "
		"-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit",
		cause, jit->pid);
}

char *op_jit_problem(const struct op_jit *jit)
{
	const struct op_jit_file *file = &jit->file;
	const char *kind = file->is_dump ? "jitdump file" : "perf map";

	if (!file->modified && !jit->refusal && jit->is_jvm)
		return jvm_problem(jit, "the JVM wrote no perf map");
	if (!file->modified)
		return jit->refusal ? strdup(jit->refusal) : NULL;
	if (file->problem)
		return op_format("its %s %s", kind, file->problem);
	if (jit->code.has_overflowed)
		return op_format(
			"its %s lists more functions at once than are kept",
			kind);
	if (file->offset != file->size || !file->size)
		return op_format("its %s was cut short, or still in a buffer",
				 kind);
	if (op_jit_snapshot_time(jit) != INT64_MAX)
		return jvm_problem(
			jit, "the JVM's perf map tells of another moment");
	return op_format("its %s lists no function there, or several with "
			 "nothing to tell which came when",
			 kind);
}
