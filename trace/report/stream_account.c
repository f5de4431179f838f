/* What a report could not show, and why. */
#include <inttypes.h>

#include "trace/report/stream.h"

static struct dat_statistics statistics_of(const struct dat_file *file,
					   const struct dat_ring *place)
{
	op_for_each (entry, &file->statistics)
		if (entry->cpu == place->cpu &&
		    !strcmp(entry->instance, place->instance))
			return *entry;
	return (struct dat_statistics){};
}

/* A full page has no room for its count; the kernel's own total makes up. */
static bool tell_losses(const struct dat_file *file,
			const struct trace_lane *lane,
			const struct op_notifier *notifier)
{
	const struct dat_ring *place = lane->ring.place;
	struct dat_statistics kernel = statistics_of(file, place);
	uint64_t seen = lane->lost + lane->uncounted_losses;
	uint64_t lost = OP_MAX(seen, kernel.overwritten) + kernel.dropped;
	bool exact = !lane->uncounted_losses || kernel.overwritten >= seen;

	if (lost)
		op_notify(notifier, "CPU %u%s%s lost %s%" PRIu64 " event%s",
			  place->cpu, *place->instance ? " of " : "",
			  place->instance, exact ? "" : "at least ", lost,
			  lost == 1 ? "" : "s");
	return lost;
}

void trace_stream_account(const struct trace_stream *stream, const char *path,
			  const struct op_notifier *notifier)
{
	bool truncated = stream->file.truncated, lost = false;
	uint64_t damaged = 0;

	for (size_t i = 0; i < stream->file.rings.count; i++) {
		lost |= tell_losses(&stream->file, &stream->lanes[i], notifier);
		truncated |= stream->lanes[i].ring.cut;
		damaged += stream->lanes[i].ring.damaged_pages;
	}
	if (lost)
		op_notify(
			notifier,
			"a larger buffer (record -b) or fewer events would lose less");
	if (truncated)
		op_notify(notifier,
			  "%s is truncated, and was read as far as it goes",
			  path);
	if (stream->file.cpus_guessed)
		op_notify(
			notifier,
			"its table of CPUs is gone, so CPU numbers are guessed from the order of the data");
	if (damaged)
		op_notify(notifier, "%s: damaged pages passed over: %" PRIu64,
			  path, damaged);
	if (stream->unknown_events)
		op_notify(
			notifier,
			"%s: events passed over, as their format is missing or damaged: %" PRIu64,
			path, stream->unknown_events);
}
