/*
 * RELRO makes a program's tables of pointers read-only once they are relocated. That is the dynamic
 * linker's work, and musl leaves it undone in a static program. Only the programs link this file.
 */
#include <link.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/mman.h>

static int protect_segments(struct dl_phdr_info *program, size_t size, void *unused)
{
	(void)size;
	(void)unused;
	uintptr_t page_mask = ~(getauxval(AT_PAGESZ) - 1);
	for (size_t i = 0; i < program->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &program->dlpi_phdr[i];
		uintptr_t start = program->dlpi_addr + segment->p_vaddr;
		uintptr_t first = start & page_mask, end = (start + segment->p_memsz) & page_mask;
		/* NOLINTNEXTLINE(performance-no-int-to-ptr): ELF gives addresses as numbers */
		if (segment->p_type == PT_GNU_RELRO &&
		    mprotect((void *)first, end - first, PROT_READ))
			abort();
	}
	return 1;
}

__attribute__((constructor)) static void apply_relro(void)
{
	bool has_dynamic_linker = getauxval(AT_BASE);
	if (!has_dynamic_linker)
		dl_iterate_phdr(protect_segments, NULL);
}
