/* For `ld -r`. The final link defines __start_NAME for a section whose name is a C identifier. */
SECTIONS {
  pfm_constants 0 : { *(.data.rel.ro .data.rel.ro.*) }
  pfm_variables 0 : { *(.data .data.*) }
}
