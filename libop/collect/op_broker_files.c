/* Which files the broker opens. The asker may have been taken over. */
#include <elf.h>
#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <string.h>

#include "libop/collect/op_broker_private.h"
#include "libutil/op_file.h"
#include "libutil/op_text.h"

enum {
	MAX_HELD_TMPS = 1 << 14
};

/* Not a core dump, which is memory: /proc/kcore is all of the kernel's. */
static bool is_elf_code(int fd)
{
	unsigned char head[EI_NIDENT + sizeof(Elf32_Half)];
	struct stat status;

	/* Reading changes some files of /proc, which all state no size. */
	if (fstat(fd, &status) < 0 || status.st_size < (off_t)sizeof(head) ||
	    !op_read_at(fd, head, sizeof(head), 0) ||
	    memcmp(head, ELFMAG, SELFMAG) != 0)
		return false;
	int type = head[EI_NIDENT + (head[EI_DATA] == ELFDATA2MSB)];

	return type == ET_REL || type == ET_EXEC || type == ET_DYN;
}

static char *path_of(const struct op_question *asked, const char *root)
{
	switch (asked->kind) {
	case OP_BROKER_MAPPED:
		return op_format("%s/proc/%u/map_files/%" PRIx64 "-%" PRIx64,
				 root, asked->tid, asked->start, asked->end);
	case OP_BROKER_EXECUTABLE:
		return op_format("%s/proc/%u/exe", root, asked->tid);
	case OP_BROKER_PATH_IN_ROOT:
		return op_format("%s/proc/%u/root/%s", root, asked->tid,
				 asked->path);
	case OP_BROKER_PATH:
		return op_format("%s", asked->path);
	case OP_BROKER_MAPS:
		return op_format("%s/proc/%u/maps", root, asked->tid);
	case OP_BROKER_KALLSYMS:
		return op_format("%s/proc/kallsyms", root);
	case OP_BROKER_MODULES:
		return op_format("%s/proc/modules", root);
	default:
		errno = EINVAL;
		return NULL;
	}
}

/* This and those below return a negative errno on failure. */
static int open_by_path(const struct op_question *asked, const char *root)
{
	op_auto(free) char *path = path_of(asked, root);
	op_auto(fd) int fd = path ? op_open_regular(AT_FDCWD, path) : -1;

	if (fd < 0)
		return -errno;
	if (asked->kind <= OP_BROKER_PATH && !is_elf_code(fd))
		return -ENOEXEC;
	return op_take_fd(&fd);
}

/* A link of either kind could give a secret the name of a JIT's file. */
static int open_jit_file(int dir, const char *path)
{
	op_auto(fd) int handle =
		openat(dir, path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	struct stat status;

	if (handle < 0 || fstat(handle, &status) < 0)
		return -errno;
	if (S_ISREG(status.st_mode) && status.st_nlink > 1)
		return -EMLINK;
	int fd = op_reopen_regular(handle);

	return fd < 0 ? -errno : fd;
}

static int take_tmp(struct op_holdings *holdings, uint64_t number)
{
	int tmp = -1;

	pthread_mutex_lock(&holdings->lock);
	if (number < holdings->tmps.count)
		tmp = op_take_fd(&holdings->tmps.items[number]);
	pthread_mutex_unlock(&holdings->lock);
	return tmp;
}

static int copy_tmp(struct op_holdings *holdings, uint64_t number)
{
	int copy = -1;

	pthread_mutex_lock(&holdings->lock);
	if (number < holdings->tmps.count)
		copy = fcntl(holdings->tmps.items[number], F_DUPFD_CLOEXEC, 0);
	pthread_mutex_unlock(&holdings->lock);
	return copy;
}

static int open_jit_map(struct op_holdings *holdings,
			const struct op_question *asked)
{
	op_auto(fd) int tmp = copy_tmp(holdings, asked->start);
	char name[32];

	snprintf(name, sizeof(name), OP_JIT_MAP_FORMAT, asked->tid);
	return open_jit_file(tmp, name);
}

static int add_tmp(struct op_holdings *holdings, int *fd)
{
	size_t at = 0;

	while (at < holdings->tmps.count && holdings->tmps.items[at] >= 0)
		at++;
	if (at == holdings->tmps.count &&
	    (at == MAX_HELD_TMPS ||
	     op_failed(op_vector_push(&holdings->tmps, -1))))
		return -EMFILE;
	holdings->tmps.items[at] = op_take_fd(fd);
	return (int)at;
}

/* It stays here: whoever has one directory has every file below and above. */
static int hold_tmp(struct op_holdings *holdings, const char *root,
		    uint32_t tid)
{
	op_auto(free) char *path = op_format("%s/proc/%u/root/tmp", root, tid);
	op_auto(fd) int fd =
		path ? open(path, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;

	if (fd < 0)
		return -errno;
	pthread_mutex_lock(&holdings->lock);
	int number = add_tmp(holdings, &fd);

	pthread_mutex_unlock(&holdings->lock);
	return number;
}

static int release_tmp(struct op_holdings *holdings, uint64_t number)
{
	op_auto(fd) int tmp = take_tmp(holdings, number);

	return tmp < 0 ? -EBADF : 0;
}

static int carry_out(struct op_holdings *holdings, const char *root,
		     const struct op_question *asked, unsigned char *code)
{
	switch (asked->kind) {
	case OP_BROKER_JIT_MAP:
		return open_jit_map(holdings, asked);
	case OP_BROKER_JIT_DUMP:
		return fnmatch(OP_JIT_DUMP_NAME, basename(asked->path), 0) ?
			       -EPERM :
			       open_jit_file(AT_FDCWD, asked->path);
	case OP_BROKER_HOLD_TMP:
		return hold_tmp(holdings, root, asked->tid);
	case OP_BROKER_RELEASE_TMP:
		return release_tmp(holdings, asked->start);
	case OP_BROKER_CODE:
		return op_memory_read_code(holdings, root, asked, code);
	default:
		return open_by_path(asked, root);
	}
}

void op_broker_answer(struct op_holdings *holdings, const char *root,
		      const struct op_question *asked, struct op_answer *ret)
{
	ret->serial = asked->serial;
	ret->result = carry_out(holdings, root, asked, ret->code);
}

void op_holdings_clear(struct op_holdings *holdings)
{
	op_for_each (tmp, &holdings->tmps)
		op_drop_fd(tmp);
	op_vector_clear(&holdings->tmps);
	for (size_t i = 0; i < OP_KNOWN_MEMORIES; i++)
		op_memory_close(op_take(&holdings->memories[i]));
}
