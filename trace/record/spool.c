#include "trace/record/spool.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/resource.h>

#include "libop/perf/op_perf_open.h"
#include "libutil/op_file.h"

enum {
	PIPE_SIZE = 1 << 20,
	THREAD_STACK_SIZE = 256 << 10,
	READER_NICENESS = -10,
	/* Some kernels miss a wake-up, and those before 6.1 wake at each event.
	 */
	LONGEST_WAIT_MS = 200,
	IDLE_PAUSE_MS = 5
};

static uint64_t kilobytes_in(struct tracefs_instance *buffer, const char *file)
{
	long long kb;

	return tracefs_instance_file_read_number(buffer, file, &kb) ? 0 : kb;
}

static struct op_error *open_spool(struct trace_spool *spool, uint32_t cpu,
				   const char *output)
{
	op_auto(free) char *path = op_format("%s.cpu%u-XXXXXX", output, cpu);
	char source[48];

	if (!path)
		return op_error_nomem();
	spool->file = mkostemp(path, O_CLOEXEC);
	if (spool->file < 0)
		return op_error_hint(
			op_error_os(errno, "cannot write %s", output),
			"choose another place with -o");
	unlink(path);
	snprintf(source, sizeof(source), "per_cpu/cpu%u/trace_pipe_raw", cpu);
	spool->source = tracefs_instance_file_open(spool->all->buffer, source,
						   O_RDONLY | O_NONBLOCK);
	if (spool->source < 0 || pipe2(spool->pipe, O_CLOEXEC))
		return op_error_os(errno, "cannot read the events of CPU %u",
				   cpu);
	fcntl(spool->pipe[0], F_SETPIPE_SZ, PIPE_SIZE);
	return NULL;
}

struct op_error *trace_spools_open(struct trace_spools *spools,
				   struct tracefs_instance *buffer,
				   const char *output)
{
	uint32_t count = trace_cpu_count();

	spools->buffer = buffer;
	spools->page_size =
		kilobytes_in(buffer, "buffer_subbuf_size_kb") * 1024 ?:
			(uint64_t)getpagesize();
	op_perf_allow_all_descriptors();
	for (uint32_t cpu = 0; cpu < count; cpu++) {
		OP_TRY(op_vector_push(&spools->cpus,
				      (struct trace_spool){ .all = spools,
							    .source = -1,
							    .pipe = { -1, -1 },
							    .file = -1 }));
		OP_TRY(open_spool(&spools->cpus.items[cpu], cpu, output));
	}
	return NULL;
}

static bool fail(struct trace_spool *spool, int code)
{
	spool->all->failure = code;
	return false;
}

/* ENODEV comes from a CPU that has never been online. */
static bool found_nothing(struct trace_spool *spool, ssize_t result)
{
	if (result < 0 && errno != EAGAIN && errno != EINTR && errno != ENODEV)
		fail(spool, errno);
	return result <= 0;
}

/* Whether there were full pages, and they were stored. */
static bool move_full_pages(struct trace_spool *spool)
{
	ssize_t left = splice(spool->source, NULL, spool->pipe[1], NULL,
			      PIPE_SIZE, SPLICE_F_MOVE | SPLICE_F_NONBLOCK);

	if (found_nothing(spool, left))
		return false;
	while (left) {
		ssize_t moved = TEMP_FAILURE_RETRY(splice(spool->pipe[0], NULL,
							  spool->file, NULL,
							  left, SPLICE_F_MOVE));

		if (moved <= 0)
			return fail(spool, moved ? errno : ENOSPC);
		spool->size += moved;
		left -= moved;
	}
	return true;
}

static bool move_one_page(struct trace_spool *spool, void *page)
{
	size_t size = spool->all->page_size;

	memset(page, 0, size);
	if (found_nothing(spool, read(spool->source, page, size)))
		return false;
	if (!op_write_all(spool->file, page, size))
		return fail(spool, errno);
	spool->size += size;
	return true;
}

