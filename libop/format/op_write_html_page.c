#include "libop/format/op_write_html_page.h"

OP_PAGE_FILE(head, "head.html");
OP_PAGE_FILE(style, "style.css");
OP_PAGE_FILE(data, "data.js");
OP_PAGE_FILE(dom, "dom.js");
OP_PAGE_FILE(units, "units.js");
OP_PAGE_FILE(names, "names.js");
OP_PAGE_FILE(state, "state.js");
OP_PAGE_FILE(stacks, "stacks.js");
OP_PAGE_FILE(flame, "flame.js");
OP_PAGE_FILE(flame_panel, "flame_panel.js");
OP_PAGE_FILE(table, "table.js");
OP_PAGE_FILE(calls, "calls.js");

static void write_scripts(FILE *out, const char *const *scripts)
{
	for (; *scripts; scripts++)
		fprintf(out, "<script>\n%s</script>\n", *scripts);
}

struct op_error *op_write_html_page(FILE *out, const char *body,
				    const char *const *scripts,
				    const struct op_html_data *data)
{
	static const char *const common[] = { op_page_data,  op_page_dom,
					      op_page_units, op_page_names,
					      op_page_state, NULL };

	fprintf(out, "%s<style>\n%s</style>\n<body>\n%s", op_page_head,
		op_page_style, body);
	fputs("<script id=\"data\" type=\"text/plain\">", out);
	OP_TRY(op_html_data_write(out, data));
	fputs("</script>\n", out);
	write_scripts(out, common);
	write_scripts(out, scripts);
	fputs("</body>\n</html>\n", out);
	return NULL;
}
