# Completion for fish. cmds/complete.c describes what tracery answers.

function __tracery_complete
    set -l words (commandline --current-process --cut-at-cursor --tokenize)
    set -l typed (commandline --current-token --cut-at-cursor | string unescape)
    set -l program (string replace --regex '^~/' $HOME/ -- $words[1])
    set -e words[1]
    set -l answer (printf '%s\0' $words "$typed" | $program help __complete 2>/dev/null)
    set -l option (string match --regex -- '^--[^=]*=' "$typed")
    set -l value (string replace --regex -- '^--[^=]*=' '' "$typed")

    begin
        string join \n -- $answer[2..]
        switch "$answer[1]"
            case files
                __fish_complete_path "$value"
            case directories
                __fish_complete_directories "$value"
            case programs
                complete --do-complete=(string escape --no-quoted -- "$value")
        end
    end | string replace --regex -- '^' "$option"
end

complete --command tracery --no-files --arguments '(__tracery_complete)'
