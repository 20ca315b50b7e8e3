// SPDX-License-Identifier: GPL-2.0-only OR MIT
#include <bpf/btf.h>
#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include "base/array.h"
#include "base/table.h"
#include "linux/dwarf.h"

struct evring_dwarf {
	Dwfl *session;
	struct evring_table functions;	/* of Dwarf_Die, by name */
	struct btf *btf;
	bool failed;

	/*
	 * Types refer to each other in circles, and BTF numbers them in the order of adding. So an
	 * entry gets its number when it is first referred to, and is added when its turn comes.
	 */
	struct evring_table ids;
	Dwarf_Die *queue;		/* by id, less one */
	size_t nr_queued;
};

static int id_of(struct evring_dwarf *dwarf, Dwarf_Die *die)
{
	int *id = evring_table_get(&dwarf->ids, &die->addr, sizeof(die->addr), sizeof(*id),
				   "types");

	if (!id || (!*id && evring_array_grow(&dwarf->queue, dwarf->nr_queued, sizeof(*die)))) {
		dwarf->failed = true;
		return 0;
	}
	if (!*id) {
		dwarf->queue[dwarf->nr_queued++] = *die;
		*id = (int)dwarf->nr_queued;
	}
	return *id;
}

/* 0 stands for void. */
static int type_of(struct evring_dwarf *dwarf, Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	Dwarf_Die type;

	if (!dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), &type))
		return 0;
	return id_of(dwarf, &type);
}

static Dwarf_Word number(Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word value = 0;

	dwarf_formudata(dwarf_attr(die, name, &attribute), &value);
	return value;
}

#define for_each_child(child, die, tag)							\
	for (int over_ = dwarf_child(die, child); !over_; over_ = dwarf_siblingof(child, child)) \
		if (dwarf_tag(child) == (tag))

static int add_base(struct evring_dwarf *dwarf, Dwarf_Die *die)
{
	Dwarf_Word encoding = number(die, DW_AT_encoding);
	int kind = encoding == DW_ATE_boolean ? BTF_INT_BOOL : 0;

	if (encoding == DW_ATE_signed || encoding == DW_ATE_signed_char)
		kind = BTF_INT_SIGNED;
	return btf__add_int(dwarf->btf, dwarf_diename(die), number(die, DW_AT_byte_size), kind);
}

/* Before version 5, DWARF counts a bit field's place from the high end of its word. */
static Dwarf_Word bit_offset(Dwarf_Die *member)
{
	Dwarf_Word offset = 8 * number(member, DW_AT_data_member_location);

	if (!dwarf_hasattr(member, DW_AT_bit_offset))
		return offset + number(member, DW_AT_data_bit_offset);
	return offset + 8 * number(member, DW_AT_byte_size) - number(member, DW_AT_bit_offset) -
	       number(member, DW_AT_bit_size);
}

static int add_struct(struct evring_dwarf *dwarf, Dwarf_Die *die)
{
	Dwarf_Die member;
	int id;

	if (dwarf_hasattr(die, DW_AT_declaration))
		return btf__add_fwd(dwarf->btf, dwarf_diename(die), BTF_FWD_STRUCT);
	/* A union is a struct whose members all start at 0. */
	id = btf__add_struct(dwarf->btf, dwarf_diename(die), number(die, DW_AT_byte_size));
	for_each_child(&member, die, DW_TAG_member)
		if (id > 0)
			btf__add_field(dwarf->btf, dwarf_diename(&member), type_of(dwarf, &member),
				       bit_offset(&member), number(&member, DW_AT_bit_size));
	return id;
}

static int add_enum(struct evring_dwarf *dwarf, Dwarf_Die *die)
{
	Dwarf_Die constant;
	int id = btf__add_enum64(dwarf->btf, dwarf_diename(die), number(die, DW_AT_byte_size),
				 number(die, DW_AT_encoding) == DW_ATE_signed);

	for_each_child(&constant, die, DW_TAG_enumerator)
		if (id > 0)
			btf__add_enum64_value(dwarf->btf, dwarf_diename(&constant),
					      number(&constant, DW_AT_const_value));
	return id;
}

static int add_array(struct evring_dwarf *dwarf, Dwarf_Die *die)
{
	unsigned int count = 0, dimensions = 0;
	int element = type_of(dwarf, die);
	Dwarf_Die range;

	for_each_child(&range, die, DW_TAG_subrange_type) {
		count = number(&range, DW_AT_count) + number(&range, DW_AT_upper_bound) +
			dwarf_hasattr(&range, DW_AT_upper_bound);
		dimensions++;
	}
	return dimensions == 1 ? btf__add_array(dwarf->btf, element, element, count) : -1;
}

static int add_prototype(struct evring_dwarf *dwarf, Dwarf_Die *die)
{
	int id = btf__add_func_proto(dwarf->btf, type_of(dwarf, die));
	Dwarf_Die parameter;

	for_each_child(&parameter, die, DW_TAG_formal_parameter)
		if (id > 0)
			dwarf->failed |= btf__add_func_param(dwarf->btf, dwarf_diename(&parameter),
							     type_of(dwarf, &parameter)) < 0;
	return id;
}

