/* Compiled for each CPU into the seeds of the targets elf and unwind. */
int outside(volatile char *bytes);
int leaf(int number);
int framed(int size);
int large(int number);

static inline __attribute__((always_inline)) int inner(int number)
{
	return outside(0) * number;
}

static inline __attribute__((always_inline)) int outer(int number)
{
	return number > 3 ? inner(number) + 1 : inner(-number);
}

int leaf(int number)
{
	return number * number;
}

int framed(int size)
{
	return outside(__builtin_alloca(size)) + outer(size);
}

int large(int number)
{
	volatile char bytes[5000] __attribute__((aligned(64)));

	while (number--)
		bytes[number] = (char)outer(number);
	return outside(bytes);
}
