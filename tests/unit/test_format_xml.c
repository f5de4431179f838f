#include "tests/unit/made_profile.h"

#define MILL .image = "/opt/mill"
#define GRIND MILL, .function = "grind", .start = 0x401a40
#define TURN                                                                   \
	.image = MADE_LIBRARY, .application = "/opt/mill", .function = "turn", \
	.start = 0x1130

/* The report without line ends, and with ' for ". */
static const char *markup(const char *arguments)
{
	char command[200];

	snprintf(command, sizeof(command), "%s | tr -d '\\n' | tr '\"' \\'",
		 arguments);
	return made_report(command)->out;
}

TEST(xml_nests_modules_in_the_busiest_binary_first)
{
	made_session(OP_SEPARATE_LIB, { 5, GRIND, .offset = 2 }, { 2, GRIND },
		     { 9, TURN }, { 12, .image = "/bin/a", .function = "f" });
	ck_assert_str_eq(
		markup("-Xd"),
		"<?xml version='1.0' ?>"
		"<profile schemaversion='3.1' cputype='unknown' processor='Mill_9000'"
		" mhz='2400' title='opreport --session-dir=data -Xd'>"
		"<options details='true'/>"
		"<setup><eventsetup id='0' eventname='CPU_CLK_UNHALTED'"
		" unitmask='0' setupcount='100000'/></setup>"
		"<binary name='/opt/mill'><count>16</count>"
		"<symbol idref='2' detaillo='0' detailhi='1'><count>7</count></symbol>"
		"<module name='/lib/libgear.so.1'><count>9</count>"
		"<symbol idref='1' detaillo='0' detailhi='0'><count>9</count></symbol>"
		"</module></binary>"
		"<binary name='/bin/a'><count>12</count>"
		"<symbol idref='0' detaillo='0' detailhi='0'><count>12</count></symbol>"
		"</binary>"
		"<symboltable><symboldata id='0' name='f' startingaddr='00000000'/>"
		"<symboldata id='1' name='turn' startingaddr='00001130'/>"
		"<symboldata id='2' name='grind' startingaddr='00401a40'/>"
		"</symboltable>"
		"<detailtable><symboldetails id='0'>"
		"<detaildata id='0' vmaoffset='00000000'><count>12</count></detaildata>"
		"</symboldetails><symboldetails id='1'>"
		"<detaildata id='0' vmaoffset='00001130'><count>9</count></detaildata>"
		"</symboldetails><symboldetails id='2'>"
		"<detaildata id='0' vmaoffset='00401a40'><count>2</count></detaildata>"
		"<detaildata id='1' vmaoffset='00401a42'><count>5</count></detaildata>"
		"</symboldetails></detailtable></profile>");
}

TEST(xml_has_threads_as_elements_and_cpus_as_classes)
{
	made_session(OP_SEPARATE_LIB | OP_SEPARATE_THREAD | OP_SEPARATE_CPU,
		     { 1, GRIND, .tgid = 7 },
		     { 2, GRIND, .tgid = 7, .cpu = 1, .offset = 4 },
		     { 4, GRIND, .tgid = 7, .tid = 8, .cpu = 1 });
	const char *text = markup("-Xd");

	assert_contains(text, " separatedcpus='2' ");
	assert_contains(
		text,
		"<classes><class name='c0' cpu='0'/><class name='c1' cpu='1'/></classes>"
		"<process pid='7' name='/opt/mill'>"
		"<count class='c0'>1</count><count class='c1'>6</count>"
		"<thread tid='7'><count class='c0'>1</count><count class='c1'>2</count>"
		"<module name='/opt/mill'>");
	assert_contains(text,
			"<thread tid='8'><count class='c1'>4</count>"
			"<module name='/opt/mill'><count class='c1'>4</count>"
			"<symbol idref='0' detaillo='2' detailhi='2'>");
	assert_contains(text, "<detaildata id='2' vmaoffset='00401a40'>"
			      "<count class='c1'>4</count></detaildata>");
}

TEST(xml_classes_name_events_and_masks)
{
	made_session(0, { 1, GRIND },
		     { 2, GRIND, .event = "misses", .unit_mask = 65 });
	assert_contains(markup("-X"), "<class name='c0' event='0'/>"
				      "<class name='c1' event='1' mask='65'/>");
	assert_contains(markup("-X event:misses"),
			"<setup><eventsetup id='0' eventname='misses'");
}

TEST(xml_call_graph_has_modules_only_across_images)
{
	made_session(OP_SEPARATE_LIB, { 3, MILL, .calls = "main>f" },
		     { 2, MILL, .calls = "main>f>lib:g" });
	assert_contains(
		markup("-Xc"),
		"<symbol idref='0'>"
		"<callers><symbol idref='2'><count>5</count></symbol></callers>"
		"<callees><module name='/opt/mill'>"
		"<symbol idref='0' self='true'><count>3</count></symbol></module>"
		"<module name='/lib/libgear.so.1'>"
		"<symbol idref='1'><count>2</count></symbol></module></callees>"
		"<count>3</count></symbol>");
}

TEST(names_stay_text_in_xml)
{
	made_session(0, { 1, MILL,
			  .function = "<a>&\"\n\x01\xff\xc3\xa9\xef\xbf\xbf" });
	assert_contains(made_report("-X")->out,
			" name=\"&lt;a&gt;&amp;&quot;\\x0a\\x01\\xff\xc3\xa9"
			"\\xef\\xbf\\xbf\" ");
}

TEST(xml_has_its_remarks_within_it_and_not_on_stderr)
{
	made_session(0, { 1, .image = "/a?>b" }, { 1, GRIND });
	const struct made_output *output = made_report("-Xdg");

	ck_assert_str_eq(output->err, "");
	assert_contains(output->out, "<?opreport /a? >b could not be read");
	assert_contains(output->out,
			"<?opreport 1 samples (50.0%) have no source line");
}
