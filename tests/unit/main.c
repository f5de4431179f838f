/* Runs every test that TEST() registered. */
#include <ftw.h>
#include <string.h>
#include <sys/mman.h>

#include "libutil/op_text.h"
#include "tests/unit/unit.h"

enum {
	TIMEOUT_SECONDS = 400, /* CI runs them at the lowest priority too */
	OPEN_DIRECTORIES = 16
};

static Suite *suite;
static char *scratch;
static int *skipped; /* shared, as each test runs in a child */

void unit_skip(const char *reason)
{
	printf("%s: skipped: %s\n", tcase_name(), reason);
	++*skipped;
}

static void enter_own_directory(void)
{
	op_auto(free) char *path = op_format("%s/XXXXXX", scratch);

	ck_assert_ptr_nonnull(mkdtemp(path));
	ck_assert_int_eq(chdir(path), 0);
}

void unit_register(const TTest *test)
{
	static const char *file;
	static TCase *tests;

	if (!suite)
		suite = suite_create("opscope");
	if (!file || strcmp(file, test->file) != 0) {
		file = test->file;
		tests = tcase_create(basename(file));
		tcase_set_timeout(tests, TIMEOUT_SECONDS);
		tcase_add_checked_fixture(tests, enter_own_directory, NULL);
		suite_add_tcase(suite, tests);
	}
	tcase_add_test(tests, test);
}

static int remove_entry(const char *path, const struct stat *status, int type,
			struct FTW *position)
{
	(void)status, (void)type, (void)position;
	return remove(path);
}

int main(void)
{
	const char *temporary = getenv("TMPDIR");

	unsetenv("DEBUGINFOD_URLS"); /* no test may use the network */
	scratch = op_format("%s/opscope-unit-XXXXXX",
			    temporary ? temporary : "/tmp");
	if (!scratch || !mkdtemp(scratch)) {
		perror("cannot create a temporary directory");
		return EXIT_FAILURE;
	}
	skipped = mmap(NULL, sizeof(*skipped), PROT_READ | PROT_WRITE,
		       MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	SRunner *runner = srunner_create(suite);

	srunner_run_all(runner, CK_ENV);
	int failed = srunner_ntests_failed(runner);

	printf("unit: %d passed, %d failed, %d skipped\n",
	       srunner_ntests_run(runner) - failed - *skipped, failed,
	       *skipped);
	srunner_free(runner);
	nftw(scratch, remove_entry, OPEN_DIRECTORIES, FTW_DEPTH | FTW_PHYS);
	return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
