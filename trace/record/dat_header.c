#include "trace/record/dat_header.h"

#include <sys/utsname.h>

#include "libutil/op_file.h"
#include "trace/record/origin.h"

enum {
	MAX_SYMBOLS_SIZE = 256 << 20
};

enum dat_option {
	OPTION_DONE = 0,
	OPTION_CPU_STATS = 2,
	OPTION_CLOCK = 4,
	OPTION_UNAME = 5,
	OPTION_VERSION = 9,
};

#define PUT(out, type, value) \
	op_write_bytes(out, &(type){ value }, sizeof(type))

static void put_name(struct op_writer *out, const char *name)
{
	op_write_bytes(out, name, strlen(name) + 1);
}

static void put_long_text(struct op_writer *out, const char *text)
{
	PUT(out, uint64_t, strlen(text));
	op_write_bytes(out, text, strlen(text));
}

static void put_short_text(struct op_writer *out, const char *text)
{
	PUT(out, uint32_t, strlen(text));
	op_write_bytes(out, text, strlen(text));
}

static void put_option(struct op_writer *out, enum dat_option option,
		       const char *text)
{
	PUT(out, uint16_t, option);
	PUT(out, uint32_t, strlen(text) + 1);
	put_name(out, text);
}

/* For a count that is known only afterwards. */
static size_t begin_count(struct op_writer *out)
{
	PUT(out, uint32_t, 0);
	return out->buffer.count - sizeof(uint32_t);
}

static void raise_count(struct op_writer *out, size_t at)
{
	uint32_t count;

	if (out->failed)
		return;
	memcpy(&count, out->buffer.items + at, sizeof(count));
	count++;
	memcpy(out->buffer.items + at, &count, sizeof(count));
}

static struct op_error *put_opening(struct op_writer *out,
				    const struct trace_spools *spools)
{
	static const char *const layouts[] = { "events/header_page",
					       "events/header_event" };

	put_name(out, "\x17\x08\x44tracing6");
	PUT(out, uint8_t, __BYTE_ORDER == __BIG_ENDIAN);
	PUT(out, uint8_t, sizeof(long));
	PUT(out, uint32_t, spools->page_size);
	for (size_t i = 0; i < OP_COUNT_OF(layouts); i++) {
		op_auto(free) char *text = NULL;

		OP_TRY(trace_fs_get(spools->buffer, layouts[i], &text));
		put_name(out, basename(layouts[i]));
		put_long_text(out, text);
	}
	return NULL;
}

static bool prints_symbol(const char *format)
{
	for (const char *at = format; (at = strstr(at, "%p")); at += 2)
		if (at[2] && strchr("sSfFB", at[2]))
			return true;
	return false;
}

/* Whether it prints a symbol. One whose module has gone is left out. */
static bool put_format(struct op_writer *out, size_t count_at,
		       const char *system, const char *name)
{
	op_auto(free) char *format =
		tracefs_event_file_read(NULL, system, name, "format", NULL);

	if (!format)
		return false;
	put_long_text(out, format);
	raise_count(out, count_at);
	return prints_symbol(format);
}

static void put_tracer_formats(struct op_writer *out)
{
	op_auto(name_list) char **names = tracefs_system_events(NULL, "ftrace");
	size_t count_at = begin_count(out);

	for (char **name = names; name && *name; name++)
		put_format(out, count_at, "ftrace", *name);
}

