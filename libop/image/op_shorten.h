/* op_shorten.h: the C++ library's templates as programmers write them. */
#ifndef OP_SHORTEN_H
#define OP_SHORTEN_H

/**
 * Shorten the demangled @name in place: no inline namespaces, no template
 * arguments that are the default, and std::string and its kin by those names.
 */
void op_shorten_templates(char *name);
#endif
