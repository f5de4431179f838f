#include "libop/fleet/op_batch_row.h"

static void write_range(struct op_native *rows,
			const struct op_shipment *shipment,
			const struct op_parcel *parcel)
{
	struct op_seconds seconds = op_seconds_of(shipment->entry);

	op_native_number(rows, parcel->batch.day);
	op_native_number(rows, parcel->batch.session);
	op_native_number(rows, parcel->batch.key);
	op_native_number(rows, parcel->first_flush);
	op_native_number(rows, shipment->entry->last_flush);
	op_native_number(rows, seconds.began);
	op_native_number(rows, seconds.ended);
	op_native_number(rows, parcel->batch.resolution);
	op_native_number(rows, shipment->heading.merged_away);
}

static void write_labels(struct op_native *rows,
			 const struct op_push_labels *labels)
{
	struct op_native_column *keys = op_native_next(rows);
	struct op_native_column *values = op_native_next(rows);

	op_for_each (label, labels) {
		op_native_put_bytes(keys, label->key, strlen(label->key));
		op_native_put_bytes(values, label->value, strlen(label->value));
	}
	op_native_close(keys, 0);
	op_native_close(values, 0);
}

static void write_run(struct op_native *rows, const struct op_profile *heading,
		      const struct op_run *run, int64_t begin)
{
	op_native_put_bytes(op_native_next(rows), run->key.id,
			    sizeof(run->key.id));
	op_native_text(rows, op_profile_text(heading, run->host));
	op_native_text(rows, op_profile_text(heading, run->boot_id));
	op_native_text(rows, op_profile_text(heading, run->kernel_release));
	op_native_text(rows, op_profile_text(heading, run->machine));
	op_native_text(rows, op_profile_text(heading, run->cpu_model));
	op_native_number(rows, run->cpu_mhz);
	op_native_text(rows, op_profile_text(heading, run->target));
	op_native_text(rows, op_profile_text(heading, run->unwinder));
	op_native_number(rows, run->separation);
	op_native_number(rows, run->finished);
	begin = OP_MAX(run->begin, OP_MIN(begin, run->end));
	op_native_number(rows, begin);
	op_native_number(rows, run->end);
	op_native_number(rows,
			 op_time_after(run->monotonic_begin,
				       op_time_between(run->begin, begin)));
}

static void write_stretches(struct op_native *rows,
			    const struct op_profile *heading, uint32_t run,
			    int64_t begin)
{
	struct op_native_column *begins = op_native_next(rows);
	struct op_native_column *ends = op_native_next(rows);

	op_for_each (stretch, &heading->stretches) {
		if (stretch->run != run || stretch->end < begin)
			continue;
		op_native_put(begins, OP_MAX(stretch->begin, begin));
		op_native_put(ends, stretch->end);
	}
	op_native_close(begins, 0);
	op_native_close(ends, 0);
}

static void put_counters(struct op_native_column *column,
			 const uint64_t *counters)
{
	for (int i = 0; i < OP_COUNTERS; i++)
		op_native_put(column, counters[i]);
	op_native_close(column, 1);
}

static void write_accounts(struct op_native *rows,
			   const struct op_shipment *shipment, uint32_t run)
{
	struct op_native_column *events = op_native_next(rows);
	struct op_native_column *begins = op_native_next(rows);
	struct op_native_column *ends = op_native_next(rows);
	struct op_native_column *counters = op_native_next(rows);

	op_for_each (account, &shipment->heading.accounts) {
		if (account->key.run != run)
			continue;
		op_native_put(events,
			      shipment->events.items[account->key.event]);
		op_native_put(begins, account->key.time);
		op_native_put(ends, account->end);
		put_counters(counters, account->counters);
	}
	op_native_close(events, 0);
	op_native_close(begins, 0);
	op_native_close(ends, 0);
	op_native_close(counters, 0);
}

/* False if there is no account of that run and event. */
static bool add_up(const struct op_profile *heading, uint32_t run,
		   uint32_t event, uint64_t *sums)
{
	bool any = false;

	op_for_each (account, &heading->accounts) {
		if (account->key.run != run || account->key.event != event)
			continue;
		for (int i = 0; i < OP_COUNTERS; i++)
			sums[i] += account->counters[i];
		any = true;
	}
	return any;
}

static void write_totals(struct op_native *rows,
			 const struct op_shipment *shipment, uint32_t run)
{
	struct op_native_column *events = op_native_next(rows);
	struct op_native_column *counters = op_native_next(rows);

	for (size_t event = 0; event < shipment->events.count; event++) {
		uint64_t sums[OP_COUNTERS] = {};

		if (!add_up(&shipment->heading, run, event, sums))
			continue;
		op_native_put(events, shipment->events.items[event]);
		put_counters(counters, sums);
	}
	op_native_close(events, 0);
	op_native_close(counters, 0);
}

void op_batch_row_write(struct op_native *rows,
			const struct op_shipment *shipment, uint32_t run,
			const struct op_push_labels *labels)
{
	const struct op_parcel *parcel = &shipment->parcels.items[run];
	const struct op_profile *heading = &shipment->heading;

	write_range(rows, shipment, parcel);
	write_labels(rows, labels);
	op_native_number(rows, parcel->batch.run);
	op_native_number(rows, parcel->samples);
	op_native_number(rows, parcel->is_weighted);
	write_run(rows, heading, &heading->runs.items[run], parcel->begin);
	write_stretches(rows, heading, run, parcel->begin);
	write_accounts(rows, shipment, run);
	write_totals(rows, shipment, run);
}
