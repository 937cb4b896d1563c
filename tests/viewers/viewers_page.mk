# Lints all the JavaScript, and checks the types of what is shipped. It is read after viewers.mk.

.PHONY: lint-page
lint: lint-page
lint-page: $(NODE_TOOLS)
	@$(WITH_NODE) eslint --max-warnings 0 -c tests/viewers/eslint.config.js $(shell find cmds tests utils -name '*.js')
	@$(WITH_NODE) tsc --noEmit --allowJs --checkJs --strict --target es2023 --module es2022 $(PAGE_MODULES)
