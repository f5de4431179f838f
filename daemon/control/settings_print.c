/* Settings as --status shows them. Scripts match these labels. */
#include "daemon/control/settings.h"
#include "events/op_event.h"

static void print_line(const char *label, const char *text)
{
	fputs(label, stdout);
	op_write_printable(stdout, text ? text : "none");
	putchar('\n');
}

static void print_list(const char *label, const struct op_texts *list)
{
	fputs(label, stdout);
	op_for_each (item, list) {
		if (item != list->items)
			putchar(',');
		op_write_printable(stdout, *item);
	}
	puts(list->count ? "" : "none");
}

static void print_if_set(const char *label, uint32_t number)
{
	if (number)
		printf("%s%u\n", label, number);
}

static void print_separation(uint32_t flags)
{
	fputs("Separate options:", stdout);
	for (size_t i = 0; i < OP_COUNT_OF(separation_table); i++)
		if (flags & separation_table[i].flag)
			printf(" %s", separation_table[i].word);
	puts(flags ? "" : " none");
}

void settings_print_event(const struct settings *settings, const char *event)
{
	op_auto(events) struct op_events events = { 0 };
	op_auto(free) char *resolved = NULL;
	struct op_event_rate rate = { settings->frequency, false };

	if (!op_failed(op_events_add(&events, event, rate)))
		resolved = op_event_specification(&events.items[0]);
	print_line("", resolved ? resolved : event);
}

void settings_print(const struct settings *settings)
{
	print_line("Session-dir: ", settings->session_dir);
	for (size_t i = 0; i < settings->events.count; i++) {
		printf("Event %zu: ", i);
		settings_print_event(settings, settings->events.items[i]);
	}
	print_separation(settings->separation);
	print_line("vmlinux file: ", settings->vmlinux);
	print_list("Image filter: ", &settings->images);
	printf("Call-graph depth: %u\n", settings->callgraph);
	print_if_set("Buffer size: ", settings->buffer_size);
	print_if_set("CPU buffer watershed: ", settings->watershed);
	print_if_set("CPU buffer size: ", settings->cpu_buffer_size);
	if (settings->frequency != OP_DAEMON_FREQUENCY)
		printf("Frequency: %u Hz\n", settings->frequency);
	if (settings->unwind)
		print_line("Unwinder: ", settings->unwind);
	if (settings->cgroup)
		print_line("Cgroup: ", settings->cgroup);
	if (settings->group)
		print_line("Group: ", settings->group);
	if (settings->debug_dirs.count)
		print_list("Debug directories: ", &settings->debug_dirs);
}
