/* Wraps data in the page that shows it, whose script and style are built from report/web/. */
#pragma once

#include "report/json_values.h"

/** Consumes the data, to which it adds the glossary. The caller frees the result. */
char *html_page(json_object *data);

/** Consumes the text of a JSON view, and returns its document: an empty one for NULL. */
json_object *html_parse(char *view);

/** Drops the end of a list until it takes about `bytes`, and counts the loss in the member
 * "omitted" of `object`. The lists inside it are cut too. Does nothing if `key` names no list. */
void html_fit(json_object *object, const char *key, size_t bytes);

/** Likewise for every list in an object, and in the objects inside it. */
void html_fit_all(json_object *object, size_t bytes);

/** Takes a member out of an object. NULL if there is none. */
json_object *html_take(json_object *object, const char *key);

/** Consumes a value, and returns the form in which the page stores it: long texts are clipped, and
 * a list of like objects names its keys once. */
json_object *html_pack(json_object *value);

size_t html_size(json_object *value);
