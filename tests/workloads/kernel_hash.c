/* kernel_hash MEGABYTES ALGORITHM: have the kernel make and hash that much. */
#include <linux/if_alg.h>
#include <sys/random.h>
#include <sys/socket.h>

#include "workload.h"

static char buffer[64 * 1024];

int main(int argc, char **argv)
{
	int64_t total = amount(argc, argv) << 20;
	struct sockaddr_alg name = { .salg_family = AF_ALG,
				     .salg_type = "hash" };
	int algorithm = socket(AF_ALG, SOCK_SEQPACKET, 0);

	require(argc == 3, "no algorithm");
	snprintf((char *)name.salg_name, sizeof(name.salg_name), "%s", argv[2]);
	require(!bind(algorithm, (struct sockaddr *)&name, sizeof(name)),
		argv[2]);
	int hash = accept(algorithm, NULL, NULL);

	for (int64_t size; total > 0; total -= size) {
		size = between(sizeof(buffer) / 2, sizeof(buffer));
		require(getrandom(buffer, size / 2, 0) > 0, "getrandom");
		require(write(hash, buffer, size) == size, "write");
	}
	return 0;
}
