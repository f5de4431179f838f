#include "libop/perf/op_inbox.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>

#include "libop/perf/op_namespaces.h"
#include "libop/perf/op_perf_open.h"
#include "libop/perf/op_ring_sizes.h"
#include "libutil/op_time.h"

enum {
	SMALLEST_RING = 32 << 10,
	/* Past this, records stay in the rings and the kernel counts the loss.
	 */
	MAX_WAITING_BYTES = 48 << 20,
	SAFE_ROOM = 6 << 20,
};

struct op_inbox {
	struct op_sampler *sampler;
	OP_VECTOR(struct op_cpu_ring) rings; /* for each CPU, in role order */
	OP_VECTOR(struct pollfd) watched; /* the rings, then stop */
	int ready, stop;
	pthread_t thread;
	bool started;
	pthread_mutex_t lock; /* of rings, and of all below */
	struct op_batch waiting, applying;
	/* Bytes of stacks on the heap, since and before the last batch was
	 * taken. */
	size_t rescued, rescued_before;
	bool holds_stacks; /* some of those in waiting are still in a ring */
	bool announced;
};

/*
 * A ring belongs to an event of its own that never fires, so that it outlives
 * any task that writes to it.
 */
static struct op_error *add_ring(struct op_inbox *inbox, uint32_t cpu,
				 bool for_processes, size_t size)
{
	const struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.disabled = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
		.watermark = 1,
		.wakeup_watermark = size / 4,
	};
	struct op_perf_target target = { cpu, inbox->sampler->per_task ? 0 : -1,
					 -1 };
	struct op_cpu_ring ring = { .cpu = cpu,
				    .for_processes = for_processes };

	OP_TRY(op_vector_reserve(&inbox->rings, 1));
	op_auto(fd) int fd = op_perf_open(&attr, target);
	if (fd < 0)
		return op_perf_refusal(errno, "into a buffer", &attr, target);
	OP_TRY(op_ring_map(fd, size, &ring.ring));
	ring.fd = op_take_fd(&fd);
	return op_vector_push(&inbox->rings, ring);
}

static void remove_rings(struct op_inbox *inbox)
{
	op_for_each (ring, &inbox->rings) {
		op_ring_unmap(&ring->ring);
		close(ring->fd);
	}
	op_vector_clear(&inbox->rings);
}

static struct op_error *add_rings(struct op_inbox *inbox, size_t size)
{
	op_for_each (cpu, &inbox->sampler->cpus) {
		OP_TRY(add_ring(inbox, *cpu, true,
				op_process_ring_size(inbox->sampler, size)));
		OP_TRY(add_ring(inbox, *cpu, false,
				op_sample_ring_size(inbox->sampler, size)));
	}
	return NULL;
}

static struct op_error *add_largest_rings(struct op_inbox *inbox, size_t wanted)
{
	size_t smallest = OP_MAX(SMALLEST_RING, getpagesize());
	size_t size = smallest;

	while (size < wanted)
		size *= 2;
	for (;; size /= 2) {
		struct op_error *err = add_rings(inbox, size);

		if (!err || size == smallest ||
		    (err->os_code != EPERM && err->os_code != ENOMEM))
			return err;
		op_error_destroy(err);
		remove_rings(inbox);
	}
}

static struct op_error *connect_events(struct op_inbox *inbox)
{
	const struct op_sampler *sampler = inbox->sampler;

	op_for_each (opened, &sampler->opened) {
		enum op_role role = sampler->sources.items[opened->source].role;
		size_t ring = 2 * opened->cpu + (role != OP_ROLE_PROCESSES);

		if (role == OP_ROLE_WALKS && ring < inbox->rings.count)
			inbox->rings.items[ring].walks = opened->key;
		/* An event whose task has ended has nothing to write. */
		if (ring < inbox->rings.count &&
		    ioctl(opened->fd, PERF_EVENT_IOC_SET_OUTPUT,
			  inbox->rings.items[ring].fd) < 0 &&
		    errno != ENODEV)
			return op_error_os(errno,
					   "cannot give an event its buffer");
	}
	return NULL;
}

struct op_error *op_inbox_open(struct op_sampler *sampler, size_t ring_size,
			       struct op_inbox **ret)
{
	op_auto(inbox) struct op_inbox *inbox = malloc(sizeof(*inbox));

	if (!inbox)
		return op_error_nomem();
	*inbox = (struct op_inbox){ .sampler = sampler,
				    .ready = eventfd(0, EFD_CLOEXEC),
				    .stop = eventfd(0, EFD_CLOEXEC),
				    .lock = PTHREAD_MUTEX_INITIALIZER };
	if (inbox->ready < 0 || inbox->stop < 0)
		return op_error_os(errno, "cannot create an eventfd");
	sampler->clock_offset = op_monotonic_offset();
	OP_TRY(add_largest_rings(inbox, ring_size));
	OP_TRY(connect_events(inbox));
	*ret = op_take(&inbox);
	return NULL;
}

static struct op_error *empty_rings(struct op_inbox *inbox)
{
	int64_t horizon = op_now(CLOCK_MONOTONIC);

	op_for_each (ring, &inbox->rings)
		OP_TRY(op_batch_take(&inbox->waiting, inbox->sampler, ring,
				     horizon));
	return NULL;
}

