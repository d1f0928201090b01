/* Shorter spellings of a demangled name, each leaving out more than the one before. The examples
 * start from "int ns::Map<int>::find<char>(char) const [clone .cold]". The caller frees each. */
#pragma once

/** "int ns::Map<int>::find<char>" */
char *signature_without_parameters(const char *name);

/** "ns::Map<>::find<>", with `filler` between the brackets; "ns::Map::find" if it is NULL. */
char *signature_outline(const char *name, const char *filler);

/** "ns::Map::find"; also "parse" for the compiler's copy "parse.constprop.0". */
char *signature_bare(const char *name);

/** To stand in a sentence: a short name whole, and a long one in outline. */
char *signature_brief(const char *name);
