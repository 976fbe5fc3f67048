"""Usage: defer_relocations.py INPUT_OBJECT OUTPUT_OBJECT OUTPUT_HEADER

Changes each pointer in libpfm4's data sections to the distance from itself to its target. The
linker resolves such a distance completely, so no dynamic relocation remains. The header lists the
offsets of these pointers, for relocate_tables.cpp.
"""

import struct
import sys
from pathlib import Path
from typing import NamedTuple

SECTION_NAMES = ("pfm_constants", "pfm_variables")  # From merge_sections.ld.
ELF64_LITTLE_ENDIAN = b"\x7fELF\x02\x01"
SHT_RELA = 4
SHN_UNDEF = 0

# The absolute and the PC-relative 64-bit relocation type, by e_machine.
RELOCATION_TYPES = {
    62: (1, 24),  # EM_X86_64: R_X86_64_64, R_X86_64_PC64
    183: (257, 260),  # EM_AARCH64: R_AARCH64_ABS64, R_AARCH64_PREL64
}

FILE_HEADER = struct.Struct("<18xH20xQ12xHH")  # e_machine, e_shoff, e_shnum, e_shstrndx
SECTION_HEADER = struct.Struct("<II16xQQII16x")
SYMBOL = struct.Struct("<6xH16x")  # st_shndx
RELOCATION = struct.Struct("<QIIq")  # r_offset, the type and the symbol of r_info, r_addend


class Section(NamedTuple):
    name_offset: int
    type: int
    offset: int
    size: int
    link: int
    info: int


def convert_relocations(
    image: bytearray, relocations: Section, symbols: Section, machine: int
) -> list[int]:
    """Returns the offsets of the pointers. One to a symbol outside the object stays absolute."""
    absolute_type, relative_type = RELOCATION_TYPES[machine]
    pointer_offsets = []
    end = relocations.offset + relocations.size
    for position in range(relocations.offset, end, RELOCATION.size):
        offset, relocation_type, symbol_index, addend = RELOCATION.unpack_from(image, position)
        (section_index,) = SYMBOL.unpack_from(image, symbols.offset + symbol_index * SYMBOL.size)
        if relocation_type == absolute_type and section_index != SHN_UNDEF:
            RELOCATION.pack_into(image, position, offset, relative_type, symbol_index, addend)
            pointer_offsets.append(offset)
    return pointer_offsets


def convert_object(image: bytearray) -> dict[str, list[int]]:
    """Returns the offsets of the pointers, by section name."""
    machine, table_offset, section_count, names_index = FILE_HEADER.unpack_from(image)
    if not image.startswith(ELF64_LITTLE_ENDIAN) or machine not in RELOCATION_TYPES:
        sys.exit("libpfm.a is for neither x86-64 nor aarch64; configure with -DHWPERF_STATIC=OFF")
    table = image[table_offset : table_offset + section_count * SECTION_HEADER.size]
    sections = [Section(*fields) for fields in SECTION_HEADER.iter_unpack(table)]
    offsets = {}
    for section in sections:
        if section.type != SHT_RELA:
            continue
        name_start = sections[names_index].offset + sections[section.info].name_offset
        name = image[name_start : image.index(0, name_start)].decode()
        if name in SECTION_NAMES:
            offsets[name] = convert_relocations(image, section, sections[section.link], machine)
    if len(offsets) != len(SECTION_NAMES):
        sys.exit("libpfm.a is not position-independent code; configure with -DHWPERF_STATIC=OFF")
    return offsets


def format_header(offsets: dict[str, list[int]]) -> str:
    arrays = (
        f"inline constexpr uint32_t {name}_pointer_offsets[] = {{{','.join(map(str, values))}}};\n"
        for name, values in offsets.items()
    )
    return "#pragma once\n#include <cstdint>\n" + "".join(arrays)


def main() -> None:
    input_path, output_path, header_path = map(Path, sys.argv[1:])
    image = bytearray(input_path.read_bytes())
    header_path.write_text(format_header(convert_object(image)))
    output_path.write_bytes(image)


if __name__ == "__main__":
    main()
