#include <string.h>

#include "daemon/control/daemonrc.h"

static void write_value(FILE *out, const char *value, bool in_list)
{
	for (const char *at = value; *at; at++) {
		unsigned char byte = *at;
		/* The reader trims spaces, and 0xc2 begins a no-break one. */
		bool is_trimmed = (byte == ' ' && (at == value || !at[1])) ||
				  (byte == 0xc2 && at == value);

		if (byte < ' ' || strchr("\\#'\"", byte) || is_trimmed ||
		    (byte == ',' && in_list))
			fprintf(out, "\\x%02x", byte);
		else
			fputc(byte, out);
	}
}

static void write_keyed(FILE *out, const struct settings *settings,
			const struct setting *row)
{
	fprintf(out, "%s=", row->key);
	if (row->kind == SETTING_NUMBER) {
		fprintf(out, "%u",
			*SETTING_FIELD(const uint32_t, settings, row));
	} else if (row->kind == SETTING_PATH || row->kind == SETTING_NAME) {
		const char *path = *SETTING_FIELD(char *const, settings, row);

		write_value(out, path ? path : row->none, false);
	} else {
		const struct op_texts *paths =
			SETTING_FIELD(const struct op_texts, settings, row);

		op_for_each (path, paths) {
			fputs(path == paths->items ? "" : ",", out);
			write_value(out, *path, true);
		}
	}
	fputc('\n', out);
}

char *daemonrc_format(const struct settings *settings)
{
	op_auto(free) char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		return NULL;
	for (size_t i = 0; i < SETTING_COUNT; i++)
		if (setting_table[i].key)
			write_keyed(out, settings, &setting_table[i]);
	for (size_t i = 0; i < settings->events.count; i++) {
		fprintf(out, "CHOSEN_EVENTS_%zu=", i);
		write_value(out, settings->events.items[i], false);
		fputc('\n', out);
	}
	fprintf(out, "NR_CHOSEN=%zu\n", settings->events.count);
	for (size_t i = 0; i < OP_COUNT_OF(separation_table); i++)
		fprintf(out, "%s=%d\n", separation_table[i].key,
			!!(settings->separation & separation_table[i].flag));
	return fclose(out) ? NULL : op_take(&text);
}
