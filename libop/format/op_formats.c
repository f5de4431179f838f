#include "libop/format/op_formats.h"

#include "libutil/op_choice.h"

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
	const char *names[OP_COUNT_OF(formats) + 1] = {};
	size_t at = 0;

	for (size_t i = 0; i < OP_COUNT_OF(formats); i++)
		names[i] = formats[i]->name;
	if (name)
		OP_TRY(op_choose("format", name, names, &at));
	*ret = formats[at];
	return NULL;
}
