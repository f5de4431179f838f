#include "libop/image/op_debuginfod.h"

#include <errno.h>
#include <string.h>

#include "libutil/op_text.h"
#include "libutil/op_time.h"

#ifdef HAVE_DEBUGINFOD
#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <pthread.h>
#include <stdatomic.h>

#define SILENCE_SECONDS "15"
#define FILE_SECONDS "300"
#define ALL_FILES_TIME (600 * OP_SECOND)
/* A quicker failure is worth repeating: the cache may hold the next file. */
#define SLOW_FAILURE OP_SECOND
#define PROGRESS_STEP (200 * OP_MILLISECOND)

/*
 * Up to elfutils 0.192 at least, the library waits minutes for a connection,
 * and that version makes no call meanwhile in which to cancel. So it runs on a
 * thread that can be left behind, with all that it uses.
 */
struct download {
	enum op_remote_kind kind;
	char *build_id, *name; /* copies */
	int64_t began, shown; /* shown is 0 while the terminal is clean */
	atomic_long done, total; /* done is 0 until a server sends the file */
	atomic_bool cancelled;
	bool is_left_behind;
	int result; /* a descriptor, or a negative errno */
	char *path;
};

struct op_debuginfod {
	FILE *terminal;
	int64_t silence_limit, time_left;
	const char *given_up; /* why, or NULL */
	struct download download;

	void *library;
	debuginfod_client *client;
};

