/* A small program with a flame graph worth showing: phases, threads, kernel. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define STEP static __attribute__((noinline))

enum {
	ORDERS = 20000
};

struct order {
	char customer[24];
	long loaves, price;
};

static volatile unsigned long sink;

STEP void parse_order(struct order *order, const char *line)
{
	char *rest = NULL;

	order->loaves = strtol(line, &rest, 10);
	order->price = (long)(100 * strtod(rest, &rest));
	snprintf(order->customer, sizeof(order->customer), "%s", rest);
}

STEP void format_line(char *line, size_t size, unsigned long number)
{
	snprintf(line, size, "%lu %lu.50 customer%lu", number % 9, number % 40,
		 number * 7919 % 10007);
}

STEP void read_orders(struct order *orders)
{
	char line[64];

	for (size_t i = 0; i < ORDERS; i++) {
		format_line(line, sizeof(line), i);
		parse_order(&orders[i], line);
	}
}

STEP int by_customer(const void *left, const void *right)
{
	const struct order *a = left, *b = right;

	return strcmp(a->customer, b->customer);
}

STEP void plan_deliveries(struct order *orders)
{
	qsort(orders, ORDERS, sizeof(*orders), by_customer);
}

STEP void knead(long turns)
{
	unsigned long dough = sink;

	for (long turn = 0; turn < turns; turn++) {
		dough ^= dough >> 7;
		dough = dough * 2654435761U + turn;
	}
	sink = dough;
}

STEP void prove(long minutes)
{
	for (long minute = 0; minute < minutes; minute++)
		sink += sink % (minute + 3);
}

STEP void bake_loaves(const struct order *orders)
{
	for (size_t i = 0; i < ORDERS; i++) {
		knead(orders[i].loaves * 120);
		prove(orders[i].loaves * 15);
	}
}

STEP void number_receipt(int random)
{
	char number[2048];

	sink += read(random, number, sizeof(number));
}

STEP void *print_receipts(void *unused)
{
	int random = open("/dev/urandom", O_RDONLY | O_CLOEXEC);

	pthread_setname_np(pthread_self(), "till");
	for (int i = 0; i < ORDERS / 8; i++)
		number_receipt(random);
	close(random);
	return unused;
}

STEP void run_day(struct order *orders, int day)
{
	pthread_t till;
	int is_open = day % 8 < 3 &&
		      !pthread_create(&till, NULL, print_receipts, NULL);

	read_orders(orders);
	plan_deliveries(orders);
	bake_loaves(orders);
	if (is_open)
		pthread_join(till, NULL);
}

int main(int argc, char **argv)
{
	static struct order orders[ORDERS];
	long days = argc > 1 ? strtol(argv[1], NULL, 10) : 40;

	for (int day = 0; day < days; day++)
		run_day(orders, day);
	return 0;
}
