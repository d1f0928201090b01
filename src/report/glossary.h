/* What each class, cause and metric means. */
#pragma once

#include <stddef.h>

enum term_kind {
    TERM_CLASS,
    TERM_CAUSE,
    TERM_METRIC,
    TERM_KIND_COUNT
};

struct term {
    enum term_kind kind;
    const char *name;
    const char *aliases; /* other names, such as column titles, with spaces between; or NULL */
    const char *summary; /* a phrase of at most 48 columns */
    const char *meaning;
    const char *method; /* how stallmap finds it */
    const char *remedy; /* what to do about it */
};

/** The parts of the glossary. Each ends with a term whose name is NULL. */
extern const struct term GLOSSARY_CAUSES[], GLOSSARY_CODE[], GLOSSARY_DATA[], GLOSSARY_COUNTERS[];
extern const struct term GLOSSARY_DIFF[], GLOSSARY_COMPARE[];

/** The first term of all after NULL, and NULL after the last. */
const struct term *glossary_after(const struct term *term);

/** By name or alias, in any case, with '-' or ' ' for '_'. NULL if there is none. */
const struct term *glossary_find(const char *name);
