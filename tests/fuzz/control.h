/* control.h: both ends of a control socket in the current directory. */
#ifndef FUZZ_CONTROL_H
#define FUZZ_CONTROL_H
#include "tests/fuzz/fuzz.h"

/** The input is a packet for the daemon. */
fuzz_feed fuzz_control_request;
/** The input is a packet for opcontrol. */
fuzz_feed fuzz_control_reply;
#endif
