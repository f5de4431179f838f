#include "libop/format/op_formats.h"

extern const struct op_output_format op_text_format;
extern const struct op_output_format op_xml_format;
extern const struct op_output_format op_json_format;
extern const struct op_output_format op_csv_format;
extern const struct op_output_format op_folded_format;
extern const struct op_output_format op_pprof_format;
extern const struct op_output_format op_callgrind_format;
extern const struct op_output_format op_html_format;

static const struct op_output_format *const formats[] = {
	&op_text_format, /* the default */
	&op_xml_format,	   &op_json_format,  &op_csv_format,
	&op_folded_format, &op_pprof_format, &op_callgrind_format,
	&op_html_format,
};

struct op_error *op_find_format(const char *name,
				const struct op_output_format **ret)
{
	char known[256] = "";

	for (size_t i = 0, used = 0; i < OP_COUNT_OF(formats); i++) {
		if (!name || !strcasecmp(formats[i]->name, name)) {
			*ret = formats[i];
			return NULL;
		}
		used += snprintf(known + used, sizeof(known) - used, "%s%s",
				 i ? ", " : "", formats[i]->name);
	}
	return op_error_hint(op_error_new(OP_ERROR_USAGE,
					  "--format: unknown value \"%s\"",
					  name),
			     "choose from %s", known);
}
