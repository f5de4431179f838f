#include "tests/unit/made_profile.h"

#define MILL(stack) .image = "/opt/mill", .comm = "mill", .calls = (stack)
#define RULE                                       \
	"----------------------------------------" \
	"---------------------------------------\n"

static void make_mill(void)
{
	made_session(OP_SEPARATE_LIB, { 620, MILL("main>grind") },
		     { 100, MILL("main>warm_up>grind") },
		     { 180, MILL("main>grind>sieve") });
}

TEST(call_graph_has_a_block_for_each_function)
{
	make_mill();
	assert_report("-c",
		      MADE_HEADER "samples  %        symbol name\n" RULE
				  "  100      11.1111  warm_up\n"
				  "  800      88.8889  main\n"
				  "720      80.0000  grind\n"
				  "  720      80.0000  grind [self]\n"
				  "  180      20.0000  sieve\n" RULE
				  "  180      100.000  grind\n"
				  "180      20.0000  sieve\n"
				  "  180      100.000  sieve [self]\n" RULE
				  "0              0  main\n"
				  "  800      88.8889  grind\n"
				  "  100      11.1111  warm_up\n"
				  "  0              0  main [self]\n" RULE
				  "  100      100.000  main\n"
				  "0              0  warm_up\n"
				  "  100      100.000  grind\n"
				  "  0              0  warm_up [self]\n" RULE);
	ck_assert_str_eq(made_report("-c")->err, "");
}

TEST(threshold_and_filters_choose_blocks_but_keep_the_totals)
{
	make_mill();
	assert_report("-cn -t 25",
		      RULE "  800      88.8889  main\n"
			   "720      80.0000  grind\n"
			   "  720      80.0000  grind [self]\n" RULE);
	assert_report("-cn% -i sieve",
		      RULE "  180      20.0000  grind\n"
			   "180      20.0000  sieve\n"
			   "  180      20.0000  sieve [self]\n" RULE);
	assert_refused("-c -i nothing", "no samples match the symbol filters");
}

TEST(recursion_counts_a_sample_once_for_each_arc)
{
	made_session(0, { 3, MILL("f>f>f>f") }, { 1, MILL("f>g>f>g") });
	assert_report("-cn -i f", RULE "  1        25.0000  g\n"
				       "  3        75.0000  f\n"
				       "3        75.0000  f\n"
				       "  3        42.8571  f [self]\n"
				       "  3        42.8571  f\n"
				       "  1        14.2857  g\n" RULE);
	assert_contains(made_report("-c -i f --format=json")->out,
			"\"total_samples\": 4, \"total_weight\": 400000, "
			"\"total_percent\": 100}");
}

TEST(callers_in_other_images_get_an_image_column)
{
	made_session(OP_SEPARATE_LIB, { 5, MILL("main>lib:turn") });
	assert_report(
		"-cng -i turn", RULE
		"  5        100.000  (no location information)   mill                     main\n"
		"5        100.000  (no location information)   libgear.so.1             turn\n"
		"  5        100.000  (no location information)   libgear.so.1             turn [self]\n" RULE);
}

TEST(csv_of_a_call_graph_holds_its_arcs)
{
	made_session(OP_SEPARATE_LIB, { 5, MILL("a>lib:b") },
		     { 15, MILL("a") });
	assert_report("-c --format=csv",
		      "column,event,tgid,tid,cpu,samples,weight,percent,"
		      "caller,caller_application,caller_image,caller_vma,"
		      "callee,callee_application,callee_image,callee_vma\n"
		      "0,\"CPU_CLK_UNHALTED\",,,,5,500000,25,"
		      "\"a\",\"/opt/mill\",\"/opt/mill\",0x6100,"
		      "\"b\",\"/opt/mill\",\"" MADE_LIBRARY "\",0x6200\n");
}

