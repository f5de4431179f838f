#include "daemon/control/kconfig.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>
#include <sys/utsname.h>
#include <zlib.h>

#include "libutil/op_text.h"

#define PREFIX "CONFIG_"
#define BLANKS " \t"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define WHAT_TO_GIVE                                              \
	"give the .config of a kernel build, /proc/config.gz or " \
	"/boot/config-RELEASE, plain or gzipped"

OP_DEFINE_DROP(gzip, gzFile, gzclose)

static struct op_error *unpack(const char *path, struct op_buffer *text)
{
	op_auto(gzip) gzFile file = gzopen(path, "re");
	int code = Z_ERRNO, size = 0;

	OP_TRY(op_vector_reserve(text, KCONFIG_LIMIT + 1));
	if (file) {
		size = gzread(file, text->items, KCONFIG_LIMIT + 1);
		gzerror(file, &code);
	}
	if (code == Z_ERRNO)
		return op_error_os(errno, "cannot read it");
	if (code != Z_OK)
		return op_error_new(OP_ERROR_DATA,
				    "its gzip data is damaged or cut short");
	if (size > KCONFIG_LIMIT || memchr(text->items, 0, size))
		return op_error_new(
			OP_ERROR_DATA,
			"not a kernel configuration, which is text of at most %d MiB",
			KCONFIG_LIMIT >> 20);
	text->items[text->count = size] = '\0';
	return NULL;
}

static char *skip_blanks(char *text)
{
	return text + strspn(text, BLANKS);
}

static enum kconfig_state state_of(char *value)
{
	value[strcspn(value, BLANKS "#")] = '\0';
	if (!*value || !strcasecmp(value, "n"))
		return KCONFIG_OFF;
	return strcasecmp(value, "m") ? KCONFIG_ON : KCONFIG_MODULE;
}

static bool says_not_set(const char *text)
{
	int length = 0;

	sscanf(text, "is not set%n", &length);
	return length;
}

/* False for a line that is about no option. */
static bool parse_option(char *line, struct kconfig_option *ret)
{
	bool is_comment = *line == '#';
	char *name = skip_blanks(line + is_comment);

	if (strncasecmp(name, PREFIX, strlen(PREFIX)) != 0)
		return false;
	name += strlen(PREFIX);
	char *end = name + strcspn(name, BLANKS "=");
	char *rest = skip_blanks(end);

	if (is_comment ? !says_not_set(rest) : *rest != '=')
		return false;
	ret->state = is_comment ? KCONFIG_OFF : state_of(skip_blanks(rest + 1));
	ret->name = name;
	*end = '\0';
	return true;
}

/* "# Linux/arm64 6.1.0 Kernel Configuration" */
static void parse_heading(const char *line, struct kconfig *config)
{
	int length = 0;
	char *end;

	sscanf(line, "# Linux/%*s %n", &length);
	if (!length || !isdigit((unsigned char)line[length]))
		return;
	config->major = strtoul(line + length, &end, 10);
	config->minor = *end == '.' ? strtoul(end + 1, NULL, 10) : 0;
}

static struct op_error *parse(struct kconfig *config)
{
	char *rest = (char *)config->text.items;

	if (op_starts_with(rest, BYTE_ORDER_MARK))
		rest += strlen(BYTE_ORDER_MARK);
	while (rest) {
		char *line = skip_blanks(strsep(&rest, "\r\n"));
		struct kconfig_option option;

		if (parse_option(line, &option))
			OP_TRY(op_vector_push(&config->options, option));
		else if (!config->major)
			parse_heading(line, config);
	}
	if (!config->options.count)
		return op_error_new(
			OP_ERROR_DATA,
			"not a kernel configuration: no line sets a " PREFIX
			" option");
	return NULL;
}

static const char *find_architecture(const struct kconfig *config)
{
	static const struct {
		const char *option, *name;
	} known[] = {
		{ "X86_64", "x86_64" },
		{ "X86", "i386" },
		{ "ARM64", "arm64" },
		{ "ARM", "arm" },
		{ "RISCV", "riscv" },
		{ "PPC", "powerpc" },
		{ "S390", "s390" },
		{ "MIPS", "mips" },
		{ "LOONGARCH", "loongarch" },
		/* Every kernel has this one, and no defconfig lists it. */
		{ "INIT_ENV_ARG_LIMIT", "another architecture" },
	};

	for (size_t i = 0; i < OP_COUNT_OF(known); i++)
		if (kconfig_has(config, known[i].option))
			return known[i].name;
	return NULL;
}

static struct op_error *load(const char *path, struct kconfig *config)
{
	struct op_error *err = unpack(path, &config->text);

	if (!err)
		err = parse(config);
	if (err)
		return op_error_hint(err, WHAT_TO_GIVE);
	config->architecture = find_architecture(config);
	if (config->architecture)
		return NULL;
	return op_error_hint(
		op_error_new(
			OP_ERROR_DATA,
			"not a whole kernel configuration: it names no architecture"),
		"a defconfig or fragment leaves out what other options imply: "
		"copy it to .config, run 'make ARCH=... olddefconfig', and give the result");
}

struct op_error *kconfig_read(const char *path, struct kconfig *ret)
{
	struct op_error *err = load(path, ret);

	return err ? op_error_wrap(err, "%s", path) : NULL;
}

void kconfig_read_running(struct kconfig *ret)
{
	struct utsname system = { 0 };
	char installed[sizeof(system.release) + 16];
	const char *paths[] = { "/proc/config.gz", installed };

	uname(&system);
	snprintf(installed, sizeof(installed), "/boot/config-%s",
		 system.release);
	for (size_t i = 0; i < OP_COUNT_OF(paths); i++) {
		if (!op_failed(load(paths[i], ret)))
			return;
		kconfig_clear(ret);
	}
}

void kconfig_clear(struct kconfig *config)
{
	op_vector_clear(&config->text);
	op_vector_clear(&config->options);
	*config = (struct kconfig){ 0 };
}

enum kconfig_state kconfig_state(const struct kconfig *config, const char *name)
{
	for (size_t i = config->options.count; i--;)
		if (!strcasecmp(config->options.items[i].name, name))
			return config->options.items[i].state;
	return KCONFIG_ABSENT;
}

bool kconfig_predates(const struct kconfig *config, unsigned int major,
		      unsigned int minor)
{
	return config->major &&
	       (config->major < major ||
		(config->major == major && config->minor < minor));
}