static int by_text(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

/* Only of the enabled events: all of them would take longer than most traces.
 */
static struct op_error *put_event_formats(struct op_writer *out,
					  struct tracefs_instance *buffer,
					  bool *has_addresses)
{
	op_auto(texts) struct op_texts events = {};
	size_t systems_at = begin_count(out), events_at = 0;
	const char *last = "";

	OP_TRY(trace_fs_get_list(buffer, "set_event", "\n", &events));
	op_vector_sort(&events, by_text);
	op_for_each (event, &events) {
		char *name = *event;
		const char *system = strsep(&name, ":");

		if (strcmp(system, last)) {
			raise_count(out, systems_at);
			put_name(out, system);
			events_at = begin_count(out);
		}
		last = system;
		*has_addresses |=
			name && put_format(out, events_at, system, name);
	}
	return NULL;
}

/* Under kptr_restrict all addresses read as 0, which would give wrong names. */
static void put_symbols(struct op_writer *out, bool wanted)
{
	op_auto(vector) struct op_buffer text = {};
	bool usable =
		wanted && !op_failed(op_read_file(AT_FDCWD, "/proc/kallsyms",
						  MAX_SYMBOLS_SIZE, &text));

	if (usable && text.count > 1) {
		const char *last = memrchr(text.items, '\n', text.count - 1);

		usable = last && strtoull(last, NULL, 16);
	}
	put_short_text(out, usable ? (char *)text.items : "");
}

static void put_printk_formats(struct op_writer *out)
{
	op_auto(free) char *text = NULL;

	op_error_destroy(trace_fs_get(NULL, "printk_formats", &text));
	put_short_text(out, text ?: "");
}

static void put_comms(struct op_writer *out, const struct trace_comms *comms)
{
	struct op_writer lines = {};

	op_for_each (comm, &comms->table) {
		char line[32];

		op_write_bytes(&lines, line,
			       snprintf(line, sizeof(line), "%u %s\n",
					comm->key, comm->name));
	}
	put_name(&lines, "");
	out->failed |= lines.failed;
	put_long_text(out, lines.failed ? "" : (char *)lines.buffer.items);
	op_vector_clear(&lines.buffer);
}

static void put_uname(struct op_writer *out)
{
	struct utsname names;
	char text[sizeof(names)];

	uname(&names);
	snprintf(text, sizeof(text), "%s %s %s %s", names.sysname,
		 names.nodename, names.release, names.machine);
	put_option(out, OPTION_UNAME, text);
}

/* As the recorder's version, which other readers only ever print. */
static struct op_error *put_origin(struct op_writer *out,
				   struct tracefs_instance *buffer,
				   const struct trace_plan *plan)
{
	struct op_writer text = {};
	struct op_error *err = trace_origin_write(&text, buffer, plan);

	if (!err)
		put_option(out, OPTION_VERSION, (char *)text.buffer.items);
	op_vector_clear(&text.buffer);
	return err;
}

static struct op_error *put_ending(struct trace_header *header,
				   const struct trace_spools *spools,
				   const struct trace_plan *plan)
{
	struct op_writer *out = &header->out;
	op_auto(free) char *name = NULL;
	char clock[64];

	OP_TRY(trace_fs_get_setting(spools->buffer, "trace_clock", &name));
	snprintf(clock, sizeof(clock), "[%s]", name);
	PUT(out, uint32_t, spools->cpus.count);
	put_name(out, "options  ");
	op_for_each (spool, &spools->cpus)
		put_option(out, OPTION_CPU_STATS, spool->stats.text);
	put_option(out, OPTION_CLOCK, clock);
	put_uname(out);
	OP_TRY(put_origin(out, spools->buffer, plan));
	PUT(out, uint16_t, OPTION_DONE);
	put_name(out, "flyrecord");
	header->extents_at = out->buffer.count;
	for (size_t cpu = 0; cpu < spools->cpus.count; cpu++)
		op_write_bytes(out, &(struct trace_extent){},
			       sizeof(struct trace_extent));
	put_long_text(out, clock);
	while (!out->failed && out->buffer.count % spools->page_size)
		PUT(out, uint8_t, 0);
	return NULL;
}

struct op_error *trace_header_make(const struct trace_spools *spools,
				   const struct trace_comms *comms,
				   const struct trace_plan *plan,
				   struct trace_header *ret)
{
	bool has_addresses = !plan || plan->has_addresses;
	struct op_writer *out = &ret->out;

	OP_TRY(put_opening(out, spools));
	put_tracer_formats(out);
	OP_TRY(put_event_formats(out, spools->buffer, &has_addresses));
	put_symbols(out, has_addresses);
	put_printk_formats(out);
	put_comms(out, comms);
	OP_TRY(put_ending(ret, spools, plan));
	return out->failed ? op_error_nomem() : NULL;
}
