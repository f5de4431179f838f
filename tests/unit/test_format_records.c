#include "tests/unit/made_profile.h"

#define TITLES \
	"column,event,tgid,tid,cpu,samples,weight,percent,application,image,build_id,kind"

TEST(csv_has_a_line_for_each_column_with_samples)
{
	made_session(OP_SEPARATE_CPU | OP_SEPARATE_THREAD,
		     { 3, .image = "/mill", .id = "ab", .function = "_Z1fi",
		       .start = 0x10, .offset = 2, .tgid = 7, .tid = 8 },
		     { 1, .image = "/mill", .id = "ab", .function = "_Z1fi",
		       .start = 0x10, .tgid = 7, .cpu = 1 });
	assert_report(
		"--format=csv -d", TITLES
		",symbol,linkage_name,vma,size,address\n"
		"1,\"CPU_CLK_UNHALTED\",7,7,1,1,100000,100,\"/mill\",\"/mill\",\"ab\",\"file\",\"f(int)\",\"_Z1fi\",0x10,256,0x10\n"
		"0,\"CPU_CLK_UNHALTED\",7,8,0,3,300000,100,\"/mill\",\"/mill\",\"ab\",\"file\",\"f(int)\",\"_Z1fi\",0x10,256,0x12\n");
	assert_report(
		"--format=csv -m all", TITLES
		"\n"
		"0,\"CPU_CLK_UNHALTED\",,,,4,400000,100,\"/mill\",\"/mill\",\"ab\",\"file\"\n");
}

TEST(names_stay_text_in_csv)
{
	made_session(0,
		     { 1, .image = "/mill", .function = "=cmd|\"a,b\"\r\n" });
	assert_contains(made_report("-l --format=csv")->out,
			",\"'=cmd|\"\"a,b\"\"\\x0d\\x0a\",");
}

TEST(names_stay_text_in_json)
{
	made_session(0, { 1, .image = "/mill",
			  .function = "\"\\\n\x7f\xc2\x9b\xc3\xa9\xff" });
	assert_contains(
		made_report("-l --format=json")->out,
		"\"symbol\": \"\\\"\\\\\\u000a\\u007f\\u009b\xc3\xa9\\\\xff\", ");
}

TEST(json_gives_null_for_what_is_unknown)
{
	made_session(0, { 2, .image = "[heap]", .kind = OP_IMAGE_ANONYMOUS });
	assert_contains(
		made_report("-l --format=json")->out,
		"\"build_id\": null, \"kind\": \"anonymous\", \"symbol\": \"[heap]\", "
		"\"linkage_name\": null, \"vma\": null, \"size\": null}]}\n");
}