/* libcurl and all that it needs would triple the time of a small report. */
#define CALL(servers, function) \
	((typeof(&(function)))dlsym((servers)->library, #function))

/* libdebuginfod takes its limits from the environment; the user's stand. */
static struct op_error *set_limits(struct op_debuginfod *servers)
{
	uint64_t seconds;

	if (setenv(DEBUGINFOD_TIMEOUT_ENV_VAR, SILENCE_SECONDS, false) ||
	    setenv("DEBUGINFOD_MAXTIME", FILE_SECONDS, false) ||
	    setenv("DEBUGINFOD_RETRY_LIMIT", "0", false))
		return op_error_nomem();
	servers->time_left = ALL_FILES_TIME;
	servers->silence_limit = INT64_MAX;
	if (op_parse_number(getenv(DEBUGINFOD_TIMEOUT_ENV_VAR) ?: "", 10,
			    &seconds) &&
	    seconds && seconds < INT32_MAX)
		servers->silence_limit = (int64_t)(seconds + 2) * OP_SECOND;
	return NULL;
}

static void show_progress(struct op_debuginfod *servers)
{
	long done = servers->download.done, total = servers->download.total;
	FILE *out = servers->terminal;

	fputs("\rdebuginfod: ", out);
	op_write_printable(out, basename(servers->download.name));
	if (done <= 0)
		fputs(": waiting", out);
	else
		fprintf(out, ": %.1f MB", (double)done / 1e6);
	if (done > 0 && total > 0)
		fprintf(out, " of %.1f", (double)total / 1e6);
	fputs("\033[K", out);
	fflush(out);
}

static int on_progress(debuginfod_client *client, long done, long total);

static struct op_error *load(struct op_debuginfod *servers)
{
	if (servers->client)
		return NULL;
	if (!servers->library)
		servers->library = dlopen("libdebuginfod.so.1", RTLD_LAZY);
	if (!servers->library)
		return op_error_new(OP_ERROR_MISSING,
				    "debuginfod was not asked: %s", dlerror());
	servers->client = CALL(servers, debuginfod_begin)();
	if (!servers->client)
		return op_error_nomem();
	CALL(servers, debuginfod_set_progressfn)(servers->client, on_progress);
	return NULL;
}

/* Whose download runs on this thread, for on_progress(). */
static __thread struct op_debuginfod *active;

/* Until a server has been chosen, @done only counts these calls. */
static int on_progress(debuginfod_client *client, long done, long total)
{
	if (CALL(active, debuginfod_get_url)(client)) {
		active->download.done = done;
		active->download.total = total;
	}
	return active->download.cancelled;
}

static int find(struct op_debuginfod *servers, struct download *file)
{
	const unsigned char *id = (const unsigned char *)file->build_id;
	debuginfod_client *client = servers->client;

	if (file->kind == OP_REMOTE_SOURCE)
		return CALL(servers, debuginfod_find_source)(
			client, id, 0, file->name, &file->path);
	if (file->kind == OP_REMOTE_BINARY)
		return CALL(servers, debuginfod_find_executable)(client, id, 0,
								 &file->path);
	return CALL(servers, debuginfod_find_debuginfo)(client, id, 0,
							&file->path);
}

static void *run_download(void *context)
{
	active = context;
	active->download.result = find(active, &active->download);
	return NULL;
}

static bool ends_soon(pthread_t thread)
{
	int64_t due = op_now(CLOCK_REALTIME) + PROGRESS_STEP;

	return !pthread_timedjoin_np(
		thread, NULL,
		&(struct timespec){ due / OP_SECOND, due % OP_SECOND });
}

/* A descriptor, or a negative errno. */
static int request(struct op_debuginfod *servers)
{
	struct download *download = &servers->download;
	pthread_t thread;
	int code = pthread_create(&thread, NULL, run_download, servers);

	while (!code && !ends_soon(thread)) {
		int64_t now = op_now(CLOCK_MONOTONIC);

		if (servers->terminal) {
			download->shown = now;
			show_progress(servers);
		}
		download->cancelled =
			now - download->began > servers->time_left;
		if (download->done <= 0 &&
		    now - download->began > servers->silence_limit) {
			download->is_left_behind = true;
			pthread_detach(thread);
			code = ETIME;
		}
	}
	return code ? -code : download->result;
}

static void clear_download(struct download *download)
{
	free(download->build_id);
	free(download->name);
	free(download->path);
}

/* Account for the download that gave @result, and return its errno or 0. */
static int finish(struct op_debuginfod *servers, int result)
{
	int64_t took = op_now(CLOCK_MONOTONIC) - servers->download.began;
	int code = result >= 0		       ? 0 :
		   servers->download.cancelled ? ETIME :
						 -result;

	if (servers->download.shown)
		fputs("\r\033[K", servers->terminal);
	servers->time_left -= took;
	if (servers->time_left <= 0)
		servers->given_up = "downloads have had their time; run again";
	else if (code == ETIME ||
		 (code && code != ENOENT && took >= SLOW_FAILURE))
		servers->given_up = "it failed to answer for another file";
	return code;
}

static struct op_error *describe(int code, enum op_remote_kind kind)
{
	static const char *const kinds[] = { "debug file", "binary", "source" };

	if (code == ENOENT)
		return op_error_new(OP_ERROR_MISSING,
				    "debuginfod has no %s for it", kinds[kind]);
	if (code == ETIME)
		return op_error_new(
			OP_ERROR_MISSING,
			"debuginfod was too slow (see "
			"DEBUGINFOD_TIMEOUT and DEBUGINFOD_MAXTIME)");
	return op_error_os(code, "debuginfod failed");
}

struct op_error *op_debuginfod_fetch(struct op_debuginfod *servers,
				     const struct op_remote_file *file,
				     char **ret)
{
	struct download *download = &servers->download;

	if (servers->given_up)
		return op_error_new(OP_ERROR_MISSING,
				    "debuginfod was not asked: %s",
				    servers->given_up);
	OP_TRY(load(servers));
	clear_download(download);
	*download = (struct download){ .kind = file->kind,
				       .build_id = strdup(file->build_id),
				       .name = strdup(file->name),
				       .began = op_now(CLOCK_MONOTONIC) };
	if (!download->build_id || !download->name)
		return op_error_nomem();
	op_auto(fd) int fd = request(servers);
	int code = finish(servers, fd);

	if (code)
		return describe(code, file->kind);
	*ret = op_take(&download->path);
	return *ret ? NULL : op_error_nomem();
}

void op_debuginfod_destroy(struct op_debuginfod *servers)
{
	if (!servers || servers->download.is_left_behind)
		return;
	if (servers->client)
		CALL(servers, debuginfod_end)(servers->client);
	clear_download(&servers->download);
	free(servers);
}
#else
struct op_debuginfod {
	FILE *terminal;
};

static struct op_error *set_limits(struct op_debuginfod *servers)
{
	(void)servers;
	return NULL;
}

struct op_error *op_debuginfod_fetch(struct op_debuginfod *servers,
				     const struct op_remote_file *file,
				     char **ret)
{
	(void)servers, (void)file, (void)ret;
	return op_error_new(OP_ERROR_MISSING,
			    "debuginfod was not asked: opscope was built "
			    "without libdebuginfod");
}

void op_debuginfod_destroy(struct op_debuginfod *servers)
{
	free(servers);
}
#endif

OP_DEFINE_DROP(servers, struct op_debuginfod *, op_debuginfod_destroy)

struct op_error *op_debuginfod_create(FILE *terminal,
				      struct op_debuginfod **ret)
{
	const char *urls = getenv("DEBUGINFOD_URLS") ?: "";

	if (!urls[strspn(urls, " ")]) {
		*ret = NULL;
		return NULL;
	}
	op_auto(servers) struct op_debuginfod *servers =
		calloc(1, sizeof(*servers));

	if (!servers)
		return op_error_nomem();
	servers->terminal = terminal;
	OP_TRY(set_limits(servers));
	*ret = op_take(&servers);
	return NULL;
}
