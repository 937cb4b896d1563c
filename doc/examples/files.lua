-- Prints each file that a program opens, as it does so:  tracery record -S files.lua ./prog
--
-- uftrace-option: --force -A ^f?open(64)?$@arg1/s -R ^f?open(64)?$@retval

UFTRACE_FUNCS = { "^f?open(64)?$" }

local paths = {} -- by thread

function uftrace_entry(call)
	paths[call.tid] = call.args[1]
end

function uftrace_exit(call)
	local failure = call.name:sub(1, 1) == "f" and 0 or -1
	local path = paths[call.tid]:gsub("%c", "?")

	print(call.retval == failure and "failed" or "opened", path)
end