static int add_type(struct evring_dwarf *dwarf, Dwarf_Die *die)
{
	switch (dwarf_tag(die)) {
	case DW_TAG_base_type:
		return add_base(dwarf, die);
	case DW_TAG_pointer_type:
		return btf__add_ptr(dwarf->btf, type_of(dwarf, die));
	case DW_TAG_const_type:
	case DW_TAG_volatile_type:
	case DW_TAG_restrict_type:
		return btf__add_const(dwarf->btf, type_of(dwarf, die));
	case DW_TAG_typedef:
		return btf__add_typedef(dwarf->btf, dwarf_diename(die), type_of(dwarf, die));
	case DW_TAG_structure_type:
	case DW_TAG_union_type:
		return add_struct(dwarf, die);
	case DW_TAG_enumeration_type:
		return add_enum(dwarf, die);
	case DW_TAG_array_type:
		return add_array(dwarf, die);
	case DW_TAG_subprogram:
	case DW_TAG_subroutine_type:
		return add_prototype(dwarf, die);
	default:
		return -1;
	}
}

unsigned int evring_dwarf_function(struct evring_dwarf *dwarf, const char *name)
{
	Dwarf_Die *function = evring_table_find(&dwarf->functions, name, strlen(name));
	int id = function ? id_of(dwarf, function) : 0;

	while (!dwarf->failed && btf__type_cnt(dwarf->btf) <= dwarf->nr_queued) {
		Dwarf_Die die = dwarf->queue[btf__type_cnt(dwarf->btf) - 1];

		/* What BTF cannot say still takes its number, as a type that is not known. */
		if (add_type(dwarf, &die) < 0)
			dwarf->failed |= btf__add_fwd(dwarf->btf, "?", BTF_FWD_STRUCT) < 0;
	}
	return dwarf->failed ? 0 : id;
}

const struct btf *evring_dwarf_btf(const struct evring_dwarf *dwarf)
{
	return dwarf->btf;
}

/* Of a function that is also inlined somewhere, the origin has all the parameters in order. */
static int index_function(Dwarf_Die *function, void *data)
{
	const char *name = dwarf_diename(function);
	struct evring_dwarf *dwarf = data;
	Dwarf_Attribute origin;
	Dwarf_Die *entry;

	if (!name || (!dwarf_hasattr(function, DW_AT_low_pc) &&
		      !dwarf_hasattr(function, DW_AT_ranges)))
		return DWARF_CB_OK;
	entry = evring_table_get(&dwarf->functions, name, strlen(name), sizeof(*entry),
				 "functions");
	if (!entry)
		return DWARF_CB_ABORT;
	if (!dwarf_formref_die(dwarf_attr(function, DW_AT_abstract_origin, &origin), entry))
		*entry = *function;
	return DWARF_CB_OK;
}

/* The usual search may ask a server, which a module that waits has no time for. */
static int find_no_other_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
			      const char *file, const char *link, GElf_Word crc, char **found)
{
	(void)module, (void)data, (void)name, (void)base, (void)file, (void)link, (void)crc;
	*found = NULL;
	return -1;
}

static bool is_wanted(Dwfl_Module *module, const void *build_id, size_t id_size)
{
	const unsigned char *own;
	GElf_Addr address;
	GElf_Ehdr header;

	if (!gelf_getehdr(dwfl_module_getelf(module, &address), &header) || header.e_type != ET_REL)
		return false;
	return !id_size || (dwfl_module_build_id(module, &own, &address) == (int)id_size &&
			    !memcmp(own, build_id, id_size));
}

struct evring_dwarf *evring_dwarf_open(const char *path, const void *build_id, size_t id_size)
{
	static const Dwfl_Callbacks callbacks = {
		.find_debuginfo = find_no_other_file,
		.section_address = dwfl_offline_section_address,
	};
	struct evring_dwarf *dwarf = calloc(1, sizeof(*dwarf));
	Dwfl_Module *module = NULL;
	Dwarf_Die *unit = NULL;
	Dwarf_Addr bias;

	if (!dwarf)
		return NULL;
	dwarf->btf = btf__new_empty();
	dwarf->session = dwfl_begin(&callbacks);
	if (dwarf->btf && dwarf->session)
		module = dwfl_report_offline(dwarf->session, path, path, -1);
	if (module && !dwfl_report_end(dwarf->session, NULL, NULL) &&
	    is_wanted(module, build_id, id_size))
		while ((unit = dwfl_module_nextcu(module, unit, &bias)))
			dwarf_getfuncs(unit, index_function, dwarf, 0);
	if (dwarf->functions.count)
		return dwarf;
	evring_dwarf_close(dwarf);
	return NULL;
}

void evring_dwarf_close(struct evring_dwarf *dwarf)
{
	if (!dwarf)
		return;
	evring_table_clear(&dwarf->functions, NULL);
	evring_table_clear(&dwarf->ids, NULL);
	free(dwarf->queue);
	btf__free(dwarf->btf);
	dwfl_end(dwarf->session);
	free(dwarf);
}