static void give_space_back(struct op_inbox *inbox, bool has_caught_up)
{
	const struct op_sample_program *program = inbox->sampler->program;

	op_for_each (ring, &inbox->rings) {
		if (ring->for_processes)
			continue;
		op_ring_end(&ring->ring);
		if (program)
			program->tell_room(program->context, ring->cpu,
					   ring->ring.size -
						   op_ring_used(&ring->ring),
					   has_caught_up);
	}
}

static bool rescue_stacks(struct op_inbox *inbox)
{
	return !op_sampler_takes_stacks(inbox->sampler) ||
	       (op_batch_rescue(&inbox->applying, &inbox->rescued) &&
		op_batch_rescue(&inbox->waiting, &inbox->rescued));
}

/* Moving stacks is costly, so a large ring is left for as long as is safe. */
static bool is_crowded(const struct op_cpu_ring *ring)
{
	size_t size = ring->ring.size;

	return op_ring_used(&ring->ring) >
	       (ring->for_processes ?
			size / 8 :
			size - OP_MIN(size / 8 * 5, (size_t)SAFE_ROOM));
}

/* After any failure the records stay, and the reader meets it too. */
static void empty_crowded_rings(struct op_inbox *inbox)
{
	bool must_empty = false;

	op_for_each (ring, &inbox->rings)
		must_empty |= is_crowded(ring);
	if (!must_empty || inbox->waiting.bytes.count + inbox->rescued +
					   inbox->rescued_before >
				   MAX_WAITING_BYTES)
		return;
	inbox->holds_stacks = true;
	if (!op_failed(empty_rings(inbox)) && rescue_stacks(inbox)) {
		inbox->holds_stacks = false;
		give_space_back(inbox, false);
	}
}

static void *keep_rings_empty(void *context)
{
	struct op_inbox *inbox = context;
	const struct pollfd *stop = &inbox->watched.items[inbox->rings.count];

	while (poll(inbox->watched.items, inbox->watched.count, -1) < 0 ||
	       !stop->revents) {
		pthread_mutex_lock(&inbox->lock);
		empty_crowded_rings(inbox);
		if (!inbox->announced)
			inbox->announced = !eventfd_write(inbox->ready, 1);
		pthread_mutex_unlock(&inbox->lock);
	}
	return NULL;
}

static struct op_error *watch(struct op_inbox *inbox, int fd)
{
	return op_vector_push(&inbox->watched,
			      (struct pollfd){ .fd = fd, .events = POLLIN });
}

struct op_error *op_inbox_start(struct op_inbox *inbox)
{
	op_for_each (ring, &inbox->rings)
		OP_TRY(watch(inbox, ring->fd));
	OP_TRY(watch(inbox, inbox->stop));
	/* Both threads read this table, whose first look-up may grow its index.
	 */
	(void)op_table_find(&inbox->sampler->opened, &(uint64_t){ 0 });
	int code =
		pthread_create(&inbox->thread, NULL, keep_rings_empty, inbox);

	inbox->started = !code;
	return code ? op_error_os(code, "cannot start a thread") : NULL;
}

void op_inbox_close(struct op_inbox *inbox)
{
	if (!inbox)
		return;
	if (inbox->started) {
		eventfd_write(inbox->stop, 1);
		pthread_join(inbox->thread, NULL);
	}
	remove_rings(inbox);
	op_drop_fd(&inbox->ready);
	op_drop_fd(&inbox->stop);
	op_vector_clear(&inbox->watched);
	op_batch_clear(&inbox->waiting);
	op_batch_clear(&inbox->applying);
	free(inbox);
}

size_t op_inbox_ring_size(const struct op_inbox *inbox)
{
	return inbox->rings.items[1].ring.size;
}

int op_inbox_fd(const struct op_inbox *inbox)
{
	return inbox->ready;
}

static struct op_error *take_batch(struct op_inbox *inbox)
{
	struct op_batch emptied = inbox->applying;
	eventfd_t count;

	if (inbox->announced)
		eventfd_read(inbox->ready, &count);
	OP_TRY(empty_rings(inbox));
	inbox->applying = inbox->waiting;
	inbox->waiting = emptied;
	inbox->rescued_before = inbox->rescued;
	inbox->rescued = 0;
	inbox->announced = inbox->holds_stacks = false;
	if (op_sampler_takes_stacks(inbox->sampler))
		return op_batch_sort(&inbox->applying);
	give_space_back(inbox, false);
	return NULL;
}

struct op_error *op_inbox_deliver(struct op_inbox *inbox,
				  op_record_handler *handler, void *context)
{
	pthread_mutex_lock(&inbox->lock);
	struct op_error *err = take_batch(inbox);

	pthread_mutex_unlock(&inbox->lock);
	/* Losing the CPU with the lock held would stall the thread as well. */
	if (!err && !op_sampler_takes_stacks(inbox->sampler))
		err = op_batch_sort(&inbox->applying);
	if (!err)
		err = op_batch_apply(&inbox->applying, inbox->sampler, handler,
				     context);
	pthread_mutex_lock(&inbox->lock);
	op_batch_reset(&inbox->applying);
	inbox->rescued_before = 0;
	if (!inbox->holds_stacks)
		give_space_back(inbox, !inbox->rescued);
	pthread_mutex_unlock(&inbox->lock);
	return err;
}
