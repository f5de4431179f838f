/* service.h: oprofiled as the service that keeps a machine's history. */
#ifndef SERVICE_SERVICE_H
#define SERVICE_SERVICE_H
#include "libutil/op_error.h"

/** Record as the file @path says until told to end. Returns the exit status. */
int service_run(const char *path);

/** Fails if the service would refuse the file @path. Starts nothing. */
struct op_error *service_check(const char *path);
#endif
