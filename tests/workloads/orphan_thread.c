/* orphan_thread MILLISECONDS wait: works only after its main thread has ended.
 */
#include <pthread.h>

#include "workload.h"

DEFINE_BURNER(in_old_thread)
DEFINE_BURNER(in_new_thread)

static int64_t half;
static pthread_t main_thread;

static void *run_new(void *unused)
{
	in_new_thread(half);
	return unused;
}

static void *run_old(void *argv)
{
	pthread_t thread;

	pthread_join(main_thread, NULL);
	wait_if_asked(3, argv);
	require(!pthread_create(&thread, NULL, run_new, NULL), "thread");
	in_old_thread(half);
	pthread_join(thread, NULL);
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	half = amount(argc, argv) * MILLISECOND / 2;
	main_thread = pthread_self();
	require(!pthread_create(&thread, NULL, run_old, argv), "thread");
	pthread_exit(NULL);
}
