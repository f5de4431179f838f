/* fuzz.h: what every fuzz target uses. */
#ifndef FUZZ_H
#define FUZZ_H
#include "libutil/op_bytes.h"
#include "libutil/op_text.h"

/**
 * Give @in to a parser, and use what comes of it as the programs would. Returns
 * whether the parser accepted it, as it must every seed. Files go into the
 * current directory, which is the target's own.
 */
typedef bool fuzz_feed(struct op_reader in);

void fuzz_register(const char *name, fuzz_feed *feed);
/** Exits unless there is a target of that name. */
fuzz_feed *fuzz_find(const char *name);

#define FUZZ_TARGET(name)                                              \
	static fuzz_feed name##_feed;                                  \
	__attribute__((constructor)) static void name##_register(void) \
	{                                                              \
		fuzz_register(#name, name##_feed);                     \
	}                                                              \
	static bool name##_feed(struct op_reader in)

/** Hand the rest of @in to the one of @feeds that its first byte picks. */
#define fuzz_pick(in, ...)                                   \
	({                                                   \
		fuzz_feed *const feeds_[] = { __VA_ARGS__ }; \
		size_t picked_ = op_read_uint(&(in), 1);     \
		feeds_[picked_ % OP_COUNT_OF(feeds_)](in);   \
	})

/** A promise that is broken is a finding, like a crash. */
#define fuzz_assert(condition) \
	((condition) ? (void)0 : fuzz_fail(#condition, __FILE__, __LINE__))
_Noreturn void fuzz_fail(const char *what, const char *file, int line);

/** Whether @err, which is destroyed, is NULL. No input may exhaust memory. */
bool fuzz_accepts(struct op_error *err);
/** For what no input may cause to fail. */
void fuzz_must(struct op_error *err);

/** Take bytes that follow their count in 4 bytes; at most all that are left. */
struct op_reader fuzz_take(struct op_reader *in);
/** Take the bytes before @mark, or all. Unlike a count, it survives insertions.
 */
struct op_reader fuzz_cut(struct op_reader *in, const char *mark);
/** A copy of @in, with a NUL after it. The caller frees it. */
char *fuzz_text(struct op_reader in);
/** A copy of @in with no room to spare, so that overruns are seen. */
struct op_buffer fuzz_buffer(struct op_reader in);
/** A file in memory that holds @in. The caller closes it. */
int fuzz_file(struct op_reader in);
/** Make @path hold @in. */
void fuzz_write(const char *path, struct op_reader in);
/** Remove @path and all that is in it. */
void fuzz_remove(const char *path);
/** Read all of @text, which may be NULL. */
void fuzz_use(const char *text);
/** A stream that discards what it is given. */
FILE *fuzz_sink(void);
#endif
