/*
 * What steers a daemon: oprofiled.conf, daemonrc, a kernel's .config, and the
 * control messages.
 */
#include "daemon/control/daemonrc.h"
#include "daemon/control/kconfig.h"
#include "daemon/service/config.h"
#include "events/op_event.h"
#include "tests/fuzz/control.h"

static bool feed_service(struct op_reader in)
{
	op_auto(config) struct config config = {};

	fuzz_write("conf", in);
	if (!fuzz_accepts(config_read("conf", &config)))
		return false;
	fuzz_use(config_session_dir(&config));
	return true;
}

/* The file as opcontrol would save it again, or NULL if it is refused. */
static char *rewrite_daemonrc(struct op_reader in)
{
	op_auto(free) char *text = fuzz_text(in);
	struct op_buffer file = { (void *)text, op_reader_left(&in), 0 };
	op_auto(settings) struct settings settings = {};

	fuzz_must(settings_init(&settings));
	if (!fuzz_accepts(daemonrc_parse(&file, &settings)))
		return NULL;
	/* Their names are checked only later, and need not read back. */
	fuzz_assert(settings.events.count <= OP_MAX_EVENTS);
	op_texts_clear(&settings.events);
	return daemonrc_format(&settings);
}

static bool feed_daemonrc(struct op_reader in)
{
	op_auto(free) char *saved = rewrite_daemonrc(in);

	if (!saved)
		return false;
	op_auto(free) char *again =
		rewrite_daemonrc(op_reader_of(saved, strlen(saved)));

	fuzz_assert(again && !strcmp(saved, again));
	return true;
}

static bool feed_kconfig(struct op_reader in)
{
	op_auto(kconfig) struct kconfig config = {};

	fuzz_write("conf", in);
	if (!fuzz_accepts(kconfig_read("conf", &config)))
		return false;
	fuzz_use(config.architecture);
	kconfig_predates(&config, 5, 10);
	return kconfig_has(&config, "PERF_EVENTS");
}

FUZZ_TARGET(config)
{
	return fuzz_pick(in, feed_service, feed_daemonrc, feed_kconfig,
			 fuzz_control_request, fuzz_control_reply);
}