static void *follow(void *context)
{
	struct trace_spool *spool = context;
	struct pollfd watched[] = { { spool->all->stop, POLLIN, 0 },
				    { spool->source, POLLIN, 0 } };

	spool->tid = gettid();
	/* A load that keeps every CPU busy must not starve its reader. */
	setpriority(PRIO_PROCESS, spool->tid, READER_NICENESS);
	sem_post(&spool->all->started);
	while (!spool->all->failure) {
		poll(watched, OP_COUNT_OF(watched), LONGEST_WAIT_MS);
		if (watched[0].revents)
			break;
		if (!move_full_pages(spool) && watched[1].revents)
			poll(watched, 1, IDLE_PAUSE_MS);
	}
	return NULL;
}

static bool is_online(size_t cpu)
{
	char path[64], state[8] = "1";

	snprintf(path, sizeof(path), "/sys/devices/system/cpu/cpu%zu", cpu);
	if (access(path, F_OK) && !access("/sys/devices/system/cpu/cpu0", F_OK))
		return false;
	snprintf(path, sizeof(path), "/sys/devices/system/cpu/cpu%zu/online",
		 cpu);
	return !op_read_line(path, state, sizeof(state)) || state[0] != '0';
}

struct op_error *trace_spools_follow(struct trace_spools *spools)
{
	pthread_attr_t attributes;
	int stop = eventfd(0, EFD_CLOEXEC), code = 0;

	if (stop < 0)
		return op_error_os(errno, "cannot start to read events");
	spools->stop = stop;
	sem_init(&spools->started, 0, 0);
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, THREAD_STACK_SIZE);
	op_for_each (spool, &spools->cpus) {
		if (!is_online(spool - spools->cpus.items))
			continue;
		if ((code = pthread_create(&spool->thread, &attributes, follow,
					   spool)))
			break;
		TEMP_FAILURE_RETRY(sem_wait(&spools->started));
	}
	pthread_attr_destroy(&attributes);
	return code ? op_error_os(code, "cannot start to read events") : NULL;
}

static void end_threads(struct trace_spools *spools)
{
	if (!spools->stop)
		return;
	eventfd_write(spools->stop, 1);
	op_for_each (spool, &spools->cpus) {
		if (spool->tid)
			pthread_join(spool->thread, NULL);
		spool->tid = 0;
	}
	close(spools->stop);
	spools->stop = 0;
}

static void drain(struct trace_spool *spool, uint64_t most, void *page)
{
	const struct trace_spools *all = spool->all;
	uint64_t end = spool->size + most;

	while (!all->failure && spool->size < end && move_full_pages(spool))
		continue;
	/* The reader's page and the writer's; more come only if tracing is on.
	 */
	for (int i = 0; i < 4 && !all->failure && move_one_page(spool, page);
	     i++)
		while (!all->failure && spool->size < end &&
		       move_full_pages(spool))
			continue;
	spool->size -= spool->size % all->page_size;
}

void trace_spools_drain(struct trace_spools *spools)
{
	op_auto(free) void *page = malloc(spools->page_size);
	/* The size leaves out the header of each page. */
	uint64_t most = kilobytes_in(spools->buffer, "buffer_size_kb") * 1040 +
			PIPE_SIZE;

	end_threads(spools);
	if (!page)
		spools->failure = ENOMEM;
	op_for_each (spool, &spools->cpus) {
		if (page)
			drain(spool, most, page);
		spool->stats = trace_fs_get_stats(spools->buffer,
						  spool - spools->cpus.items);
		op_drop_fd(&spool->source);
	}
}

void trace_spools_close(struct trace_spools *spools)
{
	end_threads(spools);
	op_for_each (spool, &spools->cpus) {
		op_drop_fd(&spool->source);
		op_drop_fd(&spool->pipe[0]);
		op_drop_fd(&spool->pipe[1]);
		op_drop_fd(&spool->file);
	}
	op_vector_clear(&spools->cpus);
}
