/* The compiled BPF programs, as data. */
#include "libutil/op_embed.h"

OP_EMBED(op_walker_object, "libop/unwind/bpf/op_walker.bpf.o");
