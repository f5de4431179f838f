/* thread_execs MILLISECONDS wait: a second thread calls exec, and then works.
 */
#include <pthread.h>

#include "workload.h"

DEFINE_BURNER(after_exec)

static void *run(void *words)
{
	char **argv = words;

	wait_if_asked(3, argv);
	execl(argv[0], argv[0], argv[1], NULL);
	require(false, "exec");
	return NULL;
}

int main(int argc, char **argv)
{
	int64_t time = amount(argc, argv) * MILLISECOND;
	pthread_t thread;

	if (!has_mode(argc, argv, "wait")) {
		print_truth("after_exec", after_exec(time));
		return 0;
	}
	require(!pthread_create(&thread, NULL, run, argv), "thread");
	return pthread_join(thread, NULL);
}
