/* What the broker gives a collector that asks for more than it should. */
#include <errno.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/socket.h>

#include "libop/collect/op_live_code.h"
#include "libutil/op_file.h"
#include "libutil/op_time.h"
#include "tests/unit/unit.h"

static struct op_broker broker = { .has_privilege = true, .root = "" };

static void connect_broker(void)
{
	int served;

	assert_ok(op_broker_connect(&served, &broker.socket));
	assert_ok(op_broker_serve(served));
}

/* 0 if the file was handed over. */
static int refusal_of(struct op_broker_request request)
{
	op_auto(fd) int fd = op_broker_open(&broker, &request);

	return fd < 0 ? errno : 0;
}

static int refusal(enum op_broker_file file, const char *path)
{
	return refusal_of(
		(struct op_broker_request){ .file = file, .path = path });
}

TEST(broker_opens_programs_but_no_secrets_or_core_dumps)
{
	unsigned char head[64] = "\177ELF\2\1\1";

	connect_broker();
	head[16] = 3; /* ET_DYN */
	unit_write_file("library", head, sizeof(head));
	head[16] = 4; /* ET_CORE */
	unit_write_file("core", head, sizeof(head));
	unit_write_text("shadow", "root:a hash of some length:19000::::::\n");
	unit_shell("mkfifo fifo");
	ck_assert_int_eq(refusal(OP_BROKER_PATH, "library"), 0);
	ck_assert_int_eq(refusal(OP_BROKER_PATH, "core"), ENOEXEC);
	ck_assert_int_eq(refusal(OP_BROKER_PATH, "shadow"), ENOEXEC);
	ck_assert_int_eq(refusal(OP_BROKER_PATH, "/proc/self/mem"), ENOEXEC);
	ck_assert_int_eq(refusal(OP_BROKER_PATH, "fifo"), EINVAL);
	ck_assert_int_eq(refusal(OP_BROKER_PATH, "."), EINVAL);
	ck_assert_int_eq(refusal(OP_BROKER_FILES + 100, "library"), EINVAL);
}

TEST(broker_opens_no_secret_under_the_name_of_a_jit_file)
{
	connect_broker();
	unit_shell("echo >secret; echo >jit-1.dump; ln -s secret jit-2.dump; "
		   "ln secret jit-3.dump");
	ck_assert_int_eq(refusal(OP_BROKER_JIT_DUMP, "jit-1.dump"), 0);
	ck_assert_int_eq(refusal(OP_BROKER_JIT_DUMP, "secret"), EPERM);
	ck_assert_int_eq(refusal(OP_BROKER_JIT_DUMP, "jit-2.dump"), EINVAL);
	ck_assert_int_eq(refusal(OP_BROKER_JIT_DUMP, "jit-3.dump"), EMLINK);
}

TEST(broker_finds_maps_only_in_directories_that_it_holds)
{
	broker = (struct op_broker){ .socket = -1, .root = "." };
	unit_write_text("proc/7/root/tmp/perf-1.map", "");
	int held = op_broker_hold_tmp(&broker, 7);
	struct op_broker_request map = { OP_BROKER_JIT_MAP, 1, held, 0, NULL };

	unit_shell("mv proc gone");
	ck_assert_int_eq(refusal_of(map), 0);
	op_broker_release_tmp(&broker, &held);
	ck_assert_int_eq(refusal_of(map), EBADF);
	map.start = AT_FDCWD;
	ck_assert_int_eq(refusal_of(map), EBADF);
}

TEST(broker_reads_code_and_stops_where_data_begins)
{
	size_t page = getpagesize();
	char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	op_auto(live_code) struct op_live_code code = { .broker = &broker };
	struct op_code_view view = { &code, getpid(), getpid(), 0 };
	uintptr_t border = (uintptr_t)pages + page;
	unsigned char block[OP_CODE_BLOCK];
	char bytes[16] = "";

	connect_broker();
	memcpy(pages + page - 4, "codesecret", sizeof("codesecret"));
	ck_assert(!mprotect(pages, page, PROT_READ | PROT_WRITE | PROT_EXEC));
	ck_assert_uint_eq(op_code_read(&view, border - 4, bytes, 10), 4);
	ck_assert_str_eq(bytes, "code");
	ck_assert(!op_broker_read_code(&broker, getpid(), border, block));
	ck_assert_int_eq(errno, EFAULT);
	ck_assert(!op_broker_read_code(&broker, getpid(), border - 4, block));

	/* What was kept serves earlier samples only. */
	pages[page - 4] = 'm';
	ck_assert(!mprotect(pages + page, page, PROT_READ | PROT_EXEC));
	view.since = op_now(CLOCK_MONOTONIC);
	ck_assert_uint_eq(op_code_read(&view, border - 4, bytes, 10), 10);
	ck_assert_str_eq(bytes, "modesecret");
}

static void set_patience(long microseconds)
{
	const struct timeval patience = { 0, microseconds };

	ck_assert(!setsockopt(broker.socket, SOL_SOCKET, SO_RCVTIMEO, &patience,
			      sizeof(patience)));
}

/* A FUSE file system whose server never says a word. */
static bool mount_silence(int server, const char *path)
{
	op_auto(free) char *options =
		op_format("fd=%d,rootmode=40000,user_id=0,group_id=0", server);

	return !unshare(CLONE_NEWNS) &&
	       !mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) &&
	       !mount("silence", path, "fuse", 0, options);
}

TEST(broker_goes_on_answering_while_a_file_blocks)
{
	op_auto(fd) int server = open("/dev/fuse", O_RDWR | O_CLOEXEC);

	unit_shell("mkdir -p a/silent");
	if (server < 0 || !mount_silence(server, "a/silent")) {
		unit_skip("needs root and FUSE");
		return;
	}
	connect_broker();
	set_patience(20000);
	ck_assert_int_eq(refusal(OP_BROKER_PATH, "a/silent/x"), ETIMEDOUT);
	set_patience(0); /* without end */
	ck_assert_int_eq(refusal(OP_BROKER_PATH, "a/silent/y"), ETIMEDOUT);
	ck_assert_int_eq(refusal(OP_BROKER_PATH, "/proc/self/exe"), 0);

	/* The late answer is taken for no other, and ends the stall. */
	op_drop_fd(&server);
	while (refusal(OP_BROKER_PATH, "a/silent/y") == ETIMEDOUT)
		ck_assert_int_eq(refusal(OP_BROKER_PATH, "/proc/self/exe"), 0);
	ck_assert(!umount2("a/silent", MNT_DETACH));
}
