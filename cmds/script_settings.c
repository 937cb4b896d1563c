#include "script_settings.h"

#include "commands.h"
#include "terminal.h"

struct script_settings script_settings_of(const struct options *options, bool is_recording)
{
	return (struct script_settings){
		.path = options->script.path,
		.version = version_line(),
		.words = options->words.items,
		.word_count = options->words.count,
		.is_recording = is_recording,
		.omits_values = options->replay.omits_values,
		.match_style = options->match_style,
		.demangling = options->demangling,
		.tell = tell,
	};
}
