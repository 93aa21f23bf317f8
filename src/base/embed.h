/* Builds a file into the module as a string. The Makefile must list the file among the object's dependencies. */
#pragma once

/* The symbol is global so that link-time optimisation can part it from its users. */
#define EMBED(name, path)                                                                            \
    __asm__(".pushsection .rodata\n.globl " #name "\n.hidden " #name "\n" #name ":\n.incbin \"" path \
            "\"\n.byte 0\n.popsection\n");                                                           \
    extern __attribute__((visibility("hidden"))) const char name[]
