/* op_xml.h: writing XML in which any bytes of a name stay text. */
#ifndef OP_XML_H
#define OP_XML_H
#include <stdint.h>
#include <stdio.h>

/* Each writes a space and an attribute. An empty or NULL text writes nothing.
 */
void op_xml_text(FILE *out, const char *name, const char *text);
void op_xml_number(FILE *out, const char *name, uint64_t number);
/** In hex, with 8 or 16 digits. */
void op_xml_address(FILE *out, const char *name, uint64_t address);
/** @text made an XML name, or "unknown". */
void op_xml_name(FILE *out, const char *name, const char *text);

/** A processing instruction, which unlike a comment may name an --option. */
void op_xml_remark(FILE *out, const char *text);
#endif
