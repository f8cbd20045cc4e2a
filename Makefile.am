AM_CPPFLAGS = -I$(srcdir) -I$(builddir) -D_GNU_SOURCE -D_DARWIN_C_SOURCE \
	-DLANDSTRIP_VERSION='"$(PACKAGE_VERSION)"' $(FORTIFY_CPPFLAGS) $(CJSON_CFLAGS) $(YAML_CFLAGS)
AM_CFLAGS = -std=gnu11 -fPIC -fvisibility=hidden -ffunction-sections -fdata-sections \
	$(STACK_CFLAGS) $(WARN_CFLAGS)
AM_LDFLAGS = $(PIE_LDFLAGS) $(RELRO_LDFLAGS) $(TRIM_LDFLAGS)

# Each folder's part.am adds to these. loader_sources is all that landstrip-exec links besides
# runtime/loader/, in every build. The library and landstrip add compiler_sources and core_sources.
loader_sources =
compiler_sources =
core_sources =
cli_sources =
cli_libs =
system_libs =
bin_PROGRAMS = landstrip
check_PROGRAMS =
noinst_LIBRARIES = libcore.a
dist_man_MANS =
dist_doc_DATA =
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = bootstrap
nodist_libcore_a_SOURCES =

include base/part.am
include grammar/part.am
include policy/part.am
include compiler/part.am
include compiler/analysis/part.am
include compiler/ask/part.am
include compiler/init/part.am
include compiler/learn/part.am
include profiles/part.am
include targets/part.am
include broker/part.am
include runtime/part.am
include project/part.am
include cli/part.am
include lib/part.am
include integrations/part.am
include tests/part.am
include tests/bench/part.am

libcore_a_SOURCES = $(loader_sources) $(compiler_sources) $(core_sources)
core_libs = libcore.a $(CJSON_LIBS) $(YAML_LIBS) $(system_libs)
shared_flags += $(RELRO_LDFLAGS)

landstrip_SOURCES = $(cli_sources) $(limits_sources) $(program_sources)
landstrip_LDADD = libcore.a $(CJSON_LIBS) $(PROGRAM_YAML_LIBS) $(system_libs) $(cli_libs)
landstrip_DEPENDENCIES = libcore.a
