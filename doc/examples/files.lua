-- Prints each file that a program opens, as it does so:  tracery record -S files.lua ./prog
--
-- With -l it also sees what libraries open, as libstdc++ does for std::ifstream.
-- uftrace-option: --force -l -A ^(__)?(f?open|freopen|creat|openat)(64)?(_2)?$@arg1/s,arg2/s
-- uftrace-option: -R ^(__)?(f?open|freopen|creat|openat)(64)?(_2)?$@retval

UFTRACE_FUNCS = { "^(__)?(f?open|freopen|creat|openat)(64)?(_2)?$" }

local paths = {} -- by thread

function uftrace_entry(call)
	if not call.args then
		io.stderr:write("files.lua: the trace has no arguments; record it with -S files.lua\n")
		os.exit(1)
	end
	paths[call.tid] = call.args[call.name:find("openat") and 2 or 1]
end

function uftrace_exit(call)
	local failure = call.name:sub(1, 1) == "f" and 0 or -1
	local path = tostring(paths[call.tid]):gsub("%c", "?")

	print(call.retval == failure and "failed" or "opened", path)
end
