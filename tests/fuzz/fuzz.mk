# tests/fuzz/run reads this after the Makefile of an instrumented build.
fuzz_objects = $(shell sed -n 's|^/\* fuzz-objects: \(.*\) \*/$$|\1|p' $(srcdir)/tests/fuzz/$1_fuzz.c)

.PHONY: fuzz-sources
fuzz-sources: $(BUILT_SOURCES)

.SECONDARY:
.SECONDEXPANSION:
%_fuzz: $(srcdir)/tests/fuzz/%_fuzz.c $$(call fuzz_objects,$$*) libcore.a \
		$(wildcard $(srcdir)/tests/fuzz/*.h)
	$(COMPILE) -fsanitize=fuzzer -o $@ $(filter %.c %.o,$^) $(core_libs) $(cli_libs)
