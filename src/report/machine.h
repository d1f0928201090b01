/* The view of a machine: what can be measured on it, its parts and their speeds. */
#pragma once

#include "host/abilities.h"
#include "host/survey.h"
#include "report/noise.h"

void machine_print(struct page *page, const struct abilities *abilities,
                   const struct survey *survey);

/** The caller frees it. */
char *machine_json(const struct abilities *abilities, const struct survey *survey,
                   const struct machine_noise *noise);