TEST(tree_runs_from_the_outermost_function_down)
{
	make_mill();
	assert_report("--tree", MADE_HEADER
		      "total    %        self     %        symbol name\n"
		      "900      100.000  0              0  main\n"
		      "800      88.8889  620      68.8889    grind\n"
		      "180      20.0000  180      20.0000      sieve\n"
		      "100      11.1111  0              0    warm_up\n"
		      "100      11.1111  100      11.1111      grind\n");
	assert_report("--tree -nr -t 11",
		      "900      100.000  0              0  main\n"
		      "100      11.1111  0              0    warm_up\n"
		      "100      11.1111  100      11.1111      grind\n"
		      "800      88.8889  620      68.8889    grind\n"
		      "180      20.0000  180      20.0000      sieve\n");
	assert_report("--tree -n -t 21",
		      "900      100.000  0              0  main\n"
		      "800      88.8889  620      68.8889    grind\n");
	assert_contains(made_report("--tree --format=csv")->out,
			",180,18000000,20,2,1,2\n");
}

TEST(inverted_tree_runs_from_the_sampled_function_up)
{
	make_mill();
	assert_report("--tree --inverted -n",
		      "720      80.0000  720      80.0000  grind\n"
		      "620      68.8889  0              0    main\n"
		      "100      11.1111  0              0    warm_up\n"
		      "100      11.1111  0              0      main\n"
		      "180      20.0000  180      20.0000  sieve\n"
		      "180      20.0000  0              0    grind\n"
		      "180      20.0000  0              0      main\n");
	assert_report("--inverted -n -t 50",
		      "720      80.0000  720      80.0000  grind\n"
		      "620      68.8889  0              0    main\n");
	assert_report("--inverted -n -t 90", "");
}

TEST(folded_stacks_that_read_alike_are_one_line)
{
	made_session(
		OP_SEPARATE_CPU | OP_SEPARATE_THREAD, { 4, MILL("main>grind") },
		{ 2, MILL("main>grind"), .offset = 8, .cpu = 1, .tid = 9 },
		{ 1, MILL("main>lib:grind") }, { 3, MILL("[truncated]>grind") },
		{ 5, .image = "/opt/mill", .calls = "main>grind" });
	assert_report("--format=folded | sort", "[unknown];main;grind 5\n"
						"mill;[truncated];grind 3\n"
						"mill;main;grind 7\n");
	assert_report("--format=folded -t 40", "mill;main;grind 7\n");
}

TEST(names_stay_text_in_folded_stacks)
{
	made_session(0, { 1, .image = "/mill", .comm = "a;b\n",
			  .calls = "f([u8; 4]) >worker 12" });
	assert_report("--format=folded",
		      "a\\x3bb\\x0a;f([u8\\x3b 4])\\x20;worker\\x2012 1\n");
}

TEST(folded_stacks_do_not_add_events_up)
{
	made_session(0, { 1, MILL("main>f") },
		     { 2, MILL("main>f"), .event = "faults" });
	assert_refused("--format=folded", "choose one with event:");
	assert_report("--format=folded event:faults", "mill;main;f 2\n");
}

TEST(a_session_without_stacks_says_how_to_record_them)
{
	static const char *const views[] = { "-c", "--tree", "--format=folded",
					     "--focus=grind" };

	made_session(0, { 1, MILL("grind") });
	for (size_t i = 0; i < OP_COUNT_OF(views); i++) {
		ck_assert_int_eq(made_report(views[i])->status, 0);
		assert_contains(made_report(views[i])->err, "operf -g");
	}
}

TEST(options_that_exclude_each_other_are_refused)
{
	make_mill();
	assert_refused("-cd", "--callgraph cannot be used with --details");
	assert_refused("--tree -X", "--xml cannot be used with --tree");
	assert_refused("-Xa", "--xml cannot be used with --accumulated");
	assert_refused("-X --format=csv", "another --format");
}

TEST(stats_give_the_share_of_whole_stacks_and_the_causes)
{
	made_segment(
		(struct made_run){ .counters = { [OP_STACKS_WHOLE] = 6,
						 [OP_STACKS_CUT_COPY] = 2 } },
		(struct made_samples[]){ { 6, MILL("main>f") },
					 { 2, MILL("[truncated]>f") },
					 {} });
	const char *text = made_report("--stats | tr -s ' '")->out;

	assert_contains(text, " stacks 8\n whole 6 75.00%\n"
			      " cut: deeper than the copy 2 25.00%\n");
	ck_assert_ptr_null(strstr(text, "Unnamed"));
	assert_contains(made_report("--stats --format=json")->out,
			"\"stacks_whole_percent\": 75,");
	assert_contains(made_report("--stats --format=csv")->out,
			",6,2,0,0,0,0,75,");
}
