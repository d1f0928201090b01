/* A copy of the tables in which translated code looks up the targets of indirect branches. */
#pragma once

#include "trace/x86/arenas.h"

struct lookups;

/** Every slot leads to `miss`. Release it with g_free. */
struct lookups *lookups_create(uint64_t miss);

/** Puts `entry` at the head of the chain for an address, and returns the former head. */
uint64_t lookups_push(struct lookups *lookups, enum mode mode, uint64_t address, uint64_t entry);

/** Gives the process what has changed. */
bool lookups_write(struct lookups *lookups, const struct arenas *arenas);
