#include "libop/query/op_cgroup_names.h"
#include "tests/unit/made_profile.h"

#define SHORT_ID "0123456789ab"
#define ID SHORT_ID "cdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define POD \
	"/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod1_2.slice"

TEST(containers_of_each_runtime_are_recognised)
{
	static const char *const cases[][2] = {
		{ "/system.slice/docker-" ID ".scope", "docker/" SHORT_ID },
		{ "/docker/" ID "/init.scope", "docker/" SHORT_ID },
		{ POD "/cri-containerd-" ID ".scope", "containerd/" SHORT_ID },
		{ "/system.slice/containerd.service/kubepods-pod1.slice:cri-containerd:" ID,
		  "containerd/" SHORT_ID },
		{ POD "/crio-" ID ".scope/container", "cri-o/" SHORT_ID },
		{ "/kubepods/besteffort/pod1-2/" ID, "kubepods/" SHORT_ID },
		{ "/machine.slice/libpod-" ID ".scope/container",
		  "podman/" SHORT_ID },
		{ "/default/" ID, "container/" SHORT_ID },
		{ "/lxc.payload.web/system.slice/a.service", "lxc/web" },
		{ "/lxc/101/ns", "lxc/101" },
		{ "/lxc.payload.web/docker/" ID, "docker/" SHORT_ID },
		{ "/machine.slice/systemd-nspawn@db.service/payload",
		  "nspawn/db" },
		{ "/machine.slice/machine-my\\x2dbox.scope", "nspawn/my-box" },
		{ "/machine.slice/machine-qemu\\x2d1\\x2dvm.scope", "/" },
		{ "/machine.slice/libpod-conmon-" ID ".scope", "/" },
		{ "/lxc.monitor.web", "/" },
		{ "/system.slice/docker.service", "/" },
		{ "/docker/" SHORT_ID, "/" },
		{ "", "/" },
	};

	for (size_t i = 0; i < OP_COUNT_OF(cases); i++) {
		op_auto(free) char *label =
			op_container_label(op_cgroup_container(cases[i][0]));

		ck_assert_str_eq(label, cases[i][1]);
	}
}

static void make_server(void)
{
	made_session(OP_SEPARATE_CPU,
		     { 5, .image = "/web", .calls = "main>parse", .comm = "web",
		       .cgroup = "/system.slice/my\\x2dweb.service" },
		     { 1, .image = "/web", .calls = "main>log", .comm = "web",
		       .cpu = 10,
		       .cgroup = "/system.slice/my\\x2dweb.service/aux" },
		     { 4, .image = "/db", .calls = "main>log",
		       .comm = "database-worker", .cpu = 2,
		       .cgroup = "/system.slice/docker-" ID ".scope" });
}

TEST(by_alone_gives_a_row_a_group)
{
	make_server();
	assert_report("--by=comm",
		      MADE_HEADER "samples  %        comm\n"
				  "6        60.0000  web\n"
				  "4        40.0000  database-worker\n");
	assert_report("-n --by=CGROUP -t 20",
		      "5        50.0000  /system.slice/my-web.service\n"
		      "4        40.0000  /system.slice/docker-" SHORT_ID
		      ".scope\n");
	assert_report("-n --by=container",
		      "6        60.0000  [no container]\n"
		      "4        40.0000  docker/" SHORT_ID "\n");
	assert_report("-n --by=unit,cpu",
		      "5        50.0000  my-web.service             cpu:0\n"
		      "1        10.0000  my-web.service             cpu:10\n"
		      "4        40.0000  docker-" SHORT_ID ".scope  cpu:2\n");
	assert_report("-n --by=comm -i log",
		      "4        80.0000  database-worker\n"
		      "1        20.0000  web\n");
}

TEST(each_group_gets_a_report_of_its_own)
{
	make_server();
	assert_report("-l --by=comm",
		      MADE_HEADER "\n== web: 6 samples, 60.00%\n"
				  "samples  %        symbol name\n"
				  "5        83.3333  parse\n"
				  "1        16.6667  log\n"
				  "\n== database-worker: 4 samples, 40.00%\n"
				  "samples  %        symbol name\n"
				  "4        100.000  log\n");
	assert_report("-n --tree --by=container comm:d*",
		      "\n== docker/" SHORT_ID ": 4 samples, 100.00%\n"
		      "4        100.000  0              0  main\n"
		      "4        100.000  4        100.000    log\n");
	ck_assert_ptr_null(
		strstr(made_report("-c --by=comm -i parse")->out, "database"));
	assert_report("--format=folded --by=unit",
		      "my-web.service;web;main;log 1\n"
		      "my-web.service;web;main;parse 5\n"
		      "docker-" SHORT_ID ".scope;database-worker;main;log 4\n");
	assert_report("--format=folded --by=comm,cpu cpu:2",
		      "database-worker;cpu:2;main;log 4\n");
}

TEST(scripts_get_the_exact_keys)
{
	make_server();
	assert_contains(made_report("--by=container --format=json")->out,
			"\"group\": 1, \"by_container\": \"docker/" ID "\"}");
	assert_contains(made_report("-l --by=comm --format=csv")->out,
			",size,group,by_comm\n");
	assert_contains(made_report("-l --by=comm --format=csv")->out,
			",256,1,\"database-worker\"\n");
	assert_contains(
		made_report("-X --by=comm")->out,
		"</profile>\n</group>\n<group comm=\"database-worker\">\n<profile ");
}

TEST(what_a_group_shows_chooses_its_samples)
{
	make_server();
	assert_report("-n --by=comm cgroup:/system.slice/my-web.service",
		      "5        100.000  web\n");
	assert_report("-n --by=comm 'cgroup:/*/my\\x2dweb*'",
		      "6        100.000  web\n");
	assert_report("-n --by=comm cgroup:my-web.service",
		      "6        100.000  web\n");
	assert_report(
		"-n --by=cpu container:" SHORT_ID,
		"4        100.000  cpu:2  ##############################\n");
	assert_report(
		"-n --by=comm 'container:docker/*' COMM:database-worker-17",
		"4        100.000  database-worker\n");
	assert_refused("cgroup:web.service", "--by=cgroup");
	assert_refused("container:web", "--by=container");
}

TEST(bad_keys_are_refused)
{
	make_server();
	assert_refused("--by=colour", "choose from comm,");
	assert_refused("--by=", "1 to 4 keys");
	assert_refused("--by=comm,comm", "twice");
	assert_refused("--by=comm:web", "word of its own");
	assert_refused("--by=time:0", "more than 0");
	assert_refused("--by=time:soon", "not a duration");
	assert_refused("--by=comm --stats", "cannot be used");
}
