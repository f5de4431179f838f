/* interposer.h: for LD_PRELOAD, a syscall() that asks before each call. */
#ifndef INTERPOSER_H
#define INTERPOSER_H
#include <dlfcn.h>
#include <errno.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>

/** The errno with which the call fails, or 0 to make it. */
static int intercept(long number, void *const *words);

long syscall(long number, ...)
{
	typeof(syscall) *real = dlsym(RTLD_NEXT, "syscall");
	void *words[6];
	va_list list;

	va_start(list, number);
	for (int i = 0; i < 6; i++)
		words[i] = va_arg(list, void *);
	va_end(list);
	int refusal = intercept(number, words);

	if (!refusal)
		return real(number, words[0], words[1], words[2], words[3],
			    words[4], words[5]);
	errno = refusal;
	return -1;
}
#endif
