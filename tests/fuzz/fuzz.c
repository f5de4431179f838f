#include "tests/fuzz/fuzz.h"

#include <ftw.h>
#include <sys/mman.h>

#include "libutil/op_file.h"

static struct {
	const char *name;
	fuzz_feed *feed;
} targets[32];
static size_t target_count;

void fuzz_register(const char *name, fuzz_feed *feed)
{
	fuzz_assert(target_count < OP_COUNT_OF(targets));
	targets[target_count].name = name;
	targets[target_count++].feed = feed;
}

fuzz_feed *fuzz_find(const char *name)
{
	unsetenv("DEBUGINFOD_URLS");
	for (size_t i = 0; name && i < target_count; i++)
		if (!strcmp(name, targets[i].name))
			return targets[i].feed;
	for (size_t i = 0; i < target_count; i++)
		puts(targets[i].name);
	exit(name ? 2 : 0);
}

void fuzz_fail(const char *what, const char *file, int line)
{
	fprintf(stderr, "%s:%d: failed: %s\n", file, line, what);
	abort();
}

bool fuzz_accepts(struct op_error *err)
{
	if (!err)
		return true;
	fuzz_assert(err->kind != OP_ERROR_NOMEM);
	fuzz_use(err->message);
	fuzz_use(err->hint);
	return !op_failed(err);
}

void fuzz_must(struct op_error *err)
{
	if (err)
		fuzz_fail(err->message, __FILE__, __LINE__);
}

struct op_reader fuzz_take(struct op_reader *in)
{
	size_t size = op_read_uint(in, 4);
	const void *start = in->at;

	size = OP_MIN(size, op_reader_left(in));
	op_read_bytes(in, size);
	return op_reader_of(start, size);
}

struct op_reader fuzz_cut(struct op_reader *in, const char *mark)
{
	const unsigned char *start = in->at;
	size_t left = op_reader_left(in);
	const unsigned char *found =
		left ? memmem(start, left, mark, strlen(mark)) : NULL;

	in->at = found ? found + strlen(mark) : in->end;
	return op_reader_of(start, found ? (size_t)(found - start) : left);
}

char *fuzz_text(struct op_reader in)
{
	size_t size = op_reader_left(&in);
	char *text = calloc(1, size + 1);

	fuzz_assert(text);
	return size ? memcpy(text, in.at, size) : text;
}

struct op_buffer fuzz_buffer(struct op_reader in)
{
	size_t size = op_reader_left(&in);
	struct op_buffer copy = { malloc(size ?: 1), size, size };

	fuzz_assert(copy.items);
	if (size)
		memcpy(copy.items, in.at, size);
	return copy;
}

int fuzz_file(struct op_reader in)
{
	int fd = memfd_create("input", MFD_CLOEXEC);

	fuzz_assert(fd >= 0 && op_write_all(fd, in.at, op_reader_left(&in)));
	fuzz_assert(!lseek(fd, 0, SEEK_SET));
	return fd;
}

void fuzz_write(const char *path, struct op_reader in)
{
	/* Some file systems sync a file that is truncated and written again. */
	unlink(path);
	op_auto(fd) int fd =
		open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	fuzz_assert(fd >= 0 && op_write_all(fd, in.at, op_reader_left(&in)));
}

static int remove_one(const char *path, const struct stat *status, int kind,
		      struct FTW *place)
{
	(void)status, (void)kind, (void)place;
	return remove(path);
}

void fuzz_remove(const char *path)
{
	nftw(path, remove_one, 8, FTW_DEPTH | FTW_PHYS);
}

void fuzz_use(const char *text)
{
	volatile size_t length = text ? strlen(text) : 0;

	(void)length;
}

FILE *fuzz_sink(void)
{
	static FILE *sink;

	if (!sink)
		sink = fopen("/dev/null", "we");
	fuzz_assert(sink);
	return sink;
}
