/* The layouts of DWARF's types. Each is read once, and lives as long as its table. */
#pragma once

#include "base/scope.h"

#include <elfutils/libdw.h>
#include <stdbool.h>

/** A member with no members of its own, a union or an array. */
struct type_field {
    uint32_t offset, size;
    char *name;    /* "position.x" */
    Dwarf_Die die; /* its type */
    bool is_array;
};

struct type {
    char *name; /* "struct particle", "double", "struct std::_List_node_base" */
    uint32_t size;
    GArray *fields; /* struct type_field, by offset; empty for a scalar */
    GArray *parts;  /* private: the structures inside it */
    Dwarf_Die die;
    bool open_ended; /* its last field is an array that runs on beyond it */
    uint32_t id;     /* the caller's */
};

struct types;

struct types *types_create(void);
void types_destroy(struct types *types);
DEFINE_AUTO(types)

/** The same for the type of a variable. */
struct type *types_of_variable(struct types *types, Dwarf_Die *variable);

/** What the pointer or reference at an offset in `holder` points to. NULL if there is none there,
 * or it points to mere bytes. */
struct type *types_pointee(struct types *types, const struct type *holder, uint64_t offset);

/** The field that holds an offset, or NULL. */
const struct type_field *type_field_at(const struct type *type, uint64_t offset);

/** Whether the byte at `offset` in `outer` can be the byte at `inner_offset` in an `inner`. */
bool types_nest(struct types *types, const struct type *outer, int64_t offset,
                const struct type *inner, int64_t inner_offset);
