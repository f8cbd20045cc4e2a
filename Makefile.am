AM_CPPFLAGS = -I$(srcdir) -I$(builddir) -D_GNU_SOURCE -D_DARWIN_C_SOURCE \
	-DLANDSTRIP_VERSION='"$(PACKAGE_VERSION)"' $(CJSON_CFLAGS) $(YAML_CFLAGS)
AM_CFLAGS = -std=gnu11 -fPIC -fvisibility=hidden -ffunction-sections -fdata-sections $(WARN_CFLAGS)

# Each folder's part.am adds to these.
runtime_sources =
compiler_sources =
target_sources =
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

include runtime/part.am
include runtime/linux/part.am
include runtime/macos/part.am
include runtime/windows/part.am
include runtime/loader/part.am
include compiler/part.am
include targets/part.am
include cli/part.am
include cli/advice/part.am
include cli/proxy/part.am
include cli/library/part.am
include integrations/part.am
include tests/part.am
include tests/bench/part.am

libcore_a_SOURCES = $(runtime_sources) $(compiler_sources) $(target_sources)
core_libs = libcore.a $(CJSON_LIBS) $(YAML_LIBS) $(system_libs)

landstrip_SOURCES = $(cli_sources)
landstrip_LDADD = $(core_libs) $(cli_libs)
landstrip_DEPENDENCIES = libcore.a
