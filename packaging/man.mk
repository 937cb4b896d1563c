# The manual pages, from the text in doc/man and the option table.

MAN_PAGES = $(patsubst doc/man/%.md,$(BUILD)/man/%.1,$(wildcard doc/man/*.md))
TABLE_SOURCES = cmds/commands.c cmds/options/option_table.c $(wildcard cmds/options/table/*.c)

# make-page runs here, also in a cross build. It then borrows the libraries' headers of the target.
THIS_ARCH = $(shell uname -m)
CC_FOR_BUILD = $(if $(filter $(THIS_ARCH),$(ARCH)),$(CC),\
	cc -Iarch/$(THIS_ARCH) -idirafter '$(shell $(CC) $(CFLAGS) -print-sysroot)/usr/include')

.PHONY: man
man: $(MAN_PAGES)

# The tables point to functions that make-page never calls. As weak symbols, these may be missing.
# clang would warn of each weak name that a file does not declare, hence -w.
$(BUILD)/man/make-page: packaging/make_page.c $(TABLE_SOURCES) cmds/commands.h cmds/options/options.h cmds/options/table/rows.h
	@mkdir -p $(@D)
	@$(CC_FOR_BUILD) $(COMMAND_FLAGS) $(CPPFLAGS) -nostdlib -r -o $@.o $(TABLE_SOURCES)
	@nm -u $@.o | sed 's/.* /#pragma weak /' >$@.h
	@$(CC_FOR_BUILD) $(COMMAND_FLAGS) $(CPPFLAGS) $(WERROR) -fsyntax-only $<
	$(QUIET) $(CC_FOR_BUILD) $(COMMAND_FLAGS) $(CPPFLAGS) -w -fPIC -include $@.h -o $@ $< $(TABLE_SOURCES)

$(BUILD)/man/%.1: doc/man/%.md $(BUILD)/man/make-page
	@$(BUILD)/man/make-page $$(date -u +%F $(if $(SOURCE_DATE_EPOCH),-d @$(SOURCE_DATE_EPOCH),-r $<)) \
		$(word 2,$(subst -, ,$*)) <$< >$@
