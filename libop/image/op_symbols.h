/*
 * op_symbols.h: which function of one image holds an address, by the richest
 * file that is proved to be of that build. The collector and the report tools
 * name addresses through this alone. No locking.
 */
#ifndef OP_SYMBOLS_H
#define OP_SYMBOLS_H
#include "libop/image/op_elf.h"
#include "libutil/op_text.h"

struct op_debuginfod;

/** Is shown files, each with its place in an archive: see op_archive.h. */
struct op_archive_visitor {
	struct op_error *(*visit)(void *context, const char *place,
				  struct op_elf *elf);
	void *context;
};

/** Where to look for an image's files, besides the usual places. */
struct op_search {
	struct op_texts debug_dirs; /* laid out like /usr/lib/debug */
	struct op_texts image_paths; /* trees to search for missing binaries */
	struct op_texts files; /* named by the user, like a vmlinux */
	char *root; /* another file system's root, or NULL */
	/* If set, it takes the place of op_open_regular() for ELF files. */
	int (*open)(const void *opener, const char *path);
	const void *opener;

	/* For report tools only. Whoever sets debuginfod destroys it. */
	struct op_debuginfod *debuginfod;
	bool tries_perf_cache;
	bool names_packages; /* messages may ask dpkg and rpm */
	struct op_notifier verbose; /* hears of each file that is tried */
	bool shows_progress; /* see op_progress.h */
	/* Its builds are then trusted like its samples, whoever owns them. */
	bool root_is_archive;
	struct op_archive_visitor visitor; /* may be zeroed */
};

void op_search_clear(struct op_search *search);

/** What a module, the kernel and everything else differ in: see op_symbol. */
enum op_code {
	OP_CODE_USER,
	OP_CODE_KERNEL,
	OP_CODE_MODULE
};

/** What is known of the build that ran. No text is NULL. */
struct op_build {
	enum op_code code;
	const char *path; /* as the process saw it; a module's name */
	const char *id; /* as op_elf_id() gives it, or "" */
	const char *debuglink;
	uint32_t debuglink_crc;
	const char *kernel_release;
	/*
	 * The uid that owned the binary. A build-id can be forged, so a file
	 * that a search finds must be this user's, the caller's or root's.
	 */
	uint32_t owner;
	/* The caller has the names in .dynsym, so only more is of use. */
	bool has_exported;
	bool minor; /* has too few samples to be worth a download */
};

/** In the order of enum op_names, which stores it. */
enum op_symbol_source {
	OP_SOURCE_NONE,
	OP_SOURCE_EXPORTED,
	OP_SOURCE_RUNTIME,
	OP_SOURCE_COMPLETE,
};

struct op_symbol {
	/*
	 * An ELF address; for the kernel relative to _stext, modulo 2^64, and
	 * for a module relative to its text.
	 */
	uint64_t start;
	uint64_t size;
	/* Mangled; "" if only the bounds are known. Valid until the next call.
	 */
	const char *name;
};

struct op_symbols;

/**
 * Index the functions of @build. @binary is its file if the caller has that,
 * and is held for as long as needed; with NULL the file is searched for, and
 * accepted only if its id is that of @build. Missing, damaged or refused files
 * are no failure: see op_symbols_explain(). Fails only with OP_ERROR_NOMEM.
 *
 * Memory is about 16 bytes a function: large string tables stay in their file,
 * and a name is given only if that file has not changed since it was indexed.
 */
struct op_error *op_symbols_open(const struct op_build *build,
				 struct op_elf *binary,
				 const struct op_search *search,
				 struct op_symbols **ret);
void op_symbols_close(struct op_symbols *symbols);
OP_DEFINE_DROP(symbols, struct op_symbols *, op_symbols_close)

/** False if no function is known to hold @address. */
bool op_symbols_find(struct op_symbols *symbols, uint64_t address,
		     struct op_symbol *ret);
/** The same for a caller who has the bounds: false unless there is a name. */
bool op_symbols_find_name(struct op_symbols *symbols, uint64_t address,
			  struct op_symbol *ret);
struct op_go_frame {
	const char *function; /* valid until the next call */
	uint32_t size; /* how far it has moved the stack pointer */
};

/** False unless @address is in Go code. */
bool op_symbols_go_frame(struct op_symbols *symbols, uint64_t address,
			 struct op_go_frame *ret);
enum op_symbol_source op_symbols_source(const struct op_symbols *symbols);
/** The file that gave the names, or NULL. */
const char *op_symbols_path(const struct op_symbols *symbols);
/** The binary, given or found, or NULL. @symbols keeps it. */
struct op_elf *op_symbols_binary(const struct op_symbols *symbols);
/** For the kernel, _stext in its vmlinux; otherwise, or without one, 0. */
uint64_t op_symbols_link_base(const struct op_symbols *symbols);

/**
 * The file that holds .debug_info for this build: the binary, else a debug
 * file. *@ret is NULL if there is none; otherwise the caller closes it. This
 * and the next two search anew at each call, and fail only with OP_ERROR_NOMEM.
 */
struct op_error *op_symbols_dwarf_file(struct op_symbols *symbols,
				       const struct op_search *search,
				       struct op_elf **ret);
/**
 * Likewise, the dwz file that @dwarf_file refers to, by the @link name and the
 * hex build-@id in its .gnu_debugaltlink.
 */
struct op_error *op_symbols_alt_file(struct op_symbols *symbols,
				     const struct op_search *search,
				     const struct op_elf *dwarf_file,
				     const char *link, const char *id,
				     struct op_elf **ret);
/** For those who need code: if op_symbols_binary() is NULL, try harder. */
struct op_error *op_symbols_need_binary(struct op_symbols *symbols,
					const struct op_search *search);
/** Ask debuginfod for missing names, which op_symbols_open() never does. */
struct op_error *op_symbols_download_names(struct op_symbols *symbols,
					   const struct op_search *search);
/**
 * Ask debuginfod for the source file that DWARF calls @path. Sets *@ret to the
 * path of a copy, which the caller frees, or fails with the reason.
 */
struct op_error *op_symbols_download_source(const struct op_symbols *symbols,
					    const struct op_search *search,
					    const char *path, char **ret);

/**
 * As op_symbols_explain(), for a file that one of the above did not find.
 * @shortfall follows the image's name, as in "has no line numbers".
 */
OP_FAILS struct op_error *
op_symbols_explain_missing(const struct op_symbols *symbols,
			   const char *shortfall);
/**
 * Why names are missing, as an error that the caller destroys: the image's path
 * and build-id, where we looked, each file that was refused with both ids, and
 * as its hint what to install. NULL if the source is complete.
 */
struct op_error *op_symbols_explain(const struct op_symbols *symbols);
#endif
