/* packets.h: an Intel PT trace as it was recorded, one packet to a line. */
#ifndef TRACE_PT_PACKETS_H
#define TRACE_PT_PACKETS_H
#include "libop/perf/op_perf_data.h"

/**
 * Read @data, which must be unread, and print its pieces of trace in the order
 * of the file. What cannot be decoded is shown as a gap, up to the next
 * synchronisation point. Fails with OP_ERROR_DATA if it holds no such trace.
 */
struct op_error *pt_print_packets(struct op_perf_data *data, FILE *out);
#endif
