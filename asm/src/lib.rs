//! Assembler, linker and ELF files for a described machine.
