#include "libop/unwind/op_task_iterator.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <unistd.h>

struct op_error *op_task_iterator_go_on(int iterator, bool *stopped)
{
	ssize_t got = -1;
	char signal;

	while (iterator >= 0 &&
	       (got = read(iterator, &signal, sizeof(signal))) < 0 &&
	       (errno == EAGAIN || errno == EINTR))
		;
	*stopped = got > 0;
	return got < 0 ? op_error_os(errno, "cannot list the threads") : NULL;
}

struct op_error *op_task_iterator_run(const struct bpf_link *link)
{
	op_auto(fd) int iterator = bpf_iter_create(bpf_link__fd(link));
	bool stopped;

	return op_task_iterator_go_on(iterator, &stopped);
}
