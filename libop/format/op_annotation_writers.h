/*
 * op_annotation_writers.h: annotated assembly and source, in OProfile's layout.
 * Reports have OP_REPORT_DETAILS and OP_MERGE_LIB. These fail only with
 * OP_ERROR_NOMEM.
 */
#ifndef OP_ANNOTATION_WRITERS_H
#define OP_ANNOTATION_WRITERS_H
#include "libop/format/op_annotation_page.h"
#include "libop/query/op_annotation_code.h"
#include "libop/query/op_annotation_source.h"

struct op_assembly_layout {
	struct op_code_style code;
	bool source; /* put source lines among the instructions */
	bool line_numbers; /* and "file:line" before each */
};

/** Every function of the report. The notifier of @files hears what is missing.
 */
struct op_error *op_write_assembly(const struct op_page *page,
				   struct op_annotated_files *files,
				   const struct op_assembly_layout *layout);

/**
 * One file of @annotation, with its comment before it. If it is to stand alone,
 * the opening comment comes with it and both follow it, which keeps its line
 * numbers. @file has been read, and is NULL for the samples without one.
 */
struct op_error *op_write_source(const struct op_page *page,
				 const struct op_source_annotation *annotation,
				 const struct op_file_total *total,
				 const struct op_annotated_file *file,
				 bool stands_alone);
#endif
