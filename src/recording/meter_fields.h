/* The layouts of the events in recording/meter_events.h. */
#pragma once

#include "recording/codec.h"

void meter_fields_meter(struct codec *codec, struct event *event);
void meter_fields_reading(struct codec *codec, struct event *event);
