# The HTML page, as the one file that utils/export/page.c embeds. Its modules become one script, so
# an import must fit on a line, and a name must be unique among them all. They run in alphabetical
# order: what runs at load may use only the constants of earlier files.

PAGE = utils/export/page
PAGE_MODULES = $(filter-out %/main.js,$(sort $(wildcard $(PAGE)/*.js))) $(PAGE)/main.js

$(BUILD)/page.html: $(PAGE)/page.html $(PAGE)/page.css $(PAGE_MODULES)
	@mkdir -p $(@D)
	@{ sed '/<link rel="stylesheet"/,$$d' $< && echo '<style>' && cat $(PAGE)/page.css && \
		echo '</style>' && sed '1,/<link rel="stylesheet"/d' $< && echo '<script type="module">' && \
		sed '/^import /d; s/^export //' $(PAGE_MODULES) && echo '</script>'; } >$@

$(BUILD)/$(PAGE).c.o: $(BUILD)/page.html
$(BUILD)/$(PAGE).c.o tidy/$(PAGE).c: COMMAND_FLAGS += -DPAGE_TEMPLATE='"$(BUILD)/page.html"'
