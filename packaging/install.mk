# Installing and packaging.

VERSION = $(shell sed -n 's/.*define TRACERY_VERSION "\(.*\)"/\1/p' cmds/options/options.h)
ZSH_FUNCTIONS = share/zsh/site-functions

# Each is FILE:PLACE, below the prefix. The documents keep their layout, and so their links.
DOCUMENTS = $(wildcard *.md doc/*.* doc/man/*.md doc/examples/*.*) include/tracery.h
INSTALLED = $(BUILD)/tracery:bin/tracery \
	$(BUILD)/libmcount.so:lib/tracery/libmcount.so \
	include/tracery.h:include/tracery.h \
	packaging/completion/tracery.bash:share/bash-completion/completions/tracery \
	packaging/completion/tracery.fish:share/fish/vendor_completions.d/tracery.fish \
	packaging/completion/tracery.zsh:$(ZSH_FUNCTIONS)/_tracery \
	$(foreach page,$(MAN_PAGES),$(page):share/man/man1/$(notdir $(page))) \
	$(foreach file,$(DOCUMENTS),$(file):share/doc/tracery/$(file))

# For use between single quotes.
ROOT = $(subst ','\'',$(DESTDIR)$(prefix))
TR_IS_OURS = grep -qs 'configure --with-tr' '$(ROOT)/bin/tr'

.PHONY: install uninstall dist deb
install: programs man
ifeq ($(WITH_TR),yes)
	@if [ -e '$(ROOT)/bin/tr' ] && ! $(TR_IS_OURS); then \
		echo '$(ROOT)/bin/tr is another program; choose another --prefix' >&2; exit 1; fi
	@install -D -m 755 cmds/tr.sh '$(ROOT)/bin/tr'
endif
	@for pair in $(INSTALLED); do \
		case $$pair in *:bin/*) mode=755 ;; *) mode=644 ;; esac; \
		install -D -m $$mode $${pair%:*} '$(ROOT)'/$${pair#*:} || exit; done
	@echo 'installed $(ROOT)/bin/tracery'

uninstall:
	@for pair in $(INSTALLED); do rm -f '$(ROOT)'/$${pair#*:} || exit; done
	@for folder in '$(ROOT)/lib/tracery' '$(ROOT)/share/doc/tracery'; do \
		[ ! -d "$$folder" ] || find "$$folder" -type d -empty -delete || exit; done
	@if $(TR_IS_OURS); then rm '$(ROOT)/bin/tr'; fi

DISTRIBUTED = Makefile configure $(wildcard *.md) .ci .clang-format .clang-tidy .flake8 .gitignore \
	arch cmds doc include libmcount packaging tests utils
dist:
	@mkdir -p $(BUILD)
	@tar -czf $(BUILD)/tracery-$(VERSION).tar.gz --transform 's,^,tracery-$(VERSION)/,S' --sort=name \
		--owner=0 --group=0 --numeric-owner --mode=go=rX --exclude-backups --exclude=__pycache__ \
		--exclude='.*_cache' --exclude=tr.data --exclude=tr.data.old $(DISTRIBUTED)
	@echo 'packed $(BUILD)/tracery-$(VERSION).tar.gz'

deb: programs man
	@rm -rf $(BUILD)/deb
	@$(MAKE) -s install DESTDIR=$(BUILD)/deb/debian/tracery prefix=/usr WITH_TR=no \
		ZSH_FUNCTIONS=share/zsh/vendor-completions >/dev/null
	@CC='$(CC)' packaging/make-deb $(BUILD)/deb $(VERSION)
