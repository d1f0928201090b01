/* The conventions of every JSON document, over json-c. Each json_put_ adds a member to an object.
 */
#pragma once

#include "profile/profile.h"

#include <json.h>

/** Six digits; null if it is not finite. */
void json_put_number(json_object *object, const char *key, double value);
void json_put_count(json_object *object, const char *key, uint64_t value);
void json_put_flag(json_object *object, const char *key, bool value);
void json_put_null(json_object *object, const char *key);
void json_put_address(json_object *object, const char *key, uint64_t address);

/** A count, or null if it is not known. */
void json_put_count_if(json_object *object, const char *key, bool known, uint64_t value);

/** For a count in which 0 stands for unknown. */
void json_put_nonzero(json_object *object, const char *key, uint64_t value);

/** An estimate as a whole number; null if it is NAN, negative or too large. */
void json_put_rounded(json_object *object, const char *key, double value);

/** Valid UTF-8, whatever the bytes; null for NULL. */
void json_put_text(json_object *object, const char *key, const char *text);

/** A list of such texts; empty for NULL. */
void json_put_texts(json_object *object, const char *key, const GPtrArray *texts);

/** "file", "path" and "line", each null if unknown. `source` may be NULL. */
void json_put_position(json_object *object, const struct source_frame *source);

/** Each returns the new, empty value, which its parent owns. */
json_object *json_put_object(json_object *object, const char *key);
json_object *json_put_list(json_object *object, const char *key);
json_object *json_append_object(json_object *list);

/** Consumes a document and returns its text, which is safe on a terminal. The caller frees it. */
char *json_finish(json_object *document);
