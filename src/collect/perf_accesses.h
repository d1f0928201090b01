/* Decodes the samples of loads and stores: Intel's PEBS, AMD's IBS, and what perf makes of Arm's
 * SPE. The kernel gives all of them one encoding. */
#pragma once

#include "collect/perf_fields.h"
#include "recording/data_events.h"

/** Sets all but the instruction and the object. False if the sample is of no load or store. */
bool perf_accesses_decode(const struct perf_fields *fields, struct sampled_access *access);
