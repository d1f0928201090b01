/* The layouts of the events in recording/region_events.h. They leave the shared running values
 * alone, so that a reader may skip them. */
#pragma once

#include "recording/codec.h"

void region_fields_region(struct codec *codec, struct event *event);
void region_fields_switch(struct codec *codec, struct event *event);
void region_fields_totals(struct codec *codec, struct event *event);
void region_fields_limit(struct codec *codec, struct event *event);
