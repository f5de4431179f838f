#include "libop/collect/op_broker.h"

#include <elf.h>
#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <linux/capability.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "libutil/op_file.h"
#include "libutil/op_text.h"

struct message {
	uint32_t file, tid;
	uint64_t start, end;
	char path[PATH_MAX]; /* sent only as far as it goes */
};

union descriptor_slot {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(sizeof(int))];
};

static char *path_of(const struct message *asked, const char *root)
{
	switch (asked->file) {
	case OP_BROKER_MAPPED:
		return op_format("%s/proc/%u/map_files/%" PRIx64 "-%" PRIx64,
				 root, asked->tid, asked->start, asked->end);
	case OP_BROKER_EXECUTABLE:
		return op_format("%s/proc/%u/exe", root, asked->tid);
	case OP_BROKER_PATH_IN_ROOT:
		return op_format("%s/proc/%u/root/%s", root, asked->tid,
				 asked->path);
	case OP_BROKER_PATH:
	case OP_BROKER_JIT:
		return op_format("%s", asked->path);
	case OP_BROKER_MAPS:
		return op_format("%s/proc/%u/maps", root, asked->tid);
	case OP_BROKER_MEMORY:
		return op_format("%s/proc/%u/mem", root, asked->tid);
	case OP_BROKER_TMP:
		return op_format("%s/proc/%u/root/tmp", root, asked->tid);
	case OP_BROKER_KALLSYMS:
		return op_format("%s/proc/kallsyms", root);
	case OP_BROKER_MODULES:
		return op_format("%s/proc/modules", root);
	default:
		errno = EINVAL;
		return NULL;
	}
}

/* So that a collector that a binary has taken over cannot fetch secrets. */
static bool starts_like_elf(int fd)
{
	char magic[SELFMAG];
	struct stat status;

	return !fstat(fd, &status) && status.st_size >= EI_NIDENT &&
	       op_read_at(fd, magic, sizeof(magic), 0) &&
	       !memcmp(magic, ELFMAG, sizeof(magic));
}

static int open_jit_file(const char *path)
{
	const char *name = basename(path);

	errno = EPERM;
	if (fnmatch(OP_JIT_MAP_NAME, name, 0) &&
	    fnmatch(OP_JIT_DUMP_NAME, name, 0))
		return -1;
	op_auto(fd) int handle = open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC);

	return handle < 0 ? -1 : op_reopen_regular(handle);
}

static int open_path(enum op_broker_file file, const char *path)
{
	if (file == OP_BROKER_TMP)
		return open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	return file == OP_BROKER_JIT ? open_jit_file(path) :
				       op_open_regular(AT_FDCWD, path);
}

/* A descriptor, or a negative errno. */
static int open_asked(const struct message *asked, const char *root)
{
	op_auto(free) char *path = path_of(asked, root);
	op_auto(fd) int fd = path ? open_path(asked->file, path) : -1;

	if (fd < 0)
		return -errno;
	if (asked->file <= OP_BROKER_PATH && !starts_like_elf(fd))
		return -ENOEXEC;
	return op_take_fd(&fd);
}

static bool send_answer(int socket, int answer)
{
	union descriptor_slot slot = { .bytes = {} };
	struct iovec data = { &answer, sizeof(answer) };
	struct msghdr message = { .msg_iov = &data, .msg_iovlen = 1 };

	if (answer >= 0) {
		slot.header.cmsg_len = CMSG_LEN(sizeof(answer));
		slot.header.cmsg_level = SOL_SOCKET;
		slot.header.cmsg_type = SCM_RIGHTS;
		memcpy(CMSG_DATA(&slot.header), &answer, sizeof(answer));
		message.msg_control = &slot;
		message.msg_controllen = sizeof(slot);
	}
	return sendmsg(socket, &message, MSG_NOSIGNAL | MSG_DONTWAIT) > 0;
}

static int receive_answer(int socket)
{
	union descriptor_slot slot;
	int answer;
	struct iovec data = { &answer, sizeof(answer) };
	struct msghdr message = { .msg_iov = &data,
				  .msg_iovlen = 1,
				  .msg_control = &slot,
				  .msg_controllen = sizeof(slot) };

	if (TEMP_FAILURE_RETRY(recvmsg(socket, &message, MSG_CMSG_CLOEXEC)) <=
	    0)
		return -EPIPE;
	if (answer < 0)
		return answer;
	if (!CMSG_FIRSTHDR(&message))
		return -EMFILE;
	memcpy(&answer, CMSG_DATA(&slot.header), sizeof(answer));
	return answer;
}

static int ask(int socket, const struct message *asked)
{
	size_t size = offsetof(struct message, path) + strlen(asked->path) + 1;

	if (send(socket, asked, size, MSG_NOSIGNAL) < 0)
		return -errno;
	return receive_answer(socket);
}

int op_broker_open(const struct op_broker *broker,
		   const struct op_broker_request *request)
{
	struct message asked = { request->file, request->tid, request->start,
				 request->end, "" };

	snprintf(asked.path, sizeof(asked.path), "%s",
		 request->path ? request->path : "");
	/* Yama shows a command's memory to its parent, but not to a sibling. */
	bool needs_broker =
		broker->has_privilege ||
		(request->file == OP_BROKER_MEMORY && broker->socket >= 0);
	int answer = needs_broker ? ask(broker->socket, &asked) :
				    open_asked(&asked, broker->root);

	if (answer >= 0)
		return answer;
	errno = -answer;
	return -1;
}

static int open_for_procfs(void *context, uint32_t tid, enum op_proc_file file)
{
	const struct op_broker_request request = {
		.file = file == OP_PROC_MAPS ? OP_BROKER_MAPS :
					       OP_BROKER_EXECUTABLE,
		.tid = tid,
	};

	return op_broker_open(context, &request);
}

struct op_proc_opener op_broker_opener(const struct op_broker *broker)
{
	return (struct op_proc_opener){ open_for_procfs, (void *)broker };
}

bool op_broker_serve(int socket)
{
	struct message asked = {};

	if (recv(socket, &asked, sizeof(asked) - 1, 0) <= 0)
		return false;
	op_auto(fd) int answer = open_asked(&asked, "");

	return send_answer(socket, answer);
}
